"""Reading each cell's trace from the database. SQL turns names into numbers, so that no row passes through Python."""

from collections.abc import Callable
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import orjson

from bohm.analysis.traces import MAX_LATTICE_TOOLS, Answers, Estimates, Routes, Rows, Trace
from bohm.analysis.trees import Tree
from bohm.attribution.hierarchy import Hierarchy
from bohm.errors import BohmError, suggest
from bohm.tables.sql import Connection, literal

BATCH_ROUTES = 200_000
CONTEXT = "coalesce(context, '(none)')"

_STAGE = f"""
CREATE OR REPLACE TEMP TABLE replay_routes AS
SELECT cell, stratum, problem, problem_key, {CONTEXT} AS context, kind = 'deployed' AS deployed, menu, tool, passed,
       status = 'skipped' AS skipped, verdict, cost, latency, sequence,
       CASE WHEN problem_key ISNULL THEN epoch(time) END AS time
FROM routes JOIN (SELECT cell, stratum, config_id FROM replay_cells) USING (config_id);

CREATE OR REPLACE TEMP TABLE replay_problems AS
SELECT *, row_number() OVER (ORDER BY stratum, problem) AS number
FROM (SELECT DISTINCT stratum, problem FROM replay_routes);

CREATE OR REPLACE TEMP TABLE replay_contexts AS
SELECT context, row_number() OVER (ORDER BY context) - 1 AS code FROM (SELECT DISTINCT context FROM replay_routes)
"""

# The first column says whether the cell's tools are all known: it has a study file or subset routes.
_CELLS = f"""
WITH named AS (
    SELECT cell, unnest(tools).name AS tool FROM replay_cells
    UNION SELECT cell, tool FROM replay_routes
    UNION SELECT cell, unnest(menu) FROM replay_routes SEMI JOIN (FROM replay_cells WHERE tools ISNULL) USING (cell)
), planned AS (
    SELECT cell, histogram({CONTEXT}) AS contexts
    FROM (SELECT cell, study, unnest(sample) AS problem_key FROM replay_cells)
    LEFT JOIN problems USING (study, problem_key) GROUP BY cell
)
SELECT tools NOTNULL OR cell IN (SELECT cell FROM replay_routes WHERE NOT deployed), names, hierarchy, tools, left_out,
       {{
           study: study, driver: driver, benchmark: benchmark, config_id: config_id, simulated: simulated,
           coalitions: coalitions, in_order: coalesce(in_order, false), family: family,
           sample: CASE WHEN sample NOTNULL THEN coalesce(contexts, MAP {{}}) END
       }}
FROM replay_cells
LEFT JOIN (SELECT cell, list(tool ORDER BY tool) AS names FROM named WHERE tool NOTNULL GROUP BY cell) USING (cell)
LEFT JOIN planned USING (cell)
ORDER BY cell
"""

_ROUTES = f"""
WITH coalitions AS (
    SELECT cell, menu, bit_or(1::BIGINT << least(place, {MAX_LATTICE_TOOLS})) AS coalition
    FROM (SELECT *, unnest(menu) AS tool FROM (SELECT DISTINCT cell, menu FROM replay_routes WHERE NOT deployed))
    JOIN replay_tools USING (cell, tool) GROUP BY ALL
)
SELECT r.cell, number AS problem, picked.place AS tool, code AS context, deployed, skipped,
       CASE WHEN NOT deployed THEN coalition END AS coalition, len(r.menu) AS menu_size, head.place AS leader,
       list_position(r.menu, r.tool) - 1::BIGINT AS position, passed::DOUBLE AS passed, verdict::DOUBLE AS verdict,
       cost::DOUBLE AS cost, latency, sequence, time
FROM replay_routes r JOIN replay_problems USING (stratum, problem) JOIN replay_contexts USING (context)
LEFT JOIN coalitions c ON c.cell = r.cell AND c.menu = r.menu
LEFT JOIN replay_tools picked ON picked.cell = r.cell AND picked.tool = r.tool
LEFT JOIN replay_tools head ON head.cell = r.cell AND head.tool = r.menu[1]
ORDER BY r.cell, number, sequence, coalition, deployed
"""

_ANSWERS = """
SELECT cell, number AS problem, place AS tool, passed::DOUBLE AS passed,
       CASE WHEN passed THEN '' ELSE status END AS failure, cost, latency
FROM answers JOIN (SELECT cell, stratum, study, benchmark FROM replay_cells) USING (study, benchmark)
JOIN replay_problems USING (stratum, problem) JOIN replay_tools USING (cell, tool)
WHERE passed NOTNULL ORDER BY ALL
"""

_ESTIMATES = """
SELECT cell, number AS problem, place AS tool, value
FROM (SELECT config_id, problem_key, unnest(shapley, recursive := true) FROM estimate_log)
JOIN (SELECT cell, config_id FROM replay_cells WHERE coalitions = 'sampled') USING (config_id)
JOIN (SELECT cell, stratum, problem_key, problem FROM replay_routes WHERE deployed) USING (cell, problem_key)
JOIN replay_problems USING (stratum, problem) JOIN replay_tools USING (cell, tool)
ORDER BY ALL
"""


def load(connection: Connection, db: str | Path, study: str | None, hierarchy: Hierarchy | None) -> list[Trace]:
    """The current cells of one study, or of all. `hierarchy` replaces the stored ones."""

    @cache
    def tree_of(all_known: bool, tools: tuple[str, ...], stored: str | None) -> Tree:
        if given := hierarchy or (stored and Hierarchy.from_nested(orjson.loads(stored))):
            return Tree.fitted(tools, given, strict=hierarchy is not None, keep_unused=not all_known)
        return Tree.flat(tools)

    return [trace for strata in _batches(connection, db, study) for trace in _load(connection, strata, tree_of)]


def _load(
    connection: Connection, strata: range, tree_of: Callable[[bool, tuple[str, ...], str | None], Tree]
) -> list[Trace]:
    connection.execute(f"""
        CREATE OR REPLACE TEMP TABLE replay_cells AS
        SELECT *, row_number() OVER (ORDER BY study, driver, benchmark) - 1 AS cell
        FROM replay_strata WHERE stratum >= {strata.start} AND stratum < {strata.stop};
        {_STAGE}""")
    cells = connection.execute(_CELLS).fetchall()
    trees = [tree_of(all_known, tuple(tools or ()), stored) for all_known, tools, stored, *_ in cells]
    _stage_tools(connection, trees)
    contexts = tuple(name for name, _ in connection.execute("FROM replay_contexts ORDER BY code").fetchall())
    routes = _by_cell(connection, _ROUTES, Routes, len(cells))
    answers = _by_cell(connection, _ANSWERS, Answers, len(cells))
    estimates = _by_cell(connection, _ESTIMATES, Estimates, len(cells))
    return [
        Trace(
            **settings,
            families={tool["name"]: tool["family"] for tool in tools or ()},
            left_out={entry["problem"]: entry["reason"] for entry in left_out or ()},
            tree=trees[cell],
            context_names=contexts,
            routes=routes[cell],
            answers=answers[cell],
            estimates=estimates[cell],
        )
        for cell, (_, _, _, tools, left_out, settings) in enumerate(cells)
    ]


def _batches(connection: Connection, db: str | Path, study: str | None) -> list[range]:
    """A stratum is one benchmark of a study. A few are read at a time, since SQL needs far more memory than arrays."""
    studies = [name for (name,) in connection.execute("SELECT DISTINCT study FROM cell_settings").fetchall()]
    if not studies and connection.execute("FROM outcome_log LIMIT 1").fetchall():
        raise BohmError(f"{db} holds no routes, only tools' outcomes. For those, use `bohm attribute {db}`.")
    if not studies:
        raise BohmError(f"{db} holds no routes yet. Collect some with `bohm run`, or `bohm import` a route log.")
    if study is not None and study not in studies:
        raise BohmError(f"{db} has no routes of a study {study!r}. {suggest(study, sorted(studies))}")
    connection.execute(f"""
        CREATE OR REPLACE TEMP TABLE replay_strata AS
        SELECT *, dense_rank() OVER (ORDER BY study, benchmark) - 1 AS stratum
        FROM cell_settings WHERE {"true" if study is None else f"study = {literal(study)}"}""")
    [(strata, routes)] = connection.execute("""SELECT max(stratum) + 1,
        (SELECT count(*) FROM route_log SEMI JOIN replay_strata USING (config_id)) FROM replay_strata""").fetchall()
    step = max(1, strata * BATCH_ROUTES // max(routes, 1))
    return [range(start, start + step) for start in range(0, strata, step)]


def _stage_tools(connection: Connection, trees: list[Tree]) -> None:
    names = literal(orjson.dumps([tree.tools for tree in trees]).decode())
    connection.execute(f"""
        CREATE OR REPLACE TEMP TABLE replay_tools AS
        SELECT cell, unnest(tools) AS tool, generate_subscripts(tools, 1) - 1 AS place
        FROM (SELECT unnest(cells) AS tools, generate_subscripts(cells, 1) - 1 AS cell
              FROM (SELECT from_json({names}, '[["VARCHAR"]]') AS cells))""")


_R = TypeVar("_R", bound=Rows)


def _by_cell(connection: Connection, query: str, kind: type[_R], cells: int) -> list[_R]:
    columns: dict[str, Any] = {
        name: np.ma.filled(column, np.nan if column.dtype == np.float64 else -1)
        for name, column in connection.execute(query).fetchnumpy().items()
    }
    starts = np.searchsorted(columns.pop("cell"), np.arange(cells + 1))
    return [kind(**columns).where(slice(start, stop)) for start, stop in pairwise(starts)]
