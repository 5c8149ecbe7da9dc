"""The routing substrate (Algorithm 1 of the paper): the one place where children are picked and weights are updated.

A run's whole state is its weights: a float per slot of a `Layout`, starting as a copy of `layout.start`.
"""

from bohm.attribution.compiling import inlined
from bohm.attribution.layout import Floats, Layout
from bohm.attribution.vectors import WIDTH, first_above, load, maximum, minimum, replaced, running_total, store, total

# Siblings stop shrinking together at LEAST_SHARE, and so keep their ratios through any run of wins. One that falls
# behind on its own stops at LEAST_WEIGHT. The product of the two is still a normal float.
LEAST_SHARE = 1e-100
LEAST_WEIGHT = 1e-200


@inlined
def redistribute(own: float, rest: float, passed: bool, eta: float) -> tuple[float, float]:
    """The update rule: the chosen child's new weight, and the factor for its siblings, whose weights add up to `rest`.

    Both sides keep 1 − η of their weight; the child gains η on a pass, and its siblings on a fail. Nothing is
    subtracted, so nothing cancels, and any error in the sum shrinks by 1 − η a round.
    """
    gain = eta * passed
    return (1 - eta) * own + gain, max((1 - eta) * rest + (eta - gain), LEAST_SHARE) / rest


@inlined
def learn(layout: Layout, weights: Floats, leaf: int, passed: bool, eta: float) -> None:
    """Hand a leaf's outcome to every router above it."""
    slot = int(layout.leaf_slots[leaf])
    while slot:
        above = int(layout.above[slot])
        if layout.inner[above]:
            above = _learn_across_blocks(layout, weights, slot, passed, eta)
        else:
            own, factor = redistribute(weights[slot], _others(weights, slot), passed, eta)
            _reweigh(weights, slot, own, factor)
        slot = above


@inlined
def pick(layout: Layout, weights: Floats, block: int, draw: float, epsilon: float) -> int:
    """The slot of the child that the router at this block picks, given a uniform draw from [0, 1)."""
    share = 1 - epsilon
    while True:
        reach = running_total(load(weights, block)) * share
        slot = block + first_above(reach + load(layout.even, block) * epsilon, draw)
        if not layout.inner[slot]:
            return int(slot)
        for earlier in range(block, slot):
            draw -= share * weights[earlier]
        share *= weights[slot]
        block = layout.below[slot]


@inlined
def attribute_leaves(layout: Layout, weights: Floats, attribution: Floats) -> None:
    """Write each leaf's path product into `attribution`."""
    for leaf in range(len(attribution)):
        slot, product = layout.leaf_slots[leaf], 1.0
        while slot:
            product *= weights[slot]
            slot = layout.above[slot]
        attribution[leaf] = max(product, LEAST_SHARE * LEAST_WEIGHT)


@inlined
def _others(weights: Floats, slot: int) -> float:
    return float(total(replaced(load(weights, slot & -WIDTH), slot & (WIDTH - 1), 0.0)))


@inlined
def _reweigh(weights: Floats, slot: int, own: float, factor: float) -> None:
    old = load(weights, slot & -WIDTH)
    store(weights, slot & -WIDTH, maximum(replaced(old * factor, slot & (WIDTH - 1), own), minimum(old, LEAST_WEIGHT)))


@inlined
def _learn_across_blocks(layout: Layout, weights: Floats, slot: int, passed: bool, eta: float) -> int:
    """Update a router of several blocks. Returns the slot that leads to it."""
    own, rest, at = weights[slot], _others(weights, slot), slot
    while layout.inner[layout.above[at]]:
        at = int(layout.above[at])
        own, rest = own * weights[at], rest * weights[at] + _others(weights, at)
    own, factor = redistribute(own, rest, passed, eta)
    while True:
        share, at = 1.0, layout.above[slot]
        while layout.inner[at]:
            share, at = share * weights[at], layout.above[at]
        whole = own + factor * share * _others(weights, slot)
        _reweigh(weights, slot, own / whole, factor * share / whole)
        own, slot = whole, int(layout.above[slot])
        if not layout.inner[slot]:
            return slot
