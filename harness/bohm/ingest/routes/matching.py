"""Finding the stored routes that rows without ids stand for.

The rows are the relation `candidates`: row, config_id, stem and others. Pairs go to the table `matched`. Two logs need
not have the same columns, so a row and a route are compared on those that both have.
"""

from collections.abc import Collection, Iterator, Sequence

from bohm.ingest.routes.log import LATE
from bohm.tables.sql import Connection, literal

_UNMATCHED = """
CREATE OR REPLACE TEMP TABLE matched (row BIGINT, config_id VARCHAR, route_id VARCHAR, has_new_stem BOOLEAN);
CREATE OR REPLACE TEMP VIEW stored AS
SELECT * REPLACE (coalesce(score, passed::DOUBLE) AS score), split_part(route_id, '-', 1) AS stem
FROM route_log SEMI JOIN (SELECT DISTINCT config_id FROM candidates) USING (config_id);
CREATE OR REPLACE TEMP VIEW fresh AS FROM candidates ANTI JOIN matched USING (row);
CREATE OR REPLACE TEMP VIEW gone AS FROM stored ANTI JOIN matched USING (config_id, route_id)
"""
_LAYOUT = "coalesce(map_keys(others), [])"


def match_equal(connection: Connection) -> int:
    """Pair rows with equal routes. Returns how many of those routes lacked some of their row's columns till now."""
    connection.execute(_UNMATCHED)
    for fresh, gone, shared in _layouts(connection):
        _pair(connection, fresh, gone, ["stem", _hash(shared)], has_new_stem=False)
    if not connection.execute("FROM matched LIMIT 1").fetchall():
        return 0
    [(widened,)] = (
        connection.execute("""UPDATE route_log r SET others = map_concat(c.others, coalesce(r.others, MAP {}))
        FROM matched m JOIN candidates c USING (row) WHERE r.config_id = m.config_id AND r.route_id = m.route_id
        AND NOT list_has_all(coalesce(map_keys(r.others), []), map_keys(c.others))""").fetchall()
    )
    return int(widened)


def match_pending(connection: Connection, fields: Collection[str]) -> None:
    """Pair rows and routes that differ only in knowing the outcome, and in what may have come with it.

    A row with no problem and no hour could be any route, and is not matched.
    """
    for fresh, gone, shared in _layouts(connection):
        fresh = f"(FROM {fresh} WHERE problem NOTNULL OR time <> time::DATE)"
        for row_is, route_is in (("NOTNULL", "ISNULL"), ("ISNULL", "NOTNULL")):
            rows, routes = f"(FROM {fresh} WHERE score {row_is})", f"(FROM {gone} WHERE score {route_is})"
            filled = connection.execute(f"""SELECT DISTINCT entry.key FROM (
                SELECT unnest(map_entries(others)) AS entry FROM {rows if row_is == "ISNULL" else routes}
            ) WHERE entry.value <> 0""").fetchall()
            lasting = [name for name in shared if (name,) in filled and not name.startswith(LATE)]
            _pair(
                connection, rows, routes, [*_occasion(fields), "tool", _hash(lasting)], has_new_stem=row_is == "NOTNULL"
            )


def find_edit(connection: Connection, fields: Collection[str]) -> int | None:
    """The first unmatched row that has the occasion of an unmatched route."""
    rows = []
    for fresh, gone, shared in _layouts(connection):
        lasting = [name for name in shared if not name.startswith(LATE)]
        key = f"hash(config_id, {', '.join(_occasion(fields))}, {_hash(lasting)})"
        rows += connection.execute(f"SELECT min(row) FROM {fresh} WHERE {key} IN (SELECT {key} FROM {gone})").fetchall()
    return min((row for (row,) in rows if row is not None), default=None)


def number_the_rest(connection: Connection) -> None:
    """Make `row_ids`. A stem depends on the outcome, so a stored route whose outcome is now known gets a new id."""
    connection.execute("""CREATE OR REPLACE TEMP TABLE row_ids AS
        WITH kept AS (SELECT row, config_id, route_id FROM matched WHERE NOT has_new_stem),
        taken AS (SELECT config_id, stem, max(try_cast(split_part(route_id, '-', 2) AS BIGINT)) AS last
                  FROM stored GROUP BY ALL)
        SELECT row, config_id, stem || '-' ||
               (coalesce(last, 0) + row_number() OVER (PARTITION BY config_id, stem ORDER BY row)) AS route_id
        FROM candidates ANTI JOIN kept USING (row) LEFT JOIN taken USING (config_id, stem)
        UNION ALL FROM kept""")
    for table in ("route_log", "step_log", "feedback_log"):
        connection.execute(f"""UPDATE {table} t SET route_id = i.route_id FROM matched m JOIN row_ids i USING (row)
            WHERE has_new_stem AND t.config_id = m.config_id AND t.route_id = m.route_id""")


def _occasion(fields: Collection[str]) -> list[str]:
    return ["kind", "menu", *(field for field in ("problem", "time") if field in fields)]


def _hash(columns: Collection[str]) -> str:
    return f"hash(0{''.join(f', others[{literal(name)}]' for name in sorted(columns))})"


def _layouts(connection: Connection) -> Iterator[tuple[str, str, list[str]]]:
    """Unmatched rows and routes, by their sets of columns; and the columns in common, the most first."""
    of_routes = connection.execute(f"SELECT DISTINCT {_LAYOUT} FROM gone ORDER BY 1").fetchall()
    of_rows = connection.execute(f"SELECT DISTINCT {_LAYOUT} FROM fresh ORDER BY 1").fetchall() if of_routes else []
    pairs = [
        (ours, theirs, [name for name in ours if name in theirs]) for (ours,) in of_rows for (theirs,) in of_routes
    ]
    for ours, theirs, shared in sorted(pairs, key=lambda pair: -len(pair[2])):
        yield _having("fresh", ours), _having("gone", theirs), shared


def _having(relation: str, columns: Sequence[str]) -> str:
    return f"(FROM {relation} WHERE {_LAYOUT} = [{', '.join(map(literal, columns))}]::VARCHAR[])"


def _pair(connection: Connection, rows: str, routes: str, key: Sequence[str], has_new_stem: bool) -> None:
    """The first row of each key goes with its first route, and so on."""
    keyed = f"config_id, hash({', '.join(key)})"
    turns = f"{keyed} AS key, row_number() OVER (PARTITION BY {keyed} ORDER BY place) AS turn"
    connection.execute(f"""INSERT INTO matched SELECT row, config_id, route_id, {has_new_stem}
        FROM (SELECT row, {turns} FROM (SELECT *, row AS place FROM {rows}))
        JOIN (SELECT route_id, {turns} FROM (SELECT *, sequence AS place FROM {routes}))
        USING (config_id, key, turn)""")
