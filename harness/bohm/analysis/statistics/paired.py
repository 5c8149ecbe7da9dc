"""The mean of paired differences from −1 to 1: its interval, its test, and the problems that a test needs.

The test is McNemar's, extended to fractions, and the interval holds every mean that it would not reject. As in
Wilson's interval for a rate, the variance grows toward the side to which the differences are skewed.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil, erfc, exp, floor, inf, lgamma, log, log10, sqrt
from statistics import NormalDist
from typing import Self

import numpy as np

from bohm.analysis.statistics.resampling import Interval
from bohm.attribution.arrays import Floats
from bohm.attribution.ranking import TOLERANCE

ALPHA = 0.05
POWER = 0.8


def normal_tail(z: float) -> float:
    return erfc(z / sqrt(2)) / 2


def critical(tail: float) -> float:
    return -NormalDist().inv_cdf(tail)


@dataclass(frozen=True)
class PairedMean:
    mean: float
    variance: float  # of the mean
    third: float  # its third central moment
    problems: float
    unequal: int  # differences that are not zero
    squares: float  # their sum
    chance_variance: float = 0  # of the mean if there were no difference, where the design says what it is
    exact_tail: float | None = None

    @classmethod
    def each(cls, differences: Floats) -> list[Self]:
        """One for each column, of a row per problem."""
        differences = _without_dust(differences)
        count, means = len(differences), _without_dust(differences.mean(0))
        centred = differences - means
        columns = zip(
            means.tolist(),
            (np.square(centred).sum(0) / count**2).tolist(),
            ((np.square(centred) * centred).sum(0) / count**3).tolist(),
            [count] * len(means),
            np.count_nonzero(differences, axis=0).tolist(),
            np.square(differences).sum(0).tolist(),
            strict=True,
        )
        return [cls(*column) for column in columns]

    @classmethod
    def of(cls, differences: Floats) -> Self:
        """On plain passes and fails, the test is McNemar's exact one."""
        [found] = cls.each(differences[:, None])
        if not np.isin(differences, (-1, 0, 1)).all():
            return found
        fewer = min(np.count_nonzero(differences > 0), np.count_nonzero(differences < 0))
        # The exact test needs no allowance for skew on the side of zero.
        third = found.third if found.third * found.mean > 0 else 0.0
        return replace(found, third=third, exact_tail=_at_most_heads(int(fewer), found.unequal))

    @classmethod
    def pooled(cls, parts: Sequence[Self], shares: Sequence[float]) -> Self:
        """The weighted mean of means over different problems."""

        def total(power: int, values: Sequence[float]) -> float:
            return float(np.power(shares, power) @ np.array(values))

        return cls(
            mean=float(_without_dust(np.array(total(1, [part.mean for part in parts])))),
            variance=total(2, [part.variance for part in parts]),
            third=total(3, [part.third for part in parts]),
            problems=1 / total(2, [1 / part.problems for part in parts]),
            unequal=sum(part.unequal for part in parts),
            squares=sum(part.squares for part in parts),
            chance_variance=total(2, [part.chance_variance for part in parts]),
        )

    @property
    def grain(self) -> float:
        """The usual size of a difference that is not zero: 1 for passes, and taken to be large until some are seen."""
        return sqrt((self.squares + 1) / (self.unequal + 1))

    def bound(self, side: int, tail: float = ALPHA / 2) -> float:
        """The end below (−1) or above (+1) the mean, which the truth passes with this chance. It may be infinite."""
        square = critical(tail) ** 2
        if (room := 1 - square / self.problems) <= 0:
            return side * inf
        lean = square * self._skew(side) / 2
        reach = (lean + sqrt(lean**2 + room * square * self.variance)) / room
        # A sample cannot show an exception that it lacks, so leave room for as many as it could miss.
        unseen = self.grain * (1 - tail ** (1 / self.problems))
        return self.mean + side * max(reach, unseen)

    def tail(self) -> float:
        """The chance of a mean this far to one side, if the true one is zero. `bound` excludes zero at any greater."""
        if self.exact_tail is not None:
            return self.exact_tail
        if not (size := abs(self.mean)):
            return 0.5
        variance = self.variance + self._skew(-1 if self.mean > 0 else 1) * size + size**2 / self.problems
        by_size = normal_tail(size / sqrt(max(variance, self.chance_variance)))
        return float(max(by_size, max(1 - size / self.grain, 0) ** self.problems, 0.5**self.unequal))

    def _skew(self, side: int) -> float:
        return max(side * self.third / self.variance, 0) if self.variance else 0


def rate_interval(scores: Sequence[Floats], shares: Sequence[float] = (1,)) -> Interval:
    """For the mean of scores from 0 to 1, one a problem, or for a weighted mean of several such means.

    On plain passes and fails it is Wilson's.

    >>> [round(end, 3) for end in rate_interval([np.arange(10) < 3])]
    [0.108, 0.603]
    """
    middles = [float(np.median(part)) for part in scores]
    parts = [PairedMean.each(part[:, None] - middle)[0] for part, middle in zip(scores, middles, strict=True)]
    found, middle = PairedMean.pooled(parts, shares), float(np.dot(shares, middles))
    rate = float(np.clip(middle + found.mean, 0, 1))
    low, high = middle + found.bound(-1), middle + found.bound(1)
    if all(np.isin(part, (0, 1)).all() for part in scores):
        pull = critical(ALPHA / 2) ** 2 / found.problems
        reach = sqrt(pull * rate * (1 - rate) + pull**2 / 4)
        low, high = ((rate + pull / 2 + side * reach) / (1 + pull) for side in (-1, 1))
    return float(np.clip(round(low, 12), 0, rate)), float(np.clip(round(high, 12), rate, 1))


def rounded_up(count: float) -> int:
    """
    >>> rounded_up(0.2), rounded_up(47.1), rounded_up(1234)
    (1, 48, 1300)
    """
    step = 10 ** max(floor(log10(count)) - 1, 0)
    return int(ceil(count / step) * step)


def problems_needed(size: float, variance: float, grain: float, tail: float = ALPHA / 2) -> float:
    """How many problems show a true mean of this size with POWER, if one problem's difference has this variance.

    This is Connor's (1987) formula. Differences that come in steps of `grain` vary at least as much as a mean of this
    size takes, and the exact test on whole steps loses about one of them.

    >>> round(problems_needed(0.1, 0.3, 1))
    256
    """
    variance = max(variance, size * (grain - size))
    spread = critical(tail) * sqrt(variance + size**2) + critical(1 - POWER) * sqrt(variance)
    return (spread / size) ** 2 + 1.5 * grain**3 / size


def _without_dust(values: Floats) -> Floats:
    return np.where(np.abs(values) < TOLERANCE, 0.0, values)


def _at_most_heads(heads: int, tosses: int) -> float:
    """The chance of so few from a fair coin, for up to half of the tosses."""
    exactly = exp(lgamma(tosses + 1) - lgamma(heads + 1) - lgamma(tosses - heads + 1) - tosses * log(2))
    fewer = np.arange(heads, 0, -1)
    return exactly * float(1 + np.cumprod(fewer / (tosses + 1 - fewer)).sum())
