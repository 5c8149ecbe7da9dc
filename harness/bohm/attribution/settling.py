"""Where the substrate's weights settle when it does the routing, also where Lemma 1's condition fails."""

import numpy as np
from numpy.typing import NDArray

from bohm.attribution.hierarchy import Hierarchy


def settled_attribution(hierarchy: Hierarchy, leaf_rates: NDArray[np.float64]) -> NDArray[np.float64]:
    """Each node's attribution. A leaf whose rate is NaN is not routed to, and gets NaN, as does a group of such.

    >>> settled_attribution(Hierarchy.flat("abc"), np.array([0.8, 0.4, np.nan])).round(2).tolist()
    [0.75, 0.25, nan]
    """
    rates, shares = np.full((2, len(hierarchy.keys) + 1), np.nan)  # the root is node -1
    rates[hierarchy.leaf_nodes] = leaf_rates
    for router, members in reversed(hierarchy.children.items()):
        if rated := [member for member in members if not np.isnan(rates[member])]:
            shares[rated] = _settled_weights(rates[rated])
            rates[router] = shares[rated] @ rates[rated]
    shares[-1] = 1
    for router, members in hierarchy.children.items():
        shares[members] *= shares[router]
    return np.asarray(shares[:-1])


def _settled_weights(rates: NDArray[np.float64]) -> NDArray[np.float64]:
    """At rest, fails ÷ (1 − weight) is one level for all children with weight. Those that fail more often have none."""
    fails = np.maximum(1 - rates, 0)
    if len(fails) == 1 or fails.min() == 0:
        best = fails == fails.min()
        return np.asarray(best / best.sum())
    level = (np.sort(fails).cumsum()[1:] / np.arange(1, len(fails))).min()
    return np.asarray(np.maximum(1 - fails / level, 0))
