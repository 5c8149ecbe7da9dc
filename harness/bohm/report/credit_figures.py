"""A cell's figures with a row for each tool: the attribution tree, and BOHM beside Shapley."""

from collections.abc import Mapping, Sequence

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from bohm.analysis.results import Cell, Interval
from bohm.analysis.views import MOST_TOOLS, shown_paths
from bohm.analysis.wording import counted, unearned_weight
from bohm.attribution.hierarchy import Hierarchy
from bohm.report.sheet import FAINT, INK, MUTED, PALETTE, RULE, WARNING, WIDTH, Picture, Sheet, fitted, rows, width_of

_TOP = 16
_SHAPLEY = {"exact": "Shapley", "approximate": "Shapley (approx.)", "estimate": "Shapley (estimate)"}


def shown_tools(cell: Cell, most: int = MOST_TOOLS) -> list[str]:
    """In the hierarchy's order. Of too many, a best tool and the most picked."""
    kept = set(sorted(cell.leaves, key=lambda tool: (tool not in cell.best_tools[:1], -cell.picks[tool]))[:most])
    return [tool for tool in cell.leaves if tool in kept]


def colours(cell: Cell) -> dict[str, str]:
    """By tool. Those for which no colour is left are faint."""
    return dict.fromkeys(cell.leaves, FAINT) | dict(zip(shown_tools(cell, len(PALETTE)), PALETTE, strict=False))


def omissions(cell: Cell) -> str:
    return f" Only the most picked of {len(cell.leaves):,} tools are drawn." * (len(cell.leaves) > MOST_TOOLS)


def stamp(cell: Cell) -> str:
    marks = {
        "simulated data": cell.simulated,
        f"incomplete: {cell.problems:,} of {counted(cell.planned, 'problem')}": cell.problems < cell.planned,
    }
    return "; ".join(mark for mark, holds in marks.items() if holds)


def tree(cell: Cell) -> Picture | None:
    if not cell.nodes:
        return None
    hierarchy, shown = Hierarchy.from_nested(cell.hierarchy), set(shown_paths(cell))
    nodes = [node for node, key in enumerate(hierarchy.keys) if key in shown]
    step = min(30, 90 / hierarchy.depth[nodes].max())
    xs = [8 + step * depth for depth in hierarchy.depth[nodes].tolist()]
    labels = [fitted(hierarchy.paths[node][-1], WIDTH - 96 - x) for node, x in zip(nodes, xs, strict=True)]
    ys, bottom = rows(labels, _TOP, gap=10)
    places = {-1: (8.0, _TOP - 8.0)} | dict(zip(nodes, zip(xs, ys, strict=True), strict=True))
    leaf_colours = {cell.leaves[tool]: colour for tool, colour in colours(cell).items()}
    sheet = Sheet(bottom + 2, stamp(cell))
    sheet.text(WIDTH - 52, 7, "BOHM", ha="right", color=MUTED)
    sheet.text(WIDTH - 2, 7, "picks", ha="right", color=MUTED)
    for node, label in zip(nodes, labels, strict=True):
        key, (x, y) = hierarchy.keys[node], places[node]
        weight, picks, colour = cell.nodes[key], cell.node_picks[key], leaf_colours.get(key, MUTED)
        _branch(sheet, places[hierarchy.parent[node]], (x, y), weight)
        sheet.line([x], [y], marker="o", markersize=7, color=colour, markerfacecolor=colour if picks else "white")
        sheet.line([x + 12 + width_of(label), WIDTH - 80], [y, y], color=RULE, linewidth=0.6)
        sheet.text(x + 9, y, label, color=INK if key in leaf_colours else MUTED)
        sheet.text(WIDTH - 52, y, f"{weight:.2f}", ha="right", color=INK if picks else MUTED)
        sheet.text(WIDTH - 2, y, f"{picks:,}" if picks else "untried", ha="right", color=INK if picks else WARNING)
    note = "A branch is as thick as the BOHM weight that it carries." + omissions(cell)
    return sheet.picture("Attribution tree", " ".join(filter(None, [note, unearned_weight(cell)])))


def _branch(sheet: Sheet, start: tuple[float, float], end: tuple[float, float], weight: float) -> None:
    (x0, y0), (x1, y1) = start, end
    turn = min(10, x1 - x0)
    xs, ys = [x0, x0, x0 + 0.3 * turn, x0 + turn, x1], [y0, y1 - turn, y1 - 0.3 * turn, y1, y1]
    sheet.line(xs, ys, linewidth=0.4 + 12 * weight, color="#cfd6df", solid_capstyle="round", zorder=1)


def bohm_beside_shapley(cell: Cell) -> Picture | None:
    measures = [("BOHM", cell.bohm, cell.bohm_interval)]
    measures.append((_SHAPLEY.get(cell.shapley_kind or "", ""), cell.shapley, cell.shapley_interval))
    known = [(name, values, intervals or {}) for name, values, intervals in measures if values]
    if not known:
        return None
    tools = shown_tools(cell)
    labels = [fitted(tool, 110) for tool in tools]
    picks = [counted(cell.picks[tool], "pick") if cell.picks[tool] else "untried" for tool in tools]
    ys, bottom = rows([f"{label}\n" for label in labels], _TOP, gap=5 if len(tools) <= 8 else 2)
    sheet = Sheet(bottom + 15, stamp(cell))
    for tool, label, count, y in zip(tools, labels, picks, ys, strict=True):
        sheet.text(1, y - 5, label)
        sheet.text(1, y + 5 + 5.5 * label.count("\n"), count, size=7.5, color=MUTED if cell.picks[tool] else WARNING)
    left = max(map(width_of, labels + picks)) + 10
    across = (WIDTH - left + 8) / len(known)
    for number, (name, values, intervals) in enumerate(known):
        start = left + number * across
        sheet.text(start, 7, name, color=MUTED)
        _dots(sheet.row_panel(start, _TOP, start + across - 18, bottom), cell, tools, ys, values, intervals)
    title = "BOHM beside Shapley" if len(known) > 1 else f"{known[0][0]} by tool"
    lines = "Lines are 95% intervals over problems. " * any(intervals for *_, intervals in known)
    return sheet.picture(title, lines + "A hollow mark is an untried tool." * bool(cell.untried) + omissions(cell))


def _dots(
    axes: Axes,
    cell: Cell,
    tools: Sequence[str],
    ys: Sequence[float],
    values: Mapping[str, float],
    intervals: Mapping[str, Interval],
) -> None:
    colour = colours(cell)
    axes.axvline(0, color=FAINT, linewidth=0.8)
    for tool, y in zip(tools, ys, strict=True):
        fill = colour[tool] if cell.picks[tool] else "white"
        if tool in intervals:
            axes.plot(intervals[tool], [y, y], color=colour[tool], linewidth=1.4, solid_capstyle="round")
        axes.plot(values[tool], y, "o", markersize=5.5, color=colour[tool], markerfacecolor=fill, clip_on=False)
    axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
