"""A cell's BOHM values, and how far they agree with its Shapley values."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np

from bohm.analysis.measures import BohmPath, ReplaySettings
from bohm.analysis.measuring.resampled_bohm import moved
from bohm.analysis.measuring.shapley_credit import ShapleyCredit
from bohm.analysis.measuring.unearned_weight import unearned
from bohm.analysis.statistics.resampling import RESAMPLES, Interval, Resamples, Values, interval, intervals
from bohm.analysis.stored.evidence import Evidence
from bohm.analysis.stored.traces import Routes
from bohm.analysis.stored.trees import Tree
from bohm.attribution.arrays import Flags, Floats, Ints
from bohm.attribution.ranking import kendall_tau, kendall_taus
from bohm.attribution.replay import Replayed, replay_in_order, replay_shuffled
from bohm.attribution.rule import Updates
from bohm.attribution.symmetry import evened, leaf_kinds

_TRAJECTORY_STEPS = 20
_IN_ORDER_STEPS = 100
_REPLAYS_A_CELL = 3  # about: its own, a flat one, and a share of the references

CellFields = dict[str, Any]  # of a Cell
T = TypeVar("T")


class _Tally(NamedTuple):
    """How often each tool got each score, in order. A shuffled replay depends on nothing else."""

    tool: Ints
    score: Floats
    times: Ints

    @classmethod
    def of(cls, tool: Ints, score: Floats) -> Self:
        scores, rank = np.unique(score, return_inverse=True)
        kinds, times = np.unique(tool * len(scores) + rank, return_counts=True)
        return cls(kinds // len(scores), scores[kinds % len(scores)], times)


@dataclass
class Replayer:
    """Replays routes as the settings say. Results are per tool, and remembered, as many cells ask for the same."""

    settings: ReplaySettings
    cells: int = 1  # how many will be replayed
    checks: bool = True  # whether each is also replayed with no groups, and by its verdicts
    _known: dict[tuple[object, ...], Replayed] = field(default_factory=dict)

    def routes(self, tree: Tree, routes: Routes, score: Floats, in_order: bool, *, traced: bool = False) -> Replayed:
        if not in_order:
            return self.shuffled(tree, _Tally.of(routes.tool, score), len(routes), _TRAJECTORY_STEPS if traced else 1)
        order = routes.logged_order()
        updates = Updates(tree.leaf[routes.tool[order]], score[order])
        steps = _IN_ORDER_STEPS if traced else 1
        return _by_tool(tree, replay_in_order(tree.layout, updates, self.settings.eta, steps, self.cells))

    def shuffled(self, tree: Tree, tally: _Tally, rounds: int, steps: int = 1) -> Replayed:
        key = (tree.hierarchy, tree.tools, *(column.tobytes() for column in tally), rounds, steps)
        if key not in self._known:
            updates = Updates(tree.leaf[tally.tool].repeat(tally.times), tally.score.repeat(tally.times))
            eta, seeds, foreseen = self.settings.eta, self.settings.seeds, self.cells * _REPLAYS_A_CELL
            replayed = replay_shuffled(tree.layout, updates, eta, seeds, steps, rounds, foreseen)
            self._known[key] = _evened(tree, tally, _by_tool(tree, replayed))
        return self._known[key]


def _by_tool(tree: Tree, replayed: Replayed) -> Replayed:
    return Replayed(replayed.seeds, replayed.marks, replayed.path[:, tree.leaf], replayed.batches[:, tree.leaf])


def _evened(tree: Tree, tally: _Tally, replayed: Replayed) -> Replayed:
    """Siblings with the same record differ only by the luck of the seeds. Give them their mean, so that they tie."""
    records = np.split(np.column_stack(tally[1:]), np.searchsorted(tally.tool, np.arange(1, len(tree.tools))))
    kinds = leaf_kinds(tree.hierarchy, (records[tool].tobytes() for tool in tree.tool))[tree.leaf]
    return Replayed(replayed.seeds, replayed.marks, evened(replayed.path, kinds), evened(replayed.batches, kinds))


def credit(
    evidence: Evidence, resamples: Resamples, replayer: Replayer, shapley: ShapleyCredit | None, best: Flags
) -> tuple[CellFields, Floats | None]:
    """The cell's fields about attribution, and its τ in each resample. `best` marks the best tools."""
    tree, in_order = evidence.trace.tree, evidence.trace.in_order or replayer.settings.in_order
    fields = _shapley(tree, shapley, resamples.units) if shapley else {}
    judged = evidence.uses.where(~np.isnan(evidence.uses.verdict))
    by_verdict = replayer.settings.signal == "verdict"
    routes, score = (judged, judged.verdict) if by_verdict else (evidence.uses, evidence.uses.score)
    if not len(routes):
        return fields, None
    replayed = replayer.routes(tree, routes, score, in_order, traced=True)
    resampled = np.full((RESAMPLES, len(tree.tools)), np.nan)
    if not in_order:  # with time in it, a log is not a sample of problems
        leaf, leaves = tree.leaf[routes.tool], len(tree.tools)
        passes, fails = (
            np.vstack([np.bincount(leaf, part, leaves), resamples.counts(routes.problem, leaf, leaves, part)])
            for part in (score, 1 - score)
        )
        resampled = moved(tree.hierarchy, replayed.final[tree.tool], passes, fails, replayer.settings.eta)
        resampled = resampled[:, tree.leaf]
    fields |= _bohm(tree, replayed, resampled, resamples.units) | _record(evidence, routes, score, replayed.final, best)
    others = {}
    if replayer.checks and len(judged):
        others["by_verdict"] = replayer.routes(tree, judged, judged.verdict, in_order).final
    if replayer.checks and shapley is not None:
        is_flat = tree.hierarchy.depth.max() == 1
        others["flat"] = (replayed if is_flat else replayer.routes(tree.flattened, routes, score, in_order)).final
    fields |= {f"bohm_{name}": named(tree, values.tolist()) for name, values in others.items()}
    if shapley is None:
        return fields, None
    taus = _taus(resampled, shapley.tools.resampled)
    fields |= {f"tau_{name}": _tau(values, shapley.tools.observed) for name, values in others.items()}
    fields |= _agreement(tree, replayed, shapley.tools.observed) | _references(evidence, replayer)
    return fields | {"tau_interval": interval(fields["tau"], taus, resamples.units)}, taus


def named(tree: Tree, values: Sequence[T] | None) -> dict[str, T] | None:
    """Values per tool by name, in the hierarchy's order."""
    return None if values is None else {tree.tools[tool]: values[tool] for tool in tree.tool.tolist()}


def _keyed(keys: Iterable[str], values: Sequence[T] | None) -> dict[str, T] | None:
    return None if values is None else dict(zip(keys, values, strict=True))


def _bohm(tree: Tree, replayed: Replayed, resampled: Floats, units: int) -> CellFields:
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
        "trajectory": BohmPath(
            tuple(replayed.marks.tolist()), dict(zip(hierarchy.keys, map(tuple, path.T.tolist()), strict=True))
        ),
    }


def _record(evidence: Evidence, routes: Routes, score: Floats, bohm: Floats, best: Flags) -> CellFields:
    tree = evidence.trace.tree
    passes = np.bincount(routes.tool, score, len(bohm)).astype(np.float64)
    picks = np.bincount(routes.tool, minlength=len(bohm))
    whole = [int(total) if total.is_integer() else total for total in passes.tolist()]
    doubtful = unearned(bohm, passes, picks, evidence.picks > 0, best)
    return {
        "learnt_from": named(tree, list(zip(whole, picks.tolist(), strict=True))),
        "unearned": tuple(tree.tools[tool] for tool in tree.tool if doubtful[tool]),
    }


def _shapley(tree: Tree, shapley: ShapleyCredit, units: int) -> CellFields:
    def spans(values: Values) -> list[Interval] | None:
        return intervals(values.observed, values.resampled, units)

    group_spans = {path: found[0] for path, values in shapley.groups.items() if (found := spans(values))}
    return {
        "shapley_kind": shapley.kind,
        "sampling": shapley.precision,
        "shapley": named(tree, shapley.tools.observed.tolist()),
        "shapley_interval": named(tree, spans(shapley.tools)),
        "group_shapley": {path: values.observed.item() for path, values in shapley.groups.items()} or None,
        "group_shapley_interval": group_spans or None,
    }


def _tau(bohm: Floats, shapley: Floats) -> float | None:
    """Logarithms keep apart weights that are both tiny."""
    return kendall_tau(np.log(bohm), shapley)


def _taus(bohm: Floats, shapley: Floats) -> Floats:
    usable = np.isfinite(bohm[:, 0]) & np.isfinite(shapley[..., 0])
    return np.where(usable, kendall_taus(np.log(bohm), shapley), np.nan)


def _agreement(tree: Tree, replayed: Replayed, shapley: Floats) -> CellFields:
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


def _references(evidence: Evidence, replayer: Replayer) -> CellFields:
    """τ for two drivers that ignore the problem. The Shapley values of both rank the tools by pass rate."""
    if evidence.outcomes is None:
        return {}
    tree, tries = evidence.trace.tree, len(evidence.outcomes) * evidence.trace.repeats
    rates = evidence.outcomes.mean(0)
    passes = (rates * tries).round().astype(np.int64)

    def tau_using(tools: Ints) -> float | None:
        times = np.column_stack([tries - passes, passes])[tools].ravel()
        tally = _Tally(tools.repeat(2), np.tile([0.0, 1.0], len(tools)), times)
        return _tau(replayer.shuffled(tree, tally, tries).final, rates)

    return {"tau_best_pick": tau_using(rates.argmax(keepdims=True)), "tau_uniform": tau_using(np.arange(len(rates)))}
