"""Finding the stored routes that rows without ids stand for.

The rows are the relation `candidates`: row, config_id, stem, others, and the `layout` of those. `stems` has just the
row and the stem, and is quicker to read. Two logs need not have the same columns, so a row and a route are compared on
those that both have.
"""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from bohm.ingest.routes.log import LATE
from bohm.tables.sql import Connection, exists, literals

STEM_AND_LAYOUT = """try_cast('0x' || split_part(route_id, '-', 1) AS UBIGINT) AS stem,
                     coalesce(map_keys(others), []) AS layout"""
_UNMATCHED = f"""
CREATE OR REPLACE TEMP TABLE matched (row BIGINT, route_id VARCHAR, has_new_stem BOOLEAN);
CREATE OR REPLACE TEMP VIEW stored AS
SELECT * REPLACE (coalesce(score, passed::DOUBLE) AS score), {STEM_AND_LAYOUT}
FROM route_log WHERE config_id IN (SELECT config_id FROM {{cells}});
CREATE OR REPLACE TEMP VIEW fresh AS FROM candidates ANTI JOIN matched USING (row);
CREATE OR REPLACE TEMP VIEW gone AS FROM stored ANTI JOIN matched ON hash(stored.route_id) = hash(matched.route_id)
"""

_MADE_ID = "lower(hex(stem)) || '-' || coalesce(turn, 1)"

# Most rows are the first of their stem. Only the others need sorting, and a row in `turns`.
_NUMBERED = f"""
CREATE OR REPLACE TEMP TABLE turns AS
WITH rest AS NOT MATERIALIZED (FROM stems ANTI JOIN (FROM matched WHERE NOT has_new_stem) USING (row)),
taken AS (
    SELECT stem, max(try_cast(split_part(route_id, '-', 2) AS BIGINT)) AS last
    FROM stored SEMI JOIN rest USING (stem) GROUP BY 1
), crowded AS (SELECT stem FROM rest GROUP BY 1 HAVING count(*) > 1 UNION SELECT stem FROM taken)
SELECT row, coalesce(last, 0) + row_number() OVER (PARTITION BY stem ORDER BY row) AS turn
FROM rest SEMI JOIN crowded USING (stem) LEFT JOIN taken USING (stem);

CREATE OR REPLACE TEMP VIEW known_routes AS
SELECT c.* REPLACE (m.route_id AS route_id) FROM candidates c JOIN matched m USING (row);
CREATE OR REPLACE TEMP VIEW new_routes AS
SELECT * REPLACE ({_MADE_ID} AS route_id) FROM fresh LEFT JOIN turns USING (row)
"""
_RENAMED = f"""
CREATE OR REPLACE TEMP TABLE restemmed AS SELECT row, config_id, m.route_id AS old, {_MADE_ID} AS new
FROM matched m JOIN candidates USING (row) LEFT JOIN turns USING (row) WHERE has_new_stem;
UPDATE matched m SET route_id = new FROM restemmed r WHERE m.row = r.row
"""


class _Side(NamedTuple):
    """Rows or routes whose logs had the same columns."""

    relation: str
    layout: Sequence[str]

    def keyed(self, fields: Sequence[str], columns: Sequence[str]) -> str:
        """With a `key` that is equal where these fields and these other columns are."""
        others = f"list_select(map_values(others), {[self.layout.index(name) + 1 for name in columns]})"
        key = ", ".join(["config_id", *fields, others] if columns else ["config_id", *fields])
        return f"(SELECT *, hash({key}) AS key FROM {self.relation} WHERE layout = {literals(self.layout)})"


def match_equal(connection: Connection, cells: str) -> int:
    """Pair rows with equal routes of the `cells`. Returns how many of those lacked some of their row's columns."""
    connection.execute(_UNMATCHED.format(cells=cells))
    if not exists(connection, "stored SEMI JOIN stems USING (stem)"):
        return 0
    may_lack = False
    for rows, routes, shared in _layouts(connection, "fresh", "gone"):
        _pair(connection, rows.keyed(["stem"], shared), routes.keyed(["stem"], shared), has_new_stem=False)
        may_lack |= len(shared) < len(rows.layout)
    if not may_lack:
        return 0
    widen = """UPDATE route_log r SET others = map_concat(c.others, coalesce(r.others, MAP {}))
        FROM matched m JOIN candidates c USING (row) WHERE r.config_id = c.config_id AND r.route_id = m.route_id
        AND NOT list_has_all(coalesce(map_keys(r.others), []), c.layout)"""
    return int(connection.execute(widen).fetchall()[0][0])


def match_pending(connection: Connection, fields: Collection[str]) -> None:
    """Pair rows and routes that differ only in knowing the outcome, and in what may have come with it.

    A row with no problem and no hour could be any route, and is not matched.
    """
    key = [*_occasion(fields), "tool"]
    for row_knows in (True, False):
        fresh = f"(FROM fresh WHERE (problem NOTNULL OR time <> time::DATE) AND (score NOTNULL) = {row_knows})"
        gone = f"(FROM gone WHERE (score ISNULL) = {row_knows})"
        filled = connection.execute(f"""SELECT DISTINCT entry.key
            FROM (SELECT unnest(map_entries(others)) AS entry FROM {gone if row_knows else fresh})
            WHERE entry.value <> 0""").fetchall()
        if exists(connection, gone if row_knows else fresh):
            for rows, routes, shared in _layouts(connection, fresh, gone):
                lasting = [name for name in shared if (name,) in filled and not name.startswith(LATE)]
                _pair(connection, rows.keyed(key, lasting), routes.keyed(key, lasting), has_new_stem=row_knows)


def find_edit(connection: Connection, fields: Collection[str]) -> int | None:
    """The first unmatched row that has the occasion of an unmatched route."""
    firsts = []
    for rows, routes, shared in _layouts(connection, "fresh", "gone"):
        key = _occasion(fields), [name for name in shared if not name.startswith(LATE)]
        query = f"SELECT min(row) FROM {rows.keyed(*key)} SEMI JOIN {routes.keyed(*key)} USING (key)"
        firsts += connection.execute(query).fetchall()
    return min((row for (row,) in firsts if row is not None), default=None)


def number_the_rest(connection: Connection) -> None:
    """Make `known_routes` and `new_routes`. A stem follows the outcome, so a route gets a new id once that is known."""
    connection.execute(_NUMBERED)
    if exists(connection, "matched WHERE has_new_stem"):
        connection.execute(_RENAMED)
        for table in ("route_log", "step_log", "feedback_log"):
            connection.execute(f"""UPDATE {table} t SET route_id = new FROM restemmed r
                WHERE t.config_id = r.config_id AND route_id = old""")


def _occasion(fields: Collection[str]) -> list[str]:
    return ["kind", "menu", *(field for field in ("problem", "time") if field in fields)]


def _layouts(connection: Connection, rows: str, routes: str) -> Iterator[tuple[_Side, _Side, list[str]]]:
    """Rows and routes by their sets of columns, with the columns in common: the most first."""
    of_routes = connection.execute(f"SELECT DISTINCT layout FROM {routes} ORDER BY 1").fetchall()
    of_rows = connection.execute(f"SELECT DISTINCT layout FROM {rows} ORDER BY 1").fetchall() if of_routes else []
    pairs = [(ours, theirs) for (ours,) in of_rows for (theirs,) in of_routes]
    for ours, theirs in sorted(pairs, key=lambda pair: -len({*pair[0]} & {*pair[1]})):
        yield _Side(rows, ours), _Side(routes, theirs), [name for name in ours if name in theirs]


def _pair(connection: Connection, rows: str, routes: str, has_new_stem: bool) -> None:
    """The first row of each key goes with its first route, and so on."""
    turn = "key, row_number() OVER (PARTITION BY key ORDER BY {}) AS turn"
    connection.execute(f"""INSERT INTO matched SELECT row, route_id, {has_new_stem}
        FROM (SELECT row, {turn.format("row")} FROM {rows})
        JOIN (SELECT route_id, {turn.format("sequence")} FROM {routes}) USING (key, turn)""")
