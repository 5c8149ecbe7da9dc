"""`bohm grade --study`: answers from elsewhere, graded as a study's benchmark would, by its judge if it has one."""

import asyncio
import logging
from contextlib import AsyncExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING

from bohm.actors.backends import Exchange
from bohm.background import Interrupts
from bohm.endpoints.faults import UnknownOutcome
from bohm.endpoints.replies import Reply
from bohm.errors import BohmError, suggest
from bohm.grading import Grade, Grader, GraderError, NotGradable
from bohm.problems.answers import GivenAnswer, GradedAnswers, grade_all, grade_here, paired
from bohm.store.collected import ReplyCache, collected
from bohm.store.journal import journalling
from bohm.study.answers import Answerer
from bohm.study.caller import Caller
from bohm.study.design import Design, Trial
from bohm.study.file import StudySource, database_for, load_study
from bohm.study.members import connected
from bohm.study.money import budget_of, tariffs_of
from bohm.study.preparation import discard
from bohm.study.settings import Study
from bohm.study.tally import Tally

if TYPE_CHECKING:
    from bohm.problems.answers import AnswerSource

log = logging.getLogger(__name__)


def grade_by_study(
    study: StudySource,
    benchmark: str,
    answers: "AnswerSource",
    db: str | Path | None = None,
    *,
    cluster: str | None = None,
) -> GradedAnswers:
    """Like `grade`, for the study's benchmark of that name.

    A judge's calls are kept in the study's database, so none is paid for twice. They have a budget of their own, as
    large as the study's, and no part in its results.
    """
    settings = load_study(study)
    if benchmark not in settings.benchmarks:
        raise BohmError(f"The study has no benchmark {benchmark!r}. {suggest(benchmark, settings.benchmarks)}")
    if not (chosen := settings.benchmarks[benchmark]).judge:
        return grade_here(chosen, answers, cluster)
    apart = settings.model_copy(update={"name": f"{settings.name} (outside answers)"})
    interrupts, file = Interrupts(), database_for(study, settings, db)
    return interrupts.run(_judged(apart, benchmark, paired(chosen, answers), file, interrupts))


async def _judged(
    study: Study, benchmark: str, answers: list[GivenAnswer], db: Path, interrupts: Interrupts
) -> GradedAnswers:
    async with AsyncExitStack() as stack:
        journal = stack.enter_context(journalling(db))
        grader, replies = await stack.enter_async_context(Grader()), stack.enter_context(closing(ReplyCache()))
        with collected(db, study.name) as stored:
            budget = budget_of(study, tariffs := tariffs_of(study), stored, journal.add)
            members = await stack.enter_async_context(connected(study, tariffs, budget, log.warning))
            places = {(benchmark, answer.problem.id) for answer in answers}
            stored.copy_replies([members.judges[benchmark].name], places, replies)
        interrupts.halt = members.stop
        caller = Caller(members, replies, journal.add, Tally(), set())
        judging = Answerer(Design(members, []), {}, caller, grader, discard, discard)
        asked: dict[tuple[str, str, bool], asyncio.Task[tuple[Grade, list[Exchange]]]] = {}

        async def grade_one(answer: GivenAnswer) -> Grade:
            problem, reply = answer.problem, Reply("", "truncated" if answer.is_cut else "ok", answer.reply)
            if (same := (problem.id, answer.reply, answer.is_cut)) not in asked:
                trial = Trial(benchmark, problem, "", problem.id, repeat=0, rank=0, priority=len(asked), order=())
                asked[same] = asyncio.create_task(judging.judged(trial, Exchange("", {}, reply)))
            try:
                return (await asked[same])[0]
            except UnknownOutcome as error:
                if reason := await grader.screen(problem.check):
                    raise NotGradable(reason) from None
                raise GraderError(members.wiring.secrets.scrub_message(str(error))) from None

        return await grade_all(study.benchmarks[benchmark], answers, grader, grade_one)
