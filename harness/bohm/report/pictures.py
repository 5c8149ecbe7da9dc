"""The parts of a replay that only a picture shows well."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from bohm.analysis import Cell
from bohm.analysis.measures import Spending
from bohm.analysis.showing.nodes import shown_paths
from bohm.attribution.hierarchy import Hierarchy
from bohm.present import (
    UNTRIED,
    Branches,
    Count,
    Label,
    Lines,
    Mark,
    Money,
    Quantity,
    Rate,
    Scatter,
    Seconds,
    Table,
    counted,
    terms,
)


def cell_pictures(cell: Cell) -> Iterator[Table]:
    """None for a log, since the replayed weights and the raw rates would favour the tool that had the easy requests."""
    if cell.log is None:
        yield from _tree(cell)
        yield from _trajectories(cell)
        yield from _cost_against_quality(cell)


def shown_tools(cell: Cell) -> list[str]:
    paths = set(shown_paths(cell))
    return [tool for tool, path in cell.leaves.items() if path in paths]


def _marks(cell: Cell, path: str) -> tuple[Mark, ...]:
    return () if cell.node_picks[path] else (UNTRIED,)


def _tool(cell: Cell, tool: str) -> Label:
    return Label(tool, marks=_marks(cell, cell.leaves[tool]))


def _tree(cell: Cell) -> Iterator[Table]:
    if not cell.nodes:
        return
    hierarchy, shown = Hierarchy.from_nested(cell.hierarchy), set(shown_paths(cell))
    rows = [
        [
            Label(path[-1], depth=len(path) - 1, marks=_marks(cell, key)),
            Quantity(cell.nodes[key]),
            Count(cell.node_picks[key]),
        ]
        for key, path in zip(hierarchy.keys, hierarchy.paths, strict=True)
        if key in shown
    ]
    yield Table("Attribution tree", ["node", terms.BOHM, "picks"], rows, marks=cell.marks, chart=Branches(terms.BOHM))


def _trajectories(cell: Cell) -> Iterator[Table]:
    if not cell.trajectory or len(rounds := cell.trajectory.rounds) < 2:
        return
    labels = {cell.leaves[tool]: _tool(cell, tool) for tool in shown_tools(cell)}
    rows = [
        [label, routes, Quantity(round(weight, 6))]
        for path, label in labels.items()
        for routes, weight in zip(rounds, cell.trajectory.nodes[path], strict=True)
    ]
    notes = [f"The mean of {counted(cell.seeds, 'shuffled replay')}." if cell.seeds else "One replay, in logged order."]
    if rounds[-1] < sum(picks for _, picks in (cell.learnt_from or {}).values()):
        notes.append("It stops short of the last route, as older ones leave no trace in the weights.")
    columns = ["tool", "routes replayed", terms.BOHM]
    yield Table("Weight trajectories", columns, rows, notes, marks=cell.marks, chart=Lines(columns[1], terms.BOHM))


def _cost_against_quality(cell: Cell) -> Iterator[Table]:
    """By time instead, where no price is known."""
    alone = {_tool(cell, tool): cell.tools[tool] for tool in shown_tools(cell)}
    ways = [(label, record.spending, record.pass_rate) for label, record in alone.items()]
    ways.append((Label(f"{cell.driver} (driver)"), cell.spending, cell.pass_rate))
    for title, unit, amount in (
        ("Cost against quality", "cost per 1,000 problems", _cost),
        ("Time against quality", "time per problem", lambda spending: Seconds(spending.latency)),
    ):
        known = [
            (label, x, Rate(rate))
            for label, spent, rate in ways
            if rate is not None and (x := amount(spent)).known is not None
        ]
        if cell.compared and len(known) > 1 and any(x.known for _, x, _ in known):
            mix = _best_mix([(x, rate) for label, x, rate in known if label in alone])
            rows = [*known, *(("best random mix", *point) for point in mix if len(mix) > 1)]
            notes = ["The curve is the most that splitting the problems among the tools by chance would pass."]
            chart = Scatter(unit, "passes", alone=True)
            yield Table(
                title, ["way", unit, "passes"], rows, notes if len(mix) > 1 else [], marks=cell.marks, chart=chart
            )
            return


def _cost(spending: Spending) -> Quantity:
    return Money(None if spending.cost is None else 1000 * spending.cost)


def _best_mix(tools: Sequence[tuple[Quantity, Rate]]) -> list[tuple[Quantity, Rate]]:
    """The rising part of the upper convex hull, from the cheapest tool to the best."""
    points = {(x.known or 0, y.known or 0): (x, y) for x, y in tools}
    hull: list[tuple[float, float]] = []
    for point in sorted(points, key=lambda point: (point[0], -point[1])):
        if not hull or point[1] > hull[-1][1]:
            hull.append(point)
            while len(hull) > 2 and _is_bent_upward(hull[-3:]):
                del hull[-2]
    return [points[point] for point in hull]


def _is_bent_upward(three: Sequence[tuple[float, float]]) -> bool:
    first, second = ((y1 - y0) / (x1 - x0) for (x0, y0), (x1, y1) in pairwise(three))
    return first <= second
