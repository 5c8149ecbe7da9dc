"""Grading answers that were made outside any study."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, astuple, dataclass, fields
from functools import cache
from statistics import fmean
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError

from bohm.background import Interrupts
from bohm.errors import BohmError, suggest
from bohm.grading import Grade, Grader, GraderError, NotGradable, Status
from bohm.grading.grades import shortened
from bohm.present import Quantity, Result, Table, counted, progress_bar
from bohm.problems.benchmark import Problem
from bohm.problems.sampling import catalogue
from bohm.problems.settings import BenchmarkSettings

if TYPE_CHECKING:
    from bohm.tables import TableSource

    AnswerSource = TableSource | Iterable[tuple[str | int, str]]

_IN_FLIGHT = 2000


@dataclass(frozen=True)
class GivenAnswer:
    problem: Problem
    reply: str
    is_cut: bool


@dataclass(frozen=True)
class GradedAnswer:
    problem: str
    status: str
    """A grade's status; or "not_gradable" if the problem is at fault, or "unknown" if the grader was."""
    passed: bool | None
    reason: str
    extracted: str | None = None
    score: float | None = None
    guessed: bool = False
    """The reply marks no answer, so it was read from prose. A study would have asked for the answer alone."""
    key_passed: bool | None = None


@dataclass(frozen=True, repr=False)
class GradedAnswers(Result):
    rows: Sequence[GradedAnswer]

    def tables(self) -> Sequence[Table]:
        has_scores = any(row.status == Status.PARTIAL for row in self.rows)
        rows = [
            {
                "problem": row.problem,
                "status": row.status,
                "passed": row.passed,
                "score": Quantity(row.score if has_scores else None),
                "reason": shortened(" ".join(row.reason.split()), 100),
            }
            for row in self.rows
        ]
        return [Table.of("", rows, list(self._notes(has_scores)))]

    def _notes(self, has_scores: bool) -> Iterator[str]:
        counts = Counter(row.status for row in self.rows).most_common()
        yield f"{counted(len(self.rows), 'answer')}: {', '.join(f'{count:,} {status}' for status, count in counts)}."
        if has_scores:
            yield f"The mean score is {Quantity(fmean(row.score for row in self.rows if row.score is not None))}."
        if agreed := [row.passed == row.key_passed for row in self.rows if row.key_passed is not None]:
            yield f"The judge agrees with the keys on {sum(agreed):,} of {len(agreed):,}."
        if guessed := sum(row.guessed for row in self.rows):
            yield f"{guessed:,} marked no answer, and had to be read from their prose."

    def main_table(self) -> Table:
        return Table("", [field.name for field in fields(GradedAnswer)], list(map(astuple, self.rows)))

    def to_json(self) -> object:
        return list(map(asdict, self.rows))


def grade(
    kind: str,
    answers: "AnswerSource",
    *,
    problems: "TableSource | None" = None,
    cluster: str | None = None,
    **settings: Any,
) -> GradedAnswers:
    """Grade replies to a benchmark's problems, and give a row for each, in order.

    `answers` is a table with the columns `problem` and `response`, or pairs of those. `problems` is a local file in
    place of the hub, or any table for "custom". `settings` are the others of a study's `[benchmarks.NAME]` table.
    An answer that does not pass a problem which a study would leave out is "not_gradable", and no failure.
    """
    try:
        benchmark = BenchmarkSettings.model_validate({"kind": kind, "path": problems, **settings})
    except ValidationError as error:
        faults = ([*map(str, fault["loc"]), fault["msg"].removeprefix("Value error, ")] for fault in error.errors())
        raise BohmError(" ".join(map(": ".join, faults))) from None
    if benchmark.judge:
        raise BohmError("A judge's calls are stored and budgeted by a study. Name the benchmark in one: --study FILE.")
    return grade_here(benchmark, answers, cluster)


def grade_here(benchmark: BenchmarkSettings, answers: "AnswerSource", cluster: str | None) -> GradedAnswers:
    """With no call to any model."""
    posed = paired(benchmark, answers)

    async def graded() -> GradedAnswers:
        async with Grader(cluster) as grader:
            return await grade_all(benchmark, posed, grader, lambda a: grader.grade(a.problem.check, a.reply, a.is_cut))

    return Interrupts().run(graded())


def paired(benchmark: BenchmarkSettings, answers: "AnswerSource") -> list[GivenAnswer]:
    """Each answer with its problem."""
    given, found = _read(answers), catalogue(benchmark)
    for number, (id, _, _) in enumerate(given, 1):
        if id not in found.contexts:
            where = benchmark.path or benchmark.kind
            raise BohmError(f"Answer {number}: {where} has no problem {id!r}. {suggest(id, found.contexts)}")
    problem = cache(found.problem)
    return [GivenAnswer(problem(id), reply, is_cut) for id, reply, is_cut in given]


def _read(answers: Any) -> list[tuple[str, str, bool]]:
    """Each answer's problem, its reply, and whether that was cut off."""
    from bohm.tables import read_table

    if isinstance(answers, Iterable) and not isinstance(answers, str) and not hasattr(answers, "shape"):
        answers = list(answers.items() if isinstance(answers, Mapping) else answers)
        if not any(isinstance(answer, dict) for answer in answers):
            return list(map(_from_pair, answers))
    table = read_table(answers, expect=("problem", "response"))
    ids = table.names(table.require("problem", "task_id", "question_id", "id"))
    replies = table.texts(table.require("response", "reply", "completion", "solution"))
    endings = table.texts(column) if (column := table.find("finish_reason")) else [None] * len(table)
    return [(id, reply or "", ending == "length") for id, reply, ending in zip(ids, replies, endings, strict=True)]


def _from_pair(pair: object) -> tuple[str, str, bool]:
    match pair:
        case [id, str() | None as reply]:
            return str(id), reply or "", False
    raise BohmError(f"Give each answer as a problem's id and the reply's text, not as {shortened(repr(pair), 60)}.")


async def grade_all(
    benchmark: BenchmarkSettings,
    answers: list[GivenAnswer],
    grader: Grader,
    grade_one: Callable[[GivenAnswer], Awaitable[Grade]],
) -> GradedAnswers:
    rows: dict[int, GradedAnswer] = {}
    screenings: dict[str, asyncio.Future[str | None]] = {}
    waiting = enumerate(answers)

    def screening(problem: Problem) -> asyncio.Future[str | None]:
        if problem.id not in screenings:
            screenings[problem.id] = asyncio.ensure_future(grader.screen(problem.check))
        return screenings[problem.id]

    async def graded(answer: GivenAnswer) -> GradedAnswer:
        id = answer.problem.id
        try:
            grade = await grade_one(answer)
            # Screening costs as much as grading, and a published test that was passed has shown that it can be.
            if (benchmark.kind == "custom" or not grade.passed) and (reason := await screening(answer.problem)):
                raise NotGradable(reason)
        except GraderError as error:
            return GradedAnswer(id, "not_gradable" if isinstance(error, NotGradable) else "unknown", None, str(error))
        found = grade.reason, grade.extracted, grade.score, grade.guessed, grade.key_passed
        return GradedAnswer(id, str(grade.status), grade.passed, *found)

    async def take_turns() -> None:
        for number, answer in waiting:
            rows[number] = await graded(answer)
            bar.advance(progress)

    with progress_bar() as bar:
        progress = bar.add_task("Grading", total=len(answers))
        turns = [asyncio.ensure_future(take_turns()) for _ in answers[:_IN_FLIGHT]]
        try:
            await asyncio.gather(*turns)
        finally:
            for turn in turns:
                turn.cancel()
            await asyncio.gather(*turns, return_exceptions=True)
    return GradedAnswers([rows[number] for number in range(len(answers))])
