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
from bohm.attribution.choice_model import Choices, pick_chances, predictions, traits_of
from bohm.attribution.menus import Regions, members, menu_weight, sum_by

_FOLDS = 5
_NEAR_DRAWS = 5  # at least, to correct the prediction for one menu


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
        tools, (appeals, no_slip) = self.players, self._model
        values, predicted = predictions(appeals, no_slip * self.scores, self.case, self._offered)
        if tools > 1:  # a menu of one tool is never invalid
            valid = no_slip * appeals[:, :-1] / (appeals[:, :-1] + appeals[:, -1:])
            spared = (1 - valid) * self.scores / (tools - 1)
            values += spared - spared.mean(1, keepdims=True)
        values += (_picked(self.scores, self.deployed) - values.sum(1))[:, None] / tools
        errors = _picked(self.scores[self.case], self.pick) - predicted
        moves = errors[:, None] * Regions.single(tools, self.case, self.menu).shapley(tools)
        seen, scaled = (sum_by(self.case, rows, len(values)) for rows in (moves, moves / self.chance[:, None]))
        return values + seen, values + scaled

    def at(self, menu: int) -> tuple[Floats, Floats]:
        """(cases, 1) twice, likewise: the score with a menu of several tools.

        Where that very menu was hardly ever drawn, the errors on the nearest ones stand in for its own.
        """
        cases = len(self.scores)
        errors = _picked(self.scores[self.case], self.pick) - self._expected(self.case, self._offered, self.scores)
        seen = np.bincount(self.case, np.where(self.menu == menu, errors, 0), cases)
        modelled = self.expected(menu, self.scores) + seen
        unseen = np.bincount(self.case, errors * (1 / self.chance - 1) * self._nearness(menu), cases)
        return modelled[:, None], (modelled + unseen)[:, None]

    def expected(self, menu: int, worth: Floats) -> Floats:
        """By case and by the model alone, the worth of the pick from that menu, given each tool's."""
        return self._expected(np.arange(len(worth)), members(np.array([menu], np.uint64), self.players), worth)

    def _expected(self, case: Ints, offered: Floats, worth: Floats) -> Floats:
        appeals, no_slip = self._model
        chances = no_slip[case] * pick_chances(appeals[case], offered)[:, :-1]
        return np.asarray((chances * np.where(offered, worth[case], 0)).sum(1))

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
    def _model(self) -> tuple[Floats, Floats]:
        """Each case's appeals and its chance of no slip, (cases, options) and (cases, 1), from the other folds."""
        traits = traits_of(self.scores, self.places, self.deployed)
        choices = Choices(
            np.concatenate([traits_of(self.scores, self.places), traits[self.case]]),
            np.concatenate([np.ones_like(self.scores), self._offered]),
            np.concatenate([self.deployed, self.pick]),
        )
        folds = self.problem % _FOLDS
        fold_of_pick = np.concatenate([folds, folds[self.case]])
        appeals, no_slip, model = np.empty(traits.shape[:2]), np.empty((len(traits), 1)), None
        for fold in np.unique(folds):
            model = choices.where(fold_of_pick != fold).fitted(start=model.terms if model else None)
            appeals[folds == fold], no_slip[folds == fold] = model.appeals(traits[folds == fold]), 1 - model.slips
        if choices.pick.min() >= 0:
            appeals[:, -1] = 0
        return appeals, no_slip


def _picked(worth: Floats, pick: Ints) -> Floats:
    return np.where(pick >= 0, worth[np.arange(len(pick)), pick], 0)
