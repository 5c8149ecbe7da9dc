"""A hierarchy laid out for the kernels."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bohm.attribution.hierarchy import Hierarchy
from bohm.attribution.vectors import WIDTH

Floats = NDArray[np.float64]


class Layout(NamedTuple):
    """Blocks of eight slots. A block's weights sum to 1, and each slot leads to a leaf or to another block.

    A router of up to eight children is one block. A wider one is a tree of blocks, where a child's weight is the
    product of the slots on the way to it, so a round costs the logarithm of the width. A router with one child has
    nothing to learn, and no block. Slot 0 stands for the root, and a block is known by its first slot.
    """

    below: NDArray[np.int32]  # the block that a slot leads to, or ~leaf; 0 if the slot is unused
    above: NDArray[np.uint32]  # the slot that leads to this slot's block
    inner: NDArray[np.bool_]  # does this slot lead to another block of the same router?
    even: Floats  # the share of its router's children up to and including this slot's; infinite from a block's last
    start: Floats  # the weights that make every router uniform
    leaf_slots: NDArray[np.uint32]


def lay_out(hierarchy: Hierarchy) -> Layout:
    children = hierarchy.children
    leaf_of = {node: leaf for leaf, node in enumerate(hierarchy.leaf_nodes.tolist())}
    slots = [(0, False, np.inf, 0.0)] * WIDTH  # above, inner, even, start
    below = [0] * WIDTH
    leaf_slots = np.zeros(len(leaf_of), np.uint32)
    # Each entry says that a slot leads to this run of siblings.
    waiting = [(0, [-1], range(1))]
    for slot, siblings, run in waiting:
        while len(run) == 1 and siblings[run[0]] in children:
            siblings = children[siblings[run[0]]]
            run = range(len(siblings))
        if len(run) == 1:
            leaf = leaf_of[siblings[run[0]]]
            below[slot], leaf_slots[leaf] = ~leaf, slot
            continue
        below[slot] = len(slots)
        parts = _parts(run)
        for part in parts:
            waiting.append((len(slots), siblings, part))
            even = np.inf if part.stop == run.stop else part.stop / len(siblings)
            slots.append((slot, len(part) > 1, even, len(part) / len(run)))
        slots += [(slot, False, np.inf, 0.0)] * (WIDTH - len(parts))
        below += [0] * WIDTH
    above, inner, shares, start = zip(*slots, strict=True)
    return Layout(
        np.array(below, np.int32),
        np.array(above, np.uint32),
        np.array(inner),
        stacked(np.array(shares), 1)[0],
        np.array(start),
        leaf_slots,
    )


def stacked(slots: Floats, copies: int) -> Floats:
    """Copies of a value per slot, one a row, placed so that each block fills one line of the processor's cache."""
    spare = np.empty(copies * len(slots) + WIDTH)
    rows = spare[-spare.ctypes.data // spare.itemsize % WIDTH :][: copies * len(slots)].reshape(copies, -1)
    rows[:] = slots
    return rows


def _parts(run: range) -> list[range]:
    """Cut a run into at most eight, of a length that fills the blocks below."""
    length = 1
    while length * WIDTH < len(run):
        length *= WIDTH
    return [run[first : first + length] for first in range(0, len(run), length)]
