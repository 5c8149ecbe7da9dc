"""Cost against quality: each driver, each tool alone, and the best that a random mix of tools would do."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from bohm.analysis import Cell
from bohm.analysis.grouping import grouped
from bohm.analysis.measuring.baselines import shares_of
from bohm.analysis.showing.nodes import shown_tools
from bohm.analysis.showing.study_tables import marks_of
from bohm.present import UNTRIED, Label, Money, Rate, Scatter, Seconds, Table

_AXES = (
    ("Cost against quality", "cost per 1,000 problems", "cost", Money),
    ("Time against quality", "time per problem", "latency", Seconds),
)
_MIX = "The curve is the most that splitting the problems among the tools by chance would pass."
_FAIR = "A tool's pass rate is its fair rate. What it spent is on the requests that it got."
_LOGGED = "A tool's pass rate and what it spent are on the requests that it got, which may have been easier."


class _Way(NamedTuple):
    """What one way to answer comes to. NaN is unknown."""

    passes: float
    cost: float  # of 1,000 problems
    latency: float


def cost_against_quality(cells: Sequence[Cell]) -> Iterator[Table]:
    """Of one cell, or of a study in which every driver has every benchmark. By time, where no price is known."""
    by_driver = grouped(cells, lambda cell: cell.driver)
    layouts = {tuple((cell.column, cell.problems) for cell in own) for own in by_driver.values()}
    if len(layouts) > 1 or not all(cell.compared or (cell.adjusted and len(cells) == 1) for cell in cells):
        return
    first = next(iter(by_driver.values()))
    shares = shares_of([cell.benchmark for cell in first], [max(cell.problems, 1) for cell in first])

    def mean(ways: Sequence[tuple[float | None, ...]]) -> _Way:
        return _Way(*(shares @ np.array(ways, np.float64) * [1, 1000, 1]).round(12).tolist())

    tools = {
        Label(tool, marks=(UNTRIED,) if all(tool in cell.untried for cell in cells) else ()): mean(
            [_alone(cell, tool) for cell in first]
        )
        for tool in shown_tools(first[0])
        if all(tool in cell.tools for cell in first)
    }
    drivers = {
        Label(f"{name} (driver)"): mean([(cell.pass_rate, cell.spending.cost, cell.spending.latency) for cell in own])
        for name, own in by_driver.items()
    }
    for title, unit, field, kind in _AXES:
        points = {label: (getattr(way, field), way.passes) for label, way in (tools | drivers).items()}
        known = {label: point for label, point in points.items() if np.isfinite(point).all()}
        if len(known) > 1 and any(amount for amount, _ in known.values()):
            mix = _best_mix([point for label, point in known.items() if label in tools])
            named = [*known.items(), *((Label("best random mix"), point) for point in mix if len(mix) > 1)]
            rows = [[label, kind(amount), Rate(rate)] for label, (amount, rate) in named]
            notes = [_MIX] if len(mix) > 1 else []
            if log := first[0].log:
                notes.append(_FAIR if log.is_adjusted else _LOGGED)
            chart = Scatter(unit, "passes", alone=True)
            yield Table(title, ["way", unit, "passes"], rows, notes, marks=marks_of(cells), chart=chart)
            return


def _alone(cell: Cell, tool: str) -> tuple[float | None, ...]:
    record = cell.tools[tool]
    rate = cell.adjusted.get(tool) if cell.adjusted else record.pass_rate
    return rate, record.spending.cost, record.spending.latency


def _best_mix(tools: Sequence[tuple[float, float]]) -> list[tuple[float, float]]:
    """The rising part of the upper convex hull, from the cheapest tool to the best."""
    hull: list[tuple[float, float]] = []
    for point in sorted(tools, key=lambda point: (point[0], -point[1])):
        if not hull or point[1] > hull[-1][1]:
            hull.append(point)
            while len(hull) > 2 and _is_bent_upward(hull[-3:]):
                del hull[-2]
    return hull


def _is_bent_upward(three: Sequence[tuple[float, float]]) -> bool:
    first, second = ((y1 - y0) / (x1 - x0) for (x0, y0), (x1, y1) in pairwise(three))
    return first <= second
