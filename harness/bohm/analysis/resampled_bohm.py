"""How BOHM moves when the problems are resampled, free of the noise of seeds.

Replaying every resample under thousands of seeds would take minutes, and under a few would pass their noise off as
the problems'. Instead each router follows its expected update, which comes close to the mean over seeds. That only
gives the change from resample to resample: the value itself is always the replay's.
"""

import numpy as np

from bohm.attribution.arrays import Floats, Ints
from bohm.attribution.compiling import inlined, kernel
from bohm.attribution.hierarchy import Hierarchy

# Rounds are taken together in steps that move this share of the weight. Long ones serve once the start is forgotten.
_SHORT_STEP, _LONG_STEP, _MOST_SHORT_STEPS = 0.15, 0.5, 64
_SETTLED = 1e-4
# Work is steps times children. Past the first amount a few resamples must do; past the second, even fewer.
_USUAL_WORK, _MOST_WORK, _FEW_RESAMPLES = 1e7, 2e8, 250


def moved(hierarchy: Hierarchy, bohm: Floats, passes: Floats, fails: Floats, eta: float) -> Floats:
    """BOHM per leaf in each resample, or NaN for one that was left out. The first row of the counts is the original."""
    expected = expected_attribution(hierarchy, passes, fails, eta)
    original, others = expected[0], expected[1:]
    # Where the replay found less weight than expected the change is scaled down too, so that none turns negative.
    shifted = np.where(bohm < original, bohm * (others / original), others + (bohm - original))
    return np.asarray(shifted / shifted.sum(1, keepdims=True))


def expected_attribution(hierarchy: Hierarchy, passes: Floats, fails: Floats, eta: float) -> Floats:
    """Every array has a column for each leaf. A score counts as part of a pass and part of a fail."""
    routers = list(hierarchy.children.values())
    members = np.concatenate(routers)
    starts = np.cumsum([0, *map(len, routers)])
    passes, fails = (np.ascontiguousarray(hierarchy.totals(counts)[:, members]) for counts in (passes, fails))
    local = np.full_like(fails, np.nan)
    _follow_all(starts, passes, fails, eta, local)
    weights = local[:, np.argsort(members)]
    for depth in range(2, hierarchy.depth.max() + 1):
        nodes = hierarchy.depth == depth
        weights[:, nodes] *= weights[:, hierarchy.parent[nodes]]
    return np.asarray(np.maximum(weights[:, hierarchy.leaf_nodes], 1e-300))


@kernel
def _follow_all(starts: Ints, passes: Floats, fails: Floats, eta: float, weights: Floats) -> None:
    work, handed = 0, np.empty(weights.shape[1])
    for row in range(len(weights)):
        for router in range(len(starts) - 1):
            children = slice(starts[router], starts[router + 1])
            work += _follow(passes[row, children], fails[row, children], eta, weights[row, children], handed)
        if work > (_MOST_WORK if row < _FEW_RESAMPLES else _USUAL_WORK):
            return


@inlined
def _follow(passes: Floats, fails: Floats, eta: float, weights: Floats, handed: Floats) -> int:
    """Take one router through its visits. Returns the work done."""
    width, passed, visits = len(weights), 0.0, 0.0
    for child in range(width):
        weights[child] = 1 / width
        passed += passes[child]
        visits += passes[child] + fails[child]
    if width == 1 or visits == 0:
        return width
    needed = max(min(visits * eta / _SHORT_STEP, _MOST_SHORT_STEPS), visits * eta / _LONG_STEP)
    steps = int(min(np.ceil(needed), round(visits)))
    stride = eta / steps
    for step in range(steps):
        # A child that fails hands its siblings weight in proportion to their own.
        all_handed = total = largest = 0.0
        for child in range(width):
            handed[child] = fails[child] * weights[child] / max(1 - weights[child], 1e-12)
            all_handed += handed[child]
        for child in range(width):
            change = stride * (passes[child] + weights[child] * (all_handed - handed[child] - passed - fails[child]))
            weights[child] = max(weights[child] + change, 1e-100)
            total += weights[child]
            largest = max(largest, abs(change))
        for child in range(width):
            weights[child] *= 1 / total
        if largest * (steps - step) < _SETTLED:
            break
    return width * (step + 1)
