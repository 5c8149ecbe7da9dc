"""Other trace databases: the union of their logs, as when a study was run in parts or several times."""

from dataclasses import replace
from functools import partial

from bohm.errors import BohmError
from bohm.ingest.answers import refuse_changed_outcomes
from bohm.ingest.merging.cells import plan_cells, restore_cells
from bohm.ingest.merging.logs import join_logs, regroup
from bohm.ingest.merging.replicates import keep_both_versions, make_repeats
from bohm.ingest.outcomes import is_database
from bohm.ingest.routes.cells import cells_that_follow_agents
from bohm.ingest.sources import Added, ImportOptions, LogFormat, Source, Store
from bohm.store.access import reading
from bohm.store.schema import log_tables
from bohm.tables.sql import Connection, exists
from bohm.tables.staging import stage

# What tells rows apart. Rows of any other table are the same only if they are equal throughout.
_KEYS = {
    "problem_log": ["problem_key"],
    "screen_log": ["problem_key", "environment"],
    "call_log": ["call_id"],
    "answer_log": ["answer_id"],
    "route_log": ["config_id", "route_id"],
    "step_log": ["config_id", "route_id"],
    "span_log": ["study", "scope", "trace", "id"],
    "verdict_log": ["route_id"],
    "estimate_log": ["config_id", "problem_key", "coalesce({}.repeat, 0)"],
    "outcome_log": ["outcome_id", "passed"],
}


def _read(source: Source) -> Store:
    if replace(source.options, has_outcomes=False) != ImportOptions():
        advice = "To rename or regroup its routes, `bohm export` them and import that file."
        raise BohmError(f"{source.path} is a trace database, which is merged as it is and takes no options. {advice}")
    return partial(_merge, source)


def _merge(source: Source, connection: Connection) -> Added:
    with reading(source.path) as other:
        for name in log_tables():
            connection.execute(f"CREATE TEMP TABLE part_{name} AS FROM {name} LIMIT 0")
            if exists(other, name):
                rows = stage(other, f"FROM {name}")
                connection.execute(f"INSERT INTO part_{name} BY NAME SELECT * EXCLUDE (row) FROM {rows.sql}")
        to_regroup = cells_that_follow_agents(connection) & cells_that_follow_agents(other)
    refuse_changed_outcomes(connection, source.name, "part_outcome_log")
    notes = [*plan_cells(connection, source.name), *make_repeats(connection), *keep_both_versions(connection)]
    notes += join_logs(connection, source.name)
    [(found,)] = connection.execute("SELECT count(*) FROM part_route_log").fetchall()
    new = {name: _add_missing(connection, name) for name in log_tables()}
    regroup(connection, to_regroup, source.name)
    restore_cells(connection)
    if others := sum(new.values()) - new["route_log"]:
        notes.append(f"also added {others:,} rows of calls, answers, steps, outcomes and settings")
    return Added("routes", found, new["route_log"], None, notes)


def _add_missing(connection: Connection, table: str) -> int:
    missing = f"FROM part_{table} EXCEPT ALL FROM {table}"
    if table in _KEYS:
        keys = [key if "{}" in key else f"{{}}.{key}" for key in _KEYS[table]]
        same = " AND ".join(f"{key.format('p')} IS NOT DISTINCT FROM {key.format('t')}" for key in keys)
        missing = f"FROM part_{table} p ANTI JOIN {table} t ON {same}"
    [(count,)] = connection.execute(f"INSERT INTO {table} {missing}").fetchall()
    connection.execute(f"DROP TABLE part_{table}")
    return int(count)


FORMAT = LogFormat("database", lambda source, _: is_database(source.path), _read, in_folders=False)
