"""What an agent's sampled routes say about the menus that were not run. A case is one repeat of one problem.

Estimates come as a figure for each case. Their mean is the estimate, and their spread holds both the differences
between problems and the luck of the draws, so that resampling problems gives an interval that includes sampling error.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from math import factorial
from typing import Self

import numpy as np

from bohm.attribution.agent_sampling import MAX_PLAYERS, regions
from bohm.attribution.arrays import Flags, Floats, Ints, Masks


@dataclass(frozen=True)
class Regions:
    """Sets of menus, each those of one case that hold all of `present` and none of `absent`."""

    case: Ints
    present: Masks
    absent: Masks

    def where(self, rows: Ints) -> Self:
        return type(self)(self.case[rows], self.present[rows], self.absent[rows])

    def holding(self, menu: int) -> Flags:
        return np.asarray((self.present & ~np.uint64(menu) | self.absent & np.uint64(menu)) == 0)

    def mass(self) -> Floats:
        """The chance that a menu is in each, when every size is equally likely."""
        return _chances()[np.bitwise_count(self.present), np.bitwise_count(self.absent)]

    def shapley(self, players: int) -> Floats:
        """(regions, players): the Shapley values of the game that is worth 1 in the region and 0 elsewhere."""
        present, absent = (np.bitwise_count(masks).astype(np.int64) for masks in (self.present, self.absent))
        gains, losses = _chances()[present - 1, absent], _chances()[present, absent - 1]
        return members(self.present, players) * gains[:, None] - members(self.absent, players) * losses[:, None]

    def interactions(self, players: int, player: int) -> Floats:
        """In that same game, each other player's Shapley value in what this one adds."""
        tool = np.uint64(1 << player)
        sign = np.select([self.present & tool > 0, self.absent & tool > 0], [1, -1])
        released = Regions(self.case, self.present & ~tool, self.absent & ~tool)
        return np.asarray(sign[:, None] * released.shapley(players))

    def group_value(self, group: int, others: Sequence[int]) -> Floats:
        """In that same game played by groups, whose members come and go together: one group's Shapley value."""
        groups = np.array([group, *others], np.uint64)
        present, absent = ((masks[:, None] & groups) > 0 for masks in (self.present, self.absent))
        sign = np.select([(present & absent).any(1), present[:, 0], absent[:, 0]], [0, 1, -1])
        return np.asarray(sign * _chances()[present[:, 1:].sum(1), absent[:, 1:].sum(1)])


@dataclass(frozen=True)
class Survey:
    """The routes of every case, and the regions into which each case's search cut its menus."""

    players: int
    cases: int
    routes: Regions  # a single menu each
    needed: Masks
    chance: Floats  # of being drawn; NaN for a route of the search
    outcomes: Floats  # (routes, measures), the score first
    regions: Regions
    region: Ints  # each route's
    source: Ints  # by region, the route that predicts it, or else the nearest route of the search
    is_open: Flags  # by region: no route predicts it

    @classmethod
    def of(cls, players: int, case: Ints, menu: Masks, needed: Masks, chance: Floats, outcomes: Floats) -> Self:
        """From a row for each route. Cases count from 0, and each has its full and its empty menu."""
        order = np.lexsort([menu, ~np.isnan(chance), case])
        case, menu, needed, chance = case[order], menu[order], (needed & menu)[order], chance[order]
        starts = np.searchsorted(case, np.arange(case[-1] + 2))
        searched = np.bincount(case[np.isnan(chance)]).tolist()
        menus, used = menu.tolist(), needed.tolist()
        cuts = [
            _cut(players, tuple(menus[start : start + count]), tuple(used[start : start + count]))
            for start, count in zip(starts.tolist(), searched, strict=False)
        ]
        owner = np.repeat(np.arange(len(cuts)), [len(cut) for cut in cuts])
        present, absent, source, is_open = np.concatenate(cuts).T
        found, routes = Regions(owner, present, absent), Regions(case, menu, menu ^ np.uint64((1 << players) - 1))
        places = _places(routes, found)
        source = source.astype(np.int64) + starts[owner]
        return cls(players, len(cuts), routes, needed, chance, outcomes[order], found, places, source, is_open > 0)

    @property
    def drawn(self) -> Flags:
        return ~np.isnan(self.chance)

    def score_at(self, menu: int) -> Floats:
        """By case, for the full or the empty menu."""
        return np.asarray(self.outcomes[self.routes.present == menu, 0])

    def predicted(self) -> Floats:
        """The score of each region. Where nothing predicts it, the agent has lost a tool that it needed."""
        return np.where(self.is_open, self.score_at(0)[self.regions.case], self.outcomes[self.source, 0])

    def unbiased(self, worth: Callable[[Regions], Floats]) -> Floats:
        """By case, a weighted sum of scores over menus, given the weight that falls on each region.

        It is the prediction, plus its errors divided by their chances (Horvitz and Thompson, 1952), whatever the agent.
        """
        predicted = self.predicted()
        errors = (self.outcomes[:, 0] - predicted[self.region]) / np.nan_to_num(self.chance, nan=1)

        def summed(sets: Regions, values: Floats) -> Floats:
            counted = sets.where(rows := np.flatnonzero(values))
            return sum_by(counted.case, worth(counted) * values[rows, None], self.cases)

        return summed(self.regions, predicted) + summed(self.routes, errors)


def members(menus: Masks, players: int) -> Floats:
    """One row a menu, with 1 for each player on it."""
    as_bytes = np.ascontiguousarray(menus, "<u8").view(np.uint8).reshape(-1, 8)
    return np.unpackbits(as_bytes, axis=1, count=players, bitorder="little").astype(np.float64)


def sum_by(groups: Ints, rows: Floats, count: int) -> Floats:
    return np.column_stack([np.bincount(groups, column, count) for column in rows.T])


@cache
def _chances() -> Floats:
    """Entry (a, b): the chance that in a random order a given players come before another, and b given ones after."""
    counts = range(MAX_PLAYERS + 1)
    return np.array([[factorial(a) * factorial(b) / factorial(a + b + 1) for b in counts] for a in counts])


@lru_cache(maxsize=4096)
def _cut(players: int, menus: tuple[int, ...], needed: tuple[int, ...]) -> Masks:
    """A row for each region of one search: present, absent, its source's place among the menus, whether it is open."""

    def nearest(absent: int) -> int:
        return max(menus, key=lambda menu: (menu ^ absent).bit_count())

    return np.array(
        [
            (present, absent, menus.index(nearest(absent) if source is None else source), source is None)
            for present, absent, source in regions(players, dict(zip(menus, needed, strict=True)))
        ],
        np.uint64,
    )


def _places(routes: Regions, found: Regions) -> Ints:
    """The region of its case that each route is in. All routes try their first region together, then the next."""
    places = np.searchsorted(found.case, routes.case)
    pending = np.arange(len(places))
    while len(pending):
        tried = places[pending]
        misfit = found.present[tried] & routes.absent[pending] | found.absent[tried] & routes.present[pending]
        pending = pending[misfit > 0]
        places[pending] += 1
    return places
