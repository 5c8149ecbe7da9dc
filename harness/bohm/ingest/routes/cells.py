"""The cells that the routes of a log belong to."""

import orjson

from bohm.errors import BohmError
from bohm.identity import digest
from bohm.ingest.routes.hierarchy import agents_hierarchy, cells_that_follow_agents, seat_players
from bohm.ingest.routes.log import RouteLog
from bohm.tables.sql import Connection


def stage_cells(connection: Connection) -> None:
    """Make `log_cells`. A cell that is in the database keeps its id, so that its stored routes are recognised."""
    connection.execute("""CREATE OR REPLACE TEMP TABLE log_cells AS
        SELECT study, driver, benchmark,
               coalesce(c.config_id, left(md5(to_json([study, driver, benchmark])), 16)) AS config_id,
               l.simulated IS true OR c.simulated IS true AS simulated,
               l.in_order IS true OR c.in_order IS true AS in_order,
               l.is_agent OR c.is_agent IS true AS is_agent,
               l.hierarchy, c.hierarchy::VARCHAR AS stored_hierarchy, coalesce(c.origin, 'import') AS origin,
               (c.simulated, c.in_order, c.is_agent) AS stored_flags, false AS follows_agents, routes, unknown
        FROM (SELECT study, driver, benchmark, bool_or(simulated) AS simulated, bool_or(in_order) AS in_order,
                     bool_or(steps NOTNULL AND tool ISNULL) AS is_agent, arg_max(hierarchy, row) AS hierarchy,
                     count(*) AS routes, count(*) - count(score) AS unknown
              FROM given GROUP BY ALL) l
        LEFT JOIN cell_settings c USING (study, driver, benchmark)""")
    following = list(cells_that_follow_agents(connection))
    connection.execute("UPDATE log_cells SET follows_agents = stored_hierarchy ISNULL OR config_id IN ?", [following])


def record_cells(connection: Connection, log: RouteLog) -> None:
    """Add each cell that is new or has changed.

    A cell's hierarchy is the given one, else the log's, else the stored one or that of its agents.
    """
    source, given = log.source.name, log.source.options.hierarchy
    if given and connection.execute("FROM log_cells WHERE origin <> 'import'").fetchall():
        raise BohmError(
            f"{source} holds routes of a run, which keeps its hierarchy. Give --hierarchy to `bohm replay`."
        )
    _keep_one_kind(connection, log)
    cells = "SELECT config_id, hierarchy, stored_hierarchy, follows_agents FROM log_cells WHERE origin = 'import'"
    for cell, logged, stored, follows_agents in connection.execute(cells).fetchall():
        nested = orjson.dumps(given.to_nested()).decode() if given else logged
        if nested is None:
            nested = agents_hierarchy(connection, cell) if follows_agents and "steps" in log.fields else stored
        if nested is not None:
            seat_players(connection, cell, nested, source)
            connection.execute("UPDATE log_cells SET hierarchy = ? WHERE config_id = ?", [nested, cell])
    connection.execute(
        """INSERT INTO cell_log BY NAME
        SELECT config_id, ? AS run_id, study, driver, benchmark, true AS active, simulated, in_order, hierarchy, origin,
               is_agent, (SELECT greatest(now()::TIMESTAMP, max(time) + INTERVAL 1 MICROSECOND) FROM cell_log) AS time
        FROM log_cells WHERE origin = 'import'
        AND (hierarchy IS DISTINCT FROM stored_hierarchy
             OR (simulated, in_order, is_agent) IS DISTINCT FROM stored_flags)""",
        [digest("import", source)],
    )


def _keep_one_kind(connection: Connection, log: RouteLog) -> None:
    """Episodes may not stand beside single picks, which might be the same calls counted one by one."""
    mixed = """SELECT driver, benchmark FROM log_cells SEMI JOIN (
            FROM route_log ANTI JOIN step_log USING (config_id, route_id) WHERE tool NOTNULL
        ) USING (config_id) WHERE origin = 'import' AND (is_agent OR ?) LIMIT 1"""
    for driver, benchmark in connection.execute(mixed, [log.has_episodes]).fetchall():
        raise BohmError(
            f"With {log.source.name}, {driver!r} on {benchmark!r} would hold both episodes and single picks. "
            "Give it another --driver or --study."
        )
    connection.execute("""UPDATE route_log SET tool = NULL
        WHERE tool NOTNULL AND config_id IN (SELECT config_id FROM log_cells WHERE is_agent AND origin = 'import')""")
