"""A study's figures: each driver against other ways to pick, and the τ map."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from matplotlib.colors import LinearSegmentedColormap, to_hex
from matplotlib.patches import Rectangle
from matplotlib.ticker import PercentFormatter

from bohm.analysis.results import Cell, Driver
from bohm.present import MISSING, Table
from bohm.report.sheet import BLUE, FAINT, INK, MUTED, WIDTH, Picture, Sheet, fitted, height_of, rows, width_of

MOST_DRIVERS = 40
MOST_SQUARES = 600

# Orange to blue, and light enough throughout for dark text.
_SCALE = LinearSegmentedColormap.from_list("tau", ["#eb9a4b", "#f6f6f4", "#62a6d6"], 255)
_WAYS: dict[str, tuple[str, dict[str, Any]]] = {
    "uniform": ("uniform pick", {"marker": "o", "markersize": 6, "color": MUTED, "markerfacecolor": "white"}),
    "best_tool": ("best tool", {"marker": "|", "markersize": 13, "markeredgewidth": 2, "color": INK}),
    "oracle": ("oracle", {"marker": "x", "markersize": 5, "color": MUTED}),
    "driver": ("driver", {"marker": "D", "markersize": 6, "color": BLUE}),
}


@dataclass(frozen=True)
class Square:
    """One entry of the τ table, with the cell that it stands for if there is one."""

    text: str
    cell: Cell | None

    @property
    def colour(self) -> str | None:
        return None if self.cell is None or self.cell.tau is None else to_hex(_SCALE((self.cell.tau + 1) / 2))

    @property
    def coverage(self) -> str:
        cell = self.cell
        return f"{cell.problems:,} of {cell.planned:,}" if cell and cell.problems < cell.planned else ""


def squares(table: Table, cells: Sequence[Cell]) -> list[list[Square]]:
    by_driver = table.columns[0] == "driver"
    named = {(cell.driver, cell.column) if by_driver else (cell.column, cell.driver): cell for cell in cells}
    grid = []
    for label, *texts in table.rows:
        found = [named.get((str(label), column)) for column in table.columns[1:]]
        grid.append([Square(str(text or MISSING).strip(), cell) for text, cell in zip(texts, found, strict=True)])
    return grid


def _stamp(cells: Sequence[Cell]) -> str:
    marks = {
        "simulated data": any(cell.simulated for cell in cells),
        "some cells incomplete": any(cell.problems < cell.planned for cell in cells),
    }
    return "; ".join(mark for mark, holds in marks.items() if holds)


def pass_rates(drivers: Sequence[Driver], cells: Sequence[Cell]) -> Picture | None:
    judged = [(driver.driver, driver.routing) for driver in drivers if driver.routing]
    if not 0 < len(judged) <= MOST_DRIVERS:
        return None
    labels = [fitted(name, 110) for name, _ in judged]
    ys, bottom = rows(labels, 22, gap=18)
    sheet, x = Sheet(bottom + 15, _stamp(cells)), 6.0
    axes = sheet.row_panel(max(map(width_of, labels)) + 12, 22, WIDTH - 14, bottom)
    for label, y, (_, routing) in zip(labels, ys, judged, strict=True):
        sheet.text(1, y, label)
        axes.plot([routing.driver, routing.best_tool], [y, y], color=FAINT, linewidth=2)
    for field, (name, style) in _WAYS.items():
        axes.plot([getattr(routing, field) for _, routing in judged], ys, linestyle="", clip_on=False, **style)
        sheet.line([x], [8], **style)
        sheet.text(x + 8, 8, name, color=MUTED)
        x += width_of(name) + 24
    axes.set(xlim=(0, 1), xticks=[0, 0.25, 0.5, 0.75, 1])
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    note = "What other ways to pick would pass with the same answers. The oracle passes whenever any tool does."
    return sheet.picture("Pass rates", note)


def tau_map(table: Table, grid: Sequence[Sequence[Square]], cells: Sequence[Cell]) -> Picture | None:
    """For a paper. The page shows the same squares as a table, so that they can be links."""
    if sum(map(len, grid)) > MOST_SQUARES:
        return None
    heads, labels = [fitted(name, 70) for name in table.columns[1:]], [fitted(str(row[0]), 110) for row in table.rows]
    left, across, top = max(map(width_of, labels)) + 8, max(44, *map(width_of, heads)) + 6, max(map(height_of, heads))
    ys, bottom = rows(labels, top + 4, gap=14)
    sheet = Sheet(bottom + 16, _stamp(cells), max(left + across * len(heads), 260))
    sheet.text(1, bottom + 8, f"Kendall's τ. {table.notes[0]}", size=7, color=MUTED)
    for column, head in enumerate(heads):
        sheet.text(left + across * (column + 0.5), top / 2 + 1, head, ha="center", color=MUTED)
    for label, y, line in zip(labels, ys, grid, strict=True):
        sheet.text(1, y, label)
        for column, square in enumerate(line):
            x, height = left + across * column, height_of(label) + 12
            if square.colour:
                fill = Rectangle((x + 1, y - height / 2), across - 2, height, facecolor=square.colour)
                fill.set_transform(sheet.points)
                sheet.figure.add_artist(fill)
            sheet.text(x + across / 2, y - 4 * bool(square.coverage), square.text, ha="center")
            sheet.text(x + across / 2, y + 6, square.coverage, ha="center", size=6.5)
    return sheet.picture(table.title, "")
