"""Differences between rates on the same problems, and when to call one real."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from math import erfc, sqrt

import numpy as np

from bohm.analysis.resampling import Resamples, interval
from bohm.analysis.results import Gap, Interval
from bohm.analysis.traces import Floats
from bohm.attribution.ranking import TOLERANCE, dense_ranks

ALPHA = 0.05
_CONTENDERS = 1024  # of the million menus of 20 tools, only the leading ones are resampled


class Question(Enum):
    """What is asked of every cell. The risk of any false finding in a study is shared among these."""

    BEST_TOOL = "best tool", 0.45
    UNIFORM = "uniform pick", 0.25
    BEST_MENU = "best menu", 0.1
    DROPPING = "dropping a tool", 0.1
    POSITION = "position bias", 0.1

    @property
    def share(self) -> float:
        return self.value[1]


@dataclass(frozen=True)
class Contrast:
    """A mean difference, before it is judged."""

    observed: float
    optimism: float  # how much of it comes of choosing the best candidate on the problems that score it
    resampled: Floats
    variance: float  # if there were no difference
    z: float
    candidates: int
    units: int
    problems: float  # infinite where no problem could show a difference

    def judged(self, question: Question, comparisons: int) -> Gap:
        """Bonferroni's correction: any candidate could have come out ahead, or all of them behind."""
        p = min(1.0, erfc(abs(self.z) / sqrt(2)) / 2 * (self.candidates + 1) * comparisons / question.share)
        return Gap(
            points=100 * self.observed,
            interval=self._interval(),
            held_out=100 * (self.observed - self.optimism),
            p=p,
            real=p <= ALPHA,
        )

    def _interval(self) -> Interval | None:
        """Resampling cannot show an exception that the sample lacks, so leave room for as many as it could miss."""
        if not (found := interval(self.observed, self.resampled, self.units)):
            return None
        unseen = 1 - (ALPHA / 2) ** (1 / self.problems)
        low, high = min(found[0] - self.optimism, self.observed - unseen), max(found[1], self.observed + unseen)
        return 100 * max(low, -1), 100 * min(high, 1)


def best_of(differences: Floats, resamples: Resamples, chance_variance: float = 0) -> tuple[int, Contrast]:
    """The first of the columns with the highest mean over the problems, and its contrast with zero.

    The test is McNemar's, extended to fractions. Where the differences are lopsided their squares can understate
    the variance of their sum, so pass what it would be by chance.
    """
    problems, candidates = differences.shape
    observed = differences.mean(0)
    observed[np.abs(observed) < TOLERANCE] = 0
    variances = np.maximum(np.square(differences).sum(0), chance_variance) / problems**2
    scores = observed / np.sqrt(np.where(variances > 0, variances, 1))
    contenders = np.argsort(-dense_ranks(observed), kind="stable")[:_CONTENDERS]
    best, resampled = int(contenders[0]), resamples.means(differences[:, contenders])
    optimism = _optimism(differences[:, contenders], resampled, resamples) if candidates > 1 else 0.0
    z = float(scores[best] if observed[best] > 0 else scores.max())
    mean, variance = float(observed[best]), float(variances[best])
    return best, Contrast(mean, optimism, resampled[:, 0].copy(), variance, z, candidates, resamples.units, problems)


def _optimism(differences: Floats, resampled: Floats, resamples: Resamples) -> float:
    """How far each resample's best column trails the first one, on the problems that the resample left out."""
    held_out = resamples.means(differences, left_out=True)
    regret = held_out[:, 0] - held_out[np.arange(len(held_out)), resampled.argmax(1)]
    return max(0.0, float(np.nanmean(regret))) if np.isfinite(regret).any() else 0.0


def contrast(differences: Floats, resamples: Resamples, chance_variance: float = 0) -> Contrast:
    return best_of(differences[:, None], resamples, chance_variance)[1]


def pooled(parts: Sequence[Contrast], shares: Floats) -> Contrast:
    """A weighted mean of contrasts on different problems. Their optimism is taken off, as it does not average out."""
    if len(parts) == 1:
        return parts[0]
    observed, optimism = (shares @ np.array([(part.observed, part.optimism) for part in parts])).tolist()
    variance = float(np.square(shares) @ np.array([part.variance for part in parts]))
    supported = max(observed - optimism, 0) if observed > 0 else observed
    return Contrast(
        observed,
        optimism,
        shares @ np.array([part.resampled for part in parts]),
        variance,
        supported / sqrt(variance) if variance else 0,
        max(part.candidates for part in parts),
        sum(part.units for part in parts),
        sum(part.problems for part in parts),
    )
