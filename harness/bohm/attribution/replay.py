"""Logged picks and outcomes, fed to the substrate."""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from importlib import import_module
from typing import Protocol

import numpy as np

from bohm.attribution import replay_arrays
from bohm.attribution.arrays import Floats, Ints, Places
from bohm.attribution.draws import BATCHES, STRATA
from bohm.attribution.layout import Layout, leaf_shares
from bohm.attribution.rule import Updates
from bohm.attribution.settings import first_primes

SEEDS = BATCHES * STRATA
_PROBES = 8  # seeds that find out how much of a long log matters
_ROUNDS_AT_ONCE, _WEIGHTS_AT_ONCE = 1 << 22, 1 << 18  # so that Ctrl-C is heard, and the weights stay in the cache
_SHORTEST_WINDOW = 512
_FORGOTTEN = 1e-4
_LEAST_SEEDS = 64
# What it takes to load the kernel, and what NumPy takes for a round and for each seed's slot in it. They are seconds on
# one machine, of which only the ratios matter.
_LOADING_COST, _ROUND_COST, _SLOT_COST = 0.6, 15e-6, 0.5e-9
_MOST_IN_URNS = 1 << 25  # NumPy keeps an urn for each seed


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


class _Engine(Hashable, Protocol):
    def shuffle(self, seeds: Ints, first: int, updates: int, rounds: int) -> Places:
        """A row for each seed, numbered from `first`. Rows fill from the end: long ones end as short ones do."""

    def play(self, layout: Layout, updates: Updates, orders: Places, marks: Ints, eta: float) -> Iterator[Floats]:
        """The weights at each mark, with a row for each order."""


class _Engines:
    """NumPy starts at once; the kernel is some four times as fast, once loaded. Their results are the same."""

    def __init__(self) -> None:
        self._spent = 0.0
        self._kernel: _Engine | None = None
        self.spares_memory = False

    def choose(self, layout: Layout, updates: int, rounds: int, seeds: int, foreseen: int) -> _Engine:
        """The kernel, once the work foreseen would repay its loading, or the work done so far has, twice over."""
        cost = rounds * (_ROUND_COST + seeds * len(layout.start) * _SLOT_COST) * (1 if layout.inner is None else 2)
        self._spent += cost
        is_repaid = max(cost * foreseen, self._spent / 2) > _LOADING_COST and not self.spares_memory
        if is_repaid or seeds * updates > _MOST_IN_URNS:
            self._kernel = import_module("bohm.attribution.replay_kernel")
        return self._kernel or replay_arrays


_engines = _Engines()


@contextmanager
def sparing_memory() -> Iterator[None]:
    """Within it, replays take a little longer rather than load the kernel, which holds about 150 MB."""
    _engines.spares_memory = True
    try:
        yield
    finally:
        _engines.spares_memory = False


def replay_in_order(layout: Layout, updates: Updates, eta: float, steps: int = 1, foreseen: int = 1) -> Replayed:
    """Apply the updates once, as they are. `foreseen` is about how many such replays the caller will ask for."""
    rounds = len(updates.leaf)
    marks, order = _marks(rounds, steps), np.arange(rounds, dtype=np.uint32)[None]
    played = _engines.choose(layout, rounds, rounds, 1, foreseen).play(layout, updates, order, marks, eta)
    path = np.vstack([leaf_shares(layout, weights) for weights in played])
    return Replayed(0, marks, path, path[-1:])


def replay_shuffled(
    layout: Layout,
    updates: Updates,
    eta: float,
    seeds: int | None = None,
    steps: int = 1,
    rounds: int | None = None,
    foreseen: int = 1,
) -> Replayed:
    """Apply the updates, or `rounds` of them, in an order shuffled by each seed.

    Without `seeds` there are SEEDS, or fewer for a long log whose early routes still matter at the end.
    """
    rounds = len(updates.leaf) if rounds is None else rounds
    window = _window(layout, updates, rounds, eta, foreseen)
    if seeds is None:
        affordable = max(SEEDS * 4 * _SHORTEST_WINDOW, _LEAST_SEEDS * rounds) // max(window, 1)
        seeds = min(SEEDS, affordable)
    return _shuffled(layout, updates, _marks(window, steps), eta, seeds, foreseen)


def _window(layout: Layout, updates: Updates, rounds: int, eta: float, foreseen: int) -> int:
    """How many of the last rounds decide the final weights.

    That is a few hundred if the picks are spread, but the whole log where rare picks settle how rare tools compare.
    So it is measured: a few seeds replay everything, and the window is twice the shortest that ends as they do.
    """

    def ending(last: int) -> Floats:
        return _shuffled(layout, updates, _marks(last, 1), eta, _PROBES, foreseen).batches

    if rounds <= 2 * _SHORTEST_WINDOW:
        return rounds
    whole, window = ending(rounds), _SHORTEST_WINDOW
    while 2 * window < rounds and np.abs(ending(window) - whole).max() >= _FORGOTTEN:
        window *= 2
    return min(2 * window, rounds)


def _shuffled(layout: Layout, updates: Updates, marks: Ints, eta: float, seeds: int, foreseen: int) -> Replayed:
    rounds, leaves = int(marks[-1]), len(layout.leaf_slots)
    engine = _engines.choose(layout, len(updates.leaf), rounds, seeds, foreseen)
    path, batches = np.zeros((len(marks), leaves)), np.zeros((min(seeds, BATCHES), leaves))
    step = max(_PROBES, min(_ROUNDS_AT_ONCE // max(rounds, 1), _WEIGHTS_AT_ONCE // len(layout.start)))
    for first in range(0, seeds, step):
        orders = _orders(engine, len(updates.leaf), rounds, first, min(first + step, seeds))
        for mark, weights in enumerate(engine.play(layout, updates, orders, marks, eta)):
            shares = leaf_shares(layout, weights)
            path[mark] += shares.sum(0)
        for row in range(min(len(orders), BATCHES)):
            batches[(first + row) % BATCHES] += shares[row::BATCHES].sum(0)
    return Replayed(seeds, marks, path / seeds, batches / np.bincount(np.arange(seeds) % BATCHES)[:, None])


@lru_cache(maxsize=2)  # a study's cells are mostly of one length
def _orders(engine: _Engine, updates: int, rounds: int, first: int, stop: int) -> Places:
    return engine.shuffle(np.array(first_primes(stop)[first:]), first, updates, rounds)


def _marks(rounds: int, steps: int) -> Ints:
    return np.linspace(0, rounds, min(steps, rounds) + 1).round().astype(np.int64)
