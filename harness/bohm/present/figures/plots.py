"""Figures with two axes. Names stand in a column, joined to their lines or dots, so that none covers another."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from bohm.present.content import Content, Lines, Scatter, marks_in, quantity_of
from bohm.present.figures.axes import Axis, axis_for, number_of
from bohm.present.figures.sheet import (
    FAINT,
    INK,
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
from bohm.present.values import Quantity

MOST_NAMED = 12
_TOP, _LEAST_HEIGHT, _WIDE = 20, 115, 460


@dataclass(frozen=True)
class _Series:
    name: str  # empty past the first few
    colour: str
    is_untried: bool
    points: Sequence[tuple[float, Quantity]]

    def stretches(self) -> Iterator[list[tuple[float, Quantity]]]:
        """A line breaks where its value is unknown."""
        return (
            list(points) for known, points in groupby(self.points, lambda point: point[1].known is not None) if known
        )


def plot(table: Content, chart: Lines | Scatter) -> str | None:
    xs, ys = table.column(chart.x), [*map(quantity_of, table.column(chart.y))]
    series = list(_series(table, xs, ys))
    if not series:
        return None
    spans = chart.spans if isinstance(chart, Lines) else ()
    named = [each for each in series if each.name]
    bottom = _TOP + max(_LEAST_HEIGHT, sum(height_of(each.name) + 2 for each in named))
    up = axis_for(ys, bottom, _TOP, from_zero=isinstance(chart, Lines))
    left = max((width_of(label) for _, label in up.ticks), default=0) + 8
    sheet = Sheet(_WIDE if table.is_over_time else WIDTH)
    right = sheet.width - 22 - max((width_of(each.name) for each in named), default=0)
    along = axis_for([*xs, *(end for span in spans for end in span)], left, right)
    _frame(sheet, along, up)
    sheet.text(1, 7, chart.y, opacity=MUTED)
    x_title = f"{chart.x}, UTC" if table.is_over_time else chart.x
    sheet.text((left + right) / 2, bottom + 21, x_title, "middle", opacity=MUTED)
    for span in spans:
        start, end = (along.place(along.high if (at := number_of(end)) is None else at) for end in span)
        sheet.box(start, _TOP, max(end, start + 1), bottom, RED, 0.16)
    for each in reversed(series):
        _draw(sheet, along, up, each)
    _name(sheet, along, up, named)
    keys = [f"The first {MOST_NAMED} of {len(series):,} are named."] if len(named) < len(series) else []
    return sheet.finished(table, bottom + 28, keys)


def _series(table: Content, xs: Sequence[object], ys: Sequence[Quantity]) -> Iterator[_Series]:
    places: dict[str, list[int]] = {}
    numbers = list(map(number_of, xs))
    for place, row in enumerate(table.rows):
        if numbers[place] is not None:
            places.setdefault(str(row[0]), []).append(place)
    drawn = [(name, rows) for name, rows in places.items() if any(ys[row].known is not None for row in rows)]
    for number, (name, rows) in enumerate(drawn):
        marks = marks_in(entry for row in rows for entry in table.rows[row])
        points = sorted(((numbers[row] or 0, ys[row]) for row in rows), key=lambda point: point[0])
        label = "\n".join(filter(None, (fitted(name, 90), fitted(", ".join(f"({mark})" for mark in marks), 90))))
        look = (label, PALETTE[number % len(PALETTE)]) if number < MOST_NAMED else ("", "#a9b1bc")
        yield _Series(*look, UNTRIED in marks, points)


def _frame(sheet: Sheet, along: Axis, up: Axis) -> None:
    for value, label in up.ticks:
        sheet.line([(along.start, up.place(value)), (along.end, up.place(value))], opacity=RULE if value else FAINT)
        sheet.text(along.start - 5, up.place(value), label, "end", opacity=MUTED)
    sheet.line([(along.start, up.start), (along.end, up.start)], opacity=FAINT)
    for value, label in along.ticks:
        x = along.place(value)
        sheet.line([(x, up.start), (x, up.start + 3)], opacity=FAINT)
        sheet.text(max(x, width_of(label) / 2), up.start + 10, label, "middle", opacity=MUTED)


def _draw(sheet: Sheet, along: Axis, up: Axis, series: _Series) -> None:
    for stretch in series.stretches():
        points = [(along.place(x), up.place(y.known or 0)) for x, y in stretch]
        lows, highs = ([(along.place(x), up.place(y.ends[end])) for x, y in stretch if y.ends] for end in (0, 1))
        if len(lows) > 1:
            sheet.area(lows + highs[::-1], series.colour, 0.15)
        elif lows:
            sheet.line(lows + highs, series.colour, 1.3, opacity=0.6)
        if len(points) > 1:
            sheet.line(points, series.colour, 1.3, stroke_dasharray="3 3" if series.is_untried else None)
        else:
            sheet.dot(*points[0], series.colour, is_hollow=series.is_untried)


def _name(sheet: Sheet, along: Axis, up: Axis, named: Sequence[_Series]) -> None:
    """Names are pushed down until they clear each other, then back up if they run off the bottom."""
    lasts = [[*each.stretches()][-1][-1] for each in named]
    ends = [(along.place(x), up.place(y.known or 0)) for x, y in lasts]
    order = sorted(range(len(named)), key=lambda place: ends[place][1])
    halves = [height_of(each.name) / 2 + 1 for each in named]
    ys, edge = {}, up.end - 6
    for place in order:
        ys[place] = max(ends[place][1], edge + halves[place])
        edge = ys[place] + halves[place]
    edge = up.start + 2
    for place in reversed(order):
        ys[place] = min(ys[place], edge - halves[place])
        edge = ys[place] - halves[place]
    for place, each in enumerate(named):
        (x0, y0), y = ends[place], ys[place]
        sheet.line([(x0 + 4, y0), (along.end + 4, y0), (along.end + 11, y)], INK, opacity=FAINT, stroke_dasharray="1 2")
        sheet.dot(along.end + 14, y, each.colour, is_hollow=each.is_untried, radius=1.6)
        sheet.text(along.end + 19, y, each.name)
