"""`bohm plan`: the calls that a run would make, and what they would cost."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass
from decimal import ROUND_UP, Context
from math import ceil
from pathlib import Path

from bohm.analysis.sizes import Detectable, detectable
from bohm.background import Interrupts
from bohm.endpoints.budget import Budget
from bohm.present import Finding, Money, Rate, Result, Table
from bohm.study.calls_ahead import USUAL_REPLY_TOKENS, CallsAhead, PlanLine
from bohm.study.file import StudySource, database_for, load_study
from bohm.study.members import missing_keys, withheld_note
from bohm.study.money import price_sources
from bohm.study.preparation import Prepared, discard, prepared
from bohm.study.rehearsal import Rehearsal
from bohm.study.settings import Coalitions

log = logging.getLogger(__name__)

_GIVES: dict[Coalitions, str] = {
    "all": "exact Shapley values",
    "decisive": "the same, if picks are valid",
    "sampled": "estimates, with intervals",
    "none": "no Shapley values",
}


@dataclass(frozen=True)
class ChoiceCost:
    """What the drivers' routes take in the whole study with one choice of `coalitions`, paid for already or not."""

    menus: tuple[float, float]
    """The fewest and most that a driver is shown for each problem, the deployed one included."""
    fewest_calls: int
    calls: int
    least_cost: float | None
    cost: float | None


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
    coalitions: Coalitions
    """The study's own choice."""
    choices: Mapping[Coalitions, ChoiceCost]
    """What each choice of `coalitions` that the study allows would cost."""
    budget_left: Mapping[str, float]
    """By the unit of each limit that the study sets."""
    assumed_lengths: bool
    """Whether some models have no stored reply to estimate their tokens from."""
    detectable: Detectable
    """The difference between two drivers that the finished study can show."""
    notes: tuple[str, ...]
    cautions: tuple[str, ...] = ()
    """Where a budget is too tight for what calls set aside of it."""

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
        return round(sum(line.tokens for line in self.lines))

    @property
    def cost(self) -> float | None:
        return _total(line.cost for line in self.lines)

    @property
    def least_cost(self) -> float | None:
        return _total(line.least_cost for line in self.lines)

    def tables(self) -> list[Table]:
        total = f"{_calls(self)} calls to make, apart from retries and re-asks"
        total += f", for about {_cost(self)}." if self.cost else "."
        tokens = f"tokens ({'estimate' if self.exact else 'at most'})"
        rows = [
            (
                line.role,
                line.name,
                line.model,
                _calls(line),
                f"{line.tokens:,.0f}",
                _cost(line),
            )
            for line in self.lines
        ]
        return [
            Table(
                f"Still to run in study {self.study}",
                ("role", "name", "model", "calls", tokens, "cost (estimate)"),
                [*rows, ("total", "", "", _calls(self), f"{self.tokens:,}", _cost(self))],
                [*self._remarks(), self.detectable.sentence, *self.notes],
                findings=[
                    Finding(total),
                    *(Finding(text, "caution") for text in (*self._over_budget(), *self.cautions)),
                ],
            ),
            self._choices(),
        ]

    def _choices(self) -> Table:
        rows = [
            (
                f"{name} (now)" if name == self.coalitions else name,
                _range(*(f"{round(end, 1):,g}" for end in choice.menus)),
                _calls(choice),
                _cost(choice),
                _GIVES[name],
            )
            for name, choice in self.choices.items()
        ]
        notes = ["For the whole study, without the tools' answers. Stored replies serve every choice, at no cost."]
        if any(fewest < most for fewest, most in (choice.menus for choice in self.choices.values())):
            notes.append('The menus depend on how often the tools agree. After a run with "none", they are exact.')
        columns = ("coalitions", "menus a problem", "drivers' calls", "their cost", "gives")
        return Table("What each choice of coalitions costs", columns, rows, notes, name="coalitions")

    def _over_budget(self) -> Iterator[str]:
        for unit, needed in ("calls", self.calls), ("tokens", self.tokens), ("money", self.cost):
            if needed and needed > (left := self.budget_left.get(unit, needed)):
                share = Rate(max(left, 0) / needed)
                yield f"What is left of budget.{unit} covers {share} of that, so the run may stop short."

    def _remarks(self) -> Iterator[str]:
        if self.assumed_lengths:
            yield (
                f"Until a model has replied, an answer is taken to be {USUAL_REPLY_TOKENS['answer']} tokens long, and "
                f"an agent's turn {USUAL_REPLY_TOKENS['turn']}. For a closer estimate, run a few problems first."
            )
        if any(line.role == "tool" for line in self.lines):
            yield "That allows for one call a turn to each model among an agent's tools. Only a budget is a sure limit."
        if self.possible_follow_ups:
            yield f"Up to {self.possible_follow_ups:,} short calls come on top, if replies mark no answer."
        if unpriced := sorted({line.model for line in self.lines if line.cost is None}):
            yield f"The cost is unknown without a price for: {', '.join(unpriced)}."
        if self.decisive_saves:
            saved = _range(*(f"{end:,}" for end in self.decisive_saves))
            yield f'coalitions = "decisive" would save {saved} of these calls, for the same Shapley values.'

    def to_json(self) -> object:
        totals = ("calls", "fewest_calls", "exact", "tokens", "cost", "least_cost")
        return {name: getattr(self, name) for name in totals} | asdict(self)


def _total(costs: Iterable[float | None]) -> float | None:
    known = list(costs)
    return None if None in known else sum(filter(None, known))


def _calls(of: Plan | PlanLine | ChoiceCost) -> str:
    return _range(f"{of.fewest_calls:,}", f"{of.calls:,}")


def _cost(of: Plan | PlanLine | ChoiceCost) -> str:
    return "unknown" if of.cost is None else _range(str(Money(of.least_cost)), str(Money(of.cost)))


def _range(low: str, high: str) -> str:
    return low if low == high else f"{low} to {high}"


def plan(study: StudySource, db: str | Path | None = None, *, progress: bool = True) -> Plan:
    """Count what `run` would pay for. Makes no call and stores nothing. Python functions are not counted."""
    settings = load_study(study)
    path = database_for(study, settings, db)
    for missing in missing_keys(settings):
        log.warning(missing)

    async def count() -> Plan:
        async with prepared(settings, path, discard, progress) as ready:
            rehearsal = Rehearsal(ready)
            out, *_ = ready.stored.in_batches()
            ready.let_go_of_the_database()
            await rehearsal.count()
            allowed = settings.coalition_choices(len(ready.design.players))
            choices = {choice: _choice_cost(ready, rehearsal, choice) for choice in allowed}
        lines = tuple(line for _, line in sorted(rehearsal.ahead.lines.items()))
        fewest, most = rehearsal.decisive_saves
        sizes = {name: len(sample.problems) for name, sample in ready.design.samples.items()}
        return Plan(
            study=settings.name,
            lines=lines,
            possible_follow_ups=rehearsal.ahead.possible_follow_ups,
            decisive_saves=(fewest, most) if most else None,
            coalitions=settings.coalitions,
            choices=choices,
            budget_left=_left(ready.budget) if ready.budget else {},
            assumed_lengths=any((line.role, line.name, line.model) not in rehearsal.usual for line in lines),
            detectable=detectable(sizes, settings.repeats, path, settings.name),
            notes=tuple(_notes(ready, out)),
            cautions=tuple(_tight(ready.budget, rehearsal.ahead)) if ready.budget and lines else (),
        )

    return Interrupts().run(count())


def _choice_cost(ready: Prepared, rehearsal: Rehearsal, coalitions: Coalitions) -> ChoiceCost:
    ahead, trials, fewest, most = CallsAhead(ready, rehearsal, rehearsal.usual), 0, 0, 0
    for benchmark, cells in ready.design.cells.items():
        own = [trial for trial in ready.design.trials if trial.benchmark == benchmark]
        for cell in cells:
            low, high = ahead.add_cell(cell, own, coalitions)
            trials, fewest, most = trials + len(own), fewest + low, most + high
    lines = ahead.lines.values()
    return ChoiceCost(
        menus=(fewest / trials, most / trials),
        fewest_calls=sum(line.fewest_calls for line in lines),
        calls=sum(line.calls for line in lines),
        least_cost=_total(line.least_cost for line in lines),
        cost=_total(line.cost for line in lines),
    )


def _left(budget: Budget) -> dict[str, float]:
    """Calls in batches that are out are among those planned."""
    return {unit: limit - getattr(budget.spent + budget.in_doubt, unit) for unit, limit in budget.limits.items()}


def _tight(budget: Budget, ahead: CallsAhead) -> Iterator[str]:
    """A call sets aside the most that it could take, which is often far more than it does."""
    lines = ahead.lines.values()
    expected = {"tokens": sum(line.tokens for line in lines), "money": sum(line.cost or 0 for line in lines)}
    for unit, left in _left(budget).items():
        if unit not in expected or left <= 0:
            continue
        used, largest = budget.limits[unit] - left, max(getattr(hold, unit) for hold in ahead.holds.values())
        if (in_batches := getattr(ahead.held_in_batches, unit)) > left:
            yield (
                f"budget.{unit} forces about {ceil(in_batches / left):,} or more waves of batches, each up to a day, "
                f"as a call sets aside what its max_tokens could take. Set it to {_enough(used + in_batches)} to send "
                "all that can go at once, or lower max_tokens."
            )
        elif expected[unit] <= left < expected[unit] + largest:
            yield (
                f"budget.{unit} may stop the run early, as a call sets aside up to {_enough(largest)} for what its "
                f"max_tokens could take. Set it to {_enough(used + expected[unit] + largest)}, or lower max_tokens."
            )


def _enough(amount: float) -> str:
    """Rounded up to two digits.

    >>> _enough(0.04301), _enough(123_456)
    ('0.044', '130,000')
    """
    return f"{Context(2, ROUND_UP).create_decimal(repr(amount)):,f}"


def _notes(ready: Prepared, out: float) -> Iterator[str]:
    if withheld := ready.design.members.withheld:
        yield withheld_note(withheld)
    yield from price_sources(ready.design.members.wiring.tariffs)
    if out:
        yield f"{out:,.0f} of these calls are out in batches already. `bohm run` collects them."
    if budget := ready.budget:
        yield from (f"Budget of {limit:,} in {unit}: {budget.status(unit)}." for unit, limit in budget.limits.items())
