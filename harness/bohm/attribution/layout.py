"""A hierarchy laid out for the kernels."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bohm.attribution.arrays import Flags, Floats, Places
from bohm.attribution.hierarchy import Hierarchy
from bohm.attribution.rule import LEAST_ATTRIBUTION, LEAST_WEIGHT
from bohm.attribution.settings import EPSILON

WIDTH = 8


class Layout(NamedTuple):
    """Blocks of eight slots. A block's weights sum to 1, and each slot leads to a leaf or to another block.

    A router of up to eight children is one block. A wider one is a tree of blocks, where a child's weight is the
    product of the slots on the way to it, so a round costs the logarithm of the width. A router with one child has
    nothing to learn, and no block. Slot 0 stands for the root, and a block is known by its first slot.
    """

    below: NDArray[np.int32]  # the block that a slot leads to, or ~leaf; 0 if the slot is unused
    above: Places  # the slot that leads to this slot's block
    # Does this slot lead to another block of the same router? None if no slot does: a leaner kernel is compiled then.
    inner: Flags | None
    # Is only the lower half of this slot's block used? It holds for whole levels, so that the processor can foresee it.
    narrow: Flags
    # The chance of exploring to this slot's children or those before them in their router; infinite from a block's last
    explored: Floats
    epsilon: float
    start: Floats  # the weights that make every router uniform
    floor: Floats  # LEAST_WEIGHT in the slots that are used
    leaf_slots: Places
    picks: int  # the most picks that a round can take


class _Slot(NamedTuple):
    above: int
    siblings: list[int]  # the children of the slot's router
    run: range  # those of them that lie under the slot
    weight: float
    picks: int
    is_last: bool


def lay_out(hierarchy: Hierarchy, epsilon: float = EPSILON) -> Layout:
    leaf_of = {node: leaf for leaf, node in enumerate(hierarchy.leaf_nodes.tolist())}
    leaf_slots = np.zeros(len(leaf_of), np.uint32)
    slots, below = _block(0, [-1], range(1), 0), []
    for place, slot in enumerate(slots):  # the list grows as it is read
        siblings, run = slot.siblings, slot.run
        while len(run) == 1 and siblings[run[0]] not in leaf_of:
            siblings = hierarchy.children[siblings[run[0]]]
            run = range(len(siblings))
        if len(run) > 1:
            below.append(len(slots))
            slots += _block(place, siblings, run, slot.picks + (len(slot.run) == 1))
        elif run:
            below.append(~leaf_of[siblings[run[0]]])
            leaf_slots[~below[-1]] = place
        else:
            below.append(0)
    inner = np.array([len(slot.run) > 1 for slot in slots])
    start = np.array([slot.weight for slot in slots])
    explored = [np.inf if slot.is_last else slot.run.stop / len(slot.siblings) * epsilon for slot in slots]
    wide_levels = {slot.picks for slot in slots[WIDTH // 2 :: WIDTH] if slot.run}
    return Layout(
        below=np.array(below, np.int32),
        above=np.array([slot.above for slot in slots], np.uint32),
        inner=inner if inner.any() else None,
        narrow=np.array([slot.picks not in wide_levels for slot in slots]),
        explored=stacked(np.array(explored), 1)[0],
        epsilon=float(epsilon),
        start=start,
        floor=stacked(np.where(start > 0, LEAST_WEIGHT, 0.0), 1)[0],
        leaf_slots=leaf_slots,
        picks=max(slot.picks for slot in slots),
    )


def leaf_shares(layout: Layout, weights: Floats, credit: Floats | None = None) -> Floats:
    """Each leaf's attribution, for each row of weights: the root's 1, or the slots' `credit`, handed down by weight."""
    found = np.empty((len(layout.leaf_slots), len(weights)))
    below, shares = layout.below[:1], np.ones((1, len(weights))) if credit is None else credit.T[:1]
    while len(below):  # a level at a time
        found[~below[below < 0]] = shares[below < 0]
        slots = (below[below > 0, None] + np.arange(WIDTH)).ravel()
        parents, is_used = np.flatnonzero(below > 0).repeat(WIDTH), layout.start[slots] > 0
        slots = slots[is_used]
        below, shares = layout.below[slots], shares[parents[is_used]] * weights.T[slots]
        if credit is not None:
            shares += credit.T[slots]
    return np.asarray(np.maximum(found, LEAST_ATTRIBUTION).T)


def stacked(slots: Floats, copies: int) -> Floats:
    """Copies of a value per slot, one a row, placed so that each block fills one line of the processor's cache."""
    spare = np.empty(copies * len(slots) + WIDTH)
    rows = spare[-spare.ctypes.data // spare.itemsize % WIDTH :][: copies * len(slots)].reshape(copies, len(slots))
    rows[:] = slots
    return rows


def _block(above: int, siblings: list[int], run: range, picks: int) -> list[_Slot]:
    """Share a run of siblings among eight slots, in lengths that fill the blocks below."""
    length = 1
    while length * WIDTH < len(run):
        length *= WIDTH
    parts = (run[place * length : (place + 1) * length] for place in range(WIDTH))
    return [_Slot(above, siblings, part, len(part) / len(run), picks, part.stop == run.stop) for part in parts]
