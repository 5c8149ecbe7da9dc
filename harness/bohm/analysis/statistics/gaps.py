"""Differences between rates on the same problems, and when to call one real.

A gap allows for the choice among its own candidates, and for nothing else, so it does not change when a study grows.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from math import sqrt

import numpy as np

from bohm.analysis.statistics.paired import ALPHA, PairedMean, critical, normal_tail, problems_needed, rounded_up
from bohm.analysis.statistics.resampling import Interval, Resamples
from bohm.attribution.arrays import Floats
from bohm.attribution.ranking import dense_ranks
from bohm.present import Points

_LEADING = 256  # of the million menus of 20 tools, only so many are looked at closely
_OUT_OF_REACH = 3  # a candidate this many standard errors behind the leader is not taken for the best
_DRAWS = 4000


@dataclass(frozen=True)
class Gap:
    """A difference between two rates on the same problems."""

    points: float
    interval: Interval  # excludes zero exactly when the gap is real
    held_out: float  # the points when the candidate is chosen on some problems and scored on the others
    p: float  # allows for the choice among candidates, as the interval does
    real: bool  # p ≤ 0.05
    more_problems: int | None  # if it is not: about how many more would show a gap of `decidable` points
    decidable: float | None  # the size seen, or half the interval's reach if that is more

    @property
    def is_gain(self) -> bool:
        return self.real and self.points > 0

    @property
    def size(self) -> Points:
        return Points(self.points, self.interval)

    @property
    def reversed(self) -> Points:
        """Its size from the other side."""
        return Points(-self.points, (-self.interval[1], -self.interval[0]))


@dataclass(frozen=True)
class Contrast:
    """A mean difference before it is judged, in a form that can be pooled over benchmarks."""

    leader: PairedMean
    rival: PairedMean  # the candidate that could be highest, for all that these problems show
    problems: int
    candidates: int = 1
    tries: tuple[float, float] = (1, 1)  # as many independent candidates would have the same luck, upward and downward
    luck: float = 0  # what the leader is expected to owe to it, if all its contenders are as good
    head_start: float = 0  # luck that does not average out, in a mean of several leaders
    optimism: float = 0

    def judged(self, among: int = 1) -> Gap:
        """`among` is for a gap that was itself picked as the largest of so many."""
        up, down = self.tries if among == 1 else (among * self.candidates,) * 2
        observed, earned = self.leader.mean, replace(self.leader, mean=self.leader.mean - self.head_start)
        if observed < 0:
            p = min(1.0, 2 * down * max(self.leader.tail(), self.rival.tail()))
        else:
            p = min(1.0, 2 * up * earned.tail()) if earned.mean > 0 else 1.0
        low = max(earned.bound(-1, ALPHA / 2 / up), -1.0)
        high = min(max(mean.bound(1, ALPHA / 2 / down) for mean in (self.leader, self.rival)), 1.0)
        held_out = observed - self.optimism
        if p <= ALPHA:
            return Gap(100 * observed, (100 * low, 100 * high), 100 * held_out, p, True, None, None)
        low, high = min(low, 0.0), max(high, 0.0)
        size = max(abs(held_out), (high - low) / 4)
        more = self._more_problems(size, ALPHA / 2 / (up if observed > 0 else down))
        return Gap(100 * observed, (100 * low, 100 * high), 100 * held_out, p, False, more, 100 * size)

    def _more_problems(self, size: float, tail: float) -> int:
        widest = max(self.leader, self.rival, key=lambda mean: mean.variance)
        growth = problems_needed(size, widest.variance * widest.problems, widest.grain, tail) / widest.problems
        return rounded_up(self.problems * max(growth - 1, 0.25))


def contrast(differences: Floats, chance_variance: float = 0) -> Contrast:
    """One difference on each problem.

    Lopsided differences can understate the variance of their sum, so pass what that would be by chance, if it is known.
    """
    mean = PairedMean.of(differences)
    if chance_variance:
        mean = replace(mean, chance_variance=chance_variance / len(differences) ** 2, exact_tail=None)
    return Contrast(mean, mean, len(differences))


def best_of(differences: Floats, resamples: Resamples) -> tuple[int, Contrast]:
    """The first of the columns with the highest mean over the problems, and its contrast with zero, by max-t."""
    problems, candidates = differences.shape
    if candidates == 1:
        return 0, contrast(differences[:, 0])
    leading = np.argsort(-dense_ranks(differences.mean(0)), kind="stable")[:_LEADING]
    differences = differences[:, leading]
    means = PairedMean.each(differences)
    behind = differences[:, :1] - differences
    # The constant keeps a few identical differences from seeming certain.
    in_reach = behind.mean(0) <= _OUT_OF_REACH * np.sqrt(behind.var(0) / problems + 1 / problems**2)
    noise, scaled = _noise(differences[:, in_reach])
    highest = scaled.max(1)
    # The highest of several is seldom too low, and the risk that this spares goes to the other side.
    tries = _tries(highest, ALPHA - (highest < -critical(ALPHA / 2)).mean(), scaled.shape[1])
    return int(leading[0]), Contrast(
        leader=means[0],
        rival=max(means, key=lambda mean: mean.bound(1)),
        problems=problems,
        candidates=candidates,
        tries=(tries * max(1, candidates / _LEADING) if in_reach.all() else tries, 1),
        luck=max(float(noise.max(1).mean()), 0),
        optimism=_optimism(differences, resamples),
    )


def best_gap(differences: Floats, resamples: Resamples) -> tuple[int, Gap]:
    best, found = best_of(differences, resamples)
    return best, found.judged()


def each_gap(differences: Floats) -> list[Gap]:
    """A gap for each column. Their intervals hold together, by max-t."""
    scaled = _noise(differences)[1]
    tries = _tries(np.abs(scaled).max(1), ALPHA, scaled.shape[1])
    return [
        Contrast(mean, mean, len(differences), differences.shape[1], (tries, tries)).judged()
        for mean in PairedMean.each(differences)
    ]


def pooled(parts: Sequence[Contrast], shares: Sequence[float]) -> Contrast:
    """A weighted mean of contrasts on different problems."""
    if len(parts) == 1:
        return parts[0]
    luck, optimism = (np.array(shares) @ np.array([(part.luck, part.optimism) for part in parts])).tolist()
    return Contrast(
        leader=PairedMean.pooled([part.leader for part in parts], shares),
        rival=PairedMean.pooled([part.rival for part in parts], shares),
        problems=sum(part.problems for part in parts),
        head_start=luck,
        optimism=optimism,
    )


def _noise(differences: Floats) -> tuple[Floats, Floats]:
    """Draws of the error in every column's mean, as it is and in standard errors (a Gaussian multiplier bootstrap)."""
    factor = np.asarray(np.linalg.qr(differences - differences.mean(0), mode="r")) / len(differences)
    errors = np.linalg.norm(factor, axis=0)
    noise, varies = _normals(len(factor)) @ factor, errors > 1e-9 / sqrt(len(differences))
    return noise, noise[:, varies] / errors[varies] if varies.any() else _normals(1)


@cache
def _normals(columns: int) -> Floats:
    half = np.random.default_rng(0).standard_normal((_DRAWS // 2, columns))
    return np.vstack([half, -half])


def _tries(extremes: Floats, risk: float, most: int) -> float:
    return float(np.clip(ALPHA / 2 / normal_tail(np.quantile(extremes, 1 - risk)), 1, most))


def _optimism(differences: Floats, resamples: Resamples) -> float:
    """How far each resample's best column trails the first one, on the problems that the resample left out."""
    held_out = resamples.means(differences, left_out=True)
    regret = held_out[:, 0] - held_out[np.arange(len(held_out)), resamples.means(differences).argmax(1)]
    return max(0.0, float(np.nanmean(regret))) if np.isfinite(regret).any() else 0.0
