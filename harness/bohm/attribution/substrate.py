"""The routing substrate (Algorithm 1 of the paper), compiled: it picks children and updates weights.

A run's whole state is its weights: a float per slot of a `Layout`, starting as a copy of `layout.start`. Slots are
unsigned, which spares Numba's test for a negative index.
"""

import numpy as np

from bohm.attribution import vectors
from bohm.attribution.arrays import Flags, Floats
from bohm.attribution.compiling import inlined
from bohm.attribution.layout import WIDTH, Layout
from bohm.attribution.rule import redistribute
from bohm.attribution.vectors import Vector, load, lower_half, multiply, multiply_add, replaced, running_total, store

Slot = np.uint32


@inlined
def learn(layout: Layout, weights: Floats, leaf: int | np.uint32, score: float, eta: float) -> None:
    """Hand a leaf's outcome to every router above it."""
    slot = layout.leaf_slots[leaf]
    while slot:
        above = layout.above[slot]
        if _is_inner(layout.inner, above):
            above = _learn_across_blocks(layout, weights, slot, score, eta)
        elif layout.narrow[slot]:
            _learn_in_block(layout, weights, lower_half(_block_of(weights, slot)), slot, score, eta)
        else:
            _learn_in_block(layout, weights, _block_of(weights, slot), slot, score, eta)
        slot = above


@inlined
def pick(layout: Layout, weights: Floats, credit: Floats | None, slot: Slot, draw: float) -> Slot:
    """The child that the router below this slot picks. One uniform draw settles both exploring and choosing.

    It also shares out the `credit` that the slot has gathered since the weights below it last changed. Doing that just
    before each change sums every leaf's attribution over the rounds, at the cost of one path a round.
    """
    share = 1 - layout.epsilon
    while True:
        start = Slot(layout.below[slot])
        block = load(weights, start)
        if layout.narrow[start]:
            slot = _pick_in_block(layout, lower_half(block), credit, slot, start, share, draw)
        else:
            slot = _pick_in_block(layout, block, credit, slot, start, share, draw)
        if not _is_inner(layout.inner, slot):
            return slot
        draw -= share * (vectors.item(running_total(block), slot % WIDTH) - weights[slot])
        share *= weights[slot]


@inlined
def _pick_in_block(
    layout: Layout, block: Vector, credit: Floats | None, slot: Slot, start: Slot, share: float, draw: float
) -> Slot:
    reach = multiply_add(running_total(block), share, load(layout.explored, start))
    if credit is not None:
        store(credit, start, multiply_add(block, credit[slot], load(credit, start)))
        credit[slot] = 0
    return Slot(start + vectors.first_above(reach, draw))


@inlined
def _learn_in_block(layout: Layout, weights: Floats, block: Vector, slot: Slot, score: float, eta: float) -> None:
    own, factor = redistribute(weights[slot], _others(block, slot), score, eta)
    _reweigh(layout, weights, block, slot, own, factor)


@inlined
def _learn_across_blocks(layout: Layout, weights: Floats, slot: Slot, score: float, eta: float) -> Slot:
    """Update a router of several blocks, from the child's block upwards. Returns the slot that leads to the router."""
    own, rest, at = weights[slot], _others(_block_of(weights, slot), slot), layout.above[slot]
    while _is_inner(layout.inner, at):
        own, rest = own * weights[at], rest * weights[at] + _others(_block_of(weights, at), at)
        at = layout.above[at]
    own, factor = redistribute(own, rest, score, eta)
    while slot != at:
        block, growth = _block_of(weights, slot), factor * _block_share(layout, weights, slot)
        whole = own + growth * _others(block, slot)
        _reweigh(layout, weights, block, slot, own / whole, growth / whole)
        own, slot = whole, layout.above[slot]
    return slot


@inlined
def _block_share(layout: Layout, weights: Floats, slot: Slot) -> float:
    """How much of its router's weight lies in this slot's block."""
    share, slot = 1.0, layout.above[slot]
    while _is_inner(layout.inner, slot):
        share, slot = share * weights[slot], layout.above[slot]
    return share


@inlined
def _is_inner(inner: Flags | None, slot: Slot) -> bool:
    if inner is None:
        return False
    return bool(inner[slot])


@inlined
def _block_of(weights: Floats, slot: Slot) -> Vector:
    return load(weights, int(slot) & -WIDTH)


@inlined
def _others(block: Vector, slot: Slot) -> float:
    return float(vectors.total(replaced(block, slot % WIDTH, 0.0)))


@inlined
def _reweigh(layout: Layout, weights: Floats, block: Vector, slot: Slot, own: float, factor: float) -> None:
    changed = replaced(multiply(block, factor), slot % WIDTH, own)
    store(weights, int(slot) & -WIDTH, vectors.maximum(changed, _block_of(layout.floor, slot)))
