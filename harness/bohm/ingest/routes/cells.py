"""The cells that the routes of a log belong to. In their hierarchies, an agent is the group of what it called."""

import orjson

from bohm.errors import BohmError, suggest
from bohm.identity import digest
from bohm.ingest.routes.log import RouteLog
from bohm.tables.sql import Connection, exists, literal, literals

_CALLS = """SELECT DISTINCT coalesce(agents, []), tool, player FROM step_log
            WHERE config_id = ? AND player NOTNULL ORDER BY ALL"""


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
    if given and exists(connection, "log_cells WHERE origin <> 'import'"):
        raise BohmError(f"{source} holds routes of a run, which keeps its groups. Give --hierarchy to `bohm replay`.")
    _keep_one_kind(connection, log)
    cells = "SELECT config_id, hierarchy, stored_hierarchy, follows_agents FROM log_cells WHERE origin = 'import'"
    for cell, logged, stored, follows_agents in connection.execute(cells).fetchall():
        nested = orjson.dumps(given.to_nested()).decode() if given else logged
        if nested is None:
            nested = agents_hierarchy(connection, cell) if follows_agents and "steps" in log.fields else stored
        if nested is not None:
            seat_players(connection, cell, nested, source)
            connection.execute("UPDATE log_cells SET hierarchy = ? WHERE config_id = ?", [nested, cell])
    connection.execute(f"""INSERT INTO cell_log BY NAME
        SELECT config_id, '{digest("import", source)}' AS run_id, study, driver, benchmark, true AS active, simulated,
               in_order, hierarchy, origin, is_agent,
               (SELECT greatest(now()::TIMESTAMP, max(time) + INTERVAL 1 MICROSECOND) FROM cell_log) AS time
        FROM log_cells WHERE origin = 'import' AND (hierarchy IS DISTINCT FROM stored_hierarchy
            OR (simulated, in_order, is_agent) IS DISTINCT FROM stored_flags)""")


def _keep_one_kind(connection: Connection, log: RouteLog) -> None:
    """Episodes may not stand beside single picks, which might be the same calls counted one by one."""
    mixed = """SELECT driver, benchmark FROM log_cells SEMI JOIN (
            FROM route_log ANTI JOIN step_log USING (config_id, route_id) WHERE tool NOTNULL
        ) USING (config_id) WHERE origin = 'import' AND (is_agent OR ?) LIMIT 1"""
    for driver, benchmark in connection.execute(mixed, [log.has_episodes]).fetchall():
        fault = f"{driver!r} on {benchmark!r} would hold both episodes and single picks"
        raise BohmError(f"With {log.source.name}, {fault}. Give it another --driver or --study.")
    connection.execute("""UPDATE route_log SET tool = NULL
        WHERE tool NOTNULL AND config_id IN (SELECT config_id FROM log_cells WHERE is_agent AND origin = 'import')""")


def agents_hierarchy(connection: Connection, cell: str) -> str | None:
    """As JSON, from the cell's stored steps. None if they name no agent."""
    paths = sorted({(*agents, tool) for agents, tool, _ in connection.execute(_CALLS, [cell]).fetchall()})
    if all(len(path) == 1 for path in paths):
        return None
    from bohm.attribution.hierarchy import Hierarchy

    # A call of a sub-agent by its own name counts among that sub-agent's members.
    groups = {path[:depth] for path in paths for depth in range(1, len(path))}
    leaves = sorted({(*path, path[-1]) if path in groups else path for path in paths})
    return orjson.dumps(Hierarchy.from_paths(leaves).to_nested()).decode()


def cells_that_follow_agents(connection: Connection) -> set[str]:
    """The imported cells whose hierarchy says only which agent called what. It grows with their logs."""
    cells = connection.execute("SELECT config_id, hierarchy FROM cell_settings WHERE origin = 'import'").fetchall()
    return {cell for cell, hierarchy in cells if hierarchy is None or hierarchy == agents_hierarchy(connection, cell)}


def seat_players(connection: Connection, cell: str, nested: str, source: str) -> None:
    """Give each step the leaf that it counts for. A hierarchy that lacks a tool of its cell could not be replayed."""
    from bohm.attribution.hierarchy import Hierarchy

    hierarchy = Hierarchy.from_nested(orjson.loads(nested))
    by_path = dict(zip(hierarchy.leaf_paths, hierarchy.leaves, strict=True))
    known = {*hierarchy.leaves, *map("/".join, hierarchy.leaf_paths)}

    def require(tool: str) -> str:
        if tool not in known:
            advice = f"{suggest(tool, hierarchy.leaves)} Give a --hierarchy that has every tool."
            raise BohmError(f"The tool {tool!r} is in the cell of {source}, but not in its hierarchy. {advice}")
        return tool

    moves = []
    for agents, tool, player in connection.execute(_CALLS, [cell]).fetchall():
        leaf = by_path.get((*agents, tool)) or by_path.get((*agents, tool, tool))
        if (leaf := leaf or require(player if player in known else tool)) != player:
            moves.append(f"({literals([*agents, tool])}, {literal(leaf)})")
    if moves:
        connection.execute(f"""UPDATE step_log SET player = leaf FROM (VALUES {", ".join(moves)}) moves(path, leaf)
            WHERE config_id = {literal(cell)} AND list_append(agents, tool) = path;

            UPDATE route_log r SET tool = player FROM step_log s WHERE r.config_id = {literal(cell)}
            AND s.config_id = r.config_id AND s.route_id = r.route_id AND r.tool <> player""")
    named = """SELECT DISTINCT unnest(coalesce(menu, [tool])) AS name
               FROM (SELECT DISTINCT tool, menu FROM route_log WHERE config_id = ?) ORDER BY 1"""
    for (tool,) in connection.execute(named, [cell]).fetchall():
        if tool is not None:
            require(tool)
