"""Where values fall along an axis, and what its ticks say."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from itertools import count

from bohm.present.content import quantity_of
from bohm.present.figures.sheet import width_of
from bohm.present.values import Count, Quantity, Rate

_MINUTE, _HOUR, _DAY = 60, 3600, 86_400
_TIME_STEPS = (1, 10, _MINUTE, 10 * _MINUTE, _HOUR, 3 * _HOUR, 6 * _HOUR, 12 * _HOUR)


@dataclass(frozen=True)
class Axis:
    """Runs from the value `low`, at the point `start` on the sheet, to `high` at `end`."""

    low: float
    high: float
    start: float
    end: float
    ticks: Sequence[tuple[float, str]]

    def place(self, number: float) -> float:
        share = (number - self.low) / (self.high - self.low)
        return self.start + (self.end - self.start) * min(1, max(0, share))


def number_of(entry: object) -> float | None:
    """A time is in seconds, and in UTC unless it has a zone."""
    if isinstance(entry, date):
        moment = entry if isinstance(entry, datetime) else datetime.combine(entry, time())
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return quantity_of(entry).known


def axis_for(entries: Sequence[object], start: float, end: float, *, from_zero: bool = True) -> Axis:
    """Wide enough for these entries, of which some are known, and for their intervals. `end` < `start` runs upward."""
    known = [(entry, number) for entry in entries if (number := number_of(entry)) is not None]
    numbers = [number for _, number in known]
    numbers += [end for entry, _ in known if isinstance(entry, Quantity) for end in entry.ends or ()]
    is_time = isinstance(first := known[0][0], date)
    low, high = min(numbers), max(numbers)
    if not is_time and (from_zero or math.isclose(low, high)):
        low, high = min(low, 0), max(high, 0)
    kind = type(quantity_of(first))
    if kind is Rate:
        low, high = max(low, 0), min(high, 1)
    if high - low < 1e-9:
        high = low + 1
    margin = 0 if is_time else (high - low) / 25
    low, high = low - margin if low else 0, high + margin if high else 0
    steps = _time_steps() if is_time else _round_steps(max((high - low) / 8, 1 if kind is Count else 0))
    while True:
        step = next(steps)
        if (high - low) / step > 8:
            continue
        values = [step * n for n in range(math.ceil(low / step), math.floor(high / step) + 1)]
        spellings = ([kind.spell(value, extra) for value in values] for extra in count())
        labels = _times(values, step) if is_time else next(each for each in spellings if len(set(each)) == len(each))
        room = max(map(width_of, labels), default=0) + 10 if start < end else 20
        if len(values) < 2 or step / (high - low) * abs(end - start) >= room:
            return Axis(low, high, start, end, list(zip(values, labels, strict=True)))


def _round_steps(least: float) -> Iterator[float]:
    steps = (digit * 10.0**power for power in count(math.floor(math.log10(least))) for digit in (1, 2, 5))
    return (step for step in steps if step >= least)


def _time_steps() -> Iterator[float]:
    yield from _TIME_STEPS
    yield from (days * _DAY for days in _round_steps(1))


def _times(values: Sequence[float], step: float) -> list[str]:
    style = "%d %b %Y" if step >= 50 * _DAY else "%d %b" if step >= _DAY else "%d %b %H:%M" if step >= _HOUR else "%X"
    return [f"{datetime.fromtimestamp(value, UTC):{style}}" for value in values]
