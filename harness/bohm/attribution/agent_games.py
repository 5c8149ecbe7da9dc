"""An agent's outcomes by menu, problem by problem: known for every menu, or estimated from a sample of them.

Arrays have a row for each problem. Their mean is the estimate, and their spread is its uncertainty.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from math import comb, sqrt

import numpy as np

from bohm.attribution.agent_menu_fit import correction
from bohm.attribution.agent_pooling import Pieces, cut_by_sway, pooled_shapley
from bohm.attribution.agent_survey import Survey
from bohm.attribution.arrays import Floats, Ints, Masks
from bohm.attribution.menus import Regions, mean_by, members, reconciled, sum_by
from bohm.attribution.shapley import shapley_values

_MOST_CONTEXTS = 32  # menus of the other groups at which the prediction of a group's value is corrected


@dataclass(frozen=True)
class WholeGame:
    outcomes: Floats  # (problems, 2**players, measures), the score first
    needed: Masks  # (problems, 2**players), in any repeat

    @property
    def players(self) -> int:
        return int(self.needed.shape[1]).bit_length() - 1

    def at(self, menu: int) -> Floats:
        return self.outcomes[:, menu]

    def loss(self, menu: int, player: int) -> Floats:
        """The score lost by taking a player off the menu, counted only where the agent needed it."""
        lost = self.outcomes[:, menu, 0] - self.outcomes[:, menu ^ 1 << player, 0]
        return np.where(self.needed[:, menu] >> player & 1, lost, 0)

    def shapley(self) -> tuple[Floats, Floats]:
        """The closest estimate of each player's value, and (problems, players) for its interval."""
        return shapley_values(self.outcomes[..., 0].mean(0)), shapley_values(self.outcomes[..., 0])

    def group_value(self, group: int, others: Sequence[int]) -> Floats:
        """A group's Shapley value, where the members of each group come and go together."""
        menus, chances = _every_context(others)
        return (self.outcomes[:, menus | np.uint64(group), 0] - self.outcomes[:, menus, 0]) @ chances

    def interactions(self, player: int) -> Floats:
        """(problems, later players): how much more each adds with this one than without (Grabisch, 1999)."""
        halves = self.outcomes[..., 0].reshape(len(self.outcomes), -1, 2, 1 << player)
        return shapley_values((halves[:, :, 1] - halves[:, :, 0]).reshape(len(halves), -1))[:, player:]


@dataclass(frozen=True)
class SampledGame:
    """Answers the same questions as `WholeGame`."""

    survey: Survey
    problem: Ints  # each case's
    _corrections: dict[int, Floats] = field(default_factory=dict)

    @property
    def players(self) -> int:
        return self.survey.players

    def at(self, menu: int) -> Floats:
        sources = self.survey.source[self.survey.regions.holding(menu)]
        return mean_by(self.problem, self.survey.outcomes[sources]) + self._correction(menu)

    def loss(self, menu: int, player: int) -> Floats:
        predicted = self.survey.predicted()
        before, after = (self.survey.regions.holding(offered) for offered in (menu, menu ^ 1 << player))
        was_needed = self.survey.needed[self.survey.source[before]] >> player & 1
        return mean_by(self.problem, np.where(was_needed, predicted[before] - predicted[after], 0)[:, None])[:, 0]

    def shapley(self) -> tuple[Floats, Floats]:
        return reconciled(*(mean_by(self.problem, by_case) for by_case in pooled_shapley(self.survey, self._pieces)))

    def group_value(self, group: int, others: Sequence[int]) -> Floats:
        """Too few draws are whole groups to go by them alone, so this rests on the same corrections as `at`."""
        survey = self.survey
        parts = survey.regions.group_value(group, others) * survey.outcomes[survey.source, 0]
        predicted = mean_by(self.problem, sum_by(survey.regions.case, parts[:, None], survey.cases))
        menus, chances = _every_context(others) if 1 << len(others) <= _MOST_CONTEXTS else _some_contexts(others)
        corrections = [(self._correction(menu | group) - self._correction(menu))[:, 0] for menu in menus.tolist()]
        return predicted[:, 0] + chances @ np.array(corrections)

    def interactions(self, player: int) -> Floats:
        survey, worth = self.survey, partial(Regions.interactions, players=self.players, player=player)
        by_case = survey.total(worth, survey.regions, survey.predicted(), survey.region, survey.chance)
        return mean_by(self.problem, by_case)[:, player + 1 :]

    def _correction(self, menu: int) -> Floats:
        if menu not in self._corrections:
            by_case, doubt = correction(self.survey, menu, self._pieces.swaying)
            self._corrections[menu] = mean_by(self.problem, by_case) + np.outer(self._standard_error, doubt)
        return self._corrections[menu]

    @cached_property
    def _pieces(self) -> Pieces:
        return cut_by_sway(self.survey)

    @cached_property
    def _standard_error(self) -> Floats:
        """A figure for each problem with a mean of 0 and a standard error of 1: it widens an interval in its place."""
        evenly = np.linspace(-1, 1, self.problem.max() + 1)
        return np.asarray(np.random.default_rng(0).permutation(evenly - evenly.mean()) * sqrt(3 * len(evenly)))


MenuGame = WholeGame | SampledGame


def _every_context(others: Sequence[int]) -> tuple[Masks, Floats]:
    """Every menu made of these groups, with the chance that it is what comes before a newcomer in a random order."""
    chosen, count = np.arange(1 << len(others), dtype=np.uint64), len(others)
    chances = np.array([1 / ((count + 1) * comb(count, size)) for size in range(count + 1)])
    return members(chosen, count).astype(np.uint64) @ np.array(others, np.uint64), chances[np.bitwise_count(chosen)]


def _some_contexts(others: Sequence[int]) -> tuple[Masks, Floats]:
    """Menus of evenly spread sizes, each with its complement, so that every group is in half of them."""
    half, groups = _MOST_CONTEXTS // 2, np.array(others, np.uint64)
    sizes = ((np.arange(half) + 0.5) * (len(others) + 1) / _MOST_CONTEXTS).astype(np.int64)
    places = np.random.default_rng(0).permuted(np.tile(np.arange(len(others)), (half, 1)), axis=1)
    menus = (places < sizes[:, None]).astype(np.uint64) @ groups
    return np.concatenate([menus, menus ^ groups.sum()]), np.full(_MOST_CONTEXTS, 1 / _MOST_CONTEXTS)
