"""Other trace databases: the union of their logs, as when a study was run in parts."""

from functools import partial

from bohm.errors import BohmError
from bohm.ingest.imported_outcomes import refuse_changed_outcomes
from bohm.ingest.imported_pending import fill_outcomes
from bohm.ingest.merging import append_imported_routes, keep_both_versions, plan_cells, restore_cells
from bohm.ingest.outcomes import is_database
from bohm.ingest.sources import Added, Format, Options, Source, Store, staged
from bohm.store.access import reading
from bohm.store.schema import OWN_TABLES, log_tables
from bohm.tables.sql import Connection

# What tells rows apart. Rows of any other table are the same only if they are equal throughout.
_KEYS = {
    "problem_log": "problem_key",
    "screen_log": "problem_key, environment",
    "call_log": "call_id",
    "answer_log": "answer_id",
    "route_log": "config_id, route_id",
    "verdict_log": "route_id",
    "estimate_log": "config_id, problem_key",
    "outcome_log": "outcome_id, passed",
}


def _read(source: Source) -> Store:
    if source.options != Options():
        raise BohmError(
            f"{source.path} is a trace database, which is merged as it is and takes no options. "
            "To rename or regroup its routes, `bohm export` them and import that file."
        )
    return partial(_merge, source)


def _merge(source: Source, connection: Connection) -> Added:
    tables = log_tables()
    with reading(source.path) as other:
        theirs = other.execute("SELECT table_name FROM duckdb_tables() WHERE database_name = 'trace'").fetchall()
        for name in tables:
            connection.execute(f"CREATE TEMP TABLE {_part(name)} AS FROM {_quoted(name)} LIMIT 0")
            with staged(connection, "batches", other.sql(f"FROM {_quoted(name)}").to_arrow_reader(10_000)):
                connection.execute(f"INSERT INTO {_part(name)} BY NAME FROM batches")
    refuse_changed_outcomes(connection, str(source.path), "part_outcome_log")
    notes = [*plan_cells(connection, str(source.path)), *keep_both_versions(connection)]
    foreign = sorted({name for (name,) in theirs} - {*tables, *OWN_TABLES})
    notes += [f"its table {name!r} is not in this database, and was left out" for name in foreign]
    [(found,)] = connection.execute("SELECT count(*) FROM part_route_log").fetchall()
    notes += fill_outcomes(connection, "part_route_log")
    append_imported_routes(connection)
    new = {name: _add_missing(connection, name) for name in tables}
    restore_cells(connection)
    if others := sum(new.values()) - new["route_log"]:
        notes.append(f"also added {others:,} rows of calls, answers, outcomes and settings")
    return Added("routes", found, new["route_log"], None, notes)


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _part(name: str) -> str:
    return _quoted(f"part_{name}")


def _add_missing(connection: Connection, name: str) -> int:
    table, part = _quoted(name), _part(name)
    missing = f"FROM {part} EXCEPT ALL FROM {table}"
    if name in _KEYS:
        same = " AND ".join(f"p.{key} IS NOT DISTINCT FROM t.{key}" for key in _KEYS[name].split(", "))
        missing = f"FROM {part} p ANTI JOIN {table} t ON {same}"
    [(count,)] = connection.execute(f"INSERT INTO {table} {missing}").fetchall()
    connection.execute(f"DROP TABLE {part}")
    return int(count)


FORMAT = Format("database", lambda source: is_database(source.path), _read)
