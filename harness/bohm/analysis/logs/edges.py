"""How the routes that used a tool fared against those that did not, within tasks or contexts."""

import numpy as np

from bohm.analysis.logs.facts import Edge
from bohm.analysis.logs.rates import pairs, ratio, totals
from bohm.analysis.paired import ALPHA, critical
from bohm.attribution.arrays import Floats, Ints

_LEAST_WEIGHT = 2  # that of four routes against four


def edges(score: Floats, stratum: Ints, row: Ints, node: Ints, nodes: int) -> list[Edge | None]:
    """Mantel and Haenszel's difference, given each route's score and stratum, and each graded `row` that used a `node`.

    Its variance is that of chance, or that between strata if it is more.
    """
    graded = ~np.isnan(score)
    routes, passes, squares = (totals(stratum[graded], score[graded] ** power) for power in (0, 1, 2))
    spread = ratio(squares - ratio(passes**2, routes, 0), routes - 1, 0)
    node, met, pair = pairs(node, stratum[row])
    used, passed = np.bincount(pair), totals(pair, score[row])
    gap = passed / used - ratio(passes[met] - passed, routes[met] - used, 0)
    weight = used * (1 - used / routes[met])
    total, strata = totals(node, weight, nodes), np.bincount(node[weight > 0], minlength=nodes)
    edge, enough = ratio(totals(node, weight * gap, nodes), total, 0), total >= _LEAST_WEIGHT

    # A few large strata are the whole population, not a sample of it, so only small ones vary in this way.
    between = totals(node, np.minimum(weight, 1) * weight * (gap - edge[node]) ** 2, nodes)
    variance = np.maximum(totals(node, weight * spread[met], nodes), between * ratio(strata, strata - 1, 0))
    z = critical(ALPHA / 2 / max(int(enough.sum()), 1))
    margin = ratio(z * np.sqrt(variance) + 0.5, total)  # with the correction for continuity
    points, low, high = (100 * np.clip([edge, edge - margin, edge + margin], -1, 1)).tolist()
    return [Edge(points[n], (low[n], high[n]), int(strata[n])) if enough[n] else None for n in range(nodes)]
