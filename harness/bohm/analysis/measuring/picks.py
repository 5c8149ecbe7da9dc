"""Which tools a driver picks, and whether its top pick is the best."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from bohm.analysis.measuring.credit import CellFields, named
from bohm.analysis.statistics.resampling import Resamples
from bohm.analysis.stored.evidence import Evidence, uses
from bohm.analysis.stored.traces import NO_ROWS, Trace
from bohm.attribution.arrays import Flags, Floats, Ints
from bohm.attribution.ranking import dense_ranks

_MANY_UNANSWERED = 0.02


def pick_fields(evidence: Evidence, outcomes: Floats | None, pooled_rates: Mapping[str, float]) -> CellFields:
    trace, tools, picks = evidence.trace, evidence.tools, evidence.picks
    fields = _counted_picks(trace, picks)
    if outcomes is not None:
        fields["best_tools"] = tuple(tools[tool] for tool in np.flatnonzero(_highest(outcomes.sum(0))))
    if not picks.any():
        return fields
    top = tuple(tools[tool] for tool in np.flatnonzero(picks == picks.max()))
    fields |= {"top_picks": top, "top_pick": top[0], "top_share": int(picks.max()) / int(trace.routes.deployed.sum())}
    families = [trace.families.get(tool) for tool in top]
    if trace.family and all(families) and len({family == trace.family for family in families}) == 1:
        fields["same_family"] = trace.family == families[0]
    if outcomes is not None:
        for name, rates in ("top_is_best", outcomes.sum(0)), ("top_is_pooled_best", [pooled_rates[t] for t in tools]):
            answer = _top_is_best(picks.astype(np.float64), np.asarray(rates))
            fields[name] = None if np.isnan(answer) else bool(answer)
    return fields


def _counted_picks(trace: Trace, picks: Ints) -> CellFields:
    tree = trace.tree
    if not tree.tools:
        return {"picks": {}, "node_picks": {}, "untried": ()}
    by_node = tree.hierarchy.totals(picks[tree.tool].astype(np.float64)).astype(np.int64)
    if len(trace.steps):  # a route counts once for a group, however many of its tools it used
        by_node -= _used_again(trace)
    return {
        "picks": named(tree, picks.tolist()),
        "node_picks": dict(zip(tree.hierarchy.keys, by_node.tolist(), strict=True)),
        "untried": tuple(tree.tools[tool] for tool in tree.tool if not picks[tool]),
    }


def _used_again(trace: Trace) -> Ints:
    """For each node, the uses of tools under it that were not their route's first."""
    hierarchy, used = trace.tree.hierarchy, uses(trace.routes.where(trace.routes.deployed), trace.steps)
    route, node = used.route, hierarchy.leaf_nodes[trace.tree.leaf[used.tool]]
    nodes, keys = len(hierarchy.keys), [NO_ROWS]
    while len(node := hierarchy.parent[node]):
        route, node = route[node >= 0], node[node >= 0]
        keys.append(route * nodes + node)
    pairs, times = np.unique(np.concatenate(keys), return_counts=True)
    return np.bincount(pairs % nodes, times - 1, nodes).astype(np.int64)


def _highest(values: Floats) -> Flags:
    ranks = dense_ranks(values)
    return np.asarray(ranks == ranks.max(-1, keepdims=True))


def _top_is_best(picks: Floats, rates: Floats) -> Floats:
    """1 or 0 along the last axis, or NaN where tied top picks disagree."""
    top = _highest(picks)
    share = (top & _highest(rates)).sum(-1) / top.sum(-1)
    return np.where(share % 1 == 0, share, np.nan)


def resampled_top_is_best(evidence: Evidence, resamples: Resamples) -> Floats | None:
    if evidence.outcomes is None:
        return None
    picked, tools = evidence.picked, len(evidence.tools)
    uncounted = evidence.picks - np.bincount(picked.tool, minlength=tools)
    return _top_is_best(
        resamples.counts(picked.problem, picked.tool, tools) + uncounted, resamples.means(evidence.outcomes)
    )


def pooled_pass_rates(cells: Sequence[Evidence]) -> dict[str, float]:
    """Each tool's pass rate over all the cells that can compare their tools."""
    passed: dict[str, float] = {}
    graded: Counter[str] = Counter()
    for cell in map(Evidence.compared, cells):
        if cell.outcomes is not None:
            for tool, total in zip(cell.tools, cell.outcomes.sum(0).tolist(), strict=True):
                passed[tool] = passed.get(tool, 0) + total
                graded[tool] += len(cell.outcomes)
    return {tool: passed[tool] / graded[tool] for tool in graded}


def unanswered(evidence: Evidence) -> dict[str, int]:
    """A study's picks of each tool that have no outcome, where so many lack one that the rest are no fair sample.

    With Shapley values a problem is complete only once every tool has answered, whichever was picked.
    """
    routes = evidence.trace.routes
    lost = routes.tool[routes.deployed & (routes.tool >= 0) & np.isnan(routes.score)]
    if evidence.trace.origin != "study" or evidence.has_shapley or len(lost) < _MANY_UNANSWERED * routes.deployed.sum():
        return {}
    return {evidence.tools[tool]: count for tool, count in Counter(lost.tolist()).items()}
