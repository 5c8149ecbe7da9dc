"""The nodes of a cell's hierarchy, as tables name them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

from bohm.analysis.measures import CellMeasures
from bohm.present import UNTRIED, Count, Quantity, Signed

T = TypeVar("T")

MOST_TOOLS = 30


def by_path(cell: CellMeasures, tools: Mapping[str, T] | None, groups: Mapping[str, T] | None = None) -> dict[str, T]:
    return {cell.leaves[tool]: value for tool, value in (tools or {}).items()} | dict(groups or {})


def shown_paths(cell: CellMeasures) -> list[str]:
    """Every node; or of a large hierarchy, the most picked."""
    if len(cell.leaves) <= MOST_TOOLS:
        return list(cell.node_picks)
    return sorted(cell.node_picks, key=lambda path: -cell.node_picks[path])[:MOST_TOOLS]


def shown_tools(cell: CellMeasures) -> list[str]:
    paths = set(shown_paths(cell))
    return [tool for tool, path in cell.leaves.items() if path in paths]


def shortened(cell: CellMeasures) -> Sequence[str]:
    return ["Only the most picked are shown; --format json has all."] if len(cell.leaves) > MOST_TOOLS else []


def credit_of(cell: CellMeasures) -> dict[str, tuple[Count, Quantity, Signed]]:
    """Each shown node's picks, BOHM and Shapley value."""
    nodes, spans = cell.nodes or {}, cell.node_interval or {}
    shapley = by_path(cell, cell.shapley, cell.group_shapley)
    shapley_spans = by_path(cell, cell.shapley_interval, cell.group_shapley_interval)
    found = {}
    for path in shown_paths(cell):
        under = tuple(tool for tool, leaf in cell.leaves.items() if f"{leaf}/".startswith(f"{path}/"))
        picks = cell.node_picks[path]
        found[path] = (
            Count(picks, about=replace(cell.subject, tools=under)),
            Quantity(nodes.get(path), spans.get(path), marks=(UNTRIED,) if nodes and not picks else ()),
            Signed(shapley.get(path), shapley_spans.get(path)),
        )
    return found
