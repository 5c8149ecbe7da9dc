"""Logged picks and outcomes, fed to the substrate."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bohm.attribution.arrays import Floats, Ints
from bohm.attribution.compiling import inlined, kernel
from bohm.attribution.draws import uniform
from bohm.attribution.layout import Layout, stacked
from bohm.attribution.settings import first_primes
from bohm.attribution.substrate import attribute_leaves, learn

Places = NDArray[np.uint32]

BATCHES = 20
_STRATA = 101  # a prime
SEEDS = BATCHES * _STRATA
_LANES = 8  # seeds that advance together, since one alone leaves the processor waiting
_CHUNK = 1 << 22  # rounds in one call of the kernel, which cannot be interrupted
_SHORTEST_WINDOW = 512
_FORGOTTEN = 1e-4
_LEAST_SEEDS = 64


class Updates(NamedTuple):
    """Each use of a leaf, by its position in the hierarchy, with a score from 0 to 1."""

    leaf: Ints
    score: Floats


@dataclass(frozen=True)
class Replayed:
    """Attribution per leaf, along the last axis, averaged over the seeds."""

    seeds: int
    marks: Ints  # rounds, from 0 to the number replayed
    path: Floats  # at each mark
    batches: Floats  # at the end, for disjoint sets of seeds

    @property
    def final(self) -> Floats:
        return np.asarray(self.path[-1])


def replay_in_order(layout: Layout, updates: Updates, eta: float, steps: int = 1) -> Replayed:
    """Apply the updates once, as they are."""
    marks = _marks(len(updates.leaf), steps)
    path, batches = _sums(layout, len(marks)), _sums(layout, 1)
    order = np.arange(len(updates.leaf), dtype=np.uint32)[None]
    _play(layout, stacked(layout.start, 1), updates, order, 0, marks, eta, path, batches)
    return Replayed(0, marks, path, batches)


def replay_shuffled(
    layout: Layout, updates: Updates, eta: float, seeds: int | None = None, steps: int = 1, rounds: int | None = None
) -> Replayed:
    """Apply the updates, or `rounds` of them, in an order shuffled by each seed.

    Without `seeds` there are SEEDS, or fewer for a long log whose early routes still matter at the end.
    """
    rounds = len(updates.leaf) if rounds is None else rounds
    window = _window(layout, updates, rounds, eta)
    if seeds is None:
        affordable = max(SEEDS * 4 * _SHORTEST_WINDOW, _LEAST_SEEDS * rounds) // max(window, 1)
        seeds = min(SEEDS, affordable)
    return _shuffled(layout, updates, _marks(window, steps), eta, seeds)


def _window(layout: Layout, updates: Updates, rounds: int, eta: float) -> int:
    """How many of the last rounds decide the final weights.

    That is a few hundred if the picks are spread, but the whole log where rare picks settle how rare tools compare.
    So it is measured: a few seeds replay everything, and the window is twice the shortest that ends as they do.
    """
    if rounds <= 2 * _SHORTEST_WINDOW:
        return rounds
    whole = _shuffled(layout, updates, _marks(rounds, 1), eta, _LANES).batches
    window = _SHORTEST_WINDOW
    while 2 * window < rounds:
        if np.abs(_shuffled(layout, updates, _marks(window, 1), eta, _LANES).batches - whole).max() < _FORGOTTEN:
            break
        window *= 2
    return min(2 * window, rounds)


def _shuffled(layout: Layout, updates: Updates, marks: Ints, eta: float, seeds: int) -> Replayed:
    rounds = int(marks[-1])
    path, batches = _sums(layout, len(marks)), _sums(layout, min(seeds, BATCHES))
    step = max(_LANES, _CHUNK // max(rounds, 1))
    for first in range(0, seeds, step):
        orders = _orders(len(updates.leaf), rounds, first, min(first + step, seeds))
        _play(layout, stacked(layout.start, _LANES), updates, orders, first, marks, eta, path, batches)
    return Replayed(seeds, marks, path / seeds, batches / np.bincount(np.arange(seeds) % BATCHES)[:, None])


@lru_cache(maxsize=2)  # a study's cells are mostly of one length
def _orders(updates: int, rounds: int, first: int, stop: int) -> Places:
    orders = np.empty((stop - first, rounds), np.uint32)
    _draw(np.array(first_primes(stop)), first, np.arange(updates, dtype=np.uint32), orders)
    return orders


def _marks(rounds: int, steps: int) -> Ints:
    return np.linspace(0, rounds, min(steps, rounds) + 1).round().astype(np.int64)


def _sums(layout: Layout, rows: int) -> Floats:
    return np.zeros((rows, len(layout.leaf_slots)))


@kernel
def _draw(seeds: Ints, first: int, urn: Places, orders: Places) -> None:
    """Fill each seed's row from the end, so that a longer row ends as a shorter one does (Fisher–Yates).

    Every row is a uniform shuffle. But for each round, the seeds of a batch draw from different parts of the urn
    (a Latin hypercube), which takes most of the noise out of their mean when like updates lie together.
    """
    rounds = orders.shape[1]
    for row in range(len(orders)):
        number = first + row
        hypercube, member = number // SEEDS * BATCHES + number % BATCHES, number // BATCHES % _STRATA
        for drawn in range(rounds):
            stride, offset = divmod(np.uint32(uniform(hypercube, ~drawn) * _STRATA * (_STRATA - 1)), np.uint32(_STRATA))
            stratum = np.uint32((stride + 1) * member + offset) % np.uint32(_STRATA)
            place = drawn + int((stratum + uniform(seeds[number], drawn)) * ((len(urn) - drawn) / _STRATA))
            place = min(place, len(urn) - 1)
            orders[row, rounds - 1 - drawn], urn[place] = urn[place], urn[drawn]
        # Only the first places, and the places of what was drawn, can have changed.
        for drawn in range(rounds):
            urn[drawn], urn[orders[row, drawn]] = drawn, orders[row, drawn]


@kernel
def _play(
    layout: Layout,
    weights: Floats,
    updates: Updates,
    orders: Places,
    first_seed: int,
    marks: Ints,
    eta: float,
    path: Floats,
    batches: Floats,
) -> None:
    """Add each order's attribution to `path` at every mark, and to its batch at the end."""
    attribution = np.empty(path.shape[1])
    for row in range(0, len(orders), len(weights)):
        lanes = orders[row : row + len(weights)]
        for lane in range(len(lanes)):
            for slot in range(len(layout.start)):
                weights[lane, slot] = layout.start[slot]
        for mark in range(len(marks)):
            _advance(layout, weights, updates, lanes, marks[max(mark - 1, 0)], marks[mark], eta)
            for lane in range(len(lanes)):
                _add_attribution(layout, weights[lane], attribution, path[mark])
        for lane in range(len(lanes)):
            _add_attribution(layout, weights[lane], attribution, batches[(first_seed + row + lane) % len(batches)])


@inlined
def _advance(
    layout: Layout, weights: Floats, updates: Updates, lanes: Places, start: int, stop: int, eta: float
) -> None:
    for turn in range(start, stop):
        for lane in range(len(lanes)):
            update = lanes[lane, turn]
            learn(layout, weights[lane], np.uint32(updates.leaf[update]), updates.score[update], eta)


@inlined
def _add_attribution(layout: Layout, weights: Floats, attribution: Floats, total: Floats) -> None:
    attribute_leaves(layout, weights, attribution)
    for leaf in range(len(total)):
        total[leaf] += attribution[leaf]
