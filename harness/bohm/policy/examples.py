"""What there is to learn from: each problem's text, and how the tools did on it. A log knows of one tool a route."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from pathlib import Path

import numpy as np

from bohm.attribution.arrays import Flags, Floats
from bohm.errors import BohmError, choose
from bohm.ingest.outcomes import is_database
from bohm.policy.lesson import plain
from bohm.present import counted, listed
from bohm.store.access import reading
from bohm.tables import TableSource, matrix, read_table
from bohm.tables.fields import find_fields
from bohm.tables.sql import Connection, literal

MIN_PROBLEMS = 10
MAX_PROBLEMS = 250_000
MAX_TOOLS = 64
FIELDS = {field: matrix.FIELDS[field] for field in ("problem", "model", "passed", "context", "benchmark")} | {
    "text": ("prompt", "question", "statement", "input"),
    "cost": ("spend", "cost_usd", "cost (usd)"),
    "propensity": ("propensity_score",),
}


@dataclass(frozen=True, eq=False)
class Examples:
    """The matrices are problems × tools. Problems with the same text are one, and stand in the order of their texts."""

    texts: list[str]
    contexts: list[str | None]
    tools: tuple[str, ...]  # in the order in which the source first names them
    scores: Floats  # NaN where unknown
    costs: Floats | None  # likewise; None unless every tool has some
    weights: Floats  # how many problems an outcome stands for: 1 in a full table, 1 / propensity in a log, 0 if unknown
    notes: tuple[str, ...] = ()
    simulated: bool = False
    unpriced: tuple[str, ...] = ()

    @cached_property
    def effective(self) -> Floats:
        """For each tool, the number of evenly weighted outcomes that would tell as much."""
        sizes: Floats = self.weights.sum(0) ** 2 / np.square(self.weights).sum(0)
        return sizes


def read_examples(
    source: TableSource,
    *,
    study: str | None = None,
    benchmark: str | None = None,
    columns: Mapping[str, str] | None = None,
    threshold: float | None = None,
) -> Examples:
    if not (isinstance(source, str | PathLike) and is_database(Path(source).expanduser())):
        if study is not None:
            raise BohmError("--study is for a trace database. Leave it out for a table.")
        return _gathered(*_table_rows(source, columns or {}, threshold), benchmark)
    if columns or threshold is not None:
        raise BohmError(f"{source} is a trace database, whose columns are fixed. Leave out --column and --threshold.")
    with reading(Path(source)) as connection:
        chosen = literal(_study(connection, source, study))
        simulated = connection.execute(f"FROM cell_settings WHERE study = {chosen} AND simulated").fetchall()
        rows = f"(FROM ({_STORED_ROWS}) WHERE study = {chosen})"
        return replace(_gathered(connection, rows, str(source), benchmark), simulated=bool(simulated))


_STORED_ROWS = """
    SELECT study, benchmark, problem, 0 AS place, statement AS text, a.context, tool, score, cost,
           NULL AS propensity
    FROM answers a LEFT JOIN problems USING (study, benchmark, problem)
    UNION ALL
    SELECT study, benchmark, config_id || '/' || problem, sequence, text, context, tool, score, cost, propensity
    FROM routes WHERE origin <> 'study' AND tool NOTNULL"""


def _study(connection: Connection, source: object, study: str | None) -> str:
    found = connection.execute(f"SELECT DISTINCT study FROM ({_STORED_ROWS}) WHERE text NOTNULL ORDER BY 1").fetchall()
    if not found:
        raise BohmError(
            f"{source} holds no tool's outcome together with the problem's text, which a policy needs. Run a study "
            "whose driver picks a tool, or have `bohm import` or `bohm serve` keep the text of a log."
        )
    return choose(study, [name for (name,) in found], "study to learn from", source, "--study NAME")


def _table_rows(
    source: TableSource, columns: Mapping[str, str], threshold: float | None
) -> tuple[Connection, str, str]:
    table = read_table(source, [*(name for field in FIELDS for name in (field, *FIELDS[field])), *columns.values()])
    found = find_fields(table, FIELDS, columns)
    for field in ("text", "model", "passed"):
        if field not in found:
            advice = f"Give a row for each problem and model, or name the column with --column {field}=NAME."
            raise BohmError(table.lacks(field, advice))
    table.refuse_lookalikes(found["model"])
    text = table.texts(found["text"]).sql
    labels = [
        table.optional_names(found[name]).sql if name in found else "NULL::VARCHAR" for name in ("benchmark", "context")
    ]
    cost, propensity = (
        table.numbers(found[name]).sql if name in found else "NULL::DOUBLE" for name in ("cost", "propensity")
    )
    if "cost" in found:
        table.refuse(found["cost"], f"{cost} < 0", "which is below zero.")
    if "propensity" in found:
        complaint = "which is not a chance above 0 and up to 1."
        table.refuse(found["propensity"], f"{propensity} <= 0 OR {propensity} > 1", complaint)
    table.connection.execute(f"""CREATE TABLE given AS
        SELECT {labels[0]} AS benchmark, {table.names(found["problem"]).sql if "problem" in found else text} AS problem,
               row AS place, {text} AS text, {labels[1]} AS context, {table.names(found["model"]).sql} AS tool,
               {table.scores(found["passed"], threshold).sql} AS score, {cost} AS cost, {propensity} AS propensity
        FROM data""")
    # The turns of a logged conversation may differ. The rows of a table's problem may not.
    varied = table.select("""SELECT problem, list(text), list(place) FROM (
        SELECT benchmark, problem, text, min(place) AS place FROM given WHERE text NOTNULL AND propensity ISNULL
        GROUP BY ALL) GROUP BY benchmark, problem HAVING count(*) > 1 ORDER BY min(place)""")
    for problem, texts, places in varied:
        if len(rows := sorted(dict(zip(map(plain, texts), places, strict=True)).values())) > 1:
            raise BohmError(
                f"{table.where(rows[0])} and {table.locate(rows[1])} give problem {problem!r} different texts. "
                "Give each problem one text, and each text its own id."
            )
    return table.connection, "given", table.name


def _gathered(connection: Connection, rows: str, name: str, benchmark: str | None) -> Examples:
    """From a relation with benchmark, problem, place, text, context, tool, score, cost and propensity."""
    if benchmark is not None:
        names = connection.execute(f"SELECT DISTINCT benchmark FROM {rows} WHERE benchmark NOTNULL").fetchall()
        choose(benchmark, sorted(found for (found,) in names), "benchmark", name, "--benchmark NAME")
        rows = f"(FROM {rows} WHERE benchmark = {literal(benchmark)})"
    found = connection.execute(f"""
        SELECT arg_min(text, place), coalesce(arg_min(context, place), benchmark),
               list((tool, score, cost, propensity) ORDER BY tool, score, cost, propensity) FILTER (score NOTNULL)
        FROM {rows} GROUP BY benchmark, problem ORDER BY 1, 2""").fetchall()
    problems: dict[str, _Problem] = {}
    for text, context, outcomes in found:
        if outcomes:
            problems.setdefault(plain(text or ""), _Problem(text, context, [])).outcomes.extend(outcomes)
    textless = problems.pop("", _Problem("", None, [])).outcomes
    notes = [f"Left out: {counted(len(textless), 'outcome')} without a text."] if textless else []
    named = connection.execute(f"SELECT tool FROM {rows} GROUP BY tool ORDER BY min(place), tool").fetchall()
    return _as_matrices([problems[key] for key in sorted(problems)], [tool for (tool,) in named], name, notes)


@dataclass(frozen=True)
class _Problem:
    text: str
    context: str | None
    outcomes: list[tuple[str, float, float | None, float | None]]  # tool, score, cost, propensity


def _as_matrices(problems: list[_Problem], order: list[str], name: str, notes: list[str]) -> Examples:
    outcomes = [outcome for problem in problems for outcome in problem.outcomes]
    tools = sorted({tool for tool, *_ in outcomes}, key=order.index)
    if not 2 <= len(tools) <= MAX_TOOLS or len(problems) > MAX_PROBLEMS:
        raise BohmError(
            f"{name} has outcomes of {counted(len(tools), 'tool')} on {counted(len(problems), 'problem')} with a text. "
            f"A policy is learnt from 2 to {MAX_TOOLS} tools, on up to {MAX_PROBLEMS:,} problems."
        )
    row = np.repeat(np.arange(len(problems)), [len(problem.outcomes) for problem in problems])
    column = np.array([tools.index(tool) for tool, *_ in outcomes])
    score, cost, propensity = np.array([numbers for _, *numbers in outcomes], float).T

    def total(values: Floats | Flags) -> Floats:
        cells = np.bincount(row * len(tools) + column, values, len(problems) * len(tools))
        return cells.astype(float).reshape(-1, len(tools))

    def mean(values: Floats) -> Floats:
        known = np.where(np.isnan(values), 0, weight)
        with np.errstate(invalid="ignore"):
            return total(known * np.nan_to_num(values)) / total(known)

    # Outcomes compare tools if chance picked the tool, or else if most of the tools had the same problem.
    by_chance = propensity < 1
    tries = total(~by_chance)
    is_compared = (tries > 0).mean(1) > 0.5
    weight = np.where(by_chance, 1 / propensity, is_compared[row] / np.maximum(tries[row, column], 1))
    occasions = total(by_chance).sum(1) + is_compared
    kept, tried = occasions > 0, total(weight).any(0)
    if kept.sum() < MIN_PROBLEMS or tried.sum() < 2:
        raise BohmError(
            f"{name} has {counted(int(kept.sum()), 'problem')} to compare its {len(tools)} tools on, and a policy "
            f"needs {MIN_PROBLEMS}. A problem counts if most of the tools have an outcome on it, or if its tool was "
            "picked by chance and the log has that `propensity`. Run a study, or log a router that explores."
        )
    if unused := int((weight == 0).sum()):
        notes.append(f"Left out: {counted(unused, 'outcome')} with neither a random pick nor most tools to compare.")
    tools, cells = np.array(tools)[tried].tolist(), np.ix_(kept, tried)
    costs = mean(cost)[cells]
    unpriced = [tool for tool, own in zip(tools, costs.T, strict=True) if np.isnan(own).all()]
    if 0 < len(unpriced) < len(tools):
        notes.append(f"No cost is known for {listed(unpriced)}, so costs are left out.")
    return Examples(
        [problem.text for problem, keep in zip(problems, kept, strict=True) if keep],
        [problem.context for problem, keep in zip(problems, kept, strict=True) if keep],
        tuple(tools),
        mean(score)[cells],
        None if unpriced else costs,
        total(weight)[cells] / occasions[kept, None],
        tuple(notes),
        unpriced=tuple(unpriced),
    )
