"""How BOHM moves when the problems are resampled, free of the noise of seeds.

Replaying every resample under thousands of seeds would take minutes, and under a few would pass their noise off as
the problems'. Instead each router follows its expected update, which comes close to the mean over seeds. That only
gives the change from resample to resample: the value itself is always the replay's.
"""

from math import ceil, log1p

import numpy as np

from bohm.attribution.arrays import Floats
from bohm.attribution.hierarchy import Hierarchy
from bohm.attribution.rule import LEAST_ATTRIBUTION

_STEP_GROWTH = 0.1  # steps lengthen as the start is forgotten, so a million routes take about a hundred
_IMPLICIT = 0.6  # a half would be the most exact, and more than that damps errors out
# Work is resamples times nodes. Past the first amount a few resamples must do; past the second, even fewer.
_USUAL_WORK, _MOST_WORK, _FEW_RESAMPLES = 100_000, 1_000_000, 250


def moved(hierarchy: Hierarchy, bohm: Floats, passes: Floats, fails: Floats, eta: float) -> Floats:
    """BOHM per leaf in each resample, or NaN for one that was left out. The first row of the counts is the original."""
    nodes = len(hierarchy.keys)
    rows = 1 + max(_USUAL_WORK // nodes, min(_MOST_WORK // nodes, _FEW_RESAMPLES))
    expected = np.full(passes.shape, np.nan)
    expected[:rows] = expected_attribution(hierarchy, passes[:rows], fails[:rows], eta)
    original, others = expected[0], expected[1:]
    # Where the replay found less weight than expected the change is scaled down too, so that none turns negative.
    shifted = np.where(bohm < original, bohm * (others / original), others + (bohm - original))
    return np.asarray(shifted / shifted.sum(1, keepdims=True))


def expected_attribution(hierarchy: Hierarchy, passes: Floats, fails: Floats, eta: float) -> Floats:
    """Every array has a column for each leaf. A score counts as part of a pass and part of a fail."""
    passes, fails = (hierarchy.totals(counts).T * -log1p(-eta) for counts in (passes, fails))
    weights = np.empty_like(passes)
    for members in hierarchy.children.values():
        weights[members] = _followed(passes[members], fails[members])
    return np.asarray(np.maximum(hierarchy.products(weights)[hierarchy.leaf_nodes].T, LEAST_ATTRIBUTION))


def _followed(passes: Floats, fails: Floats) -> Floats:
    """One router's weights after its visits. Each child has a row, of how far its outcomes move the weights in all.

    The steps are linearly implicit ones, which stay stable however long they are.
    """
    weights, passed = np.full(passes.shape, 1 / len(passes)), passes.sum(0)
    span = log1p((passed + fails.sum(0)).max())
    if len(weights) == 1 or span == 0:
        return weights
    times = np.expm1(np.linspace(0, span, ceil(span / _STEP_GROWTH) + 1))
    for pace in times[-1] / np.diff(times):
        # A child that fails hands its siblings weight in proportion to their own.
        rest = np.maximum(1 - weights, 1e-12)
        handing = fails / rest
        handed = handing * weights
        growth = handed.sum(0) - passed
        damping = np.maximum(pace + _IMPLICIT * (handing / rest - growth), pace / 2)
        change, leeway = (passes - handed + weights * growth) / damping, weights / damping
        change -= leeway * (change.sum(0) / leeway.sum(0))  # so that the weights still sum to 1
        weights = np.maximum(weights + change, weights / 100 + 1e-100)
        weights /= weights.sum(0)
    return weights
