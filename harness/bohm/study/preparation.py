"""The steps that `plan`, `check` and `run` share."""

import asyncio

from bohm.endpoints.budget import Budget, Spend
from bohm.endpoints.settings import Price
from bohm.grading import Grader
from bohm.present import progress_bar
from bohm.store.collected import Collected
from bohm.study.cast import Cast
from bohm.study.design import Design
from bohm.study.manifest import warn_of_changes
from bohm.study.sample import Record, draw
from bohm.study.settings import Study


def discard(table: str, row: dict[str, object]) -> None:
    """For the commands that store nothing."""


async def lay_out(study: Study, cast: Cast, grader: Grader, stored: Collected, record: Record, show: bool) -> Design:
    screens, samples = stored.screens(), []
    with progress_bar(show) as bar:
        line = bar.add_task("", total=len(study.benchmarks))
        for name in study.benchmarks:
            bar.update(line, description=f"Drawing problems from {name} and trying their graders")
            samples.append(await draw(study, name, grader, screens, record))
            bar.advance(line)
            await asyncio.sleep(0)  # a moment at which to be interrupted
    design = Design(study, cast, samples)
    warn_of_changes(design, stored)
    return design


def budget_of(study: Study, stored: Collected) -> Budget | None:
    """The study's budget, less what its earlier runs have spent."""
    if not study.budget.model_dump(exclude_none=True):
        return None
    spent = Spend()
    for use in stored.usage(study.name):
        price = study.prices.get((use.endpoint, use.model)) or (
            use.price and Price(input=use.price[0], output=use.price[1])
        )
        spent = spent.plus(Spend.on_call(use.prompt_tokens, use.completion_tokens, price)._replace(calls=use.attempts))
    return Budget(study.budget, spent)
