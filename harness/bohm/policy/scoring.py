"""What a way of picking would have passed and cost, against the best single tool."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import inf, sqrt

import numpy as np

from bohm.analysis.statistics.gaps import contrast
from bohm.analysis.statistics.paired import ALPHA, PairedMean, critical, rate_interval
from bohm.analysis.statistics.resampling import Interval
from bohm.attribution.arrays import Floats, Ints
from bohm.policy.examples import Examples

_FEW = 10  # outcomes
_COVERED = 0.5  # of the problems in question


@dataclass(frozen=True)
class Performance:
    """All is None where the tools were too seldom tried on the problems that they would get."""

    pass_rate: float | None = None
    pass_rate_interval: Interval | None = None
    cost: float | None = None  # of a problem
    gain: float | None = None  # in points, over the best single tool
    gain_interval: Interval | None = None
    saved: float | None = None  # a share of the best single tool's cost
    saved_interval: Interval | None = None

    @property
    def gains(self) -> bool:
        return self.gain_interval is not None and self.gain_interval[0] > 0

    @property
    def saves(self) -> bool:
        return self.saved_interval is not None and self.saved_interval[0] > 0


class Scorer:
    """A full table is read as it is. Elsewhere a guess is corrected by the weighted outcomes, which removes its bias.

    The guess is a tool's overall rate, moved by how hard the problem looks for all tools alike. So it never favours
    routing: a gain can come only from outcomes.
    """

    def __init__(self, examples: Examples, passes: Floats, costs: Floats) -> None:
        self._weights, self._effective = examples.weights, examples.effective
        self.scores = _completed(examples.scores, self._weights, (passes - passes.mean(0)).mean(1, keepdims=True))
        self.costs = None
        if examples.costs is not None:
            shift = (costs / costs.mean(0) - 1) * np.nanmean(examples.costs, 0)
            self.costs = _completed(examples.costs, self._weights, shift)
        self.rates: Floats = self.scores.mean(0).clip(0, 1)
        self.is_tried = (self._effective >= _FEW) & (self._weights.mean(0) >= _COVERED)

    @cached_property
    def best(self) -> int:
        """In a log, a rate that rests on fewer outcomes has to lead by more.

        Of tools that tie, the dearer is the likelier to be better, unless no problem at all tells them apart.
        """
        sure = (self.rates - 0.5 / np.sqrt(self._effective)).round(12)
        costs = np.zeros(len(sure)) if self.costs is None else self.costs.mean(0)
        leader = np.lexsort([-costs, -sure, ~self.is_tried])[0]
        return int(np.where((self.scores == self.scores[:, [leader]]).all(0), costs, inf).argmin())

    def always(self, tool: int) -> Ints:
        return np.full(len(self.scores), tool)

    def pass_rate(self, picks: Ints) -> float:
        return float(_picked(self.scores, picks).mean().clip(0, 1))

    def cost(self, picks: Ints) -> float | None:
        return None if self.costs is None else max(float(_picked(self.costs, picks).mean()), 0.0)

    def can_score(self, picks: Ints) -> bool:
        """Whether both sides were tried on the problems where the picks leave the best tool."""
        differs = picks != self.best
        sides = _picked(self._weights, picks)[differs], self._weights[differs, self.best]
        return all(weights.sum() >= _COVERED * differs.sum() for weights in sides)

    def most_lost(self, picks: Ints, risks: Sequence[float]) -> list[float]:
        """The points that the true loss exceeds, with each of these chances."""
        differences, scale = self._differences(picks)
        mean, is_known = PairedMean.of(differences), self.can_score(picks)
        return [-100 * scale * mean.bound(-1, risk) if is_known else inf for risk in risks]

    def performance(self, picks: Ints) -> Performance:
        rate, own = self.pass_rate(picks), _picked(self.scores, picks)
        gain = 100 * (rate - self.pass_rate(self.always(self.best)))
        if not self.can_score(picks):
            return Performance()
        low, reach = min(own.min(), 0), max(own.max(), 1) - min(own.min(), 0)
        least, most = (float(np.clip(low + reach * end, 0, 1)) for end in rate_interval([(own - low) / reach]))
        return Performance(rate, (least, most), self.cost(picks), gain, self._gain_interval(picks), *self._saved(picks))

    def _gain_interval(self, picks: Ints) -> Interval:
        if (picks == self.best).all():
            return 0.0, 0.0
        differences, scale = self._differences(picks)
        low, high = contrast(differences).judged().interval
        return max(scale * low, -100.0), min(scale * high, 100.0)

    def _differences(self, picks: Ints) -> tuple[Floats, float]:
        """From −1 to 1, and the scale that restores them."""
        differences = _picked(self.scores, picks) - self.scores[:, self.best]
        scale = max(float(np.abs(differences).max()), 1.0)
        return differences / scale, scale

    def _saved(self, picks: Ints) -> tuple[float | None, Interval | None]:
        if self.costs is None or (usual := self.costs[:, self.best]).mean() <= 0:
            return None, None
        own = _picked(self.costs, picks)
        share = max(float(own.mean() / usual.mean()), 0.0)
        reach = critical(ALPHA / 2) * float((own - share * usual).std(ddof=1) / usual.mean()) / sqrt(len(own))
        return 1 - share, (1 - share - reach, min(1 - share + reach, 1.0))


def _picked(values: Floats, picks: Ints) -> Floats:
    return values[np.arange(len(picks)), picks]


def _completed(values: Floats, weights: Floats, shift: Floats) -> Floats:
    weights = np.where(np.isnan(values), 0, weights)
    if (weights == 1).all():
        return values
    weights, values = weights / weights.mean(0), np.nan_to_num(values)
    guess = shift + (weights * (values - shift)).mean(0)
    completed: Floats = guess + weights * (values - guess)
    return completed
