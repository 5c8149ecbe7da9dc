"""Finding the times in which a tool passed more or less often than it usually does in the same contexts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property
from typing import Self

import numpy as np

from bohm.analysis.logs.facts import Change, RateSeries
from bohm.analysis.logs.rates import pairs, ratio, totals
from bohm.analysis.traces import Flags, Floats, Ints, Routes

HOUR, DAY = 3600.0, 86400.0
FALSE_ALARMS = 0.05  # the chance of any in a steady log
_FOR_FALLS, _FOR_DAYS, _FOR_ALL_ROUTES = 0.8, 0.4, 0.1  # the shares of that chance
_LEAST_ROUTES = 10
_LEAST_SHIFT = 0.06  # of one outcome's standard deviation: 3 points at a rate of 50%
_MOST_CHANGES = 5  # for one tool
_MOST_WINDOWS = 4096  # of one length, other than a day
_ALIKE = 0.6  # other routes that moved this far, as a share of the tool's shift, clear the tool
_SERIES, _PERIODS = 8, 60


@dataclass(frozen=True)
class Timeline:
    """Outcomes in the order of time."""

    row: Ints  # in the log's timeline
    time: Floats
    context: Ints
    score: Floats
    weight: Floats  # 1 ÷ propensity

    @classmethod
    def of(cls, routes: Routes, rows: Ints) -> Self:
        """These rows, in order. Tries of one problem on one day count once, as they are no new evidence."""
        time = routes.time[rows]
        *_, unit = pairs(routes.problem[rows] - routes.problem[rows].min(), ((time - time[0]) // DAY).astype(np.int64))
        score = totals(unit, routes.score[rows]) / np.bincount(unit)
        first = np.sort(np.unique(unit, return_index=True)[1]) if len(score) < len(rows) else np.arange(len(rows))
        rows, chance = rows[first], routes.propensity[rows[first]]
        usual = float(np.mean(1 / chance[chance > 0])) if (chance > 0).any() else 1
        weight = ratio(np.ones(len(rows)), chance, usual)
        return cls(rows, time[first], routes.context[rows], score[unit[first]], weight)

    def where(self, keep: Flags) -> Self:
        return type(self)(self.row[keep], self.time[keep], self.context[keep], self.score[keep], self.weight[keep])

    def within(self, start: float, end: float) -> Flags:
        return (self.time >= start) & (self.time <= end)

    @cached_property
    def expected(self) -> Floats:
        """Each outcome's context's rate, over all times."""
        return np.asarray(ratio(totals(self.context, self.score), np.bincount(self.context))[self.context])

    @cached_property
    def _running(self) -> Floats:
        surprise, sizes = self.score - self.expected, np.bincount(self.context)
        variance = ratio(totals(self.context, surprise**2), sizes - 1, 0)[self.context]
        return np.pad(np.cumsum([surprise, self.expected, variance], axis=1), ((0, 0), (1, 0)))

    def chances(self, start: Ints, stop: Ints) -> tuple[Floats, Flags]:
        """For each run of outcomes: the chance of so large a shift in its direction, and whether it is a fall.

        It is the tail of the binomial that has the run's expected rate and variance, so that it holds for rare passes.
        """
        from scipy.special import betainc

        surprise, expected, variance = self._running[:, stop] - self._running[:, start]
        variance = variance * (1 - ratio(variance, self._running[2, -1:], 1))
        count, fall = stop - start, surprise < 0
        usual = np.where(fall, count - expected, expected) / count  # of the outcome that there was too much of
        size = ratio(usual * (1 - usual) * count**2, variance, 0)
        seen = np.minimum(size * (usual + np.abs(surprise) / count), size)
        chances, notable = np.ones(len(start)), (surprise**2 > 4 * variance) & (size > 0)
        chances[notable] = betainc(seen[notable], (size - seen)[notable] + 1, usual[notable])
        return chances, fall

    def likelihood(self, start: Ints, stop: Ints) -> Floats:
        """The log-likelihood gained by giving each run a rate of its own."""
        from scipy.special import rel_entr

        surprise, expected, _ = self._running[:, stop] - self._running[:, start]
        gain = np.zeros(len(surprise))
        others = (-surprise, self._running[1, -1] - expected, len(self.time) - (stop - start))
        for excess, usual, count in (surprise, expected, stop - start), others:
            passes = np.clip(usual + excess, 0, count)
            gain += rel_entr(passes, np.maximum(usual, 1e-9)) + rel_entr(
                count - passes, np.maximum(count - usual, 1e-9)
            )
        return gain

    def shift(self, inside: Flags, *, weighted: bool = False) -> tuple[float, float, float]:
        """The rate at other times and inside, on the inside's mix of contexts, and the difference's standard error."""
        weight, cell = self.weight if weighted else np.ones(len(inside)), 2 * self.context + inside
        cells = 2 * int(self.context.max(initial=0)) + 2
        mass = totals(cell, weight, cells)
        rates = ratio(totals(cell, weight * self.score, cells), mass, 0).reshape(-1, 2)
        mix = np.where(mass[::2] > 0, mass[1::2], 0)
        if not mix.any():
            return np.nan, np.nan, np.inf
        mix /= mix.sum()
        before, during = (mix @ rates).tolist()
        error = np.linalg.norm(mix[self.context] * weight / mass[cell] * (self.score - self.expected))
        return before, during, float(error)


def find_changes(routes: Routes, row: Ints, tool: Ints, names: Sequence[str]) -> tuple[list[Change], list[RateSeries]]:
    """Each `row` of the routes used its `tool`. Falls come first, the largest first."""
    usable = ~np.isnan(routes.time + routes.score)
    if usable.sum() < 2 * _LEAST_ROUTES:
        return [], []
    in_order = np.flatnonzero(usable)[np.argsort(routes.time[usable], kind="stable")]
    rank = np.zeros(len(routes), np.int64)
    rank[in_order] = np.arange(len(in_order))
    tool, place = np.divmod(np.unique(tool[usable[row]] * len(routes) + rank[row[usable[row]]]), len(routes))
    used = dict(zip(names, np.split(in_order[place], np.searchsorted(tool, np.arange(1, len(names)))), strict=True))
    lines = {name: Timeline.of(routes, rows) for name, rows in used.items() if len(rows) >= 2 * _LEAST_ROUTES}
    whole, changes, cleared = Timeline.of(routes, in_order), [], []
    for name, line in lines.items():
        for change in _changes(line, name, FALSE_ALARMS * (1 - _FOR_ALL_ROUTES) / len(lines)):
            others = whole.where(~np.isin(whole.row, used[name]))
            if _moved_alike(change, others):
                cleared.append(change)
            else:
                changes.append(change)
    blamed = np.concatenate([whole.row[:0], *(used[name] for name in {change.tool for change in changes} if name)])
    rest = replace(whole, context=_with_tools(routes, whole)).where(~np.isin(whole.row, blamed))
    changes += _changes(rest, None, FALSE_ALARMS * (1 if cleared else _FOR_ALL_ROUTES))
    changes.sort(
        key=lambda change: (change.during > change.before, -abs(change.during - change.before) * change.routes)
    )

    changed = {change.tool for change in changes}
    drawn = sorted(lines, key=lambda name: (name not in changed, -len(lines[name].time)))[: max(_SERIES, len(changed))]
    period = _period(whole.time)
    return changes, [_series(None, whole, period), *(_series(name, lines[name], period) for name in drawn)]


def _with_tools(routes: Routes, line: Timeline) -> Ints:
    """A context for each pick too, so that a router that moves on to better tools is no change."""
    return pairs(line.context, routes.tool[line.row] + 1)[2]


def _changes(line: Timeline, tool: str | None, risk: float) -> Iterator[Change]:
    """The plainest change, then the plainest in what is left, and so on."""
    found: list[tuple[float, float]] = []
    whole, last = line, line.time[-1:]
    while len(found) < _MOST_CHANGES and len(line.time) >= 2 * _LEAST_ROUTES and (run := _scan(line, risk)):
        start, stop = _fitted(line, *run)
        found.append((line.time[start], line.time[stop - 1]))
        line = line.where(~line.within(*found[-1]))
    usual = np.isin(whole.row, line.row)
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


def _scan(line: Timeline, risk: float) -> tuple[int, int] | None:
    """The run that stands out most, if any is beyond chance. Each length gets a part of the risk, and shares it out."""
    families = {length: runs for length, *runs in _runs(line.time) if len(runs[0])}
    for_days = _FOR_DAYS if DAY in families and len(families) > 1 else 0
    best: tuple[float, int, int] | None = None
    for length, (start, stop) in families.items():
        part = for_days if for_days and length == DAY else (1 - for_days) / (len(families) - bool(for_days))
        chances, fall = line.chances(start, stop)
        beyond = chances < risk * part / len(start) * np.where(fall, _FOR_FALLS, 1 - _FOR_FALLS)
        if beyond.any():
            gain = line.likelihood(start[beyond], stop[beyond])
            top = (float(gain.max()), int(start[beyond][gain.argmax()]), int(stop[beyond][gain.argmax()]))
            best = max(best or top, top)
    return best[1:] if best else None


def _runs(time: Floats) -> Iterator[tuple[float, Ints, Ints]]:
    """Windows of a day, of its halves and of its doubles, a quarter of their length apart; and runs to the end."""
    count, span = len(time), time[-1] - time[0]
    lengths = DAY * np.exp2(np.arange(-16, 12))
    shortest = max(np.subtract(*time[[count * 3 // 4, count // 4]]) * 2, 1) / min(
        count / _LEAST_ROUTES, _MOST_WINDOWS / 4
    )
    for length in lengths[((lengths >= shortest) | (lengths == DAY)) & (lengths < span)].tolist():
        quarter = time // (length / 4)
        begins = np.unique(quarter[np.diff(quarter, prepend=-np.inf) > 0] - np.arange(4)[:, None])
        keys = np.unique(np.searchsorted(quarter, begins) * (count + 1) + np.searchsorted(quarter, begins + 4))
        yield length, *_testable(*np.divmod(keys, count + 1), count)
    starts = np.unique(np.searchsorted(time, time[np.linspace(0, count - 1, 32).astype(np.int64)]))
    yield np.inf, *_testable(starts, np.full(len(starts), count), count)


def _testable(start: Ints, stop: Ints, count: int) -> tuple[Ints, Ints]:
    kept = (stop - start >= _LEAST_ROUTES) & (stop - start <= count - _LEAST_ROUTES)
    return start[kept], stop[kept]


def _fitted(line: Timeline, start: int, stop: int) -> tuple[int, int]:
    """Move each end to where it fits best. Midnight and the log's ends are simpler, so they need fit only nearly."""
    count = len(line.time)
    cuts = np.append(np.flatnonzero(np.diff(line.time, prepend=-np.inf)), count)
    simple = np.where(np.diff(line.time // DAY, prepend=-np.inf, append=np.inf) > 0, 4.0, 0)
    for _ in range(2):
        starts, stops = _testable(cuts, np.full(len(cuts), stop), count)
        start = int(starts[(line.likelihood(starts, stops) + simple[starts]).argmax()])
        starts, stops = _testable(np.full(len(cuts), start), cuts, count)
        stop = int(stops[(line.likelihood(starts, stops) + simple[stops]).argmax()])
    # What came first is the usual, unless it was brief.
    if start == 0 and 4 * stop > count:
        return stop, count
    return (0, start) if stop == count and 4 * start < count else (start, stop)


def _moved_alike(change: Change, others: Timeline) -> bool:
    if not len(others.time):
        return False
    inside = others.within(change.start.timestamp() - 1e-6, change.end.timestamp() + 1e-6)
    before, during, error = others.shift(inside)
    own = change.during - change.before
    moved, own_error = (during - before) * np.sign(own), others.score.std() / np.sqrt(change.routes)
    return bool(
        moved > 2.5 * error and (moved > _ALIKE * abs(own) or abs(own) - moved < 2 * np.hypot(error, own_error))
    )


def _period(time: Floats) -> float:
    """A round length of time, of which the log holds a few dozen at most, most of them with many routes."""
    least = np.subtract(*time[[-1 - len(time) // 100, len(time) // 100]]) / np.clip(len(time) / 50, 4, _PERIODS)
    lengths = (1, 10, 60, 600, HOUR, 6 * HOUR, DAY, 7 * DAY, 28 * DAY, 364 * DAY)
    return next((length for length in lengths if length >= least * 0.9), least)


def _series(tool: str | None, line: Timeline, period: float) -> RateSeries:
    _, when, routes = np.unique(line.time // period, return_inverse=True, return_counts=True)
    rates = np.clip(line.score.mean() + totals(when, line.score - line.expected) / routes, 0, 1)
    times = map(_time, (totals(when, line.time) / routes).round().tolist())
    return RateSeries(tool, tuple(times), tuple(rates.tolist()), tuple(routes.tolist()))


def _time(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)
