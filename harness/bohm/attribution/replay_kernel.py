"""Replay in compiled code, for work that repays the loading of Numba."""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise

import numpy as np

from bohm.attribution.arrays import Floats, Ints, Places
from bohm.attribution.compiling import kernel
from bohm.attribution.draws import place_in_urn
from bohm.attribution.layout import Layout, stacked
from bohm.attribution.rule import Updates
from bohm.attribution.substrate import learn

_LANES = 8  # orders that advance together, since one alone leaves the processor waiting


def play(layout: Layout, updates: Updates, orders: Places, marks: Ints, eta: float) -> Iterator[Floats]:
    weights = stacked(layout.start, len(orders))
    for start, stop in pairwise([0, *marks.tolist()]):
        _advance(layout, weights, updates, orders, start, stop, eta)
        yield weights


@kernel
def shuffle(seeds: Ints, first: int, updates: int, rounds: int) -> Places:
    urn = np.arange(updates, dtype=np.uint32)
    orders, places = np.empty((len(seeds), rounds), np.uint32), np.empty(rounds, np.uint32)
    for row, seed in enumerate(seeds):
        for drawn in range(rounds):  # apart from the swaps, so that the processor works out several at once
            places[drawn] = place_in_urn(seed, first + row, drawn, updates)
        for drawn, place in enumerate(places):
            orders[row, rounds - 1 - drawn], urn[place] = urn[place], urn[drawn]
        # Only the first places, and the places of what was drawn, can have changed.
        for drawn in range(rounds):
            urn[drawn], urn[orders[row, drawn]] = drawn, orders[row, drawn]
    return orders


@partial(kernel, _nrt=False)  # it allocates nothing, and so counts no references
def _advance(
    layout: Layout, weights: Floats, updates: Updates, orders: Places, start: int, stop: int, eta: float
) -> None:
    for first in range(0, len(orders), _LANES):
        lanes, turns = weights[first : first + _LANES], orders[first : first + _LANES, start:stop]
        for turn in range(stop - start):
            for lane in range(len(lanes)):
                update = turns[lane, turn]
                learn(layout, lanes[lane], np.uint32(updates.leaf[update]), updates.score[update], eta)
