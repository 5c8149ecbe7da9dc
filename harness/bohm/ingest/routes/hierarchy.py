"""The hierarchy of an imported cell: agents as groups of the tools that they called."""

import orjson

from bohm.errors import BohmError, suggest
from bohm.tables.sql import Connection, literal, literals

MAX_AGENT_DEPTH = 32
_CALLS = """SELECT DISTINCT coalesce(agents, []), tool, player FROM step_log
            WHERE config_id = ? AND player NOTNULL ORDER BY ALL"""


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
            raise BohmError(
                f"The tool {tool!r} is in the cell of {source}, but not in its hierarchy. "
                f"{suggest(tool, hierarchy.leaves)} Give a --hierarchy that has every tool."
            )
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
