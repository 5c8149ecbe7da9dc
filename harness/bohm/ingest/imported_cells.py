"""The cells that the rows of a route log belong to. The log is the connection's table `log`."""

from typing import TYPE_CHECKING

import orjson

from bohm.errors import BohmError, suggest
from bohm.identity import digest
from bohm.tables.sql import Connection

if TYPE_CHECKING:
    from bohm.attribution.hierarchy import Hierarchy


def stage_cells(connection: Connection) -> None:
    """Make `log_cells`. A cell that is in the database keeps its id, so that its stored routes are recognised."""
    connection.execute("""CREATE OR REPLACE TEMP TABLE log_cells AS
        SELECT study, driver, benchmark,
               coalesce(c.config_id, left(md5(to_json([study, driver, benchmark])), 16)) AS config_id,
               l.simulated OR coalesce(c.simulated, false) AS simulated,
               l.in_order OR coalesce(c.in_order, false) AS in_order,
               l.hierarchy, c.hierarchy AS stored_hierarchy, c.sample IS NOT NULL AS is_run,
               (c.simulated, c.in_order) AS stored_flags
        FROM (SELECT study, driver, benchmark, coalesce(bool_or(simulated), false) AS simulated,
                     coalesce(bool_or(in_order), false) AS in_order, arg_max(hierarchy, row) AS hierarchy
              FROM log GROUP BY ALL) l
        LEFT JOIN cell_settings c USING (study, driver, benchmark)""")


def record_cells(connection: Connection, source: str, given: "Hierarchy | None") -> None:
    """Add each cell that is new or has changed. Its hierarchy is the given one, else the log's, else the stored one."""
    nested = given and orjson.dumps(given.to_nested()).decode()
    connection.execute("UPDATE log_cells SET hierarchy = coalesce(?, hierarchy, stored_hierarchy)", [nested])
    if nested and connection.execute("FROM log_cells WHERE is_run").fetchall():
        raise BohmError(
            f"{source} holds routes of a run, which keeps its hierarchy. Give --hierarchy to `bohm replay`."
        )
    _check_tools(connection, source)
    connection.execute(
        """INSERT INTO cell_log BY NAME
        SELECT config_id, ? AS run_id, study, driver, benchmark, true AS active, simulated, in_order, hierarchy,
               (SELECT greatest(now()::TIMESTAMP, max(time) + INTERVAL 1 MICROSECOND) FROM cell_log) AS time
        FROM log_cells
        WHERE NOT is_run
          AND (hierarchy IS DISTINCT FROM stored_hierarchy OR (simulated, in_order) IS DISTINCT FROM stored_flags)""",
        [digest("import", source)],
    )


def _check_tools(connection: Connection, source: str) -> None:
    """A hierarchy that lacks a tool of its cell could not be replayed."""
    cells = "(FROM log_cells WHERE hierarchy IS NOT NULL AND NOT is_run)"
    named = connection.execute(f"""SELECT hierarchy, list(DISTINCT name ORDER BY name) FILTER (name NOTNULL) FROM (
        SELECT hierarchy, unnest(coalesce(menu, [tool])) AS name
        FROM (SELECT DISTINCT config_id, tool, menu FROM route_log SEMI JOIN {cells} USING (config_id))
        JOIN {cells} USING (config_id)) GROUP BY hierarchy""").fetchall()
    for nested, tools in named:
        from bohm.attribution.hierarchy import Hierarchy

        hierarchy = Hierarchy.from_nested(orjson.loads(nested))
        known = {*hierarchy.leaves, *map("/".join, hierarchy.leaf_paths)}
        for tool in (tool for tool in tools or () if tool not in known):
            raise BohmError(
                f"The tool {tool!r} is in the cell of {source}, but not in its hierarchy. "
                f"{suggest(tool, hierarchy.leaves)} Give a --hierarchy that has every tool."
            )
