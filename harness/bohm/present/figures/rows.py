"""Figures with a line for each row of their table."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from bohm.present.content import Branches, Content, Dots, Shades, marks_in, marks_of, quantity_of
from bohm.present.figures.axes import Axis, axis_for
from bohm.present.figures.sheet import (
    BLUE,
    FAINT,
    INK,
    LINE,
    MUTED,
    PALETTE,
    RED,
    RULE,
    WIDTH,
    Sheet,
    fitted,
    height_of,
    width_of,
)
from bohm.present.terms import UNTRIED
from bohm.present.text import MISSING
from bohm.present.values import Label, Quantity

MOST_ROWS = 40
_NAME_ROOM = 115
_SIGNS = "†‡§¶"


class _Line(NamedTuple):
    entries: Sequence[object]
    x: float
    y: float
    height: float
    name: str
    marks: str

    @property
    def right(self) -> float:
        return self.x + max(width_of(self.name), width_of(self.marks))

    @property
    def is_untried(self) -> bool:
        return UNTRIED in marks_in(self.entries)

    def name_on(self, sheet: Sheet) -> None:
        sheet.text(self.x, self.y - height_of(self.marks) / 2 if self.marks else self.y, self.name)
        sheet.text(self.x, self.y + height_of(self.name) / 2, self.marks, font_size=7.5, fill=RED)


def _depth(entry: object) -> int:
    return entry.depth if isinstance(entry, Label) else 0


def _lines(
    rows: Sequence[Sequence[object]], top: float, least: float, *, left: float = 1, indent: float = 7, room: float
) -> Iterator[_Line]:
    indent = min(indent, room / 2 / max(1, *(_depth(row[0]) for row in rows)))
    for row in rows[:MOST_ROWS]:
        inset = indent * _depth(row[0])
        name = fitted(MISSING if row[0] is None else str(row[0]), room - inset)
        marks = fitted(", ".join(map(str, marks_in(row))), room - inset)
        height = max(least, height_of(name) + (height_of(marks) if marks else 0) + 5)
        yield _Line(row, left + inset, top + height / 2, height, name, marks)
        top += height


def _bottom(lines: Sequence[_Line]) -> float:
    return lines[-1].y + lines[-1].height / 2


def _cut(table: Content) -> list[str]:
    return [f"The first {MOST_ROWS} of {len(table.rows):,} rows."] if len(table.rows) > MOST_ROWS else []


def dots(table: Content, chart: Dots) -> str | None:
    given = {
        name: [*map(quantity_of, table.column(name)[:MOST_ROWS])] for name in chart.columns if name in table.columns
    }
    known = {name: column for name, column in given.items() if any(each.known is not None for each in column)}
    if not known:
        return None
    panels = [[name] for name in known] if chart.apart else [list(known)]
    sheet, top = Sheet(), 4 + LINE * (2 if chart.apart else len(known))
    lines = list(_lines(table.rows, top, 12 + 6 * len(panels[0]), room=_NAME_ROOM))
    for line in lines:
        line.name_on(sheet)
    left = max(line.right for line in lines) + 14
    across = (WIDTH + 8 - left) / len(panels)
    for number, names in enumerate(panels):
        start = left + number * across
        axis = axis_for([each for name in names for each in known[name]], start, start + across - 26)
        for value, label in axis.ticks:
            x = axis.place(value)
            sheet.line([(x, top), (x, _bottom(lines))], opacity=RULE if value else FAINT)
            sheet.text(x, _bottom(lines) + 7, label, "middle", opacity=MUTED)
        for place, name in enumerate(names):
            colour = PALETTE[place % len(PALETTE)]
            if len(names) == 1:
                sheet.text(start, top / 2, fitted(name, across - 12), opacity=MUTED)
            else:
                sheet.dot(start + 3, 7 + LINE * place, colour)
                sheet.text(start + 10, 7 + LINE * place, name, opacity=MUTED)
            for line, quantity in zip(lines, known[name], strict=True):
                _dot(sheet, axis, line.y + 6 * (place - (len(names) - 1) / 2), quantity, colour, line.is_untried)
    has_intervals = any(each.ends for quantities in known.values() for each in quantities)
    keys = ["Lines are 95% intervals."] if has_intervals else []
    return sheet.finished(table, _bottom(lines) + 14, keys + _cut(table))


def _dot(sheet: Sheet, axis: Axis, y: float, quantity: Quantity, colour: str, is_hollow: bool) -> None:
    if quantity.ends:
        sheet.line([(axis.place(end), y) for end in quantity.ends], colour, 1.3, opacity=0.6)
    if quantity.known is not None:
        sheet.dot(axis.place(quantity.known), y, colour, is_hollow=is_hollow)


def branches(table: Content, chart: Branches) -> str | None:
    """The table's other columns stand on the right."""
    if chart.weight not in table.columns:
        return None
    sheet, edge = Sheet(), WIDTH - 48 * (len(table.columns) - 1)
    lines = list(_lines(table.rows, 16, 20, left=40, indent=22, room=edge - 40))
    for place, name in enumerate(table.columns[1:], 1):
        sheet.text(edge + 48 * place - 2, 7, name, "end", opacity=MUTED)
        for line in lines:
            sheet.text(edge + 48 * place - 2, line.y, quantity_of(line.entries[place]).text, "end")
    above = {-1: (8.0, 10.0)}
    with sheet.faded(0.2):
        for line, weight in zip(lines, table.column(chart.weight), strict=False):
            depth, x, y = _depth(line.entries[0]), line.x - 10, line.y
            (x0, y0), above[depth] = above.get(depth - 1, above[-1]), (x, y)
            path = f"M{x0:.1f} {y0:.1f}V{y - 8:.1f}q0 8 8 8H{x:.1f}"
            sheet.add("path", d=path, fill="none", stroke=INK, stroke_width=0.5 + 12 * (quantity_of(weight).known or 0))
    for line in lines:
        sheet.dot(line.x - 10, line.y, BLUE, is_hollow=line.is_untried, radius=3.4)
        sheet.line([(line.right + 4, line.y), (max(line.right + 4, edge + 18), line.y)], opacity=RULE)
        line.name_on(sheet)
    return sheet.finished(table, _bottom(lines), [f"A branch is as thick as its {chart.weight} weight.", *_cut(table)])


def shade(entry: object, chart: Shades) -> tuple[str, float] | None:
    """A colour and its opacity, light enough for the page's own text."""
    if not isinstance(entry, Quantity) or entry.known is None:
        return None
    return BLUE if entry.known > 0 else RED, round(0.04 + 0.56 * min(1, abs(entry.known) / chart.full), 2)


def shades(table: Content, chart: Shades) -> str:
    heads = [fitted(name, 62) for name in table.columns[1:]]
    top, across = max(map(height_of, heads), default=0) + 4, max([36, *map(width_of, heads)]) + 6
    lines = list(_lines([row[:1] for row in table.rows], top, 22, room=_NAME_ROOM))
    left = max(line.right for line in lines) + 8
    sheet = Sheet(max(left + across * len(heads), 200))
    marks = marks_in(entry for row in table.rows for entry in row[1:])
    signs = {mark: mark.sign or _SIGNS[place % len(_SIGNS)] for place, mark in enumerate(marks)}
    for place, head in enumerate(heads):
        sheet.text(left + across * (place + 0.5), top / 2, head, "middle", opacity=MUTED)
    for line, row in zip(lines, table.rows, strict=False):
        line.name_on(sheet)
        for place, entry in enumerate(row[1:]):
            x, half = left + across * place, line.height / 2 - 1
            if colour := shade(entry, chart):
                sheet.box(x + 1, line.y - half, x + across - 1, line.y + half, *colour)
            text = quantity_of(entry).text + "".join(signs[mark] for mark in marks_of(entry))
            sheet.text(x + across / 2, line.y, text, "middle")
    return sheet.finished(table, _bottom(lines), [*(f"{signs[mark]} {mark}" for mark in marks), *_cut(table)])
