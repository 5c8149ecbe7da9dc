"""A cell's figures with two axes: weight trajectories, and cost against quality."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator, PercentFormatter

from bohm.analysis.results import Cell, Spending
from bohm.analysis.wording import counted
from bohm.report.credit_figures import colours, omissions, shown_tools, stamp
from bohm.report.sheet import FAINT, INK, MUTED, WIDTH, Picture, Sheet, fitted, height_of, width_of

_LEFT, _TOP, _LEAST_HEIGHT = 30, 18, 115
_SPENT = {
    "cost": ("Cost against quality", "cost per 1,000 problems", 1000),
    "latency": ("Time against quality", "seconds per problem", 1),
}


class _Mark(NamedTuple):
    label: str
    colour: str
    x: float
    y: float


def trajectories(cell: Cell) -> Picture | None:
    if not cell.trajectory or len(rounds := cell.trajectory.rounds) < 2:
        return None
    colour = colours(cell)
    weights = {tool: cell.trajectory.nodes[cell.leaves[tool]] for tool in shown_tools(cell)}
    ends = [
        _Mark(fitted(tool + " (untried)" * (not cell.picks[tool]), 100), colour[tool], rounds[-1], path[-1])
        for tool, path in weights.items()
    ]
    sheet, axes = _plot(cell, ends, "routes replayed", "BOHM weight")
    for tool, path in weights.items():
        width, layer = (0.6, 1) if colour[tool] == FAINT else (1.4, 2)
        axes.plot(rounds, path, "-" if cell.picks[tool] else "--", color=colour[tool], linewidth=width, zorder=layer)
    axes.set(xlim=(0, rounds[-1]), ylim=(0, 1.08 * max(map(max, weights.values()))))
    axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10], integer=True))
    _label(sheet, axes, ends)
    note = f"The mean of {counted(cell.seeds, 'shuffled replay')}." if cell.seeds else "One replay, in logged order."
    if rounds[-1] < sum(picks for _, picks in (cell.learnt_from or {}).values()):
        note += " It stops short of the log's length, as older routes leave no trace in the weights."
    note += " A dashed line is an untried tool." * bool(cell.untried)
    return sheet.picture("Weight trajectories", note + _unnamed(ends) + omissions(cell))


def cost_against_quality(cell: Cell) -> Picture | None:
    """By time instead, where that is known of more tools than a price is."""
    marks = {measure: _spent(cell, measure) for measure in _SPENT}
    measure = max(marks, key=lambda name: len(marks[name]) * any(mark.x for mark in marks[name]))
    if len(shown := marks[measure]) < 2 or not any(mark.x for mark in shown):
        return None
    title, unit, _ = _SPENT[measure]
    sheet, axes = _plot(cell, shown, unit, "pass rate")
    for mark in shown:
        axes.plot(mark.x, mark.y, "D" if mark.colour == INK else "o", markersize=5.5, color=mark.colour, clip_on=False)
    axes.set(xlim=(0, 1.08 * max(mark.x for mark in shown)), ylim=(0, 1))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    _label(sheet, axes, shown)
    note = "A dot is one tool alone."
    note += " The diamond is the driver, with the answers it picked." * any(mark.colour == INK for mark in shown)
    if unknown := len(shown_tools(cell)) + 1 - len(shown):
        note += f" Not drawn, for want of a known {measure}: {counted(unknown, 'mark')}."
    return sheet.picture(title, note + _unnamed(shown) + omissions(cell))


def _named(marks: Sequence[_Mark]) -> list[_Mark]:
    """Faint marks look alike, so their names would be of no use."""
    return [mark for mark in marks if mark.colour != FAINT]


def _unnamed(marks: Sequence[_Mark]) -> str:
    return " Grey stands for the less picked tools, which the tables name." * (len(_named(marks)) < len(marks))


def _spent(cell: Cell, measure: str) -> list[_Mark]:
    colour = colours(cell)
    candidates: list[tuple[str, str, Spending, float | None]] = [
        (tool, colour[tool], cell.tools[tool].spending, cell.tools[tool].pass_rate) for tool in shown_tools(cell)
    ]
    candidates.append((f"{cell.driver} (driver)", INK, cell.spending, cell.pass_rate))
    return [
        _Mark(fitted(name, 100), shade, amount * _SPENT[measure][2], rate)
        for name, shade, spending, rate in candidates
        if rate is not None and (amount := getattr(spending, measure)) is not None
    ]


def _plot(cell: Cell, marks: Sequence[_Mark], x_title: str, y_title: str) -> tuple[Sheet, Axes]:
    """Axes that leave room on their right for the marks' labels."""
    right = WIDTH - 22 - max((width_of(mark.label) for mark in _named(marks)), default=0)
    bottom = _TOP + max(_LEAST_HEIGHT, sum(height_of(mark.label) + 2 for mark in _named(marks)))
    sheet = Sheet(bottom + 28, stamp(cell))
    sheet.text(1, 6, y_title, color=MUTED)
    sheet.text((_LEFT + right) / 2, bottom + 21, x_title, color=MUTED, ha="center")
    axes = sheet.panel(_LEFT, _TOP, right, bottom)
    axes.yaxis.grid(True)
    for axis in axes.xaxis, axes.yaxis:
        axis.set_major_locator(MaxNLocator(4, steps=[1, 2, 2.5, 5, 10]))
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.10g}"))
    return sheet, axes


def _label(sheet: Sheet, axes: Axes, marks: Sequence[_Mark]) -> None:
    """Names stand in a column, each joined to its mark, so that none can cover another."""
    places = {mark: sheet.place_of(axes, mark.x, mark.y) for mark in _named(marks)}
    edge, bottom = sheet.place_of(axes, axes.get_xlim()[1], 0)
    for mark, y in _spread({mark: y for mark, (_, y) in places.items()}, bottom).items():
        x0, y0 = places[mark]
        sheet.line([x0, edge + 2, edge + 12], [y0, y0, y], color=FAINT, linewidth=0.6, linestyle=":", zorder=-1)
        sheet.line([edge + 13], [y], marker="o", markersize=3, color=mark.colour)
        sheet.text(edge + 19, y, mark.label)


def _spread(wanted: Mapping[_Mark, float], bottom: float) -> dict[_Mark, float]:
    """Push labels down until they clear each other, then back up if they run off the bottom."""
    placed, edge = {}, float(_TOP - 6)
    for mark in sorted(wanted, key=wanted.__getitem__):
        half = height_of(mark.label) / 2 + 1
        placed[mark] = max(wanted[mark], edge + half)
        edge = placed[mark] + half
    edge = bottom + 2
    for mark in reversed(placed):
        half = height_of(mark.label) / 2 + 1
        placed[mark] = min(placed[mark], edge - half)
        edge = placed[mark] - half
    return placed
