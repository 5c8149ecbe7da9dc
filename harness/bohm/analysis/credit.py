"""A cell's BOHM and Shapley values, and how far they agree."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from bohm.analysis.drift import moved
from bohm.analysis.earning import unearned
from bohm.analysis.evidence import Evidence
from bohm.analysis.resampling import RESAMPLES, Resamples, interval, intervals
from bohm.analysis.results import Settings, Trajectory
from bohm.analysis.traces import Floats, Ints, Routes
from bohm.analysis.trees import Tree
from bohm.attribution.ranking import kendall_tau, kendall_taus
from bohm.attribution.replay import Replayed, replay_in_order, replay_shuffled
from bohm.attribution.shapley import shapley_values
from bohm.attribution.symmetry import evened, leaf_kinds

_TRAJECTORY_STEPS = 20
_IN_ORDER_STEPS = 100

Fields = dict[str, Any]  # of a Cell
T = TypeVar("T")


@dataclass(frozen=True)
class Values:
    """A value per tool, and the same for each resample."""

    observed: Floats
    resampled: Floats


@dataclass
class Replayer:
    """Replays routes as the settings say. Results are per tool, and remembered, as many cells ask for the same."""

    settings: Settings
    _known: dict[tuple[object, ...], Replayed] = field(default_factory=dict)

    def routes(self, tree: Tree, routes: Routes, passed: Floats, in_order: bool, *, traced: bool = False) -> Replayed:
        tool_events = _events(routes.tool, passed)
        if not in_order:
            counts = np.bincount(tool_events, minlength=2 * len(tree.tools))
            return self.counts(tree, counts, len(routes), _TRAJECTORY_STEPS if traced else 1)
        events = _leaf_events(tree)[tool_events[routes.logged_order()]]
        return _by_tool(tree, replay_in_order(tree.layout, events, self.settings.eta, _IN_ORDER_STEPS if traced else 1))

    def counts(self, tree: Tree, counts: Ints, rounds: int, steps: int = 1) -> Replayed:
        """A shuffled replay depends only on each tool's numbers of fails and passes."""
        if (key := (tree.hierarchy, tree.tools, counts.tobytes(), rounds, steps)) not in self._known:
            events = np.repeat(_leaf_events(tree), counts)
            replayed = replay_shuffled(tree.layout, events, self.settings.eta, self.settings.seeds, steps, rounds)
            self._known[key] = _evened(tree, counts, _by_tool(tree, replayed))
        return self._known[key]


def _events(tool: Ints, passed: Floats) -> Ints:
    return 2 * tool + passed.astype(np.int64)


def _leaf_events(tree: Tree) -> Ints:
    """The hierarchy's event for each tool's fail and pass."""
    return np.column_stack([2 * tree.leaf, 2 * tree.leaf + 1]).ravel()


def _by_tool(tree: Tree, replayed: Replayed) -> Replayed:
    return Replayed(replayed.seeds, replayed.marks, replayed.path[:, tree.leaf], replayed.batches[:, tree.leaf])


def _evened(tree: Tree, counts: Ints, replayed: Replayed) -> Replayed:
    """Siblings with the same record differ only by the luck of the seeds. Give them their mean, so that they tie."""
    kinds = leaf_kinds(tree.hierarchy, map(tuple, counts.reshape(-1, 2)[tree.tool].tolist()))[tree.leaf]
    return Replayed(replayed.seeds, replayed.marks, evened(replayed.path, kinds), evened(replayed.batches, kinds))


def credit(evidence: Evidence, resamples: Resamples, replayer: Replayer) -> tuple[Fields, Floats | None]:
    """The cell's fields about attribution, and its τ in each resample."""
    tree, in_order = evidence.trace.tree, evidence.trace.in_order or replayer.settings.in_order
    fields, shapley = _shapley(evidence, resamples)
    judged = evidence.picked.where(~np.isnan(evidence.picked.verdict))
    by_verdict = replayer.settings.signal == "verdict"
    routes, passed = (judged, judged.verdict) if by_verdict else (evidence.picked, evidence.picked.passed)
    if not len(routes):
        return fields, None
    replayed = replayer.routes(tree, routes, passed, in_order, traced=True)
    resampled = np.full((RESAMPLES, len(tree.tools)), np.nan)
    if not in_order:  # with time in it, a log is not a sample of problems
        events, kinds = _leaf_events(tree)[_events(routes.tool, passed)], 2 * len(tree.tools)
        counts = np.bincount(events, minlength=kinds).astype(np.float64)
        recounted = resamples.counts(routes.problem, events, kinds)
        resampled = moved(tree.hierarchy, replayed.final[tree.tool], counts, recounted, replayer.settings.eta)
        resampled = resampled[:, tree.leaf]
    fields |= _bohm(tree, replayed, resampled, resamples.units) | _record(evidence, routes, passed, replayed.final)
    others = {}
    if len(judged):
        others["by_verdict"] = replayer.routes(tree, judged, judged.verdict, in_order).final
    if shapley is not None:
        is_flat = tree.hierarchy.depth.max() == 1
        others["flat"] = (replayed if is_flat else replayer.routes(tree.flattened, routes, passed, in_order)).final
    fields |= {f"bohm_{name}": named(tree, values.tolist()) for name, values in others.items()}
    if shapley is None:
        return fields, None
    taus = _taus(resampled, shapley.resampled)
    fields |= {f"tau_{name}": _tau(values, shapley.observed) for name, values in others.items()}
    fields |= _agreement(tree, replayed, shapley.observed) | _references(evidence, replayer)
    return fields | {"tau_interval": interval(fields["tau"], taus, resamples.units)}, taus


def named(tree: Tree, values: Sequence[T] | None) -> dict[str, T] | None:
    """Values per tool by name, in the hierarchy's order."""
    return None if values is None else {tree.tools[tool]: values[tool] for tool in tree.tool.tolist()}


def _keyed(keys: Iterable[str], values: Sequence[T] | None) -> dict[str, T] | None:
    return None if values is None else dict(zip(keys, values, strict=True))


def _bohm(tree: Tree, replayed: Replayed, resampled: Floats, units: int) -> Fields:
    hierarchy, batches = tree.hierarchy, replayed.batches
    path = hierarchy.totals(replayed.path[:, tree.tool])
    spans = intervals(path[-1], hierarchy.totals(resampled[:, tree.tool]), units)
    seed_error = (batches.std(0, ddof=1) / np.sqrt(len(batches))).tolist() if len(batches) > 1 else None
    return {
        "bohm": named(tree, replayed.final.tolist()),
        "bohm_interval": named(tree, spans and [spans[node] for node in hierarchy.leaf_nodes[tree.leaf]]),
        "bohm_seed_error": named(tree, seed_error),
        "nodes": _keyed(hierarchy.keys, path[-1].tolist()),
        "node_interval": _keyed(hierarchy.keys, spans),
        "seeds": replayed.seeds,
        "rounds": int(replayed.marks[-1]),
        "trajectory": Trajectory(
            tuple(replayed.marks.tolist()), dict(zip(hierarchy.keys, map(tuple, path.T.tolist()), strict=True))
        ),
    }


def _record(evidence: Evidence, routes: Routes, passed: Floats, bohm: Floats) -> Fields:
    tree = evidence.trace.tree
    passes, picks = (np.bincount(tool, minlength=len(bohm)) for tool in (routes.tool[passed == 1], routes.tool))
    doubtful = unearned(bohm, passes, picks, evidence.picks > 0)
    return {
        "learnt_from": named(tree, list(zip(passes.tolist(), picks.tolist(), strict=True))),
        "unearned": tuple(tree.tools[tool] for tool in tree.tool if doubtful[tool]),
    }


def _shapley(evidence: Evidence, resamples: Resamples) -> tuple[Fields, Values | None]:
    """Shapley values are linear in the game, so a cell's are the mean of its problems'."""
    tree, routes, lattice = evidence.trace.tree, evidence.routes, evidence.lattice
    if lattice is not None:
        values = Values(shapley_values(lattice.mean(0)), resamples.means(shapley_values(lattice)))
        # Skipping a menu assumes that the pick would have been valid.
        assumed = routes.skipped.any() and ((routes.tool < 0) & ~routes.skipped).any()
        fields = {"shapley_kind": "approximate" if assumed else "exact"} | _groups(tree, lattice, resamples)
    elif evidence.estimates is not None:
        values = Values(evidence.estimates.mean(0), resamples.means(evidence.estimates))
        fields = {"shapley_kind": "estimate"}
    else:
        return {}, None
    spans = intervals(values.observed, values.resampled, resamples.units)
    return fields | {"shapley": named(tree, values.observed.tolist()), "shapley_interval": named(tree, spans)}, values


def _groups(tree: Tree, lattice: Floats, resamples: Resamples) -> Fields:
    """Each level of the hierarchy is a game of its own, in which a group's tools join the menu together."""
    hierarchy = tree.hierarchy
    menus = hierarchy.totals(np.exp2(tree.tool, dtype=np.float64)).astype(np.int64)
    per_problem: dict[int, Floats] = {}
    for depth in range(1, hierarchy.depth.max()):
        players = hierarchy.level(depth)
        coalitions = np.arange(1 << len(players))[:, None] >> np.arange(len(players)) & 1
        values = shapley_values(lattice[:, coalitions @ menus[players]])
        per_problem |= {node: values[:, place] for place, node in enumerate(players) if node in hierarchy.children}
    if not per_problem:
        return {}
    keys, values = [hierarchy.keys[node] for node in per_problem], np.column_stack(list(per_problem.values()))
    return {
        "group_shapley": _keyed(keys, values.mean(0).tolist()),
        "group_shapley_interval": _keyed(keys, intervals(values.mean(0), resamples.means(values), resamples.units)),
    }


def _tau(bohm: Floats, shapley: Floats) -> float | None:
    """Logarithms keep apart weights that are both tiny."""
    return kendall_tau(np.log(bohm), shapley)


def _taus(bohm: Floats, shapley: Floats) -> Floats:
    usable = np.isfinite(bohm[:, 0]) & np.isfinite(shapley[..., 0])
    return np.where(usable, kendall_taus(np.log(bohm), shapley), np.nan)


def _agreement(tree: Tree, replayed: Replayed, shapley: Floats) -> Fields:
    tau, batches = _tau(replayed.final, shapley), replayed.batches
    other_seeds = np.random.default_rng(0).multinomial(len(batches), [1 / len(batches)] * len(batches), RESAMPLES // 4)
    siblings: dict[str, list[int]] = {}
    for tool in tree.tool.tolist():
        siblings.setdefault("/".join(tree.paths[tree.tools[tool]][:-1]), []).append(tool)
    return {
        "tau": tau,
        "tau_seed_interval": interval(tau, _taus(other_seeds @ batches, shapley), len(batches)),
        "tau_siblings": {
            group: _tau(replayed.final[tools], shapley[tools]) for group, tools in siblings.items() if len(tools) > 1
        },
    }


def _references(evidence: Evidence, replayer: Replayer) -> Fields:
    """τ for two drivers that ignore the problem. The Shapley values of both rank the tools by pass rate."""
    if evidence.outcomes is None:
        return {}
    tree, problems = evidence.trace.tree, len(evidence.outcomes)
    totals = evidence.outcomes.sum(0)
    passes = totals.round().astype(np.int64)
    counts = np.column_stack([problems - passes, passes])
    best_only = counts * (np.arange(len(totals)) == totals.argmax())[:, None]
    return {
        "tau_best_pick": _tau(replayer.counts(tree, best_only.ravel(), problems).final, totals),
        "tau_uniform": _tau(replayer.counts(tree, counts.ravel(), problems).final, totals),
    }
