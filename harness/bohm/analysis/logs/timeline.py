"""Outcomes in the order of time, and the run of them that is farthest from what its contexts usually give."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from bohm.analysis.logs.rates import pairs, ratio, totals
from bohm.analysis.stored.evidence import distinct
from bohm.analysis.stored.traces import Routes
from bohm.attribution.arrays import Flags, Floats, Ints

HOUR, DAY = 3600.0, 86400.0
LEAST_ROUTES = 10  # in a run, and outside it
_FOR_FALLS, _FOR_DAYS = 0.8, 0.4  # their shares of the risk of a false alarm
_MOST_TO_A_LOG = 1024  # a run is no shorter than this part of the log, unless it is a day
_SIMPLER = 4.0  # the log-likelihood that a round date is worth


@dataclass(frozen=True)
class Timeline:
    row: Ints  # of the routes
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

    def _sums(self, start: Ints, stop: Ints) -> Floats:
        return self._running.take(stop, axis=1) - self._running.take(start, axis=1)

    def chances(self, start: Ints, stop: Ints) -> tuple[Floats, Flags]:
        """For each run of outcomes: the chance of so large a shift in its direction, and whether it is a fall.

        It is the tail of the binomial that has the run's expected rate and variance, so that it holds for rare passes.
        """
        from scipy.special import betainc

        surprise, expected, variance = self._sums(start, stop)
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

        surprise, expected, _ = self._sums(start, stop)
        gain = np.zeros(len(surprise))
        others = (-surprise, self._running[1, -1] - expected, len(self.time) - (stop - start))
        for excess, usual, count in (surprise, expected, stop - start), others:
            passes = np.clip(usual + excess, 0, count)
            gain += rel_entr(passes, np.maximum(usual, 1e-9))
            gain += rel_entr(count - passes, np.maximum(count - usual, 1e-9))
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


def plainest_run(line: Timeline, risk: float) -> tuple[int, int] | None:
    """Its start and stop, if it is beyond chance."""
    run = _scan(line, risk) if len(line.time) >= 2 * LEAST_ROUTES else None
    return run and _fitted(line, *run)


def _scan(line: Timeline, risk: float) -> tuple[int, int] | None:
    """Each length of run gets a part of the risk, which its runs share."""
    families = {length: runs for length, *runs in _runs(line.time) if len(runs[0])}
    if not families:
        return None
    start, stop = np.concatenate(list(families.values()), axis=1)
    sizes, parts = [len(starts) for starts, _ in families.values()], np.full(len(families), 1 / len(families))
    if DAY in families and len(families) > 1:
        parts = np.where(np.array(list(families)) == DAY, _FOR_DAYS, (1 - _FOR_DAYS) / (len(families) - 1))
    chances, fall = line.chances(start, stop)
    beyond = chances < risk * np.repeat(parts / sizes, sizes) * np.where(fall, _FOR_FALLS, 1 - _FOR_FALLS)
    if not beyond.any():
        return None
    best = np.flatnonzero(beyond)[line.likelihood(start[beyond], stop[beyond]).argmax()]
    return int(start[best]), int(stop[best])


def _runs(time: Floats) -> Iterator[tuple[float, Ints, Ints]]:
    """Windows of a day, of its halves and of its doubles, a quarter of their length apart; and runs to the end."""
    count, span = len(time), time[-1] - time[0]
    lengths = DAY * np.exp2(np.arange(-16, 12))
    busy = 2 * (time[count * 3 // 4] - time[count // 4])  # the span, but for stray times
    shortest = max(busy, 1) / min(count / LEAST_ROUTES, _MOST_TO_A_LOG)
    for length in lengths[((lengths >= shortest) | (lengths == DAY)) & (lengths < span)].tolist():
        # No window spans a gap of four quarters, so a longer one may as well be that short.
        steps = np.minimum(np.diff(np.floor(time / (length / 4))), 4).astype(np.int64)
        quarter = np.append(4, steps).cumsum()
        until = np.bincount(quarter, minlength=quarter[-1] + 4).cumsum()  # the routes up to each quarter's end
        start, stop = until[:-4], until[4:]
        differs = np.append(True, np.diff(start + stop) > 0)
        yield length, *_testable(start[differs], stop[differs], count)
    starts = distinct(np.searchsorted(time, time[np.linspace(0, count - 1, 32).astype(np.int64)]))
    yield np.inf, *_testable(starts, np.full(len(starts), count), count)


def _testable(start: Ints, stop: Ints, count: int) -> tuple[Ints, Ints]:
    kept = (stop - start >= LEAST_ROUTES) & (stop - start <= count - LEAST_ROUTES)
    return start[kept], stop[kept]


def _fitted(line: Timeline, start: int, stop: int) -> tuple[int, int]:
    """Move each end to where it fits best. Midnight and the log's ends are simpler, so they need fit only nearly."""
    count = len(line.time)
    cuts = np.append(np.flatnonzero(np.diff(line.time, prepend=-np.inf)), count)
    simple = np.where(np.diff(line.time // DAY, prepend=-np.inf, append=np.inf) > 0, _SIMPLER, 0)
    for _ in range(2):
        starts, stops = _testable(cuts, np.full(len(cuts), stop), count)
        start = int(starts[(line.likelihood(starts, stops) + simple[starts]).argmax()])
        starts, stops = _testable(np.full(len(cuts), start), cuts, count)
        stop = int(stops[(line.likelihood(starts, stops) + simple[stops]).argmax()])
    # What came first is the usual, unless it was brief.
    if start == 0 and 4 * stop > count:
        return stop, count
    return (0, start) if stop == count and 4 * start < count else (start, stop)
