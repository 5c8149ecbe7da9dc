"""Pass matrices: which models solved which problems."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from bohm.errors import BohmError, choose
from bohm.tables import spelling
from bohm.tables.fields import find_fields
from bohm.tables.sql import Connection, literal
from bohm.tables.table import InputTable
from bohm.tables.wide import holds_ids, holds_picks, holds_records, stack_models

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from bohm.attribution.hierarchy import Hierarchy

MAX_CELLS = 200_000_000
FIELDS = {
    "problem": ("problem_id", "question_id", "task_id", "sample_id", "doc_id", "id"),
    "model": ("model_name", "model_id", "tool"),
    "passed": ("pass", "correct", "is_correct", "success", "solved", "outcome", "result", "score"),
    "context": (),
    "benchmark": (),
    "repeat": ("epoch", "trial", "attempt"),
}
NAMES = [name for field, others in FIELDS.items() for name in (field, *others)]


@dataclass(frozen=True, eq=False, repr=False)
class PassMatrix:
    """Problems and models stand in the order in which the source first names them."""

    problems: tuple[str, ...]
    models: tuple[str, ...]
    scores: "NDArray[np.float64]"
    """Problems × models, from 0 to 1: the mean over repeats, and NaN where nothing is known."""
    context: tuple[str | None, ...] | None = None
    """One label for each problem, or None if the source has no context."""
    simulated: bool = False
    benchmarks: tuple[str, ...] = ()
    """Those whose problems it holds, if the source names any."""
    hierarchy: "Hierarchy | None" = None
    """The models' groups, if the source is a study that has them."""
    notes: tuple[str, ...] = ()
    """What was left out in reading it."""

    @cached_property
    def known(self) -> "NDArray[np.bool_]":
        return self.scores >= 0

    @cached_property
    def passed(self) -> "NDArray[np.bool_]":
        """Where the score is full. False where nothing is known, so read it together with `known`."""
        return self.scores >= 1

    def __repr__(self) -> str:
        return f"<PassMatrix: {len(self.problems)} problems × {len(self.models)} models, {(~self.known).sum()} unknown>"


def looks_like_matrix(table: InputTable, columns: Mapping[str, str], threshold: float | None) -> bool:
    """Tells a matrix from a route log, which has a `tool`, or an outcome for each row but no `model` and `problem`."""

    def has(field: str, *others: str) -> bool:
        return bool(columns.get(field, table.find(field, *others)))

    if "model" in columns:
        return True
    if has("tool", "tool_name") or any(map(has, ("driver", "menu", "episode", "propensity"))):
        return False
    if has("passed", *FIELDS["passed"]):
        return has("model", *FIELDS["model"]) and has("problem", *FIELDS["problem"])
    labels = [columns.get(field) or table.find(field, *others) or "" for field, others in FIELDS.items()]
    if not labels[0] and spelling.folded(table.columns[0]).endswith("id"):
        labels[0] = table.columns[0]
    if holds_records(table, labels):
        return False
    return threshold is not None or not holds_picks(table, labels)


def load_outcomes(table: InputTable, columns: Mapping[str, str], threshold: float | None) -> list[str]:
    """Make the table `outcomes`: row, benchmark, problem, context, repeat, model, score. Returns notes."""
    found = find_fields(table, FIELDS, columns)
    is_long = "model" in found and "passed" in found
    if "problem" not in found and "problem" not in columns:
        if other := table.find("question", "task", "item"):
            found["problem"] = other
        elif not is_long and table.columns[0] not in found.values() and holds_ids(table):
            found["problem"] = table.columns[0]
    if not is_long and table.find("messages", "traj") and not columns:
        raise BohmError(f"{table.name} holds transcripts, and no matrix. Use `bohm import`, and then `bohm replay`.")
    if is_long and "problem" not in found:
        table.require("problem", advice="Name it with --column problem=NAME.")
    labels = {
        "benchmark": table.names(found["benchmark"]).sql if "benchmark" in found else "NULL::VARCHAR",
        "problem": table.names(found["problem"]).sql if "problem" in found else "row::VARCHAR",
        "context": table.optional_names(found["context"]).sql if "context" in found else "NULL::VARCHAR",
        "repeat": table.names(found["repeat"]).sql if "repeat" in found else "''",
    }
    rows = "SELECT row, " + ", ".join(f"{sql} AS {label}" for label, sql in labels.items())
    notes = []
    if is_long:
        table.refuse_lookalikes(found["model"])
        model, score = table.names(found["model"]), table.scores(found["passed"], threshold)
        outcomes = f"{rows}, {model.sql} AS model, {score.sql} AS score FROM data"
    else:
        notes = stack_models(table, found, threshold)
        outcomes = f"SELECT * EXCLUDE (place) FROM ({rows} FROM data) JOIN stacked USING (row) ORDER BY row, place"
    table.connection.execute(f"CREATE TABLE outcomes AS {outcomes}")
    clash = table.select("""SELECT problem, model, max(score), arg_max(row, score), min(score), arg_min(row, score)
        FROM outcomes GROUP BY benchmark, problem, repeat, model HAVING min(score) < max(score)
        ORDER BY min(row) LIMIT 1""")
    for problem, model, high, high_row, low, low_row in clash:
        raise BohmError(
            f"{table.where(high_row)} gives {model!r} {high:g} on problem {problem!r}, and {table.locate(low_row)} "
            f"gives it {low:g}. Keep one outcome for each, or number the attempts in a column `repeat`."
        )
    return notes


def pivot(connection: Connection, outcomes: str, name: str, benchmark: str | None) -> PassMatrix:
    """The matrix of a relation with benchmark, problem, context, repeat, model and score, in the order of its rows.

    If it has several benchmarks and none is chosen, a problem is named "benchmark/problem".
    """
    import numpy as np

    rows = connection.execute(f"SELECT DISTINCT benchmark FROM {outcomes} WHERE benchmark > '' ORDER BY 1").fetchall()
    benchmarks = [found for (found,) in rows]
    chosen, problem, context = "true", "problem", "context"
    if benchmark is not None and benchmarks:
        choose(benchmark, benchmarks, "outcomes for benchmark", name, "--benchmark NAME")
        chosen, benchmarks = f"benchmark = {literal(benchmark)}", [benchmark]
    elif len(benchmarks) > 1:
        problem, context = "benchmark || '/' || problem", "coalesce(context, benchmark)"
    cells = f"""WITH cells AS (SELECT row_number() OVER () AS place, {problem} AS problem, {context} AS context,
                                      repeat, model, score FROM {outcomes} WHERE {chosen})"""
    in_order = "FROM cells GROUP BY 1 ORDER BY min(place)"
    problems = connection.execute(f"{cells} SELECT problem, arg_min(context, place) {in_order}").fetchall()
    models = tuple(model for (model,) in connection.execute(f"{cells} SELECT model {in_order}").fetchall())
    if len(problems) * len(models) > MAX_CELLS:
        raise BohmError(f"{name} has {len(problems):,} problems × {len(models):,} models; the limit is {MAX_CELLS:,}.")
    rank = "(SELECT {0}, row_number() OVER (ORDER BY min(place)) - 1 AS {1} FROM cells GROUP BY 1) USING ({0})"
    found = connection.execute(f"""{cells} SELECT i, j, avg(score) AS score
        FROM (SELECT DISTINCT problem, model, repeat, score FROM cells WHERE score NOTNULL)
        JOIN {rank.format("problem", "i")} JOIN {rank.format("model", "j")} GROUP BY i, j""").fetchnumpy()
    scores = np.full((len(problems), len(models)), np.nan)
    scores[found["i"], found["j"]] = found["score"]
    ids, contexts = tuple(id for id, _ in problems), tuple(label for _, label in problems)
    return PassMatrix(ids, models, scores, contexts if any(contexts) else None, benchmarks=tuple(benchmarks))
