"""Reading each cell's trace from the database. SQL turns names into numbers, so that no row passes through Python."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from itertools import pairwise
from math import ceil
from typing import Any, TypeVar

import duckdb
import numpy as np
import orjson
from numpy.typing import NDArray

from bohm.analysis.stored.selection import Selection
from bohm.analysis.stored.traces import (
    NO_CONTEXT,
    Answers,
    Draws,
    Estimates,
    ModelDoubt,
    ProblemRows,
    Routes,
    Steps,
    Trace,
)
from bohm.analysis.stored.trees import Tree
from bohm.attribution.arrays import Flags, Ints
from bohm.attribution.hierarchy import Hierarchy
from bohm.errors import BohmError
from bohm.tables.sql import Connection, literal

BATCH_ROUTES = 200_000
_USUAL_MEMORY = "140MB"  # is enough to read a batch of a study
CONTEXT = f"coalesce(context, {literal(NO_CONTEXT)})"

_COPY = "(hash(problem_key) >> 1)::BIGINT AS copy"
_NUMBER = "dense_rank() OVER (PARTITION BY stratum ORDER BY same_as) AS number"

_Columns = dict[str, NDArray[Any]]
_TreeMaker = Callable[[bool, tuple[str, ...], str | None], Tree]
_R = TypeVar("_R", bound=ProblemRows)

_SIDE_CALLS = """
CREATE OR REPLACE TEMP TABLE replay_side_calls AS
SELECT config_id, map(list(role), list(cost)) AS call_prices FROM (
    SELECT config_id, role, avg(cost) AS cost FROM calls JOIN replay_strata USING (study, benchmark)
    WHERE role = 'judge' OR (role = 'read_back' AND actor = driver) GROUP BY ALL
) GROUP BY config_id
"""

_STAGE = f"""
CREATE OR REPLACE TEMP TABLE replay_cells AS
SELECT *, row_number() OVER (ORDER BY stratum, driver) - 1 AS cell
FROM replay_strata WHERE stratum >= {{first}} AND stratum < {{stop}};

CREATE OR REPLACE TEMP TABLE replay_routes AS
SELECT cell, stratum, config_id, route_id, same_as, {_COPY}, repeat, {CONTEXT} AS context, kind, menu, needed,
       tool, propensity, score, key_passed, status, verdict, len(call_ids) AS calls, cost, latency, sequence,
       (prompt_tokens + completion_tokens)::DOUBLE AS tokens, CASE WHEN origin <> 'study' THEN epoch(time) END AS epoch,
       hash(cell, context, kind, status, tool, len(menu), menu, len(needed), needed) AS shape
FROM routes_by_problem JOIN (SELECT cell, stratum, config_id FROM replay_cells) USING (config_id)
LEFT JOIN (SELECT answer_id, key_passed FROM answer_log WHERE key_passed NOTNULL) USING (answer_id)
WHERE {{window}};

-- Routes have few shapes, so names are looked up once for each. (Without its length, an empty list hashes as none.)
CREATE OR REPLACE TEMP TABLE replay_shapes AS
SELECT shape, cell, config_id, context, kind, status, tool, menu, needed FROM replay_routes
WHERE rowid IN (SELECT min(rowid) FROM replay_routes GROUP BY shape);

-- Most problems of a log need no look: with no subset route in the cell and no unknown outcome, they are complete.
CREATE OR REPLACE TEMP VIEW replay_doubtful AS FROM replay_routes
WHERE cell IN (SELECT cell FROM replay_cells WHERE origin = 'study'
               UNION SELECT cell FROM replay_shapes WHERE kind = 'subset')
   OR hash(cell, same_as) IN (SELECT hash(cell, same_as) FROM replay_routes WHERE score ISNULL);

CREATE OR REPLACE TEMP TABLE replay_problems AS
SELECT cell, same_as, part, complete, has_shapley
FROM coverage_of('replay_doubtful', {{by_context}}) JOIN replay_cells USING (config_id);

CREATE OR REPLACE TEMP TABLE replay_contexts AS
SELECT context, row_number() OVER (ORDER BY context) - 1 AS code FROM (SELECT DISTINCT context FROM replay_shapes);

-- Of the benchmarks that have answers or samples to go with their routes.
CREATE OR REPLACE TEMP TABLE replay_numbers AS
SELECT DISTINCT cell, same_as, {_NUMBER} FROM replay_routes WHERE stratum IN (
    SELECT stratum FROM replay_cells
    WHERE origin = 'study' OR (study, benchmark) IN (SELECT (study, benchmark) FROM outcome_log)
);

CREATE OR REPLACE TEMP TABLE replay_sampling AS
SELECT cell, number, {_COPY}, coalesce(repeat, 0) AS repeat, shapley, offered, draws
FROM estimate_log JOIN replay_cells USING (config_id)
JOIN distinct_problems USING (study, problem_key) JOIN replay_numbers USING (cell, same_as)
WHERE coalitions = 'sampled' AND coalesce(repeat, 0) < repeats;

CREATE OR REPLACE TEMP TABLE replay_menus AS
SELECT cell, names, dense_rank() OVER (PARTITION BY cell ORDER BY list_sort(names)) - 1 AS code FROM (
    SELECT cell, menu AS names FROM replay_shapes UNION SELECT cell, needed FROM replay_shapes
    UNION SELECT cell, unnest(draws).menu FROM replay_sampling
) WHERE names NOTNULL
"""

# The first column says whether the cell's tools are all known: it has a study file or subset routes.
_CELLS = f"""
WITH planned AS (
    SELECT cell, histogram({CONTEXT}) FILTER (problem IS NOT DISTINCT FROM same_as) AS contexts,
           count(*) FILTER (problem <> same_as) AS copies
    FROM (SELECT cell, study, unnest(sample) AS problem_key FROM replay_cells)
    LEFT JOIN distinct_problems USING (study, problem_key) GROUP BY cell
)
SELECT c.tools NOTNULL OR cell IN (SELECT cell FROM replay_shapes WHERE kind = 'subset'), named.tools, hierarchy,
       c.tools, left_out, learnt_from, {{
           study: study, driver: driver, benchmark: benchmark, config_id: config_id, origin: origin, is_agent: is_agent,
           repeats: repeats, simulated: simulated, coalitions: coalitions, in_order: coalesce(in_order, false),
           family: family, sample: CASE WHEN origin = 'study' THEN coalesce(contexts, MAP {{}}) END,
           copies: coalesce(copies, 0), call_prices: coalesce(call_prices, MAP {{}})
       }}
FROM replay_cells c LEFT JOIN tools_of('replay_shapes') named USING (config_id) LEFT JOIN planned USING (cell)
LEFT JOIN replay_side_calls USING (config_id) ORDER BY cell
"""

_MENUS = """
SELECT cell, code, place FROM (SELECT cell, code, unnest(CASE WHEN len(names) THEN names ELSE [NULL] END) AS tool
                               FROM replay_menus)
LEFT JOIN replay_tools USING (cell, tool) GROUP BY ALL ORDER BY ALL
"""

_SHAPES = """
SELECT shape, r.cell, c.code AS context,
       kind = 'deployed' AS deployed, status = 'skipped' AS skipped, status = 'invalid' AS invalid,
       picked.place AS tool, m.code AS menu, n.code AS needed, len(r.menu) AS menu_size, head.place AS leader,
       list_position(r.menu, r.tool) - 1::BIGINT AS position
FROM replay_shapes r JOIN replay_contexts c USING (context)
LEFT JOIN replay_menus m ON m.cell = r.cell AND m.names = r.menu
LEFT JOIN replay_menus n ON n.cell = r.cell AND n.names = r.needed
LEFT JOIN replay_tools picked ON picked.cell = r.cell AND picked.tool = r.tool
LEFT JOIN replay_tools head ON head.cell = r.cell AND head.tool = r.menu[1]
ORDER BY shape
"""

_ROUTES = """
SELECT r.rowid AS route, shape, copy, repeat::BIGINT AS repeat, sequence,
       complete IS NOT false AS complete, has_shapley IS true AS has_shapley, propensity, score, calls, tokens, latency,
       verdict::DOUBLE AS verdict, key_passed::DOUBLE AS key_passed, cost::DOUBLE AS cost, epoch AS time
FROM replay_routes r
LEFT JOIN replay_problems p ON hash(p.cell, p.same_as, p.part) = hash(r.cell, r.same_as, part_of(context, {by_context}))
"""

_STEPS = """
SELECT r.rowid AS route, step::BIGINT AS step, place AS tool, error::DOUBLE AS error, s.cost, s.latency
FROM step_history s JOIN replay_routes r USING (config_id, route_id)
LEFT JOIN replay_tools t ON t.cell = r.cell AND t.tool = s.player
"""

_ANSWERS = """
SELECT cell, number AS problem, place AS tool, repeat::BIGINT AS repeat, score, key_passed::DOUBLE AS key_passed,
       CASE WHEN passed THEN '' ELSE status END AS failure, (call_id NOTNULL)::BIGINT AS calls, cost, latency
FROM (SELECT a.*, coalesce(same_as, problem) AS same_as
      FROM answers a LEFT JOIN distinct_problems USING (study, benchmark, problem))
JOIN (SELECT cell, study, benchmark FROM replay_cells WHERE NOT is_agent) USING (study, benchmark)
JOIN replay_numbers USING (cell, same_as)
JOIN replay_tools USING (cell, tool)
WHERE score NOTNULL ORDER BY ALL
"""

_ESTIMATES = """
SELECT cell, number AS problem, copy, repeat::BIGINT AS repeat, place AS tool, position, shown.score, stored.value
FROM (SELECT cell, number, copy, repeat, unnest(shapley) AS stored, unnest(offered) AS shown,
             generate_subscripts(offered, 1) - 1 AS position FROM replay_sampling)
JOIN replay_tools t USING (cell) WHERE t.tool = coalesce(shown.tool, stored.tool)
ORDER BY ALL
"""

_DRAWS = """
SELECT d.cell, number AS problem, copy, repeat::BIGINT AS repeat, code AS menu, draw.chance AS chance
FROM (SELECT cell, number, copy, repeat, unnest(CASE WHEN len(draws) THEN draws ELSE [NULL] END) AS draw
      FROM replay_sampling) d
LEFT JOIN replay_menus m ON m.cell = d.cell AND m.names = draw.menu
ORDER BY ALL
"""


def load(connection: Connection, selection: Selection) -> list[Trace]:
    """All the selected cells at once."""
    return [trace for batch in in_batches(connection, selection) for trace in batch]


def in_batches(
    connection: Connection,
    selection: Selection,
    hierarchy: Hierarchy | None = None,
    when_read: Callable[[], None] = lambda: None,
) -> Iterator[list[Trace]]:
    """The selected cells, or their contexts, by benchmark. `hierarchy` replaces the stored ones.

    A few benchmarks are read at a time, so that memory does not grow with the study. `when_read` is called as soon
    as the connection is not needed any more.
    """

    @cache
    def tree_of(all_known: bool, tools: tuple[str, ...], stored: str | None) -> Tree:
        if given := hierarchy or (stored and Hierarchy.from_nested(orjson.loads(stored))):
            return Tree.fitted(tools, given, strict=hierarchy is not None, keep_unused=not all_known)
        return Tree.flat(tools)

    def read(strata: range) -> list[Trace]:
        connection.execute(_STAGE.format(first=strata.start, stop=strata.stop, window=window, by_context=by_context))
        traces = [t for t in _staged(connection, tree_of, doubts, by_context) if len(t.routes) or window == "true"]
        connection.execute("DROP TABLE replay_routes")
        return traces

    window, by_context, batches = selection.window, selection.by_context, _batches(connection, selection)
    found = connection.execute("SELECT study, actor, model, doubt, names FROM model_doubts ORDER BY ALL").fetchall()
    doubts = [(*doubt, tuple(names)) for *doubt, names in found]
    connection.execute(_SIDE_CALLS)
    contexts: set[str] = set()
    limit: str | None = _USUAL_MEMORY
    for strata in batches:
        try:
            with _memory(connection, limit):
                traces = read(strata)
        except (duckdb.OutOfMemoryException, duckdb.TransactionException):  # the latter, if it runs out at a commit
            with _memory(connection, limit := None):
                traces = read(strata)
        if by_context:
            traces = [part for trace in traces for part in trace.by_context()]
        contexts.update(trace.context or "" for trace in traces)
        if strata is batches[-1]:
            if not contexts and window != "true":
                raise BohmError(f"No route has a time in that window. {_times(connection)}")
            selection.check("context", contexts)
            when_read()
        yield [trace for trace in traces if selection.takes("context", trace.context)]
        del traces  # before the next are read


def _staged(connection: Connection, tree_of: _TreeMaker, doubts: list[Any], by_context: bool) -> Iterator[Trace]:
    cells = connection.execute(_CELLS).fetchall()
    trees = [tree_of(all_known, tuple(tools or ()), stored) for all_known, tools, stored, *_ in cells]
    _stage_tools(connection, trees)
    contexts = tuple(name for name, _ in connection.execute("FROM replay_contexts ORDER BY code").fetchall())
    menus = _menus(_fetched(connection, _MENUS), trees)
    routes, steps = _routes_and_steps(connection, by_context)
    rows: dict[str, list[Any]] = {
        "routes": _by_cell(routes, Routes, len(cells)),
        "steps": _by_cell(steps, Steps, len(cells)),
        "answers": _by_cell(_fetched(connection, _ANSWERS), Answers, len(cells)),
        "estimates": _by_cell(_fetched(connection, _ESTIMATES), Estimates, len(cells)),
        "draws": _by_cell(_fetched(connection, _DRAWS), Draws, len(cells)),
    }
    for cell, (_, _, _, tools, left_out, learnt_from, settings) in enumerate(cells):
        # A sub-agent is a group, so every name on a tool's path may be a model's.
        actors = {settings["driver"], *(name for path in trees[cell].paths.values() for name in path)}
        own = [ModelDoubt(*doubt) for study, *doubt in doubts if study == settings["study"] and doubt[0] in actors]
        if learnt_from:
            own.append(ModelDoubt(settings["driver"], None, "trained", (settings["benchmark"],), learnt_from))
        yield Trace(
            **settings,
            **{name: by_cell[cell] for name, by_cell in rows.items()},
            families={tool["name"]: tool["family"] for tool in tools or ()},
            left_out={entry["problem"]: entry["reason"] for entry in left_out or ()},
            model_doubts=tuple(own),
            tree=trees[cell],
            context_names=contexts,
            menus=menus[cell],
        )


def _batches(connection: Connection, selection: Selection) -> list[range]:
    """Ranges of strata, each of which is one benchmark of a study."""
    connection.execute(f"""
        CREATE OR REPLACE TEMP TABLE replay_strata AS
        SELECT *, dense_rank() OVER (ORDER BY study, benchmark) - 1 AS stratum
        FROM cell_settings WHERE {selection.of_cells}""")
    # Each batch takes a pass over all the routes, since a log mixes its cells. So logs come in larger ones.
    [(strata, routes)] = connection.execute("""SELECT count(DISTINCT stratum), (
        SELECT count(*) FILTER (origin = 'study') + count(*) FILTER (origin <> 'study') // 3
        FROM route_log JOIN replay_strata USING (config_id)) FROM replay_strata""").fetchall()
    largest = max(1, strata * BATCH_ROUTES // max(routes, 1))
    step = ceil(strata / ceil(strata / largest)) if strata else 1  # as many batches, but of even size
    return [range(start, start + step) for start in range(0, strata, step)]


@contextmanager
def _memory(connection: Connection, limit: str | None) -> Iterator[None]:
    """DuckDB keeps each block of the file that it has read, until it is told that there is no room."""
    try:
        if limit:
            connection.execute(f"SET memory_limit = '{limit}'")
        yield
    finally:
        with suppress(duckdb.OutOfMemoryException):
            connection.execute("SET memory_limit = '1MB'")
        connection.execute("RESET memory_limit")


def _times(connection: Connection) -> str:
    query = "SELECT min(time), max(time) FROM route_log SEMI JOIN replay_strata USING (config_id)"
    [(first, last)] = connection.execute(query).fetchall()
    return (
        f"They run from {first:%Y-%m-%d %H:%M} to {last:%Y-%m-%d %H:%M}, UTC." if first else "None has a time at all."
    )


def _stage_tools(connection: Connection, trees: list[Tree]) -> None:
    names = literal(orjson.dumps([tree.tools for tree in trees]).decode())
    connection.execute(f"""
        CREATE OR REPLACE TEMP TABLE replay_tools AS
        SELECT cell, unnest(tools) AS tool, generate_subscripts(tools, 1) - 1 AS place
        FROM (SELECT unnest(cells) AS tools, generate_subscripts(cells, 1) - 1 AS cell
              FROM (SELECT from_json({names}, '[["VARCHAR"]]') AS cells))""")


def _fetched(connection: Connection, query: str) -> _Columns:
    return {
        name: np.ma.filled(column, np.nan if column.dtype == np.float64 else -1)
        for name, column in connection.execute(query).fetchnumpy().items()
    }


def _menus(members: _Columns, trees: list[Tree]) -> list[Flags]:
    starts, menus = np.searchsorted(members["cell"], np.arange(len(trees) + 1)), []
    for tree, (start, stop) in zip(trees, pairwise(starts), strict=True):
        code, place = members["code"][start:stop], members["place"][start:stop]
        menus.append(np.zeros((code.max(initial=-1) + 1, len(tree.tools)), np.bool_))
        menus[-1][code[place >= 0], place[place >= 0]] = True
    return menus


def _routes_and_steps(connection: Connection, by_context: bool) -> tuple[_Columns, _Columns]:
    """Numbered in their order. DuckDB sorts only the problems' names, as it is slow to sort wide rows."""
    numbers = _fetched(connection, f"SELECT rowid AS route, {_NUMBER} FROM replay_routes")
    routes, shapes = _fetched(connection, _ROUTES.format(by_context=by_context)), _fetched(connection, _SHAPES)
    shape = np.searchsorted(shapes.pop("shape"), routes.pop("shape"))
    routes["problem"] = numbers["number"][_places(numbers["route"])[routes["route"]]]
    keys = (routes[name] for name in ("sequence", "repeat", "copy", "problem"))
    order = np.lexsort([shapes["menu"][shape], shapes["deployed"][shape], *keys, shapes["cell"][shape]])
    routes = {name: routes.pop(name)[order] for name in list(routes)}
    routes |= {name: column[shape[order]] for name, column in shapes.items()}
    steps = _fetched(connection, _STEPS)
    own = _places(routes["route"])[steps["route"]]
    steps |= {"route": own, "cell": routes["cell"][own], "problem": routes["problem"][own]}
    order = np.lexsort([steps["step"], own])
    return routes | {"route": np.arange(len(shape))}, {name: column[order] for name, column in steps.items()}


def _places(numbers: Ints) -> Ints:
    """Where each of the numbers from 0 stands."""
    places = np.empty_like(numbers)
    places[numbers] = np.arange(len(numbers))
    return places


def _by_cell(columns: _Columns, kind: type[_R], cells: int) -> list[_R]:
    starts = np.searchsorted(columns.pop("cell"), np.arange(cells + 1))
    return [kind(**columns).where(slice(start, stop)) for start, stop in pairwise(starts)]
