"""A cell's routes as outcomes by menu. The measures are score, tokens, cost and latency."""

from collections.abc import Iterator

import numpy as np

from bohm.analysis.sampled.cases import masks_of, whole_cases
from bohm.analysis.stored.evidence import Evidence, means
from bohm.analysis.stored.traces import Routes
from bohm.analysis.stored.trees import Tree
from bohm.attribution.agent_games import MenuGame, SampledGame, WholeGame
from bohm.attribution.agent_survey import Survey
from bohm.attribution.arrays import Floats


def game_of(evidence: Evidence) -> tuple[Evidence, MenuGame | None]:
    """The problems that have one, and their game. There is none where only the full menu was run."""
    if evidence.has_shapley and evidence.trace.coalitions != "sampled":
        return evidence, _whole(evidence, evidence.routes.where(~evidence.routes.deployed))
    if (cases := whole_cases(evidence)) is None:
        return evidence, None
    routes, players, masks = cases.routes, len(evidence.tools), masks_of(evidence.trace.menus)
    if len(routes) == len(cases.problem) << players:
        return cases.evidence, _whole(cases.evidence, routes)
    survey = Survey.of(players, cases.case, masks[routes.menu], masks[routes.needed], cases.chance, _measures(routes))
    return cases.evidence, SampledGame(survey, cases.problem)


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


def _whole(evidence: Evidence, routes: Routes) -> WholeGame:
    masks, shape = masks_of(evidence.trace.menus), (len(evidence.problems), 1 << len(evidence.tools))
    place = routes.problem * shape[1] + masks[routes.menu].astype(np.int64)
    outcomes = np.column_stack([means(place, measure, shape[0] * shape[1]) for measure in _measures(routes).T])
    needed = np.zeros(len(outcomes), np.uint64)
    np.bitwise_or.at(needed, place, masks[routes.needed])
    return WholeGame(outcomes.reshape(*shape, -1), needed.reshape(shape))


def _measures(routes: Routes) -> Floats:
    return np.column_stack([routes.score, routes.tokens, routes.cost, routes.latency])
