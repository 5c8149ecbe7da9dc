"""Pass matrices: which models solved which problems."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from bohm.errors import BohmError, suggest
from bohm.tables import spelling
from bohm.tables.fields import find_fields
from bohm.tables.reading import TableSource, read_table
from bohm.tables.sql import Connection, literal
from bohm.tables.table import InputTable

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

MAX_CELLS = 500_000_000
FIELDS = {
    "problem": ("problem_id", "question_id", "task_id", "sample_id", "doc_id", "id"),
    "model": ("model_name", "model_id", "tool"),
    "passed": ("pass", "correct", "is_correct", "success", "solved", "outcome", "result", "score"),
    "context": (),
    "benchmark": (),
}
NAMES = [name for field, others in FIELDS.items() for name in (field, *others)]

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False, repr=False)
class PassMatrix:
    """Problems and models stand in the order in which the source first names them."""

    problems: tuple[str, ...]
    models: tuple[str, ...]
    passed: "NDArray[np.bool_]"
    """Problems × models. False where nothing is known, so read it together with `known`."""
    known: "NDArray[np.bool_]"
    context: tuple[str | None, ...] | None = None
    """One label for each problem, or None if the source has no context."""
    simulated: bool = False

    def __repr__(self) -> str:
        return f"<PassMatrix: {len(self.problems)} problems × {len(self.models)} models, {(~self.known).sum()} unknown>"


def read_matrix(
    source: TableSource,
    *,
    columns: Mapping[str, str] | None = None,
    threshold: float | None = None,
    benchmark: str | None = None,
) -> PassMatrix:
    """Read a long table (`problem`, `model`, `passed`) or a wide one (a column for each model).

    `columns` maps those names, `context` and `benchmark` to the table's own. A score passes at `threshold` or above.
    """
    table = read_table(source, [*NAMES, *(columns or {}).values()])
    load_outcomes(table, columns or {}, threshold)
    return pivot(table.connection, "outcomes", table.name, benchmark)


def looks_like_matrix(table: InputTable, columns: Mapping[str, str]) -> bool:
    """Tells a matrix from a route log, which has a `tool`, or an outcome for each row but no `model` and `problem`."""

    def has(field: str, *others: str) -> bool:
        return bool(columns.get(field, table.find(field, *others)))

    if "model" in columns:
        return True
    if has("tool", "tool_name") or has("driver") or has("menu"):
        return False
    return not has("passed", *FIELDS["passed"]) or (
        has("model", *FIELDS["model"]) and has("problem", *FIELDS["problem"])
    )


def load_outcomes(table: InputTable, columns: Mapping[str, str], threshold: float | None) -> None:
    """Make the table `outcomes` beside `data`: row, benchmark, problem, context, model and passed."""
    found = find_fields(table, FIELDS, columns)
    is_long = "model" in found and "passed" in found
    if "problem" not in found and "problem" not in columns:
        if other := table.find("question", "task", "item"):
            found["problem"] = other
        elif not is_long and table.columns[0] not in found.values() and _holds_ids(table):
            found["problem"] = table.columns[0]
    if is_long and "problem" not in found:
        table.require("problem", advice="Name it with --column problem=NAME.")
    problem = table.names(found["problem"]).sql if "problem" in found else "row::VARCHAR"
    context = table.optional_names(found["context"]).sql if "context" in found else "NULL::VARCHAR"
    benchmark = table.names(found["benchmark"]).sql if "benchmark" in found else "NULL::VARCHAR"
    if is_long:
        table.refuse_lookalikes(found["model"])
        pairs = {table.names(found["model"]).sql: table.outcomes(found["passed"], threshold).sql}
    else:
        pairs = _model_columns(table, found, threshold)
    table.connection.execute(f"""CREATE TABLE outcomes AS
        SELECT row, {benchmark} AS benchmark, {problem} AS problem, {context} AS context,
               unnest([{", ".join(pairs)}]) AS model, unnest([{", ".join(pairs.values())}]) AS passed FROM data""")
    clash = table.select("""SELECT problem, model, min(row) FILTER (passed), min(row) FILTER (NOT passed) FROM outcomes
        GROUP BY benchmark, problem, model HAVING min(passed) <> max(passed) ORDER BY min(row) LIMIT 1""")
    for problem, model, passing, failing in clash:
        raise BohmError(
            f"{table.where(passing)} says that {model!r} passed problem {problem!r}, and {table.locate(failing)} that "
            "it failed. Keep one outcome for each, or give each attempt its own problem id."
        )


def _holds_ids(table: InputTable) -> bool:
    """Whether the first column has no name, or else a different whole number or word in each of several rows."""
    is_score = "contains(c0, '.') AND try_cast(c0 AS DOUBLE) IS NOT NULL"
    [(differ, scores)] = table.select(f"SELECT count(DISTINCT c0) = count(*), bool_or({is_score}) FROM data")
    return table.columns[0] in ("", "index", "Unnamed: 0") or (differ and not scores and len(table) > 2)


def _holds_words(table: InputTable, column: str) -> bool:
    """Whether a column has text, none of it an outcome or a number."""
    cell = table.cell(column)
    is_outcome = (
        f"{spelling.is_among(cell, spelling.PASSED + spelling.FAILED)} OR NOT regexp_matches({cell}, '\\pL\\pL')"
    )
    written = f"FROM (SELECT DISTINCT {cell} FROM data) WHERE NOT {spelling.is_among(cell, spelling.UNKNOWN)}"
    return table.select(f"SELECT bool_or({is_outcome}) {written}") == [(False,)]


def _model_columns(table: InputTable, found: Mapping[str, str], threshold: float | None) -> dict[str, str]:
    if "model" in found:
        raise BohmError(
            f"{table.name} has a column {found['model']!r} but none named 'passed'. Name it with --column passed=NAME. "
            "A wide matrix has a row for each problem and a column for each model."
        )
    labels = {found.get(field) for field in ("problem", "context", "benchmark")}
    models = [column for column in table.columns if column and column not in labels]
    for place, column in enumerate(table.columns):
        if not column and column not in labels:
            for (row,) in table.select(f"SELECT row FROM data WHERE trim(c{place}) <> '' LIMIT 1"):
                raise BohmError(f"{table.where(row)}: column {place + 1} has no name. Name its model in the header.")
    remarks = [column for column in models if _holds_words(table, column)]
    if remarks and "problem" in found and len(models) - len(remarks) > 1:
        log.info("%s: no outcomes stand in %s, so that is left out.", table.name, ", ".join(map(repr, remarks)))
        models = [column for column in models if column not in remarks]
    if not models:
        raise BohmError(f"{table.name} has no column of outcomes.")
    try:
        return {literal(model): table.outcomes(model, threshold).sql for model in models}
    except BohmError as error:
        raise BohmError(
            f"{error} The table was read as a column for each model. If it is not, say which columns hold what, "
            "with --column problem=NAME, model=NAME, passed=NAME or context=NAME."
        ) from None


def pivot(connection: Connection, outcomes: str, name: str, benchmark: str | None) -> PassMatrix:
    """The matrix of a relation with benchmark, problem, context, model and passed, in the order of its rows.

    If it has several benchmarks and none is chosen, a problem is named "benchmark/problem".
    """
    import numpy as np

    rows = connection.execute(
        f"SELECT DISTINCT benchmark FROM {outcomes} WHERE benchmark NOTNULL ORDER BY 1"
    ).fetchall()
    benchmarks = [found for (found,) in rows]
    chosen, problem, context = "true", "problem", "context"
    if benchmark is not None and benchmarks:
        if benchmark not in benchmarks:
            raise BohmError(f"{name} has no outcomes for benchmark {benchmark!r}. {suggest(benchmark, benchmarks)}")
        chosen = f"benchmark = {literal(benchmark)}"
    elif len(benchmarks) > 1:
        problem, context = "benchmark || '/' || problem", "coalesce(context, benchmark)"
    cells = f"""WITH cells AS (SELECT row_number() OVER () AS place, {problem} AS problem, {context} AS context,
                                      model, passed FROM {outcomes} WHERE {chosen})"""
    problems = connection.execute(
        f"{cells} SELECT problem, arg_min(context, place) FROM cells GROUP BY 1 ORDER BY min(place)"
    ).fetchall()
    models = connection.execute(f"{cells} SELECT model FROM cells GROUP BY 1 ORDER BY min(place)").fetchall()
    if len(problems) * len(models) > MAX_CELLS:
        raise BohmError(f"{name} has {len(problems):,} problems × {len(models):,} models; the limit is {MAX_CELLS:,}.")
    rank = "(SELECT {0}, row_number() OVER (ORDER BY min(place)) - 1 AS {1} FROM cells GROUP BY 1) USING ({0})"
    found = connection.execute(f"""{cells} SELECT i, j, passed FROM cells
        JOIN {rank.format("problem", "i")} JOIN {rank.format("model", "j")} WHERE passed NOTNULL""").fetchnumpy()
    passed, known = np.zeros((2, len(problems), len(models)), dtype=bool)
    passed[found["i"], found["j"]], known[found["i"], found["j"]] = found["passed"], True
    contexts = tuple(label for _, label in problems)
    return PassMatrix(
        tuple(id for id, _ in problems),
        tuple(model for (model,) in models),
        passed,
        known,
        contexts if any(contexts) else None,
    )
