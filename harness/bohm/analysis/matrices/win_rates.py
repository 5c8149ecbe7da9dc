"""The win-rate baselines of appendix C.9. Each shares 1 among the leaves."""

import numpy as np

from bohm.attribution.arrays import Floats
from bohm.attribution.hierarchy import Hierarchy
from bohm.attribution.rounds import Runs


def full_information(hierarchy: Hierarchy, rates: Floats) -> dict[str, Floats]:
    """The baselines that know every model's pass rate."""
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
