"""Replay in NumPy, all seeds at once, for work that is over before Numba would have loaded.

Every sum and product is taken in the order that the kernel takes it, so the two agree in every bit.
"""

from collections.abc import Iterator

import numpy as np

from bohm.attribution.arrays import Floats, Ints, Places
from bohm.attribution.draws import place_in_urn
from bohm.attribution.layout import WIDTH, Layout
from bohm.attribution.rule import Updates, redistribute


def shuffle(seeds: Ints, first: int, updates: int, rounds: int) -> Places:
    rows = np.arange(len(seeds))
    urns = np.arange(updates, dtype=np.uint32).repeat(len(seeds)).reshape(updates, len(seeds))
    for drawn, places in enumerate(place_in_urn(seeds, first + rows, np.arange(rounds)[:, None], updates)):
        urns[places, rows], urns[drawn] = urns[drawn], urns[places, rows]
    return urns[:rounds][::-1].T.copy("F")


def play(layout: Layout, updates: Updates, orders: Places, marks: Ints, eta: float) -> Iterator[Floats]:
    seeds = _Seeds(layout, len(orders))
    for turns in np.split(orders.T, marks)[:-1]:
        for turn in turns.astype(np.intp):
            seeds.learn(updates.leaf.take(turn), updates.score.take(turn), eta)
        yield seeds.weights.T


class _Seeds:
    """Each seed has a column. A path has a row for each step up from a leaf."""

    def __init__(self, layout: Layout, count: int) -> None:
        self.weights, self._columns = layout.start[:, None].repeat(count, 1), np.arange(count)
        # By block, place and seed. A short path is filled up with the root, whose block is never summed or scaled.
        used = np.s_[1:, : (np.flatnonzero(layout.start) % WIDTH).max() + 1]
        self._blocks = self.weights.reshape(-1, WIDTH, count)[used]
        self._floor = layout.floor.reshape(-1, WIDTH, 1)[used].repeat(count, 2)
        self._sums, self._factors = np.ones((2, len(layout.start) // WIDTH, count))
        steps = [layout.leaf_slots]
        while (above := layout.above[steps[-1]]).any():
            steps.append(above)
        paths = np.array(steps, np.int64)
        self._slot_rows, self._block_rows = paths * count, paths // WIDTH * count
        # Steps within one wide router have the same number.
        self._routers = None if layout.inner is None else (~layout.inner[paths]).cumsum(0)

    def learn(self, leaves: Ints, score: Floats, eta: float) -> None:
        slots, blocks = (rows.take(leaves, 1) + self._columns for rows in (self._slot_rows, self._block_rows))
        own = self.weights.take(slots)
        self.weights.ravel()[slots] = 0
        self._sums[1:] = _total(self._blocks.swapaxes(0, 1))
        others = self._sums.take(blocks)
        if self._routers is None:
            own, factor = redistribute(own, others, score, eta)
        else:
            own, factor = _across_blocks(own, others, self._routers.take(leaves, 1), score, eta)
        self._factors.fill(1)
        self._factors.ravel()[blocks] = factor
        self._blocks *= self._factors[1:, None]
        self.weights.ravel()[slots] = own
        np.maximum(self._blocks, self._floor, out=self._blocks)


def _total(rows: Floats) -> Floats:
    """The sum of up to eight rows, by halves."""
    for half in (4, 2, 1):
        if len(rows) > half:
            rows, upper = rows[:half].copy(), rows[half:]
            rows[: len(upper)] += upper
    return np.asarray(rows[0])


def _across_blocks(weight: Floats, others: Floats, router: Ints, score: Floats, eta: float) -> tuple[Floats, Floats]:
    """Each step's new weight and its siblings' factor, where a router may take several steps."""
    own, rest, share = weight.copy(), others.copy(), np.ones_like(weight)
    for up in range(1, len(weight)):
        same = router[up:] == router[:-up]
        outer = np.where(same, weight[up:], 1)
        own[:-up] *= outer
        share[:-up] *= outer
        rest[:-up] = rest[:-up] * outer + np.where(same, others[up:], 0)
    own, factor = redistribute(own, rest, score, eta)
    is_part = np.zeros(weight.shape, np.bool_)
    for step, same in enumerate(router[1:] == router[:-1]):
        own[step + 1] = np.where(same, own[step] + factor[step] * share[step] * others[step], own[step + 1])
        factor[step + 1] = np.where(same, factor[step], factor[step + 1])
        is_part[step : step + 2] |= same
    growth = factor * share
    whole = np.where(is_part, own + growth * others, 1)
    return own / whole, growth / whole
