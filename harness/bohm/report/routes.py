"""The routes behind each cell's numbers, as data for the page's script. What does not fit is cut, and counted."""

import shlex
from collections.abc import Sequence
from typing import Any

import orjson

from bohm.analysis.loading import CONTEXT
from bohm.analysis.results import Cell
from bohm.present import printable
from bohm.report.credit_figures import shown_tools
from bohm.tables.sql import Connection

MOST_ROUTES = 20_000  # deployed, in the whole report
MOST_PER_CELL = 500
MOST_SUBSET_ROUTES = 120_000
MOST_TEXT_BYTES = 2_500_000
LONGEST_TEXT_BYTES = 4_000

_CELLS = """
CREATE TEMP TABLE report_cells AS SELECT unnest(cell) FROM unnest(
    from_json(?, '[{"cell": "INTEGER", "config_id": "VARCHAR", "part": "VARCHAR", "tools": ["VARCHAR"]}]')
) listed(cell)
"""

# Taking a route of each tool and outcome in turn leaves some behind every number, however rare.
_STAGE = f"""
CREATE TEMP TABLE report_deployed AS
SELECT cell, config_id, study, benchmark, problem, context, menu, tool, passed, status, verdict, route_id, sequence,
       passed NOTNULL AND coalesce(complete, true) AS counted
FROM routes JOIN report_cells USING (config_id)
LEFT JOIN (FROM problem_coverage WHERE {{any_short}}) USING (config_id, problem)
WHERE kind = 'deployed' AND (part ISNULL OR part = {CONTEXT});

CREATE TEMP TABLE report_routes AS
SELECT *, row_number() OVER (PARTITION BY cell ORDER BY turn, sequence, problem) AS place FROM (
    SELECT *, row_number() OVER (PARTITION BY cell, tool, status, counted ORDER BY sequence, problem) AS turn
    FROM report_deployed QUALIFY turn <= {{per_cell}}
) QUALIFY place <= {{per_cell}}
"""

_TOTALS = """
SELECT cell, to_json(list({tool: tool, status: status, counted: counted, count: count} ORDER BY tool, status, counted))
FROM (SELECT cell, tool, status, counted, count(*) AS count FROM report_deployed GROUP BY ALL) GROUP BY cell
"""

_ROUTES = """
WITH shown AS (
    SELECT cell, config_id, study, benchmark, problem, min(place) AS place FROM report_routes GROUP BY ALL
), subsets AS (
    SELECT cell, problem, count(*) AS subset_count,
           list([array_to_string(menu, ', '), tool, status, passed::VARCHAR] ORDER BY len(menu), menu) AS subsets,
           sum(count(*)) OVER (PARTITION BY cell ORDER BY place) <= $1 AS fits
    FROM routes JOIN (SELECT cell, config_id, problem, place FROM shown) USING (config_id, problem)
    WHERE kind = 'subset' GROUP BY cell, problem, place
), outcomes AS (
    SELECT cell, problem, list([tool, status, passed::VARCHAR] ORDER BY list_position(tools, tool)) AS answers
    FROM answers JOIN shown USING (study, benchmark, problem) JOIN report_cells USING (cell)
    WHERE list_contains(tools, tool) GROUP BY cell, problem
)
SELECT cell, route_id, problem, tool, to_json({
    problem: problem, context: context, menu: menu, tool: tool, status: status, passed: passed, verdict: verdict,
    counted: counted, answers: answers, subsetCount: subset_count, subsets: CASE WHEN fits THEN subsets END
})
FROM report_routes LEFT JOIN subsets USING (cell, problem) LEFT JOIN outcomes USING (cell, problem)
ORDER BY cell, sequence, problem, route_id
"""

# The middle of a very long text would be cut anyway, so it is not fetched.
_TEXTS = """
SELECT study, benchmark, problem, tool, [
    if(len(text) > 2 * $1, left(text, $1) || right(text, $1), text)
    FOR text IN [statement, response, extracted, reason]
]
FROM (SELECT DISTINCT study, benchmark, problem, tool FROM report_routes)
JOIN problems USING (study, benchmark, problem) LEFT JOIN answers USING (study, benchmark, problem, tool)
ORDER BY study, benchmark, problem, tool
"""


def route_data(connection: Connection, db_name: str, cells: Sequence[Cell], *, text: bool) -> dict[str, Any]:
    """Each cell's routes and totals, in the order of `cells`, and the passages that the routes refer to by number."""
    _stage(connection, cells)
    passages, passages_of = _passages(connection) if text else ([], {})
    totals = dict(connection.execute(_TOTALS).fetchall())
    listed: list[dict[str, Any]] = [
        {"totals": orjson.Fragment(totals.get(number, "[]")), "routes": [], "show": _command(db_name, cell)}
        for number, cell in enumerate(cells)
    ]
    found = connection.execute(_ROUTES, [MOST_SUBSET_ROUTES // len(cells)]).fetchall()
    for number, route_id, problem, tool, facts in found:
        places = passages_of.get((cells[number].study, cells[number].benchmark, problem, tool), [])
        listed[number]["routes"].append([orjson.Fragment(facts), printable(shlex.quote(route_id)), places])
    return {"cells": listed, "passages": passages}


def _stage(connection: Connection, cells: Sequence[Cell]) -> None:
    described = [
        {"cell": number, "config_id": cell.config_id, "part": cell.context, "tools": shown_tools(cell)}
        for number, cell in enumerate(cells)
    ]
    connection.execute(_CELLS, [orjson.dumps(described).decode()])
    any_short = any(cell.problems < cell.planned for cell in cells)
    connection.execute(_STAGE.format(any_short=any_short, per_cell=min(MOST_PER_CELL, MOST_ROUTES // len(cells))))


def _command(db_name: str, cell: Cell) -> str:
    """Wants only a route's id. Imported ids are unique within a cell alone."""
    names = (f"--{field}={shlex.quote(getattr(cell, field))}" for field in ("study", "driver", "benchmark"))
    return printable(f"bohm show {' '.join(names)} -- {shlex.quote(db_name)}")


def _passages(connection: Connection) -> tuple[list[str], dict[tuple[str, ...], list[int]]]:
    """Each distinct text once, and where to find a route's problem, reply, extracted answer and reason."""
    numbers: dict[str, int] = {}
    places = {
        row[:4]: [numbers.setdefault(text or "", len(numbers)) for text in row[4]]
        for row in connection.execute(_TEXTS, [LONGEST_TEXT_BYTES]).fetchall()
    }
    encoded = [printable(text).encode() for text in numbers]
    longest = _longest([len(text) for text in encoded])
    return [_excerpt(text, longest) for text in encoded], places


def _longest(lengths: Sequence[int]) -> int:
    longest = LONGEST_TEXT_BYTES
    while sum(min(length, longest) for length in lengths) > MOST_TEXT_BYTES:
        longest = longest * 3 // 4
    return longest


def _excerpt(text: bytes, longest: int) -> str:
    """The end is kept too, since that is where an answer stands."""
    if len(text) <= longest:
        return text.decode()
    start, end = (part.decode(errors="ignore") for part in (text[: longest // 2], text[len(text) - longest // 2 :]))
    return f"{start}\n[… cut to keep the report small …]\n{end}"
