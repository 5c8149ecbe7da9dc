"""Outcomes in the order of time, and how far a run of them is from what its contexts usually give."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from bohm.analysis.logs.rates import pairs, ratio, totals
from bohm.analysis.traces import Routes
from bohm.attribution.arrays import Flags, Floats, Ints

HOUR, DAY = 3600.0, 86400.0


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
