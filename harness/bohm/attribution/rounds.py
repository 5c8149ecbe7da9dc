"""Let the substrate route for many rounds and seeds, against known chances of passing."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from math import ceil
from threading import Event
from typing import NamedTuple

import numpy as np

from bohm.attribution.arrays import Floats, Ints, Places
from bohm.attribution.compiling import called, kernel
from bohm.attribution.draws import STEP, drawn_from, state_at, uniform
from bohm.attribution.hierarchy import Hierarchy
from bohm.attribution.layout import Layout, lay_out, leaf_shares, stacked
from bohm.attribution.settings import EPSILON, ETA, check_rates
from bohm.attribution.substrate import learn, pick
from bohm.errors import BohmError

MAX_ROUNDS = 10**12
MAX_NUMBERS = 10**8  # in the results: 800 MB

# A round is a chain of steps that each wait for the last, so a core advances this many seeds side by side.
_LANES = 10
_ROUNDS_DRAWN_AT_ONCE = 32
# One call of the kernel lasts some tens of milliseconds; between calls, progress shows and Ctrl-C is heard.
_ROUNDS_PER_CALL = 2**21
_SEED_SLOTS_PER_BATCH = 2**15


@dataclass(frozen=True)
class Runs:
    """What each seed came to. The first axis is the seed and the last the leaf."""

    checkpoints: list[int]
    trajectory: Floats  # the attribution after each checkpoint's round; the last is the final read-out
    averaged: Floats  # the mean attribution over the rounds after the first quarter
    outcomes: Floats  # a leaf's fails (0) and passes (1); a score counts partly as each

    @property
    def final(self) -> Floats:
        return self.trajectory[:, -1]


class _Task(NamedTuple):
    layout: Layout
    chance: Floats
    is_matrix: bool
    eta: float
    unaveraged: int


class _State(NamedTuple):
    """A row for each seed."""

    seeds: Ints
    weights: Floats
    credit: Floats
    order: Places
    outcomes: Floats


def play(
    hierarchy: Hierarchy,
    chance: Floats,
    seeds: Sequence[int],
    rounds: int,
    *,
    eta: float = ETA,
    epsilon: float = EPSILON,
    points: int = 1,
    threads: int | None = None,
    progress: Callable[[int], None] = lambda _: None,
) -> Runs:
    """Run every seed for this many rounds, and read the attribution at `points` evenly spaced ones.

    `chance` is each leaf's chance of passing. If it has a row per problem, it holds the scores themselves, and each
    seed takes the rows in an order of its own, one a round. `progress` is told of each batch of rounds, counted over
    all seeds, from any thread.
    """
    is_matrix, chance = np.ndim(chance) > 1, np.array(chance, np.float64, order="C", ndmin=2)
    check_rates(eta, epsilon)
    _check_size(len(hierarchy.leaves), chance, len(seeds), rounds, points, threads)
    points = min(points, rounds)
    runs = Runs(
        checkpoints=[rounds * point // points for point in range(1, points + 1)],
        trajectory=np.empty((len(seeds), points, len(hierarchy.leaves))),
        averaged=np.empty((len(seeds), len(hierarchy.leaves))),
        outcomes=np.empty((len(seeds), 2, len(hierarchy.leaves))),
    )
    task = _Task(lay_out(hierarchy, epsilon), chance, is_matrix, float(eta), rounds // 4)
    threads = threads or (len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1)
    size = _batch_size(len(seeds), len(task.layout.start), rounds, threads)
    stop = Event()
    work = partial(_run_batch, task, np.array(seeds, np.int64), runs, stop, progress)
    with ThreadPoolExecutor(threads) as pool:
        try:
            list(pool.map(work, (slice(first, first + size) for first in range(0, len(seeds), size))))
        finally:
            stop.set()
    return runs


def _batch_size(seeds: int, slots: int, rounds: int, threads: int) -> int:
    """Short runs go in large batches, to spread the cost of a call. Every thread gets as many batches."""
    most = max(_LANES, min(_SEED_SLOTS_PER_BATCH // slots, _ROUNDS_PER_CALL // rounds))
    return ceil(seeds / (threads * ceil(seeds / (threads * most))))


def _check_size(leaves: int, chance: Floats, seeds: int, rounds: int, points: int, threads: int | None) -> None:
    if not 1 <= rounds <= MAX_ROUNDS:
        raise BohmError(f"rounds must be from 1 to {MAX_ROUNDS:,}, not {rounds}.")
    if chance.shape not in ((1, leaves), (rounds, leaves)) or not ((chance >= 0) & (chance <= 1)).all():
        raise BohmError("Each leaf needs a chance of passing from 0 to 1, or one for each round.")
    for name, count in (("seeds", seeds), ("points", points), ("threads", threads)):
        if count is not None and count < 1:
            raise BohmError(f"{name} must be at least 1, not {count}.")
    if seeds * leaves * (min(points, rounds) + 3) > MAX_NUMBERS:
        raise BohmError(
            f"{seeds:,} seeds × {leaves:,} leaves at {points:,} point(s) in time would give more than "
            f"{MAX_NUMBERS:,} numbers. Ask for fewer seeds or points."
        )


def _run_batch(
    task: _Task, seeds: Ints, runs: Runs, stop: Event, progress: Callable[[int], None], batch: slice
) -> None:
    count, start = len(seeds[batch]), task.layout.start
    order = np.zeros((count, len(task.chance)), np.uint32)
    outcomes = np.zeros((count, len(task.layout.leaf_slots), 2))  # apart, so that no two threads share a cache line
    state = _State(seeds[batch], stacked(start, count), stacked(start * 0, count), order, outcomes)
    done = 0
    for point, checkpoint in enumerate(runs.checkpoints):
        while done < checkpoint:
            if stop.is_set():
                return
            step = min(_ROUNDS_PER_CALL // count, checkpoint - done)
            _advance(task, state, done, done + step)
            progress(step * count)
            done += step
        runs.trajectory[batch, point] = leaf_shares(task.layout, state.weights)
    runs.outcomes[batch] = outcomes.swapaxes(1, 2)
    sums = np.ascontiguousarray(leaf_shares(task.layout, state.weights, state.credit))  # one seed sums as many do
    runs.averaged[batch] = sums / sums.sum(1, keepdims=True)


@kernel
def _advance(task: _Task, state: _State, start: int, stop: int) -> None:
    draws = np.empty((_LANES, _ROUNDS_DRAWN_AT_ONCE * (task.layout.picks + 1)))
    slots = np.zeros(_LANES, np.uint32)
    if start == 0:
        for row, seed in enumerate(state.seeds):
            _shuffle(seed, state.order[row])
    for first in range(0, len(state.seeds), _LANES):
        rows = slice(first, first + _LANES)
        lanes = _State(
            state.seeds[rows], state.weights[rows], state.credit[rows], state.order[rows], state.outcomes[rows]
        )
        for begin in range(start, stop, _ROUNDS_DRAWN_AT_ONCE):
            _draw(lanes.seeds, begin * (task.layout.picks + 1), draws)
            _advance_lanes(task, lanes, draws, slots, begin, min(begin + _ROUNDS_DRAWN_AT_ONCE, stop))


@called
def _shuffle(seed: int, order: Places) -> None:
    """Fill `order` with 0, 1, 2, … in a random order. It uses the negative positions, which routing never reads."""
    for row in range(len(order)):
        other = int(uniform(seed, ~row) * (row + 1))
        order[row] = order[other]
        order[other] = row


@called  # inlined, its constants would crowd those of a round out of the processor's registers
def _draw(seeds: Ints, first: int, draws: Floats) -> None:
    for lane in range(len(seeds)):
        generator = state_at(seeds[lane], first)
        for position in range(draws.shape[1]):
            draws[lane, position] = drawn_from(generator)
            generator += STEP


@called
def _advance_lanes(task: _Task, state: _State, draws: Floats, slots: Places, start: int, stop: int) -> None:
    """A round has a draw for each pick that it may take, then one for the outcome."""
    layout, lanes, per_round = task.layout, len(state.seeds), task.layout.picks + 1
    for now in range(start, stop):
        first = (now - start) * per_round
        for position in range(first, first + layout.picks):
            for lane in range(lanes):
                if layout.below[slots[lane]] > 0:
                    draw = draws[lane, np.uint64(position)]
                    slots[lane] = pick(layout, state.weights[lane], state.credit[lane], slots[lane], draw)
        for lane in range(lanes):
            leaf = np.uint32(~layout.below[slots[lane]])
            problem = state.order[lane, now] if len(task.chance) > 1 else np.uint32(0)
            chance = task.chance[problem, leaf]
            score = chance if task.is_matrix else np.float64(draws[lane, np.uint64(first + layout.picks)] < chance)
            state.outcomes[lane, leaf, 0] += 1 - score
            state.outcomes[lane, leaf, 1] += score
            learn(layout, state.weights[lane], leaf, score, task.eta)
            slots[lane] = 0
            state.credit[lane, 0] = now >= task.unaveraged  # the root's attribution, if this round counts
