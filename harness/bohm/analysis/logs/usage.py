"""The calls of tools: how much each was used, what it cost, how the routes with it fared, and fallback chains."""

from dataclasses import dataclass, replace

import numpy as np

from bohm.analysis.logs.facts import Edge, Usage
from bohm.analysis.logs.rates import each_known, pairs, ratio, totals
from bohm.analysis.statistics.paired import ALPHA, critical
from bohm.analysis.stored.traces import Routes, Steps
from bohm.analysis.stored.trees import Tree
from bohm.attribution.arrays import Flags, Floats, Ints

_LEAST_WEIGHT = 2  # that of four routes against four


@dataclass(frozen=True)
class Calls:
    """The calls of a log's tools: a route's steps, or its pick if that is all that it did."""

    row: Ints  # the place of its route
    tool: Ints
    error: Floats
    cost: Floats
    latency: Floats


def calls_of(routes: Routes, steps: Steps, plain_error: float = np.nan) -> Calls:
    """`plain_error` is that of a pick with no step."""
    steps = steps.where((steps.tool >= 0) & np.isin(steps.route, routes.route))
    row, error = np.searchsorted(routes.route, steps.route), np.full(len(routes), plain_error)
    error[row] = steps.error
    plain = (routes.tool >= 0) & (np.bincount(row, minlength=len(routes)) <= 1)
    of_picks = np.arange(len(routes)), routes.tool, error, routes.cost, routes.latency
    of_steps = row, steps.tool, steps.error, steps.cost, steps.latency
    return Calls(*(np.append(pick[plain], step[~plain[row]]) for pick, step in zip(of_picks, of_steps, strict=True)))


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

    graded, scores = ~np.isnan(routes.score[row]), routes.score[~np.isnan(routes.score)]
    tried, passes = np.bincount(node[graded], minlength=count), totals(node[graded], routes.score[row[graded]], count)
    columns = (
        by_node(np.ones(len(calls.tool))).astype(np.int64).tolist(),
        [None if errors is None else round(errors) for errors in each_known(summed(calls.error))],
        each_known(summed(calls.cost)),
        each_known(ratio(by_node(calls.latency), by_node(np.isfinite(calls.latency) * 1.0))),
        each_known(per_pass(calls.cost)),
        each_known(per_pass(calls.latency)),
        np.bincount(node, minlength=count).tolist(),
        tried.tolist(),
        passes.tolist(),
        each_known(ratio(scores.sum() - passes, len(scores) - tried).clip(0, 1)),
        [None] * count if stratum is None else _edges(routes.score, stratum, row[graded], node[graded], count),
    )
    return [Usage(hierarchy.keys[n], names.get(n), *values) for n, values in enumerate(zip(*columns, strict=True))]


def _edges(score: Floats, stratum: Ints, row: Ints, node: Ints, nodes: int) -> list[Edge | None]:
    """Mantel and Haenszel's difference, given each route's score and stratum, and each graded `row` that used a `node`.

    Its variance is that of chance, or that between strata if it is more.
    """
    graded = ~np.isnan(score)
    routes, passes, squares = (totals(stratum[graded], score[graded] ** power) for power in (0, 1, 2))
    spread = ratio(squares - ratio(passes**2, routes, 0), routes - 1, 0)
    node, met, pair = pairs(node, stratum[row])
    used, passed = np.bincount(pair), totals(pair, score[row])
    gap = passed / used - ratio(passes[met] - passed, routes[met] - used, 0)
    weight = used * (1 - used / routes[met])
    total, strata = totals(node, weight, nodes), np.bincount(node[weight > 0], minlength=nodes)
    edge, enough = ratio(totals(node, weight * gap, nodes), total, 0), total >= _LEAST_WEIGHT

    # A few large strata are the whole population, not a sample of it, so only small ones vary in this way.
    between = totals(node, np.minimum(weight, 1) * weight * (gap - edge[node]) ** 2, nodes)
    variance = np.maximum(totals(node, weight * spread[met], nodes), between * ratio(strata, strata - 1, 0))
    z = critical(ALPHA / 2 / max(int(enough.sum()), 1))
    margin = ratio(z * np.sqrt(variance) + 0.5, total)  # with the correction for continuity
    points, low, high = (100 * np.clip([edge, edge - margin, edge + margin], -1, 1)).tolist()
    return [Edge(points[n], (low[n], high[n]), int(strata[n])) if enough[n] else None for n in range(nodes)]


def is_chain(routes: Routes, calls: Calls) -> bool:
    """A fallback chain: every step but the last failed, and the last one's outcome is the route's."""
    last, passed = last_tries(calls), routes.score[calls.row] == 1
    if (routes.tool >= 0).any() or last.all() or last.sum() < len(routes) or np.isnan(routes.score).all():
        return False
    agrees = (calls.error == 1 - passed) | np.isnan(routes.score[calls.row])
    return bool(np.where(last, agrees, calls.error == 1).all())


def last_tries(calls: Calls) -> Flags:
    return np.asarray(np.diff(calls.row, append=-1) != 0)


def first_tries(routes: Routes, calls: Calls) -> Routes:
    """The log as if no route had gone on. Later tries get only what another tool failed, so they rank nothing."""
    first = np.diff(calls.row, prepend=-1) != 0
    score = np.where(last_tries(calls)[first], routes.score, 0)
    return replace(routes, tool=calls.tool[first], score=score, cost=calls.cost[first], latency=calls.latency[first])
