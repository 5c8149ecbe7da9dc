"""Finding the times in which a tool passed more or less often than it usually does in the same contexts."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Self

import numpy as np

from bohm.analysis.logs.facts import Change, RateSeries
from bohm.analysis.logs.rates import pairs, totals
from bohm.analysis.logs.timeline import DAY, HOUR, LEAST_ROUTES, Timeline, plainest_run
from bohm.analysis.statistics.paired import ALPHA
from bohm.analysis.stored.evidence import distinct
from bohm.analysis.stored.traces import Routes
from bohm.attribution.arrays import Floats, Ints

_FOR_ALL_ROUTES = 0.1  # its share of the risk of a false alarm; the tools share the rest
_LEAST_SHIFT = 0.06  # of one outcome's standard deviation: 3 points at a rate of 50%
_MOST_CHANGES = 5  # for one tool
_ALIKE = 0.6  # other routes that moved this far, as a share of the tool's shift, clear the tool
_SERIES, _PERIODS = 8, 60


@dataclass(frozen=True)
class History:
    """The routes that have both a time and an outcome."""

    routes: Routes
    whole: Timeline
    used: Mapping[str, Ints]  # each tool's rows
    lines: Mapping[str, Timeline]  # of the tools that have enough

    @classmethod
    def of(cls, routes: Routes, row: Ints, tool: Ints, names: Sequence[str]) -> Self | None:
        """Each `row` of the routes used its `tool`."""
        usable = ~np.isnan(routes.time + routes.score)
        if usable.sum() < 2 * LEAST_ROUTES or not names:
            return None
        in_order = np.flatnonzero(usable)[np.argsort(routes.time[usable], kind="stable")]
        rank = np.zeros(len(routes), np.int64)
        rank[in_order] = np.arange(len(in_order))
        tool, place = np.divmod(distinct(np.sort((tool * len(routes) + rank[row])[usable[row]])), len(routes))
        used = dict(zip(names, np.split(in_order[place], np.searchsorted(tool, np.arange(1, len(names)))), strict=True))
        lines = {name: Timeline.of(routes, rows) for name, rows in used.items() if len(rows) >= 2 * LEAST_ROUTES}
        return cls(routes, Timeline.of(routes, in_order), used, lines)

    def changes(self) -> list[Change]:
        """Falls first, and the largest first."""
        risk = ALPHA * (1 - _FOR_ALL_ROUTES) / max(len(self.lines), 1)
        seen = {name: list(_changes(line, name, risk)) for name, line in self.lines.items()}
        own = [one for name in seen for one in seen[name] if not _moved_alike(one, self._without([name]))]
        rest = self._without([name for name in seen if any(one.tool == name for one in own)])
        # Each pick is a context too, so that a router that moves on to better tools is no change.
        rest = replace(rest, context=pairs(rest.context, self.routes.tool[rest.row] + 1)[2])
        suspected = len(own) < sum(map(len, seen.values()))
        found = [*own, *_changes(rest, None, ALPHA if suspected else ALPHA * _FOR_ALL_ROUTES)]
        return sorted(found, key=lambda one: (one.during > one.before, -abs(one.during - one.before) * one.routes))

    def series(self, changes: Sequence[Change]) -> list[RateSeries]:
        """Of all the routes, of the tools that changed, and of the most used."""
        changed, period = {change.tool for change in changes}, _period(self.whole.time)
        names = sorted(self.lines, key=lambda name: (name not in changed, -len(self.lines[name].time)))
        drawn = names[: max(_SERIES, len(changed))]
        return [_series(None, self.whole, period), *(_series(name, self.lines[name], period) for name in drawn)]

    def _without(self, tools: Sequence[str]) -> Timeline:
        kept = np.ones(len(self.routes), np.bool_)
        for tool in tools:
            kept[self.used[tool]] = False
        return self.whole.where(kept[self.whole.row])


def _changes(line: Timeline, tool: str | None, risk: float) -> Iterator[Change]:
    """The plainest change, then the plainest in what is left, and so on."""
    found: list[tuple[float, float]] = []
    whole, last = line, line.time[-1:]
    usual = np.ones(len(whole.time), np.bool_)
    while len(found) < _MOST_CHANGES and (run := plainest_run(line, risk)):
        found.append((line.time[run[0]], line.time[run[1] - 1]))
        line = whole.where(usual := usual & ~whole.within(*found[-1]))
    taken = usual.copy()
    for first, final in found:
        inside = whole.within(first, final) & ~taken
        taken |= inside
        both, inside = whole.where(usual | inside), inside[usual | inside]
        before, during, error = both.shift(inside)
        shift = during - before
        # A router may have sent the tool harder requests than its contexts show, which its propensities undo.
        weighted_before, weighted, weighted_error = both.shift(inside, weighted=True)
        remains = (weighted - weighted_before) * np.sign(shift) > max(abs(shift) / 3, 2 * weighted_error)
        if remains and abs(shift) > max(_LEAST_SHIFT * both.score.std(), 2 * error):
            yield Change(tool, _time(first), _time(final), before, during, int(inside.sum()), bool(final == last[0]))


def _moved_alike(change: Change, others: Timeline) -> bool:
    if not len(others.time):
        return False
    inside = others.within(change.start.timestamp() - 1e-6, change.end.timestamp() + 1e-6)
    before, during, error = others.shift(inside)
    own = change.during - change.before
    moved, own_error = (during - before) * np.sign(own), others.score.std() / np.sqrt(change.routes)
    is_as_far = moved > _ALIKE * abs(own) or abs(own) - moved < 2 * np.hypot(error, own_error)
    return bool(moved > 2.5 * error and is_as_far)


def _period(time: Floats) -> float:
    """A round length of time, of which the log holds a few dozen at most, most of them with many routes."""
    least = np.subtract(*time[[-1 - len(time) // 100, len(time) // 100]]) / np.clip(len(time) / 50, 4, _PERIODS)
    lengths = (1, 10, 60, 600, HOUR, 6 * HOUR, DAY, 7 * DAY, 28 * DAY, 364 * DAY)
    return next((length for length in lengths if length >= least * 0.9), least)


def _series(tool: str | None, line: Timeline, period: float) -> RateSeries:
    _, when, routes = np.unique(line.time // period, return_inverse=True, return_counts=True)
    points = 100 * totals(when, line.score - line.expected) / routes
    times = map(_time, (totals(when, line.time) / routes).round().tolist())
    return RateSeries(tool, tuple(times), tuple(points.tolist()), tuple(routes.tolist()))


def _time(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)
