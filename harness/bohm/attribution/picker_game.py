"""What a picker's deployed routes and sampled menus say about the menus that it was not shown.

Figures come by case, and their spread holds both the differences between problems and the luck of the draws. A case
is predicted by a model that saw none of its problem's picks, so its errors correct the model without bias.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import product
from math import comb

import numpy as np

from bohm.attribution.arrays import Floats, Ints, Masks
from bohm.attribution.choice_model import Choices, appeal, pick_chances, predictions, traits_of
from bohm.attribution.menus import Regions, members, sum_by
from bohm.attribution.picker_sampling import menu_weight

_FOLDS = 5
_NEAR_DRAWS = 30  # at least, to correct the prediction for one menu


@dataclass(frozen=True)
class PickerGame:
    """A pick is a tool's place among the players, or -1 if it was invalid."""

    problem: Ints  # by case, as are the next three
    scores: Floats  # (cases, tools)
    places: Floats  # (cases, tools): in the order shown
    deployed: Ints
    case: Ints  # by draw, rising, as are the next three
    menu: Masks
    chance: Floats
    pick: Ints

    @property
    def players(self) -> int:
        return int(self.scores.shape[1])

    def shapley(self) -> tuple[Floats, Floats]:
        """(cases, tools) twice: by the model with the outcomes seen put in, and unbiased for any driver.

        Each case's values sum to the score of its deployed route.
        """
        tools, valid = self.players, self._valid[:, None]
        values, predicted = predictions(self._appeals, self.scores, self.case, self._offered)
        values = valid * values
        if tools > 1:  # a menu of one tool is never invalid
            spared = (1 - valid) * self.scores / (tools - 1)
            values += spared - spared.mean(1, keepdims=True)
        values += (_picked(self.scores, self.deployed) - values.sum(1))[:, None] / tools
        errors = _picked(self.scores[self.case], self.pick) - self._valid[self.case] * predicted
        moves = errors[:, None] * Regions.single(tools, self.case, self.menu).shapley(tools)
        seen, scaled = (sum_by(self.case, rows, len(values)) for rows in (moves, moves / self.chance[:, None]))
        return values + seen, values + scaled

    def at(self, menu: int) -> Floats:
        """By case, the score with a menu of several tools.

        The model is corrected by its errors on the nearest menus: that very menu, where it was drawn often enough.
        """
        predicted = (pick_chances(self._appeals[self.case], self._offered) * self.scores[self.case]).sum(1)
        errors = _picked(self.scores[self.case], self.pick) - self._valid[self.case] * predicted
        weights = np.where(self.menu == menu, 1, 0) + (1 / self.chance - 1) * self._nearness(menu)
        return self.expected(menu, self.scores) + np.bincount(self.case, weights * errors, len(self.scores))

    def expected(self, menu: int, worth: Floats) -> Floats:
        """By case and by the model alone, the worth of the pick from that menu, given each tool's."""
        offered = members(np.array([menu], np.uint64), self.players)
        return np.asarray(self._valid * (pick_chances(self._appeals, offered) * np.where(offered, worth, 0)).sum(1))

    def _nearness(self, menu: int) -> Floats:
        """By draw, its menu's share in a mean over the menus near this one. Shorter menus are the nearest."""
        tools, size = self.players, menu.bit_count()
        removed, added = (np.bitwise_count(masks) for masks in (~self.menu & menu, self.menu & ~np.uint64(menu)))
        distance = removed + size * added.astype(np.int64)
        reach = np.sort(distance)[:_NEAR_DRAWS].max(initial=0)
        total = sum(
            comb(size, fewer) * comb(tools - size, more) * menu_weight(tools, size - fewer + more)
            for fewer, more in product(range(size + 1), range(tools - size + 1))
            if fewer + size * more <= reach and 1 < size - fewer + more < tools
        )
        weights = np.array([menu_weight(tools, held) / total if held > 1 else 0 for held in range(tools)])
        return np.where(distance <= reach, weights[np.bitwise_count(self.menu)], 0)

    @cached_property
    def _offered(self) -> Floats:
        return members(self.menu, self.players)

    @cached_property
    def _appeals(self) -> Floats:
        """(cases, tools), each by the model of the other folds."""
        traits = traits_of(self.scores, self.places, self.deployed)
        before_any = traits_of(self.scores, self.places, np.full_like(self.deployed, -1))
        pick = np.concatenate([self.deployed, self.pick])
        choices = Choices(
            np.concatenate([before_any, traits[self.case]]),
            np.concatenate([np.ones_like(self.scores), self._offered]),
            pick,
        )
        folds = self.problem % _FOLDS
        fold_of_pick = np.concatenate([folds, folds[self.case]])
        appeals, terms = np.empty_like(self.scores), np.zeros(sum(traits.shape[1:]))
        for fold in np.unique(folds):
            terms = choices.where((fold_of_pick != fold) & (pick >= 0)).fitted(terms)
            appeals[folds == fold] = appeal(traits[folds == fold], terms)
        return appeals

    @cached_property
    def _valid(self) -> Floats:
        """By case, the chance of a valid pick: as on the other problems whose deployed pick was as valid."""
        kind = (self.deployed < 0).astype(np.int64)
        counts = np.column_stack([self.pick < 0, np.ones(len(self.pick))])
        in_all, alike = sum_by(kind[self.case], counts, 2), 2 * self.problem + kind
        invalid, drawn = (in_all[kind] - sum_by(alike[self.case], counts, alike.max() + 1)[alike]).T
        return np.asarray(1 - invalid / (drawn + 1))


def _picked(worth: Floats, pick: Ints) -> Floats:
    return np.where(pick >= 0, worth[np.arange(len(pick)), pick], 0)
