"""Where a router's weights settle, in closed form (Lemma 1 of the paper)."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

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
    weights = _weights(values)
    if np.isnan(weights).any():
        worst = min(rates, key=rates.__getitem__)
        raise BohmError(
            f"Lemma 1 does not apply: it needs the lowest pass rate to be above {-_offset(values):.4g}, and {worst!r} "
            f"has {rates[worst]:.4g}. Simulate these rates to see where the weights go."
        )
    return dict(zip(rates, weights.tolist(), strict=True))


def equilibrium_weights(hierarchy: Hierarchy, leaf_rates: NDArray[np.float64]) -> NDArray[np.float64]:
    """Each node's weight under its parent, where a group passes at its members' weighted rate.

    NaN under a router that fails the lemma's condition, and under the routers above it, which depend on its rate.
    """
    rates, weights = np.empty(len(hierarchy.keys) + 1), np.empty(len(hierarchy.keys))  # the root is node -1
    rates[hierarchy.leaf_nodes] = leaf_rates
    for router, members in reversed(hierarchy.children.items()):
        weights[members] = _weights(rates[members])
        rates[router] = weights[members] @ rates[members]
    return weights


def _offset(rates: NDArray[np.float64]) -> float:
    return float((1 - rates.sum()) / (len(rates) - 1))


def _weights(rates: NDArray[np.float64]) -> NDArray[np.float64]:
    if len(rates) == 1:
        return np.ones(1)
    offset = _offset(rates)
    return (rates + offset) / (1 + offset) if rates.min() + offset > TOLERANCE else np.full(len(rates), np.nan)
