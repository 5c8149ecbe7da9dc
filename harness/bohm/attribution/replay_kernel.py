"""Replay in compiled code, for work that repays the loading of Numba."""

import numpy as np

from bohm.attribution.arrays import Floats, Ints, Places
from bohm.attribution.compiling import inlined, kernel
from bohm.attribution.draws import place_in_urn
from bohm.attribution.layout import Layout, stacked
from bohm.attribution.substrate import attribute_leaves, learn

_LANES = 8  # orders that advance together, since one alone leaves the processor waiting


def shuffle(seeds: Ints, first: int, updates: int, rounds: int) -> Places:
    orders = np.empty((len(seeds), rounds), np.uint32)
    _shuffle(seeds, first, np.arange(updates, dtype=np.uint32), orders)
    return orders


def play(layout: Layout, leaf: Ints, score: Floats, orders: Places, marks: Ints, eta: float) -> Floats:
    attribution = np.empty((len(marks), len(layout.leaf_slots), len(orders)))
    _play(layout, stacked(layout.start, _LANES), leaf, score, np.ascontiguousarray(orders), marks, eta, attribution)
    return attribution


@kernel
def _shuffle(seeds: Ints, first: int, urn: Places, orders: Places) -> None:
    rounds = orders.shape[1]
    places = np.empty(rounds, np.uint32)
    for row in range(len(orders)):
        seed = seeds[row]
        for drawn in range(rounds):  # apart from the swaps, so that the processor works out several at once
            places[drawn] = place_in_urn(seed, first + row, drawn, len(urn))
        for drawn, place in enumerate(places):
            orders[row, rounds - 1 - drawn], urn[place] = urn[place], urn[drawn]
        # Only the first places, and the places of what was drawn, can have changed.
        for drawn in range(rounds):
            urn[drawn], urn[orders[row, drawn]] = drawn, orders[row, drawn]


@kernel
def _play(
    layout: Layout, weights: Floats, leaf: Ints, score: Floats, orders: Places, marks: Ints, eta: float, out: Floats
) -> None:
    for first in range(0, len(orders), _LANES):
        lanes = orders[first : first + _LANES]
        for lane in range(len(lanes)):
            for slot in range(len(layout.start)):
                weights[lane, slot] = layout.start[slot]
        for mark in range(len(marks)):
            _advance(layout, weights, leaf, score, lanes[:, marks[max(mark - 1, 0)] : marks[mark]], eta)
            for lane in range(len(lanes)):
                attribute_leaves(layout, weights[lane], out[mark, :, first + lane])


@inlined
def _advance(layout: Layout, weights: Floats, leaf: Ints, score: Floats, lanes: Places, eta: float) -> None:
    for turn in range(lanes.shape[1]):
        for lane in range(len(lanes)):
            update = lanes[lane, turn]
            learn(layout, weights[lane], np.uint32(leaf[update]), score[update], eta)
