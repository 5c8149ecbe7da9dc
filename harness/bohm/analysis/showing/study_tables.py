"""A study at a glance: the decision, the drivers, and the paper's Tables 4 and 18."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any, Literal

from bohm.analysis.grouping import grouped
from bohm.analysis.measures import CellMeasures, Decision, DriverRecord, Rating, Split, Summary
from bohm.present import (
    ESTIMATED,
    SIMULATED,
    Count,
    Dots,
    Finding,
    Label,
    Mark,
    Money,
    Points,
    PValue,
    Quantity,
    Rate,
    Shades,
    Signed,
    Subject,
    Table,
    Term,
    counted,
    listed,
    terms,
)

_MOST_COLUMNS = 10
_MOST_GISTS = 8
_WITH_INTERVALS = 3  # columns
_CHECKS = {
    "flat": "no groups",
    "pooled_best": "best tool pooled over drivers",
    "same_family": "driver and top pick of one family",
    "cross_family": "driver and top pick of different families",
    "by_verdict": "the driver's verdict as the signal",
}
_NOT_BEST = Mark("top pick not best", "the driver's top pick is not the best tool", sign="*")
_REAL = Mark("beyond luck", "its 95% interval excludes zero")
_SPREAD = Term("spread", "the standard deviation, in points, of one run's pass rate on these same problems")
_VARYING = Term("varying", "the share of problems on which the repeats differ")
_PASS_AT_K = Term("pass@k", "at least one of k repeats passes; with scores, the best of them")
_PASS_HAT_K = Term("pass^k", "all k repeats pass; with scores, the worst of them")


def tone(rating: Rating) -> Literal["good", "bad", "plain"]:
    if rating in (Rating.BEATS_BEST, Rating.GOOD):
        return "good"
    return "plain" if rating in (Rating.UNDECIDED, Rating.BEATS_UNIFORM) else "bad"


def marks_of(cells: Iterable[CellMeasures]) -> tuple[Mark, ...]:
    return tuple(dict.fromkeys(mark for cell in cells for mark in cell.marks))


@dataclass(frozen=True)
class StudyTables:
    """Each method gives its table, or none where the study has nothing for it."""

    cells: Sequence[CellMeasures]
    drivers: Sequence[DriverRecord]
    summary: Summary
    decision: Decision

    def decided(self) -> Iterator[Table]:
        if not (findings := self.decision.findings):
            return
        note = "Points are percentage points of pass rate, and brackets hold 95% intervals."
        if sum(bool(cell.routing) for cell in self.cells) > 1:
            note += " A change's interval allows for the search that found it."
        notes = [note] if any(finding.size for finding in findings) else []
        yield self._table(f"What to do in {self.cells[0].study}", [], notes, findings=findings, name="decision")

    def ranked_drivers(self) -> Iterator[Table]:
        if len(self.drivers) < 2 and not self.drivers[0].routing:
            return
        rows = [
            {
                terms.DRIVER: self._label(driver),
                "passes": Rate(driver.pass_rate, driver.pass_rate_interval),
                terms.VS_BEST: driver.routing and driver.routing.lost.reversed,
                "rating": driver.routing and driver.routing.verdict.value,
                terms.COST: Money(driver.cost),
            }
            for driver in self.ranked()
        ]
        if any(driver.pass_rate is not None for driver in self.drivers):
            title = "Drivers, best first" if self.decision.leader else "Drivers, not ranked"
            yield self._table(title, rows, chart=Dots(["passes"]), name="drivers")

    def baselines(self) -> Iterator[Table]:
        rows = [
            {
                "driver": self._label(driver),
                "passes": Rate(found.driver),
                terms.BEST_TOOL: Rate(found.best_tool),
                terms.RANDOM_PICK: Rate(found.uniform),
                terms.ANY_TOOL: Rate(found.oracle),
                terms.VS_BEST: found.lost.reversed,
                terms.VS_RANDOM: found.over_uniform.size,
            }
            for driver in self.ranked()
            if (found := driver.routing)
        ]
        if rows:
            yield self._table("Drivers against other ways to pick", rows, name="baselines")

    def losses(self, *, brief: bool = False) -> Iterator[Table]:
        has_room = not brief or len(self.cells) <= _WITH_INTERVALS * len(self.drivers)

        def entry(cell: CellMeasures) -> Points | None:
            if not cell.routing:
                return None
            lost = cell.routing.lost
            marks = (*((_REAL,) if lost.real else ()), *_beyond_simulated(cell.marks))
            return replace(lost.reversed if has_room else Points(-lost.points), marks=marks, about=cell.subject)

        if len(self.cells) > len(self.drivers) and any(cell.routing for cell in self.cells):
            title = "Points gained (+) or lost (−) against the best tool, in each cell: a driver on a benchmark"
            yield self._table(title, self._turned(self._grid(entry)), chart=Shades(30), name="losses")

    def gists(self, cells: Sequence[CellMeasures]) -> Iterator[Table]:
        """The first finding of each of these logs and agents."""
        found = [(cell, own.sentences[0]) for cell in cells if (own := cell.log or cell.agent) and own.sentences]
        findings = [Finding(f"{cell.driver} on {cell.column}: {said}") for cell, said in found[:_MOST_GISTS]]
        notes = [f"And {len(found) - _MOST_GISTS:,} more."] if len(found) > _MOST_GISTS else []
        if findings:
            yield Table("The others", notes=notes, findings=findings, marks=marks_of(cells))

    def repeats(self) -> Iterator[Table]:
        rows = [
            {
                "driver": Label(cell.driver, about=cell.subject),
                "benchmark": cell.column,
                "k": Count(found.tries),
                "passes": Rate(found.pass_at_k[1]),
                _SPREAD: Count(round(found.spread, 1)),
                _VARYING: Rate(found.varying),
                _PASS_AT_K: Rate(found.pass_at_k[found.tries]),
                _PASS_HAT_K: Rate(found.pass_hat_k[found.tries]),
            }
            for cell in self.cells
            if (found := cell.repeats)
        ]
        if rows:
            yield self._table("From one repeat to the next", rows, name="repeats")

    def judges(self) -> Iterator[Table]:
        fullest = sorted(self.cells, key=lambda cell: cell.judge.answers if cell.judge else 0)
        rows = [
            {
                "benchmark": column,
                "agrees": Rate(found.agreement, found.interval),
                "answers": Count(found.answers),
                "passed a wrong one": Count(found.false_passes),
                "failed a right one": Count(found.false_fails),
            }
            for column, found in sorted({cell.column: cell.judge for cell in fullest if cell.judge}.items())
        ]
        if rows:
            yield self._table("The judge against the keys", rows, name="judge")

    def taus(self) -> Iterator[Table]:
        """The paper's Table 4."""
        if all(cell.shapley is None for cell in self.cells):
            return
        rows = self._grid(
            lambda c: Signed(c.tau, marks=(_NOT_BEST,) if c.top_is_best is False else (), about=c.subject)
        )
        for row, driver in zip(rows, self.ranked(), strict=True):
            row["mean τ"] = Signed(driver.mean_tau)
        columns = grouped(self.cells, lambda cell: cell.column) | {"mean τ": list(self.cells)}
        for label, field in ("(always the best tool)", "tau_best_pick"), ("(a random pick)", "tau_uniform"):
            if _mean(self.cells, field) is not None:
                rows.append({"driver": label} | {name: Signed(_mean(cells, field)) for name, cells in columns.items()})
        notes = [f"τ: {terms.TAU.meaning}.", *_sides(self.summary), self.summary.sentence]
        title = "Kendall's τ between BOHM and Shapley"
        table = self._table(title, self._turned(rows), notes, chart=Shades(1), name="tau")
        is_estimated = any(cell.shapley_kind == "estimate" for cell in self.cells)
        yield replace(table, marks=(*table.marks, ESTIMATED)) if is_estimated else table

    def checks(self, contexts: Mapping[str, Summary]) -> Iterator[Table]:
        splits = {_CHECKS[name]: split for name, split in self.summary.checks.items()}
        splits |= {f"context {name}": split for name, split in contexts.items()}
        rows = [
            {
                "with": name,
                "τ, top is best": Signed(split.tau_top_is_best),
                "such cells": Count(split.cells_top_is_best),
                "τ, top is not": Signed(split.tau_top_is_not_best),
                "other cells": Count(split.cells_top_is_not_best),
                terms.DELTA: Signed(split.delta),
                "p, uncorrected": PValue(split.p),
            }
            for name, split in splits.items()
            if split.cells_top_is_best + split.cells_top_is_not_best > 1
        ]
        if rows:
            yield self._table("Δ under other choices", rows, name="checks")

    def every_cell(self) -> Iterator[Table]:
        """The paper's Table 18."""
        rows = [
            {
                "driver": Label(cell.driver, marks=_beyond_simulated(cell.marks), about=cell.subject),
                "benchmark": cell.column,
                "problems": Count(cell.problems, of=cell.planned if cell.problems < cell.planned else None),
                "passes": Rate(cell.pass_rate),
                terms.ALONE: Rate(cell.alone),
                "top pick": listed(cell.top_picks) if cell.top_picks else None,
                "its share": Rate(cell.top_share),
                "best?": None if cell.top_is_best is None else "yes" if cell.top_is_best else "no",
                terms.TAU: Signed(cell.tau, cell.tau_interval),
                terms.VS_BEST: cell.routing and cell.routing.lost.reversed,
                "rating": cell.routing and cell.routing.verdict.value,
            }
            for cell in self.cells
        ]
        if len(rows) > 1:
            yield self._table("Every cell: a driver on a benchmark", rows, name="cells")

    def _table(self, title: str, rows: Sequence[Mapping[str, object]], notes: Sequence[str] = (), **rest: Any) -> Table:
        return Table.of(title, rows, notes, marks=marks_of(self.cells), **rest)

    def ranked(self) -> list[DriverRecord]:
        """The leader first, then by pass rate. Where none leads, by name."""
        leader = self.decision.leader
        by_rate = sorted(self.drivers, key=lambda d: (d.driver != leader, d.pass_rate is None, -(d.pass_rate or 0)))
        return by_rate if leader else list(self.drivers)

    def _label(self, driver: DriverRecord) -> Label:
        marks = _beyond_simulated(marks_of(cell for cell in self.cells if cell.driver == driver.driver))
        return Label(driver.driver, marks=marks, about=Subject(driver.study, driver.driver))

    def _grid(self, entry: Callable[[CellMeasures], Quantity | None]) -> list[dict[str, object]]:
        """A row for each driver, and a column for each benchmark."""
        entries = {(cell.driver, cell.column): entry(cell) for cell in self.cells}
        columns = sorted({cell.column for cell in self.cells})
        return [
            {"driver": replace(self._label(driver), marks=())}
            | {"driver " if name == "driver" else name: entries.get((driver.driver, name)) for name in columns}
            for driver in self.ranked()
        ]

    def _turned(self, rows: list[dict[str, object]]) -> list[dict[str, object]]:
        """With a row for each benchmark, if there are too many to go across."""
        if len(rows[0]) <= max(_MOST_COLUMNS, len(rows)):
            return rows
        names = [name for name in rows[0] if name != "driver"]
        return [{"benchmark": name} | {str(row["driver"]): row.get(name) for row in rows} for name in names]


def _beyond_simulated(marks: Iterable[Mark]) -> tuple[Mark, ...]:
    return tuple(mark for mark in marks if mark != SIMULATED)


def _mean(cells: Sequence[CellMeasures], field: str) -> float | None:
    values = [value for cell in cells if (value := getattr(cell, field)) is not None]
    return fmean(values) if values else None


def _sides(split: Split) -> Iterator[str]:
    if split.delta is not None:
        yield f"Δ: {terms.DELTA.meaning}."
        yield (
            f"Mean τ is {Signed(split.tau_top_is_best)} in the {counted(split.cells_top_is_best, 'cell')} where "
            "the top pick is best, "
            f"and {Signed(split.tau_top_is_not_best)} in the other {split.cells_top_is_not_best:,}."
        )
