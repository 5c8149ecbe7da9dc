"""How many problems stay solved as models are removed one by one (appendix A.11)."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bohm.attribution.games import Passes
from bohm.attribution.layout import Floats
from bohm.attribution.ranking import dense_ranks


@dataclass(frozen=True)
class PruningCurve:
    coverage: list[float]  # the share of problems that some remaining model solves, from all models down to one
    area: float  # under the curve, by trapezoids, scaled to run from 0 to 1
    removed: list[str] | None  # the order of removal, with the survivor last; None for the mean over all orders

    @classmethod
    def of(cls, coverage: Floats, removed: list[str] | None) -> Self:
        area = np.trapezoid(coverage) / (len(coverage) - 1) if len(coverage) > 1 else coverage[0]
        return cls(coverage.tolist(), float(area), removed)


def prune_lowest_first(passed: Passes, models: tuple[str, ...], scores: Floats) -> PruningCurve:
    order = np.lexsort((np.array(models), dense_ranks(scores)))
    covered = np.logical_or.accumulate(passed.T[order[::-1]])
    return PruningCurve.of(covered.mean(1)[::-1], [models[model] for model in order])


def prune_at_random(passed: Passes) -> PruningCurve:
    """The exact mean over all orders: a problem is lost if every model that is kept is one that fails it."""
    problems, models = passed.shape
    failers, counts = np.unique(models - passed.sum(1), return_counts=True)
    kept = np.arange(models)
    all_fail = (np.maximum(failers[:, None] - kept, 0) / (models - kept)).cumprod(1)
    return PruningCurve.of((counts @ (1 - all_fail) / problems)[::-1], None)
