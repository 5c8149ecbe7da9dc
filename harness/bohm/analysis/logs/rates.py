"""Weighted pass rates and their intervals."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from bohm.analysis.statistics.paired import ALPHA
from bohm.attribution.arrays import Floats, Ints

_TINY = 1e-12


@dataclass(frozen=True)
class WeightedRates:
    """Weighted means of scores from 0 to 1."""

    mean: Floats
    variance: Floats
    grain: Floats  # the weight of one of the heavier problems: the root of the sum of the cubes of all
    slack: Floats  # (2, rates): how much lower and higher the truth may be, for what no sample of this log can show

    @classmethod
    def plain(cls, problem: Ints, group: Ints, score: Floats, groups: int) -> Self:
        """Each group's mean score, in which each of its problems counts the same."""
        _, owner, unit = pairs(problem, group)
        scores, size = totals(unit, score) / np.bincount(unit), np.bincount(owner, minlength=groups)
        mean = ratio(totals(owner, scores, groups), size)
        variance = ratio(totals(owner, (scores - mean[owner]) ** 2, groups), size * (size - 1), 0)
        return cls(mean, variance, 1 / np.maximum(size, 1), np.zeros((2, groups)))

    def __getitem__(self, index: Ints | list[int]) -> Self:
        return type(self)(self.mean[index], self.variance[index], self.grain[index], self.slack[:, index])

    def bounds(self, alpha: float = ALPHA) -> Floats:
        """Shape (2, rates)."""
        below, above = self.margins(alpha) + self.slack
        return np.asarray(np.clip([self.mean - below, self.mean + above], 0, 1))

    def margins(self, alpha: float = ALPHA) -> Floats:
        """How far chance alone may have put the truth below and above each mean."""
        return np.array([self._margin(1 - self.mean, alpha), self._margin(self.mean, alpha)])

    def _margin(self, mean: Floats, alpha: float) -> Floats:
        """Upward, from a beta distribution. A sample cannot show a heavy pass that it lacks, so half of one is added.

        With equal weights this is close to Jeffreys' interval (after Tiwari, Clegg and Zou, 2006).
        """
        from scipy.special import betaincinv

        total = 1 + self.grain / 2
        centre = np.clip((mean + self.grain / 2) / total, _TINY, 1 - _TINY)
        variance = (self.variance + (self.grain * (1 - centre)) ** 2 * 0.75) / total**2
        size = np.maximum(centre * (1 - centre) / np.maximum(variance, _TINY**2) - 1, 1)
        return np.asarray(np.maximum(betaincinv(centre * size, (1 - centre) * size, 1 - alpha / 2) - mean, 0))


def difference(first: WeightedRates, second: WeightedRates, alpha: float = ALPHA) -> tuple[Floats, Floats]:
    """First less second, with its bounds (2, rates) from those of each (Newcombe, 1998)."""
    gap = first.mean - second.mean
    below, above = np.hypot(first.margins(alpha), second.margins(alpha)[::-1]) + first.slack + second.slack[::-1]
    return gap, np.asarray(np.clip([gap - below, gap + above], -1, 1))


def ratio(top: Floats | Ints, bottom: Floats | Ints, otherwise: Floats | float = np.nan) -> Floats:
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.asarray(np.where(bottom > _TINY, top / bottom, otherwise))


def totals(group: Ints, values: Floats, groups: int = 0) -> Floats:
    return np.bincount(group, values, groups).astype(np.float64, copy=False)


def largest(group: Ints, values: Floats, groups: int) -> Floats:
    found = np.zeros(groups)
    np.maximum.at(found, group, values)
    return found


def pairs(first: Ints, second: Ints) -> tuple[Ints, Ints, Ints]:
    """The distinct pairs of two codes from 0, as their firsts and seconds, and each row's pair."""
    width = int(second.max(initial=0)) + 1
    keys = first * width + second
    if (span := int(keys.max(initial=0)) + 1) <= 4 * len(keys):  # counting is much quicker than sorting
        seen = np.zeros(span, np.bool_)
        seen[keys] = True
        return *np.divmod(np.flatnonzero(seen), width), (seen.cumsum() - 1)[keys]
    distinct, pair = np.unique(keys, return_inverse=True)
    return *np.divmod(distinct, width), pair


def problem_shares(problem: Ints) -> Floats:
    """Each route's part of a log in which every problem counts the same."""
    routes = np.bincount(problem)
    return np.asarray(1 / routes[problem] / np.count_nonzero(routes))


def each_known(values: Floats) -> list[float | None]:
    return [value if math.isfinite(value) else None for value in values.tolist()]
