"""A cell's routes as outcomes by menu. The measures are score, tokens, cost and latency."""

import numpy as np

from bohm.analysis.evidence import Evidence, looked_up, means
from bohm.analysis.traces import Draws, Flags, Floats, Ints, Routes
from bohm.attribution.agent_games import MenuGame, SampledGame, WholeGame
from bohm.attribution.agent_survey import Masks, Survey


def game_of(evidence: Evidence) -> MenuGame | None:
    """None where only the full menu was run."""
    if not evidence.has_shapley:
        return None
    routes, players = evidence.routes, len(evidence.tools)
    if evidence.trace.coalitions != "sampled":
        return _whole(evidence, routes.where(~routes.deployed))
    draws = evidence.draws
    case, drawn_case = _cases(routes, draws)
    routes, case = routes.where(case >= 0), case[case >= 0]
    if len(routes) == int(case.max() + 1) << players:
        return _whole(evidence, routes)
    menus, masks = len(evidence.trace.menus), masks_of(evidence.trace.menus)
    is_draw = draws.menu >= 0
    chance = looked_up((drawn_case * menus + draws.menu)[is_draw], draws.chance[is_draw], case * menus + routes.menu)
    survey = Survey.of(players, case, masks[routes.menu], masks[routes.needed], chance, _measures(routes))
    return SampledGame(survey, routes.problem[np.unique(case, return_index=True)[1]])


def masks_of(menus: Flags) -> Masks:
    """A bit mask for each row, and then an empty one for the index -1."""
    return np.append(menus.astype(np.uint64) @ (1 << np.arange(menus.shape[1], dtype=np.uint64)), np.uint64(0))


def _cases(routes: Routes, draws: Draws) -> tuple[Ints, Ints]:
    """Number the searches that were finished. The routes of any other get -1."""
    keys = np.concatenate([np.column_stack([rows.problem, rows.copy, rows.repeat]) for rows in (routes, draws)])
    flat = np.unique(keys, axis=0, return_inverse=True)[1]
    of_routes, of_draws = flat[: len(routes)], flat[len(routes) :]
    finished = np.intersect1d(of_routes, of_draws)
    numbered = np.where(np.isin(flat, finished), np.searchsorted(finished, flat), -1)
    return numbered[: len(routes)], numbered[len(routes) :]


def _whole(evidence: Evidence, routes: Routes) -> WholeGame:
    masks, shape = masks_of(evidence.trace.menus), (len(evidence.problems), 1 << len(evidence.tools))
    place = routes.problem * shape[1] + masks[routes.menu].astype(np.int64)
    outcomes = np.column_stack([means(place, measure, shape[0] * shape[1]) for measure in _measures(routes).T])
    needed = np.zeros(len(outcomes), np.uint64)
    np.bitwise_or.at(needed, place, masks[routes.needed])
    return WholeGame(outcomes.reshape(*shape, -1), needed.reshape(shape))


def _measures(routes: Routes) -> Floats:
    return np.column_stack([routes.score, routes.tokens, routes.cost, routes.latency])
