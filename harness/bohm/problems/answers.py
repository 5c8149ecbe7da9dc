"""Grading answers that were made outside any study."""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import asdict, astuple, dataclass, fields
from functools import cache
from statistics import fmean
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError

from bohm.errors import BohmError, suggest
from bohm.grading import Check, Grader, GraderError, NotGradable, Status
from bohm.grading.grades import shortened
from bohm.present import Quantity, Result, Table, counted, progress_bar
from bohm.problems.sampling import catalogue
from bohm.problems.settings import BenchmarkSettings

if TYPE_CHECKING:
    from bohm.tables import TableSource

Answer = tuple[str, str, bool]  # the problem, the reply and whether it was cut off
_IN_FLIGHT = 2000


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
    answers: "TableSource | Iterable[tuple[str | int, str]]",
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
        faults = (
            ": ".join([*map(str, fault["loc"]), fault["msg"].removeprefix("Value error, ")]) for fault in error.errors()
        )
        raise BohmError(" ".join(faults)) from None
    given = _read(answers)
    found = catalogue(benchmark)
    for number, (id, _, _) in enumerate(given, 1):
        if id not in found.contexts:
            raise BohmError(
                f"Answer {number}: {benchmark.path or kind} has no problem {id!r}. {suggest(id, found.contexts)}"
            )
    check = cache(lambda id: found.problem(id).check)

    # In a thread of its own, so that it also works under a notebook's running loop.
    with closing(asyncio.new_event_loop()) as loop, ThreadPoolExecutor(1) as thread:
        work = loop.create_task(_grade_all(given, check, cluster, trust_passes=benchmark.kind != "custom"))
        try:
            return GradedAnswers(thread.submit(loop.run_until_complete, work).result())
        finally:
            loop.call_soon_threadsafe(work.cancel)


def _read(answers: Any) -> list[Answer]:
    from bohm.tables import read_table

    if isinstance(answers, Iterable) and not isinstance(answers, str) and not hasattr(answers, "shape"):
        answers = list(answers)
        if not any(isinstance(answer, dict) for answer in answers):
            return [(str(id), reply or "", False) for id, reply in answers]
    table = read_table(answers, expect=("problem", "response"))
    ids = table.names(table.require("problem", "task_id", "question_id", "id"))
    replies = table.texts(table.require("response", "reply", "completion", "solution"))
    endings = table.texts(column) if (column := table.find("finish_reason")) else [None] * len(table)
    return [(id, reply or "", ending == "length") for id, reply, ending in zip(ids, replies, endings, strict=True)]


async def _grade_all(
    answers: list[Answer], check: Callable[[str], Check], cluster: str | None, trust_passes: bool
) -> list[GradedAnswer]:
    rows: dict[int, GradedAnswer] = {}
    waiting = enumerate(answers)
    screening = cache(lambda id: asyncio.ensure_future(grader.screen(check(id))))

    async def graded(id: str, reply: str, truncated: bool) -> GradedAnswer:
        try:
            grade = await grader.grade(check(id), reply, truncated)
            # Screening costs as much as grading, and a published test that was passed has shown that it can be.
            if not (grade.passed and trust_passes) and (reason := await screening(id)):
                raise NotGradable(reason)
        except GraderError as error:
            return GradedAnswer(id, "not_gradable" if isinstance(error, NotGradable) else "unknown", None, str(error))
        found = grade.reason, grade.extracted, grade.score, grade.guessed, grade.key_passed
        return GradedAnswer(id, str(grade.status), grade.passed, *found)

    async def take_turns() -> None:
        for number, answer in waiting:
            rows[number] = await graded(*answer)
            bar.advance(progress)

    with progress_bar() as bar:
        progress = bar.add_task("Grading", total=len(answers))
        async with Grader(cluster) as grader:
            turns = [asyncio.ensure_future(take_turns()) for _ in answers[:_IN_FLIGHT]]
            try:
                await asyncio.gather(*turns)
            finally:
                for turn in turns:
                    turn.cancel()
                await asyncio.gather(*turns, return_exceptions=True)
    return [rows[number] for number in range(len(answers))]
