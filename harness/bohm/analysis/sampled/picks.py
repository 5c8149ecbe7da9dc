"""A picker's Shapley values from sampled menus, and what more calls would buy."""

from dataclasses import dataclass
from math import sqrt

import numpy as np

from bohm.analysis.sampled.cases import Cases, masks_of
from bohm.attribution.arrays import Flags, Floats
from bohm.attribution.menus import mean_by, reconciled
from bohm.attribution.picker_game import PickerGame
from bohm.attribution.picker_sampling import menus_to_draw, open_menus

_GROWTH = 4  # of the budget that is suggested
_DUST = 1e-12


@dataclass(frozen=True)
class SamplingPrecision:
    """What sampling the menus costs in precision, and what more calls would buy."""

    menus: float  # drawn for each problem and repeat, on average
    widening: float  # the width of the Shapley intervals, as a multiple of that with every menu
    sampled_calls: int  # a larger setting
    more_calls: int  # that it would take
    widening_then: float  # what it would leave

    @property
    def sentence(self) -> str:
        basis = f"Shapley values are estimates from {self.menus:.1f} sampled menus a problem"
        if self.widening - self.widening_then < 0.01:
            return f"{basis}. More driver calls would not narrow their intervals."
        return (
            f"{basis}, which makes their intervals about {self.widening - 1:.0%} wider. For {self.more_calls:,} more "
            f"driver calls, sampled_calls = {self.sampled_calls} would make that {self.widening_then - 1:.0%}."
        )


def picker_game(cases: Cases) -> PickerGame | None:
    """Of the cases that have menus with known chances. Format 1 stored an estimate in place of those."""
    if not (kept := _has_draws(cases)).any():
        return None
    tools, routes = len(cases.evidence.tools), cases.routes
    scores, places = cases.tools.score.reshape(-1, tools), cases.tools.position.reshape(-1, tools)
    drawn = ~np.isnan(cases.chance)
    return PickerGame(
        problem=cases.problem[kept],
        scores=scores[kept],
        places=places[kept].astype(np.float64),
        deployed=routes.tool[routes.deployed][kept],
        case=(kept.cumsum() - 1)[cases.case[drawn]],
        menu=masks_of(cases.evidence.trace.menus)[routes.menu[drawn]],
        chance=cases.chance[drawn],
        pick=routes.tool[drawn],
    )


def estimated_shapley(cases: Cases) -> tuple[Floats, Floats, SamplingPrecision | None]:
    """Each tool's value, figures by problem whose resampled means give its interval, and their precision."""
    stored = cases.tools.value.reshape(len(cases.problem), -1)
    kept, game = _has_draws(cases), picker_game(cases)
    by_case = np.array([stored, stored])
    if game is not None:
        by_case[:, kept] = game.shapley()
    modelled, unbiased = (mean_by(cases.problem, values) for values in by_case)
    # A repeat whose sampling is unfinished still counts in the pass rate, to which the values sum.
    missed = (cases.evidence.scores - modelled.sum(1))[:, None] / stored.shape[1] if kept.all() else 0
    estimates, by_problem = reconciled(modelled + missed, unbiased + missed)
    return estimates, by_problem, None if game is None else precision(game, modelled, unbiased)


def _has_draws(cases: Cases) -> Flags:
    return np.isnan(cases.tools.value[:: len(cases.evidence.tools)])


def precision(game: PickerGame, modelled: Floats, unbiased: Floats) -> SamplingPrecision:
    """The noise of n draws from N menus goes with 1/n − 1/N."""
    signal, noise = (float(values.var(0).sum()) for values in (modelled, unbiased - modelled))
    scores, drawn = game.scores.tolist(), np.bincount(game.case, minlength=len(game.scores))
    every = np.array([open_menus(row) for row in scores], np.float64)
    calls = max(min(_GROWTH * int(drawn.max()), int(every.max())), 1)
    then = np.maximum([menus_to_draw(row, calls) for row in scores], drawn)
    now, later = ((1 / count[every > 0] - 1 / every[every > 0]).sum() for count in (drawn, then))
    share = noise / signal if signal > _DUST else 0
    return SamplingPrecision(
        menus=float(drawn.mean()),
        widening=sqrt(1 + share),
        sampled_calls=calls,
        more_calls=int((then - drawn).sum()),
        widening_then=sqrt(1 + share * later / now) if now else 1,
    )
