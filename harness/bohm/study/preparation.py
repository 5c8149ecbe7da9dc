"""The steps that `check`, `plan` and `run` share."""

from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, closing
from pathlib import Path
from typing import NamedTuple

from bohm.endpoints.budget import Budget, Spend
from bohm.endpoints.settings import Price
from bohm.grading import Grader
from bohm.records import Keep
from bohm.store.collected import Collected, collected
from bohm.study.design import Design, lay_out
from bohm.study.manifest import warn_before_spending
from bohm.study.members import connected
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
    async with AsyncExitStack() as stack:
        grader = await stack.enter_async_context(Grader(cluster))
        reader = stack.enter_context(ExitStack())
        stored = reader.enter_context(collected(db))
        budget = budget_of(study, stored)
        dearest = stored.dearest_calls(study.name) if budget else {}
        members = await stack.enter_async_context(connected(study, budget, announce, dearest))
        design = await lay_out(members, grader, stored, keep, progress)
        warn_before_spending(design, stored)
        workload = Workload(design, stored)
        stack.enter_context(closing(workload.replies))
        yield Prepared(design, workload, grader, budget, stored, reader.close)


def budget_of(study: Study, stored: Collected) -> Budget | None:
    """The study's budget, less what its earlier runs and proxies have spent."""
    if not study.budget.model_dump(exclude_none=True):
        return None
    spent = Spend(*stored.charged_by_proxies(study.name)).plus(Spend(money=stored.reported_cost(study.name)))
    for use in stored.usage(study.name):
        price = study.prices.get((use.endpoint, use.model)) or (
            use.price and Price(input=use.price[0], output=use.price[1])
        )
        spent = spent.plus(Spend.on_call(use.prompt_tokens, use.completion_tokens, price)._replace(calls=use.attempts))
    return Budget(study.budget, spent)
