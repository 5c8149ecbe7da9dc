"""The steps that `check`, `plan` and `run` share."""

from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, closing
from pathlib import Path
from typing import NamedTuple

from bohm.endpoints.budget import Budget
from bohm.grading import Grader
from bohm.records import Keep
from bohm.store.collected import Collected, collected
from bohm.study.design import Design, lay_out
from bohm.study.manifest import warn_before_spending
from bohm.study.members import connected
from bohm.study.money import budget_of, tariffs_of
from bohm.study.settings import Study
from bohm.study.workload import Workload


class Prepared(NamedTuple):
    design: Design
    workload: Workload
    grader: Grader
    budget: Budget | None
    stored: Collected
    let_go_of_the_database: Callable[[], None]  # while it is open, nothing can be added to it


def discard(*_: object) -> None:
    """For the commands that store nothing."""


@asynccontextmanager
async def prepared(
    study: Study,
    db: Path,
    keep: Keep,
    progress: bool,
    cluster: str | None = None,
    announce: Callable[[str], None] = discard,
) -> AsyncIterator[Prepared]:
    tariffs = tariffs_of(study)
    async with AsyncExitStack() as stack:
        grader = await stack.enter_async_context(Grader(cluster))
        reader = stack.enter_context(ExitStack())
        stored = reader.enter_context(collected(db, study.name))
        budget = budget_of(study, tariffs, stored, keep)
        dearest = stored.dearest_calls() if budget else {}
        members = await stack.enter_async_context(connected(study, tariffs, budget, announce, dearest))
        design = await lay_out(members, grader, stored, keep, progress)
        warn_before_spending(design, stored)
        workload = Workload(design, stored)
        stack.enter_context(closing(workload.replies))
        yield Prepared(design, workload, grader, budget, stored, reader.close)
