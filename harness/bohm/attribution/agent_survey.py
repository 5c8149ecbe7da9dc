"""What an agent's sampled routes say about the menus that were not run. A case is one repeat of one problem.

Estimates come as a figure for each case. Their mean is the estimate, and their spread holds both the differences
between problems and the luck of the draws, so that resampling problems gives an interval that includes sampling error.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np

from bohm.attribution.agent_sampling import regions
from bohm.attribution.arrays import Flags, Floats, Ints, Masks
from bohm.attribution.menus import Regions, sum_by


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
        found, routes = Regions(owner, present, absent), Regions.single(players, case, menu)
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

    def total(
        self, worth: Callable[[Regions], Floats], parts: Regions, predicted: Floats, part: Ints, chance: Floats
    ) -> Floats:
        """By case, a weighted sum of scores over menus, given the weight that falls on each region.

        It is the prediction for these `parts`, plus each route's error against its own `part`, divided by its chance.
        """

        def summed(sets: Regions, values: Floats) -> Floats:
            counted = sets.where(rows := np.flatnonzero(values))
            return sum_by(counted.case, worth(counted) * values[rows, None], self.cases)

        errors = (self.outcomes[:, 0] - predicted[part]) / np.nan_to_num(chance, nan=1)
        return summed(parts, predicted) + summed(self.routes, errors)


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
