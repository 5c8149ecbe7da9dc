"""The smallest menu that does as well as the full one, and how such a menu does on problems that did not choose it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from math import ceil, sqrt

import numpy as np

from bohm.analysis.agents.facts import AS_WELL
from bohm.analysis.statistics.paired import PairedMean
from bohm.attribution.agent_games import MenuGame
from bohm.attribution.arrays import Flags, Floats

_FOLDS = 5
_CLEAR = 2.5  # standard errors; several tools are tried, so a gain or a loss must be this clear to count
_DUST = 1e-9
_MOST_GROWTH = 1000


@dataclass(frozen=True)
class Trimmer:
    game: MenuGame
    values: Floats  # (problems, players): Shapley values
    stand_ins: Mapping[int, int]  # by player, a mask of those that can take its place

    def chosen(self, problems: Flags, first: int | None = None) -> int:
        """Take the tools off one at a time, the least useful first, wherever that loses nothing on these problems.

        Each is judged on the menu that is left, so of two that stand in for each other, the second stays.
        """
        menu = (1 << self.game.players) - 1
        order = np.argsort(self.values[problems].mean(0), kind="stable").tolist()
        gains = {player: _score(self._gain(menu, player)[problems]) for player in order}
        if first is None and max(gains.values()) > _CLEAR:
            first = max(gains, key=gains.__getitem__)
        for player in sorted(order, key=lambda player: player != first):
            if player == first or self._is_spare(menu, player, problems):
                menu ^= 1 << player
        return menu

    def held_out(self) -> Floats:
        """(problems, measures): the outcomes with the menu that the problems of the other folds chose."""
        folds = np.random.default_rng(0).permutation(len(self.values)) % _FOLDS
        outcomes = np.empty_like(self.game.at(0))
        for fold in np.unique(folds):
            outcomes[folds == fold] = self.game.at(self.chosen(folds != fold))[folds == fold]
        return outcomes

    def _is_spare(self, menu: int, player: int, problems: Flags) -> bool:
        if player in self.stand_ins and not self.stand_ins[player] & menu:
            return False
        if abs(score := _score(self._gain(menu, player)[problems])) > _CLEAR:
            return score > 0
        # Where the tool was not needed, a difference is mostly luck. Where it was, the problems that did better
        # without it show how much of the loss could be luck too.
        losses = self.game.loss(menu, player)[problems]
        return bool(losses.sum() <= 2 * np.linalg.norm(np.minimum(losses, 0)) + _DUST)

    def _gain(self, menu: int, player: int) -> Floats:
        return (self.game.at(menu ^ 1 << player) - self.game.at(menu))[:, 0]


def more_to_show_no_loss(gains: Floats) -> int | None:
    """About how many more problems like these would bring the interval above the loss that counts as none."""
    mean = PairedMean.of(gains)
    for growth in np.geomspace(1.25, _MOST_GROWTH, 100).tolist():
        grown = replace(
            mean,
            mean=min(mean.mean, 0),
            variance=mean.variance / growth,
            third=mean.third / growth**2,
            problems=mean.problems * growth,
        )
        if 100 * grown.bound(-1) >= -AS_WELL:
            return ceil(float(f"{len(gains) * (growth - 1):.2g}"))
    return None


def _score(gains: Floats) -> float:
    return float(gains.sum()) / sqrt(gains @ gains + _DUST)
