"""Where the substrate's weights settle when it does the routing: by Lemma 1 of the paper, and beyond its condition."""

from collections.abc import Callable, Mapping

import numpy as np

from bohm.attribution.arrays import Floats
from bohm.attribution.hierarchy import Hierarchy
from bohm.attribution.ranking import TOLERANCE
from bohm.errors import BohmError


def equilibrium(rates: Mapping[str, float]) -> dict[str, float]:
    """The weights at which one router, not exploring, has no drift, given its children's pass rates.

    Raises BohmError unless the lemma's condition holds, which is that every weight is positive.

    >>> {name: round(weight, 2) for name, weight in equilibrium({"a": 0.8, "b": 0.4}).items()}
    {'a': 0.75, 'b': 0.25}
    """
    values = np.array(list(rates.values()), np.float64)
    if not len(values) or not ((values >= 0) & (values <= 1)).all():
        raise BohmError("An equilibrium needs at least one pass rate, and each must be from 0 to 1.")
    weights = _by_the_lemma(values)
    if np.isnan(weights).any():
        worst, least = min(rates, key=rates.__getitem__), (values.sum() - 1) / (len(values) - 1)
        raise BohmError(
            f"Lemma 1 does not apply: it needs the lowest pass rate to be above {least:.4g}, and {worst!r} "
            f"has {rates[worst]:.4g}. Simulate these rates to see where the weights go."
        )
    return dict(zip(rates, weights.tolist(), strict=True))


def equilibrium_weights(hierarchy: Hierarchy, leaf_rates: Floats) -> Floats:
    """Each node's weight under its parent. NaN under a router that fails the lemma's condition, and those above it."""
    return _from_the_leaves_up(hierarchy, leaf_rates, _by_the_lemma)


def settled_attribution(hierarchy: Hierarchy, leaf_rates: Floats) -> Floats:
    """Each node's attribution. A leaf whose rate is NaN is not routed to, and gets NaN, as does a group of such.

    >>> settled_attribution(Hierarchy.flat("abc"), np.array([0.8, 0.4, np.nan])).round(2).tolist()
    [0.75, 0.25, nan]
    """
    return hierarchy.products(_from_the_leaves_up(hierarchy, leaf_rates, _settled))


def _from_the_leaves_up(hierarchy: Hierarchy, leaf_rates: Floats, settle: Callable[[Floats], Floats]) -> Floats:
    """A group passes at its members' weighted rate."""
    rates, weights = np.full((2, len(hierarchy.keys) + 1), np.nan)  # the root is node -1
    rates[hierarchy.leaf_nodes] = leaf_rates
    for router, members in reversed(hierarchy.children.items()):
        weights[members] = settle(rates[members])
        if not np.isnan(passes := weights[members] * rates[members]).all():
            rates[router] = np.nansum(passes)
    return np.asarray(weights[:-1])


def _settled(rates: Floats) -> Floats:
    """At rest, fails ÷ (1 − weight) is one level for all children with weight. Those that fail more often have none."""
    fails = np.maximum(1 - rates, 0)
    known = np.sort(fails[~np.isnan(fails)])
    if len(known) < 2 or known[0] == 0:
        best = np.where(np.isnan(fails), np.nan, fails == known.min(initial=1))
        return np.asarray(best / np.nansum(best))
    return np.asarray(np.maximum(1 - fails / (known.cumsum()[1:] / np.arange(1, len(known))).min(), 0))


def _by_the_lemma(rates: Floats) -> Floats:
    if len(rates) == 1:
        return np.ones(1)
    weights = _settled(rates)
    return weights if weights.min() > TOLERANCE and rates.max() < 1 else np.full(len(rates), np.nan)
