"""What another routing would do. Rates run from 0 to 1, costs are per route, and None means unknown."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from bohm.analysis.statistics.resampling import Interval
from bohm.analysis.whatif.proposal import Proposal
from bohm.present import SIMULATED, Count, Dots, Finding, Label, Money, Points, Rate, Result, Seconds, Table, Term

Method = Literal["measured", "estimated", "standardised", "doubly robust"]

_METHODS: dict[Method, str] = {
    "measured": "Measured: these menus and answers were tried on the same problems.",
    "estimated": "Estimated from sampled menus; one hardly run is judged by the nearest. More sampled_calls help.",
    "standardised": "From the log and its contexts. If the router went by anything else, this is only association.",
    "doubly robust": "From the log, by a doubly robust estimate from its contexts and propensities.",
}
_CHANGE = Term("change", "points of pass rate gained (+) or lost (−) against the routing as it was")
_EFFECTIVE = Term("effective sample", "how many equally weighted problems would tell as much")
_DIRECTIONS: dict[int, tuple[Literal["good", "bad", "plain"], str]] = {
    1: ("good", "more than"),
    -1: ("bad", "less than"),
    0: ("plain", "which cannot be told from"),
}
_MOST_SENTENCES = 2


@dataclass(frozen=True)
class Weighting:
    """The plain inverse-propensity figures, where a route's weight is its new chance ÷ its logged one."""

    ips: float
    standard_error: float
    self_normalised: float
    mean_weight: float
    largest_weight: float
    effective_sample: float


@dataclass(frozen=True, kw_only=True)
class Forecast:
    """One cell under the other routing."""

    study: str
    driver: str
    benchmark: str
    simulated: bool
    pass_rate: float | None = None
    interval: Interval | None = None
    cost: float | None = None
    latency: float | None = None
    reason: str | None = None  # why there is no pass rate
    points: float | None = None  # against the baseline
    points_interval: Interval | None = None
    baseline_pass_rate: float | None = None
    baseline_cost: float | None = None
    baseline_latency: float | None = None
    effective_sample: float | None = None
    method: Method | None = None
    weighting: Weighting | None = None

    @property
    def change(self) -> Points:
        return Points(self.points, self.points_interval)

    @property
    def direction(self) -> int:
        """+1 for a gain and −1 for a loss that the interval bears out, and otherwise 0."""
        low, high = self.points_interval or (0, 0)
        return 1 if low > 0 else -1 if high < 0 else 0


@dataclass(frozen=True, repr=False)
class WhatIf(Result):
    proposal: Proposal
    cells: tuple[Forecast, ...]

    def tables(self) -> Sequence[Table]:
        several = len({cell.study for cell in self.cells}) > 1
        named = [
            (f"{cell.driver} on {cell.benchmark}" + (f" of {cell.study}" if several else ""), cell)
            for cell in sorted(self.cells, key=lambda cell: (cell.points is None, -(cell.points or 0)))
        ]
        answered = [(name, cell) for name, cell in named if cell.reason is None]
        findings = list(_findings(answered))
        refused: dict[str, list[str]] = {}
        for name, cell in named[len(answered) :]:
            refused.setdefault(str(cell.reason), []).append(name)
        for reason, names in refused.items():
            which = names[0] if len(names) == 1 else f"{len(names):,} cells"
            findings.append(Finding(f"For {which}, the data cannot say. {reason}", "caution", kind="cannot say"))
        notes = [_METHODS[method] for method in dict.fromkeys(cell.method for _, cell in answered) if method]
        marks = [SIMULATED] if all(cell.simulated for cell in self.cells) else []
        records = [_record(name, cell, marked=not marks) for name, cell in answered]
        chart = Dots([_CHANGE]) if records else None
        title = f"What if: {self.proposal}"
        return [Table.of(title, records, notes, findings=findings, marks=marks, chart=chart, name="what if")]

    def main_table(self) -> Table:
        records = [
            {"study": cell.study, "driver": cell.driver, "benchmark": cell.benchmark}
            | _figures(cell)
            | {"reason": cell.reason, "simulated": cell.simulated}
            for cell in self.cells
        ]
        return Table("What if", list(records[0]), [list(record.values()) for record in records])


def _findings(cells: Sequence[tuple[str, Forecast]]) -> Iterator[Finding]:
    """Of several cells, only the largest clear changes get a sentence."""
    if len(cells) > _MOST_SENTENCES:
        more, less = (sum(cell.direction == sign for _, cell in cells) for sign in (1, -1))
        counts = f"{more:,} would pass more, {less:,} less, and {len(cells) - more - less:,} show no clear change"
        yield Finding(f"Of {len(cells):,} cells, each judged by itself, {counts}.", kind="what if")
        cells = sorted((pair for pair in cells if pair[1].direction), key=lambda pair: -abs(pair[1].points or 0))
    for name, cell in cells[:_MOST_SENTENCES]:
        tone, against = _DIRECTIONS[cell.direction]
        rate, now = Rate(cell.pass_rate, cell.interval), Rate(cell.baseline_pass_rate)
        sentence = f"{name} would pass {rate}, {against} the {now} now: {cell.change.in_words}."
        if cell.cost is not None and cell.baseline_cost is not None:
            sentence += f" A route would cost {Money(cell.cost)}, against {Money(cell.baseline_cost)}."
        yield Finding(sentence, tone, kind="what if", size=cell.change)


def _record(name: str, cell: Forecast, *, marked: bool) -> dict[str, object]:
    return {"cell": Label(name, marks=(SIMULATED,) if marked and cell.simulated else ()), **_figures(cell)}


def _figures(cell: Forecast) -> dict[str, Any]:
    return {
        "passes now": Rate(cell.baseline_pass_rate),
        "would pass": Rate(cell.pass_rate, cell.interval),
        _CHANGE: cell.change,
        "cost now": Money(cell.baseline_cost),
        "would cost": Money(cell.cost),
        "latency now": Seconds(cell.baseline_latency),
        "would take": Seconds(cell.latency),
        _EFFECTIVE: Count(cell.effective_sample),
    }
