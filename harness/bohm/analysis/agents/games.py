"""A cell's routes as outcomes by menu. The measures are score, tokens, cost and latency."""

from collections.abc import Iterator

import numpy as np

from bohm.analysis.evidence import Evidence, looked_up, means
from bohm.analysis.traces import Routes
from bohm.analysis.trees import Tree
from bohm.attribution.agent_games import MenuGame, SampledGame, WholeGame
from bohm.attribution.agent_survey import Survey
from bohm.attribution.arrays import Flags, Floats, Ints, Masks


def game_of(evidence: Evidence) -> MenuGame | None:
    """A row for each problem of `searched(evidence)`. None where only the full menu was run."""
    if not evidence.has_shapley:
        return None
    if evidence.trace.coalitions != "sampled":
        return _whole(evidence, evidence.routes.where(~evidence.routes.deployed))
    evidence, players = searched(evidence), len(evidence.tools)
    routes, case, chance = _searches(evidence)
    if not len(routes):
        return None
    if len(routes) == int(case.max() + 1) << players:
        return _whole(evidence, routes)
    masks = masks_of(evidence.trace.menus)
    survey = Survey.of(players, case, masks[routes.menu], masks[routes.needed], chance, _measures(routes))
    return SampledGame(survey, routes.problem[np.unique(case, return_index=True)[1]])


def searched(evidence: Evidence) -> Evidence:
    """Without the problems whose every search lacks a route, as it does when a window in time cuts through it."""
    if evidence.trace.coalitions != "sampled" or not evidence.has_shapley:
        return evidence
    kept = np.unique(_searches(evidence)[0].problem)
    return Evidence(evidence.trace, evidence.problems[kept]) if 0 < len(kept) < len(evidence.problems) else evidence


def masks_of(menus: Flags) -> Masks:
    """A bit mask for each row, and then an empty one for the index -1."""
    return np.append(menus.astype(np.uint64) @ (1 << np.arange(menus.shape[1], dtype=np.uint64)), np.uint64(0))


def menus_of_nodes(tree: Tree) -> list[int]:
    paths = [tree.paths[tool] for tool in tree.tools]
    return [
        sum(1 << tool for tool, path in enumerate(paths) if path[: len(node)] == node) for node in tree.hierarchy.paths
    ]


def group_values(game: MenuGame, tree: Tree) -> Iterator[tuple[str, Floats]]:
    """Each group's path and Shapley values, (problems, 1). Each level of the hierarchy is a game of its own."""
    hierarchy, menus = tree.hierarchy, menus_of_nodes(tree)
    for group in sorted(hierarchy.children.keys() - {-1}):
        others = [menus[node] for node in hierarchy.level(hierarchy.depth[group]) if node != group]
        yield hierarchy.keys[group], game.group_value(menus[group], others)[:, None]


def _searches(evidence: Evidence) -> tuple[Routes, Ints, Floats]:
    """The routes of the searches that are whole, each with its search's number and, if it was drawn, its chance."""
    routes, draws, menus = evidence.routes, evidence.draws, len(evidence.trace.menus)
    keys = np.concatenate([np.column_stack([rows.problem, rows.copy, rows.repeat]) for rows in (routes, draws)])
    searches, numbers = np.unique(keys, axis=0, return_inverse=True)
    search, drawn_in, is_draw = numbers[: len(routes)], numbers[len(routes) :], draws.menu >= 0
    chance = looked_up((drawn_in * menus + draws.menu)[is_draw], draws.chance[is_draw], search * menus + routes.menu)

    def count(flags: Flags) -> Ints:
        return np.bincount(search[flags], minlength=len(searches))

    is_end = np.isin(evidence.trace.menus.sum(1), (0, len(evidence.tools)))[routes.menu]
    rows, planned = np.bincount(drawn_in, minlength=len(searches)), np.bincount(drawn_in, is_draw, len(searches))
    is_whole = (rows > 0) & (count(is_end) == 2) & (count(~np.isnan(chance)) == planned)
    is_whole &= (planned > 0) | (count(search >= 0) == 2.0 ** len(evidence.tools))
    kept = is_whole[search]
    return routes.where(kept), (is_whole.cumsum() - 1)[search[kept]], chance[kept]


def _whole(evidence: Evidence, routes: Routes) -> WholeGame:
    masks, shape = masks_of(evidence.trace.menus), (len(evidence.problems), 1 << len(evidence.tools))
    place = routes.problem * shape[1] + masks[routes.menu].astype(np.int64)
    outcomes = np.column_stack([means(place, measure, shape[0] * shape[1]) for measure in _measures(routes).T])
    needed = np.zeros(len(outcomes), np.uint64)
    np.bitwise_or.at(needed, place, masks[routes.needed])
    return WholeGame(outcomes.reshape(*shape, -1), needed.reshape(shape))


def _measures(routes: Routes) -> Floats:
    return np.column_stack([routes.score, routes.tokens, routes.cost, routes.latency])
