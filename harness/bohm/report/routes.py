"""The routes behind each cell's numbers, as data for the page's script. What does not fit is cut, and counted."""

import shlex
from collections.abc import Mapping
from importlib import resources
from typing import Any

import orjson

from bohm.analysis import Cell, Replay
from bohm.analysis.showing.nodes import shown_tools
from bohm.present import Money, Seconds, printable
from bohm.report.passages import LONGEST_BYTES, Passages
from bohm.tables.sql import Connection, literal

MOST_ROUTES = 20_000  # deployed, in the whole report
MOST_PER_CELL = 500
MOST_SUBSET_ROUTES = 120_000
MOST_STEPS = 20_000

_CELLS = """
CREATE TEMP TABLE report_cells AS SELECT unnest(cell) FROM unnest(from_json({}, '[{{"cell": "VARCHAR",
    "config_id": "VARCHAR", "study": "VARCHAR", "benchmark": "VARCHAR", "part": "VARCHAR", "tools": ["VARCHAR"]}}]')
) listed(cell)
"""

_TOTALS = """
SELECT cell, to_json(list({overall: overall, tool: tool, status: status, counted: counted, count: count}
                          ORDER BY overall, tool, status, counted))
FROM (SELECT cell, false AS overall, tool, status, counted, count(*) AS count FROM report_uses GROUP BY ALL
      UNION ALL SELECT cell, true, NULL, status, counted, count(*) FROM report_deployed GROUP BY ALL)
GROUP BY cell
"""

_ROUTES = """
WITH subsets AS (
    SELECT route, list_sort(list(code)) AS subsets FROM report_subsets JOIN report_kinds USING (subset) GROUP BY route
), outcomes AS (
    SELECT route,
           list({tool: a.tool, status: a.status, score: a.score} ORDER BY list_position(tools, a.tool)) AS answers
    FROM report_routes JOIN report_cells USING (cell) JOIN answers a USING (study, benchmark, problem, repeat)
    WHERE list_contains(tools, a.tool) GROUP BY route
), used AS (
    SELECT route, list(tool ORDER BY tool) FILTER (tool NOTNULL) AS tools
    FROM report_uses SEMI JOIN report_routes USING (route) GROUP BY route
), stepped AS (
    SELECT route, count(*) AS steps FROM step_log JOIN report_routes USING (config_id, route_id) GROUP BY route
)
SELECT cell, route, quotable(route_id), to_json({
    problem: coalesce(quotable(problem), 'route ' || (sequence + 1)), repeat: repeat, context: quotable(context),
    time: strftime(time, '%Y-%m-%d %H:%M:%S UTC'), menu: menu, tools: coalesce(tools, []), status: status, score: score,
    verdict: verdict, counted: counted, answers: answers, stepCount: steps, subsetCount: size, subsets: subsets
})
FROM report_routes LEFT JOIN subsets USING (route) LEFT JOIN outcomes USING (route) LEFT JOIN used USING (route)
LEFT JOIN stepped USING (route) LEFT JOIN (SELECT route, size FROM report_subset_counts) USING (route)
ORDER BY cell, sequence, problem, repeat, route_id
"""

# The middle of a very long text would be cut anyway, so it is not fetched.
_ENDS = """
CREATE TEMP MACRO ends_of(text) AS CASE WHEN len(text) > 2 * {0} THEN left(text, {0}) || right(text, {0}) ELSE text END
"""

_TEXTS = """
SELECT route, {statement: ends_of(coalesce(p.statement, l.text)), reply: ends_of(response),
               extracted: ends_of(extracted), reason: ends_of(reason)}
FROM report_routes r LEFT JOIN problem_log p USING (problem_key) LEFT JOIN answer_log USING (answer_id)
LEFT JOIN (SELECT config_id, route_id, text FROM route_log WHERE text NOTNULL) l USING (config_id, route_id)
"""

_STEPS = """
SELECT route, agent, tool, error, cost, latency, ends_of(arguments), ends_of(result)
FROM report_steps ORDER BY route, step
"""


def route_data(
    connection: Connection, db_name: str, replay: Replay, cells: Mapping[str, Cell], *, text: bool
) -> dict[str, Any]:
    """Each cell's routes and totals under its id, and the passages and subsets that they cite by number."""
    _stage(connection, replay, cells, text=text)
    passages, totals = Passages(), dict(connection.execute(_TOTALS).fetchall())
    texts = dict(connection.execute(_TEXTS).fetchall()) if text else {}
    steps: dict[int, list[Any]] = {}
    for route, *step in connection.execute(_STEPS).fetchall():
        steps.setdefault(route, []).append(step)
    why_no_text = (
        "None is stored. A log's text is kept only by `bohm import --text`."
        if text
        else "This report was written with --no-text."
    )
    listed: dict[str, dict[str, Any]] = {
        id: {"totals": orjson.Fragment(totals.get(id, "[]")), "routes": [], "whyNoText": why_no_text}
        | {"show": _command(db_name, cell)}
        for id, cell in cells.items()
    }
    for id, route, route_id, facts in connection.execute(_ROUTES).fetchall():
        listed[id]["routes"].append(
            orjson.loads(facts)
            | {"id": route_id and printable(shlex.quote(route_id))}
            | {"steps": [_step(cells[id], passages, *step) for step in steps.get(route, ())]}
            | {name: passages.place(passage) for name, passage in texts.get(route, {}).items()}
        )
    subsets = [subset for (subset,) in connection.execute("SELECT subset FROM report_kinds ORDER BY code").fetchall()]
    return {"cells": listed, "passages": passages.cut(), "subsets": subsets}


def _stage(connection: Connection, replay: Replay, cells: Mapping[str, Cell], *, text: bool) -> None:
    described = [
        {"cell": id, "config_id": cell.config_id, "study": cell.study, "benchmark": cell.benchmark}
        | {"part": cell.context or "", "tools": shown_tools(cell)}
        for id, cell in cells.items()
    ]
    connection.execute(_CELLS.format(literal(orjson.dumps(described).decode())))
    connection.execute(_ENDS.format(LONGEST_BYTES))
    stage = (resources.files(__package__) / "routes.sql").read_text("utf-8")
    connection.execute(
        stage.format(
            with_text=text,
            window=replay.settings.window,
            by_context=any(cell.context is not None for cell in cells.values()),
            per_cell=min(MOST_PER_CELL, MOST_ROUTES // len(cells)),
            subsets_per_cell=MOST_SUBSET_ROUTES // len(cells),
            steps_per_cell=MOST_STEPS // len(cells),
        )
    )


def _step(
    cell: Cell,
    passages: Passages,
    agent: str | None,
    tool: str | None,
    error: bool | None,
    cost: float | None,
    latency: float | None,
    *texts: str | None,
) -> dict[str, object]:
    facts = [
        agent not in (None, cell.driver) and f"by {agent}",
        latency and Seconds(latency),
        cost and f"cost {Money(cost)}",
    ]
    arguments, result = map(passages.place, texts)
    said = printable(", ".join(str(fact) for fact in facts if fact))
    return {"tool": tool, "error": error, "facts": said, "arguments": arguments, "result": result}


def _command(db_name: str, cell: Cell) -> str:
    """Wants only a route's id. Imported ids are unique within a cell alone."""
    names = (f"--{field}={shlex.quote(getattr(cell, field))}" for field in ("study", "driver", "benchmark"))
    return printable(f"bohm show {' '.join(names)} -- {shlex.quote(db_name)}")
