"""The routing substrate (Algorithm 1 of the paper): compiled, to pick children and update weights.

A run's whole state is its weights: a float per slot of a `Layout`, starting as a copy of `layout.start`. Slots are
unsigned, which spares Numba's test for a negative index.
"""

import numpy as np
from numpy.typing import NDArray

from bohm.attribution.arrays import Floats
from bohm.attribution.compiling import inlined
from bohm.attribution.layout import WIDTH, Layout
from bohm.attribution.rule import LEAST_ATTRIBUTION, redistribute
from bohm.attribution.vectors import (
    first_above,
    item,
    load,
    maximum,
    multiply,
    multiply_add,
    replaced,
    running_total,
    store,
    total,
)

Slot = np.uint32


@inlined
def learn(layout: Layout, weights: Floats, leaf: int | np.uint32, score: float, eta: float) -> None:
    """Hand a leaf's outcome to every router above it."""
    slot = layout.leaf_slots[leaf]
    while slot:
        above = layout.above[slot]
        if _is_inner(layout.inner, above):
            above = _learn_across_blocks(layout, weights, slot, score, eta)
        else:
            own, factor = redistribute(weights[slot], _others(weights, slot), score, eta)
            _reweigh(layout, weights, slot, own, factor)
        slot = above


@inlined
def pick(layout: Layout, weights: Floats, credit: Floats | None, slot: Slot, draw: float, epsilon: float) -> Slot:
    """The child that the router below this slot picks. One uniform draw settles both exploring and choosing."""
    share = 1 - epsilon
    while True:
        block = Slot(layout.below[slot])
        reach = multiply_add(running_total(load(weights, block)), share, multiply(load(layout.even, block), epsilon))
        if credit is not None:
            hand_down(weights, credit, slot, block)
        slot = Slot(block + first_above(reach, draw))
        if not _is_inner(layout.inner, slot):
            return slot
        draw -= share * (item(running_total(load(weights, block)), slot % WIDTH) - weights[slot])
        share *= weights[slot]


@inlined
def hand_down(weights: Floats, credit: Floats, slot: Slot, block: Slot) -> None:
    """Share out the attribution that a slot has gathered since its block's weights last changed.

    Doing this just before each change sums every leaf's attribution over the rounds, at the cost of one path a round.
    """
    store(credit, block, multiply_add(load(weights, block), credit[slot], load(credit, block)))
    credit[slot] = 0


@inlined
def attribute_leaves(layout: Layout, weights: Floats, attribution: Floats) -> None:
    """Write each leaf's path product into `attribution`."""
    for leaf in range(len(attribution)):
        slot, product = layout.leaf_slots[leaf], 1.0
        while slot:
            product *= weights[slot]
            slot = layout.above[slot]
        attribution[leaf] = max(product, LEAST_ATTRIBUTION)


@inlined
def _is_inner(inner: NDArray[np.bool_] | None, slot: Slot) -> bool:
    if inner is None:
        return False
    return bool(inner[slot])


@inlined
def _others(weights: Floats, slot: Slot) -> float:
    return float(total(replaced(load(weights, int(slot) & -WIDTH), slot % WIDTH, 0.0)))


@inlined
def _reweigh(layout: Layout, weights: Floats, slot: Slot, own: float, factor: float) -> None:
    block = int(slot) & -WIDTH
    changed = replaced(multiply(load(weights, block), factor), slot % WIDTH, own)
    store(weights, block, maximum(changed, load(layout.floor, block)))


@inlined
def _learn_across_blocks(layout: Layout, weights: Floats, slot: Slot, score: float, eta: float) -> Slot:
    """Update a router of several blocks, from the child's block upwards. Returns the slot that leads to the router."""
    own, rest, at = weights[slot], _others(weights, slot), layout.above[slot]
    while _is_inner(layout.inner, at):
        own, rest, at = own * weights[at], rest * weights[at] + _others(weights, at), layout.above[at]
    own, factor = redistribute(own, rest, score, eta)
    while slot != at:
        growth = factor * _block_share(layout, weights, slot)
        whole = own + growth * _others(weights, slot)
        _reweigh(layout, weights, slot, own / whole, growth / whole)
        own, slot = whole, layout.above[slot]
    return slot


@inlined
def _block_share(layout: Layout, weights: Floats, slot: Slot) -> float:
    """How much of its router's weight lies in this slot's block."""
    share, slot = 1.0, layout.above[slot]
    while _is_inner(layout.inner, slot):
        share, slot = share * weights[slot], layout.above[slot]
    return share
