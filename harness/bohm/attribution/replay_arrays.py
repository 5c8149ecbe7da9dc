"""Replay in NumPy, all seeds at once, for work that is over before Numba would have loaded.

Every sum and product is taken in the order that the kernel takes it, so the two agree in every bit.
"""

import numpy as np

from bohm.attribution.arrays import Floats, Ints, Places
from bohm.attribution.draws import place_in_urn
from bohm.attribution.layout import WIDTH, Layout
from bohm.attribution.rule import LEAST_ATTRIBUTION, redistribute


def shuffle(seeds: Ints, first: int, updates: int, rounds: int) -> Places:
    rows = np.arange(len(seeds))
    urns = np.arange(updates, dtype=np.uint32).repeat(len(seeds)).reshape(updates, len(seeds))
    for drawn, places in enumerate(place_in_urn(seeds, first + rows, np.arange(rounds)[:, None], updates)):
        urns[places, rows], urns[drawn] = urns[drawn], urns[places, rows]
    return urns[:rounds][::-1].T.copy("F")


def play(layout: Layout, leaf: Ints, score: Floats, orders: Places, marks: Ints, eta: float) -> Floats:
    seeds = _Seeds(layout, len(orders))
    attribution = [seeds.attribution()]
    for turns in np.split(orders.T, marks[1:])[:-1]:
        for updates in turns.astype(np.intp):
            seeds.learn(leaf.take(updates), score.take(updates), eta)
        attribution.append(seeds.attribution())
    return np.array(attribution)


class _Seeds:
    """Weights by place in the block, block and seed. Paths have a row for each step up from a leaf."""

    def __init__(self, layout: Layout, count: int) -> None:
        blocks, width = len(layout.start) // WIDTH, (np.flatnonzero(layout.start) % WIDTH).max() + 1
        start, floor = (slots.reshape(blocks, WIDTH).T[:width, :, None] for slots in (layout.start, layout.floor))
        self._weights, self._floor = start.repeat(count, 2), floor[:, 1:].repeat(count, 2)
        self._sums, self._factors = np.ones((2, blocks, count))
        self._seeds = np.arange(count)
        steps = [layout.leaf_slots]  # a short path is filled up with the root, whose block is never summed or scaled
        while (above := layout.above[steps[-1]]).any():
            steps.append(above)
        self._paths = np.array(steps, np.int64)
        self._block_starts = self._paths // WIDTH * count
        self._slot_starts = self._paths % WIDTH * blocks * count + self._block_starts
        # Steps within one wide router have the same number.
        self._routers = None if layout.inner is None else (~layout.inner[self._paths]).cumsum(0)

    def learn(self, leaves: Ints, score: Floats, eta: float) -> None:
        slots, blocks = self._slot_starts.take(leaves, 1), self._block_starts.take(leaves, 1)
        slots += self._seeds
        blocks += self._seeds
        weights, routed = self._weights.ravel(), self._weights[:, 1:]
        own = weights.take(slots)
        weights[slots] = 0
        self._sums[1:] = _total(routed)
        others = self._sums.take(blocks)
        if self._routers is None:
            own, factor = redistribute(own, others, score, eta)
        else:
            own, factor = _across_blocks(own, others, self._routers.take(leaves, 1), score, eta)
        self._factors.fill(1)
        self._factors.ravel()[blocks] = factor
        routed *= self._factors[1:]
        weights[slots] = own
        np.maximum(routed, self._floor, out=routed)

    def attribution(self) -> Floats:
        self._weights[0, 0] = 1
        products = self._weights[self._paths % WIDTH, self._paths // WIDTH].prod(0)
        return np.asarray(np.maximum(products, LEAST_ATTRIBUTION))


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
