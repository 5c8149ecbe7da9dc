"""`bohm plan`: the calls that a run would make, and what they would cost."""

import asyncio
import logging
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

from bohm.analysis.sizes import Detectable, detectable
from bohm.background import Interrupts
from bohm.present import Result, Table
from bohm.study.file import StudySource, database_for, load_study
from bohm.study.members import missing_keys, withheld_note
from bohm.study.money import price_sources
from bohm.study.preparation import Prepared, discard, prepared
from bohm.study.rehearsal import PlanLine, Rehearsal

log = logging.getLogger(__name__)


@dataclass(frozen=True, repr=False)
class Plan(Result):
    """`calls`, `tokens` and `cost` are the most that it takes, leaving aside retries, re-asks and follow-ups.

    An agent is taken to call each model among its tools at most once a turn.
    """

    study: str
    lines: tuple[PlanLine, ...]
    possible_follow_ups: int
    """Replies still to come that take one more short call if they mark no answer."""
    decisive_saves: tuple[int, int] | None
    """The fewest and most calls that coalitions = "decisive" would spare."""
    detectable: Detectable
    """The difference between two drivers that the finished study can show."""
    notes: tuple[str, ...]

    @property
    def calls(self) -> int:
        return sum(line.calls for line in self.lines)

    @property
    def fewest_calls(self) -> int:
        return sum(line.fewest_calls for line in self.lines)

    @property
    def exact(self) -> bool:
        """False where the calls depend on answers, picks or turns that are not in yet."""
        return self.calls == self.fewest_calls

    @property
    def tokens(self) -> int:
        return round(sum(line.prompt_tokens + line.completion_tokens for line in self.lines))

    @property
    def cost(self) -> float | None:
        return _total(line.cost for line in self.lines)

    @property
    def least_cost(self) -> float | None:
        return _total(line.least_cost for line in self.lines)

    def tables(self) -> list[Table]:
        def row(line: "PlanLine | Plan", tokens: float) -> tuple[str, str, str]:
            return (
                _range(line.fewest_calls, line.calls, ","),
                f"{tokens:,.0f}",
                _range(line.least_cost, line.cost, ",.4f"),
            )

        rows = [(a.role, a.name, a.model, *row(a, a.prompt_tokens + a.completion_tokens)) for a in self.lines]
        rows.append(("total", "", "", *row(self, self.tokens)))
        columns = (
            "role",
            "name",
            "model",
            "calls",
            f"tokens ({'estimate' if self.exact else 'at most'})",
            "cost (estimate)",
        )
        return [
            Table(
                f"Still to run in study {self.study}",
                columns,
                rows,
                [*self._remarks(), self.detectable.sentence, *self.notes],
            )
        ]

    def _remarks(self) -> Iterator[str]:
        yield f"{_range(self.fewest_calls, self.calls, ',')} calls to make, apart from retries and re-asks."
        if any(line.role == "tool" for line in self.lines):
            yield "That allows for one call a turn to each model among an agent's tools. Only a budget is a sure limit."
        if self.possible_follow_ups:
            yield f"Up to {self.possible_follow_ups:,} short calls come on top, if replies mark no answer."
        if unpriced := sorted({line.model for line in self.lines if line.cost is None}):
            yield f"The cost is unknown without a price for: {', '.join(unpriced)}."
        if self.decisive_saves:
            fewest, most = self.decisive_saves
            yield f'coalitions = "decisive" would save {_range(fewest, most, ",")} calls, for the same Shapley values.'
            if fewest < most:
                yield 'It depends on how often the tools agree. After a run with "none", the figure is exact.'

    def to_json(self) -> object:
        totals = ("calls", "fewest_calls", "exact", "tokens", "cost", "least_cost")
        return {name: getattr(self, name) for name in totals} | asdict(self)


def _total(costs: Iterable[float | None]) -> float | None:
    known = list(costs)
    return None if None in known else sum(filter(None, known))


def _range(low: float | None, high: float | None, form: str) -> str:
    if low is None or high is None:
        return "unknown"
    return " to ".join(dict.fromkeys(format(end, form) for end in (low, high)))


def plan(study: StudySource, db: str | Path | None = None, *, progress: bool = True) -> Plan:
    """Count what `run` would pay for. Makes no call and stores nothing. Python functions are not counted."""
    settings = load_study(study)
    path = database_for(study, settings, db)
    for missing in missing_keys(settings):
        log.warning(missing)

    async def count() -> Plan:
        async with prepared(settings, path, discard, progress) as ready:
            rehearsal = Rehearsal(ready)
            out, *_ = ready.stored.in_batches(settings.name)
            ready.let_go_of_the_database()
            for due in ready.workload.due:
                # The pause is a moment at which to be interrupted.
                await asyncio.gather(asyncio.sleep(0), *map(rehearsal.do, due.answers))
                for job in (job for cell in due.cells for job in ready.workload.jobs(due.trial, cell)):
                    await rehearsal.do(job)
        lines = tuple(line for _, line in sorted(rehearsal.ledger.lines.items()))
        fewest, most = rehearsal.decisive_saves
        saves = (fewest, most) if most else None
        sizes = {name: len(sample.problems) for name, sample in ready.design.samples.items()}
        reach = detectable(sizes, settings.repeats, path, settings.name)
        return Plan(settings.name, lines, rehearsal.possible_follow_ups, saves, reach, tuple(_notes(ready, out)))

    return Interrupts().run(count())


def _notes(ready: Prepared, out: float) -> Iterator[str]:
    if withheld := ready.design.members.withheld:
        yield withheld_note(withheld)
    yield from price_sources(ready.design.members.wiring.tariffs)
    if out:
        yield f"{out:,.0f} of these calls are out in batches already. `bohm run` collects them."
    if budget := ready.budget:
        yield from (f"Budget of {limit:,} in {unit}: {budget.status(unit)}." for unit, limit in budget.limits.items())
