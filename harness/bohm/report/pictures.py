"""The parts of a replay that only a picture shows well."""

from collections.abc import Iterator

from bohm.analysis import Cell
from bohm.analysis.showing.nodes import shown_paths, shown_tools
from bohm.attribution.hierarchy import Hierarchy
from bohm.present import (
    UNTRIED,
    Branches,
    Count,
    Label,
    Lines,
    Mark,
    Quantity,
    Table,
    counted,
    terms,
)
from bohm.report.frontier import cost_against_quality


def cell_pictures(cell: Cell) -> Iterator[Table]:
    """A log has no tree or trajectories, since its replayed weights favour the tool that had the easy requests."""
    if cell.log is None:
        yield from _tree(cell)
        yield from _trajectories(cell)
    yield from cost_against_quality([cell])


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
