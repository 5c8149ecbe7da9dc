"""What BOHM is set against on a pass matrix: other orders to remove models in (appendix A.11), and win rates (C.9)."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bohm.attribution.arrays import Floats
from bohm.attribution.games import mean_steps
from bohm.attribution.hierarchy import Hierarchy
from bohm.attribution.ranking import dense_ranks
from bohm.attribution.rounds import Runs


@dataclass(frozen=True)
class PruningCurve:
    coverage: list[float]  # the mean of the best remaining score on each problem, from all models down to one
    area: float  # under the curve, by trapezoids, scaled to run from 0 to 1
    removed: list[str] | None  # the order of removal, with the survivor last; None for the mean over all orders

    @classmethod
    def of(cls, coverage: Floats, removed: list[str] | None) -> Self:
        area = np.trapezoid(coverage) / (len(coverage) - 1) if len(coverage) > 1 else coverage[0]
        return cls(coverage.tolist(), float(area), removed)


def prune_lowest_first(scores: Floats, models: tuple[str, ...], values: Floats) -> PruningCurve:
    order = np.lexsort((np.array(models), dense_ranks(values)))
    covered = np.maximum.accumulate(scores.T[order[::-1]])
    return PruningCurve.of(covered.mean(1)[::-1], [models[model] for model in order])


def prune_at_random(scores: Floats) -> PruningCurve:
    """The exact mean over all orders: a step in score is lost if every model that is kept lies below it."""
    steps, kept = mean_steps(scores), np.arange(scores.shape[1])
    below = np.flatnonzero(steps)
    all_below = (np.maximum(below[:, None] - kept, 0) / (len(kept) - kept)).cumprod(1)
    return PruningCurve.of((steps[below] @ (1 - all_below))[::-1], None)


def full_information(hierarchy: Hierarchy, rates: Floats) -> dict[str, Floats]:
    """The win rates that know every model's pass rate. Each shares 1 among the leaves."""
    sizes = hierarchy.totals(np.ones(len(rates)))
    means = hierarchy.totals(rates) / sizes
    products = np.empty_like(means)
    for members in hierarchy.children.values():
        products[members] = _normalised(means[members])
    products = hierarchy.products(products)
    tiers = hierarchy.level(1)
    return {
        "flat_win_rate": _normalised(rates),
        "hierarchical_win_rate": products[hierarchy.leaf_nodes],
        "uniform_within_tier": np.repeat(products[tiers] / sizes[tiers], sizes[tiers].astype(int)),
    }


def online_win_rate(runs: Runs) -> Floats:
    """Laplace-smoothed pass rates from just the picks that the substrate made, a row for each seed."""
    rates = (runs.outcomes[:, 1] + 1) / (runs.outcomes.sum(1) + 2)
    return np.asarray(rates / rates.sum(1, keepdims=True))


def _normalised(values: Floats) -> Floats:
    return values / values.sum() if values.any() else np.full(len(values), 1 / len(values))
