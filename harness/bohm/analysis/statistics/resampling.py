"""The bootstrap over problems."""

from dataclasses import dataclass
from functools import cache, cached_property
from math import sqrt
from statistics import NormalDist
from typing import Self

import numpy as np

from bohm.attribution.arrays import Floats, Ints
from bohm.identity import digest

Interval = tuple[float, float]

RESAMPLES = 1000
# More problems than this are dealt at random into as many blocks, which are resampled whole. The blocks are as
# independent as the problems, and the cost stops growing with the log.
MAX_BLOCKS = 1024


@dataclass(frozen=True)
class Values:
    """Some values, and a row of the same for each resample."""

    observed: Floats
    resampled: Floats


@dataclass(frozen=True)
class Resamples:
    """How often each resample draws each problem."""

    problems: Ints  # sorted
    blocks: Ints  # each problem's
    draws: Floats  # (RESAMPLES, blocks)

    @classmethod
    def of(cls, problems: Ints, *names: str | None) -> Self:
        """Resample these problems. The names seed it, so that benchmarks are resampled independently."""
        random = np.random.default_rng(int(digest(*names), 16))
        count = min(len(problems), MAX_BLOCKS)
        drawn = random.integers(count, size=(RESAMPLES, count)) + count * np.arange(RESAMPLES)[:, None]
        draws = np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape)
        return cls(problems, random.permutation(len(problems)) % MAX_BLOCKS, draws.astype(np.float64))

    def only(self, problems: Ints) -> Self:
        """The same resamples, seen by a cell that has some of the problems."""
        if len(problems) == len(self.problems):
            return self
        used, blocks = np.unique(self.blocks[np.searchsorted(self.problems, problems)], return_inverse=True)
        return type(self)(problems, blocks, self.draws[:, used])

    @property
    def units(self) -> int:
        return len(self.draws.T)

    def counts(self, problem: Ints, kind: Ints, kinds: int, weights: Floats | None = None) -> Floats:
        """Each resample's number of rows of each kind, or their weight, given each row's place in `problems`."""
        by_block = np.bincount(self.blocks[problem] * kinds + kind, weights, minlength=self.units * kinds)
        return self.draws @ by_block.reshape(self.units, kinds).astype(np.float64)

    def means(self, values: Floats, *, left_out: bool = False) -> Floats:
        """Each resample's mean of these rows, one per problem, or the mean of those it leaves out. NaN for none."""
        order, starts, sizes = self._by_block
        draws = (self.draws == 0).astype(np.float64) if left_out else self.draws
        with np.errstate(invalid="ignore"):
            return np.asarray(draws @ np.add.reduceat(values[order], starts) / (draws @ sizes)[:, None])

    def values(self, by_problem: Floats) -> Values:
        """The mean of each column."""
        return Values(by_problem.mean(0), self.means(by_problem))

    @cached_property
    def _by_block(self) -> tuple[Ints, Ints, Floats]:
        sizes = np.bincount(self.blocks)
        return np.argsort(self.blocks, kind="stable"), sizes.cumsum() - sizes, sizes.astype(np.float64)


def intervals(estimates: Floats, resampled: Floats, units: int) -> list[Interval] | None:
    """A 95% interval around each estimate, from its column of resampled values. Rows with a NaN do not count."""
    ordered = np.sort(resampled[np.isfinite(resampled).all(1)], axis=0)
    if units < 2 or len(ordered) < RESAMPLES // 10:
        return None
    outside = max(int(_tail(units) * (len(ordered) + 1)) - 1, 0)
    low, high = np.minimum(ordered[outside], estimates), np.maximum(ordered[-1 - outside], estimates)
    return list(zip(low.tolist(), high.tolist(), strict=True))


def interval(estimate: float | None, resampled: Floats, units: int) -> Interval | None:
    found = estimate is not None and intervals(np.array([estimate]), resampled[:, None], units)
    return found[0] if found else None


@cache
def _tail(units: int) -> float:
    """The share to leave out on each side: under 2.5%, or few problems would give too narrow an interval.

    This is the expanded percentile interval (Hesterberg, 2015).
    """
    return NormalDist().cdf(_student(NormalDist().inv_cdf(0.025), units - 1) * sqrt(units / (units - 1)))


def _student(z: float, freedom: int) -> float:
    """Student's quantile from the normal one, by Fisher's series. To load SciPy would take longer than a replay."""
    terms = ((z**3 + z) / 4, (5 * z**5 + 16 * z**3 + 3 * z) / 96, (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384)
    return z + sum(term / freedom**power for power, term in enumerate(terms, 1))
