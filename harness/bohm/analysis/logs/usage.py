"""How much each tool and group was used, what it cost, and how the routes with it fared."""

from dataclasses import dataclass

import numpy as np

from bohm.analysis.logs.facts import Edge, Usage
from bohm.analysis.logs.rates import each_known, pairs, ratio, totals
from bohm.analysis.paired import ALPHA, critical
from bohm.analysis.traces import Floats, Ints, Routes, Steps
from bohm.analysis.trees import Tree


@dataclass(frozen=True)
class Calls:
    """The calls of a log's tools: a route's pick or, if it has none, its steps."""

    row: Ints  # the place of its route
    tool: Ints
    error: Floats
    cost: Floats
    latency: Floats


def calls_of(routes: Routes, steps: Steps) -> Calls:
    steps = steps.where((steps.tool >= 0) & np.isin(steps.route, routes.route))
    row, picked = np.searchsorted(routes.route, steps.route), np.flatnonzero(routes.tool >= 0)
    error, free = np.full(len(routes), np.nan), routes.tool[row] < 0
    error[row] = steps.error
    of_picks = picked, routes.tool[picked], error[picked], routes.cost[picked], routes.latency[picked]
    of_steps = row, steps.tool, steps.error, steps.cost, steps.latency
    return Calls(*(np.concatenate([first, second[free]]) for first, second in zip(of_picks, of_steps, strict=True)))


def levels(tree: Tree) -> Ints:
    """(depths, tools): the node that holds each tool at each depth. A leaf that ends higher up is carried down."""
    hierarchy = tree.hierarchy
    found = [hierarchy.leaf_nodes[tree.leaf]]
    for depth in range(hierarchy.depth.max(), 1, -1):
        found.append(np.where(hierarchy.depth[found[-1]] == depth, hierarchy.parent[found[-1]], found[-1]))
    return np.array(found)


def tool_names(tree: Tree) -> dict[int, str]:
    """By node."""
    return dict(zip(tree.hierarchy.leaf_nodes[tree.leaf].tolist(), tree.tools, strict=True))


def usage(tree: Tree, routes: Routes, calls: Calls, stratum: Ints | None = None) -> list[Usage]:
    """In the tree's order. With a `stratum` for each route, such as its task, routes are compared within it."""
    hierarchy, names, count = tree.hierarchy, tool_names(tree), len(tree.hierarchy.keys)

    def by_node(values: Floats) -> Floats:
        return hierarchy.totals(totals(calls.tool, np.nan_to_num(values), len(tree.tools))[tree.tool])

    def summed(values: Floats) -> Floats:
        return np.where(by_node(np.isfinite(values) * 1.0) > 0, by_node(values), np.nan)

    held = levels(tree)[:, calls.tool].ravel()
    row, node, use = pairs(np.resize(calls.row, len(held)), held)
    depths = np.bincount(levels(tree).ravel(), minlength=count) / hierarchy.totals(np.ones(len(tree.tools)))

    def per_pass(values: Floats) -> Floats:
        """Over the routes for which both are known."""
        spent = totals(use, np.resize(values, len(held))) / depths[node]
        counted = np.isfinite(spent + routes.score[row])
        return ratio(*(totals(node[counted], part[counted], count) for part in (spent, routes.score[row])))

    graded = ~np.isnan(routes.score)
    place = graded.cumsum()[row[graded[row]]] - 1
    outcomes = _Outcomes(routes.score[graded], place, node[graded[row]], count)
    with_it, without = outcomes.rates(routes.problem[graded])
    columns = (
        by_node(np.ones(len(calls.tool))).astype(np.int64).tolist(),
        [None if errors is None else round(errors) for errors in each_known(summed(calls.error))],
        each_known(summed(calls.cost)),
        each_known(ratio(by_node(calls.latency), by_node(np.isfinite(calls.latency) * 1.0))),
        each_known(per_pass(calls.cost)),
        each_known(per_pass(calls.latency)),
        np.bincount(node, minlength=count).tolist(),
        np.bincount(outcomes.node, minlength=count).tolist(),
        totals(outcomes.node, outcomes.score[place], count).tolist(),
        each_known(with_it),
        each_known(without),
        [None] * count if stratum is None else outcomes.edges(stratum[graded]),
    )
    return [Usage(hierarchy.keys[n], names.get(n), *values) for n, values in enumerate(zip(*columns, strict=True))]


@dataclass(frozen=True)
class _Outcomes:
    """The graded routes' scores, and a `row` of them for each `node` that it used."""

    score: Floats
    row: Ints
    node: Ints
    nodes: int

    def _split(self, stratum: Ints) -> tuple[Ints, Ints, Floats, Floats, Floats]:
        """For each node and stratum that met: the two, the share of routes that used it, and the rates with and not."""
        node, met, pair = pairs(self.node, stratum[self.row])
        used, passes, routes = np.bincount(pair), totals(pair, self.score[self.row]), np.bincount(stratum)[met]
        return (
            node,
            met,
            used / routes,
            passes / used,
            ratio(totals(stratum, self.score)[met] - passes, routes - used, 0),
        )

    def rates(self, problem: Ints) -> tuple[Floats, Floats]:
        """With each node and without it. A problem's routes of either kind count as one."""
        node, met, share, with_it, without = self._split(problem)
        routes = np.bincount(problem)
        usual = ratio(totals(problem, self.score), routes, 0)
        passes_without = usual.sum() + totals(node, without - usual[met], self.nodes)
        return (
            ratio(totals(node, with_it, self.nodes), np.bincount(node, minlength=self.nodes)),
            ratio(passes_without, np.count_nonzero(routes) - np.bincount(node[share == 1], minlength=self.nodes)).clip(
                0, 1
            ),
        )

    def edges(self, stratum: Ints) -> list[Edge | None]:
        """Mantel and Haenszel's difference. Its variance is that of chance, or that between strata if it is more."""
        node, met, share, with_it, without = self._split(stratum)
        routes = np.bincount(stratum)
        weight = routes[met] * share * (1 - share)
        total, strata = totals(node, weight, self.nodes), np.bincount(node[share < 1], minlength=self.nodes)
        edge = ratio(totals(node, weight * (with_it - without), self.nodes), total)
        squares = totals(stratum, self.score**2) - ratio(totals(stratum, self.score) ** 2, routes, 0)
        chance = totals(node, weight * ratio(squares, routes - 1, 0)[met], self.nodes)
        # A few large strata are the whole population, not a sample of it, so only small ones vary in this way.
        apart = np.minimum(weight, 1) * weight * np.nan_to_num(with_it - without - edge[node]) ** 2
        between = totals(node, apart, self.nodes) * ratio(strata, strata - 1, 0)
        z = critical(ALPHA / 2 / max(int(np.count_nonzero(strata)), 1))
        margin = ratio(z * np.sqrt(np.maximum(chance, between)) + 0.5, total)  # with the correction for continuity
        points, low, high = (100 * np.clip([edge, edge - margin, edge + margin], -1, 1)).tolist()
        return [Edge(points[n], (low[n], high[n]), int(strata[n])) if strata[n] else None for n in range(self.nodes)]
