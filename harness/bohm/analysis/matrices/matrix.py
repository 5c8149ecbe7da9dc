"""BOHM and Shapley values on a pass matrix (sections 5.1 and 5.2 of the paper)."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from bohm.analysis.matrices.baselines import full_information, online_win_rate, prune_at_random, prune_lowest_first
from bohm.analysis.matrices.matrix_result import MatrixAttribution
from bohm.analysis.matrices.readouts import Agreement, agreement, read_out
from bohm.analysis.statistics.gaps import each_gap
from bohm.attribution.arrays import Floats
from bohm.attribution.games import GAMES
from bohm.attribution.hierarchy import Hierarchy
from bohm.attribution.ranking import kendall_tau
from bohm.attribution.rounds import Runs, play
from bohm.attribution.settings import EPSILON, ETA, first_primes
from bohm.attribution.symmetry import evened, leaf_kinds
from bohm.errors import BohmError, suggest
from bohm.ingest.outcomes import read_matrix
from bohm.present import SIMULATED, listed, progress_bar
from bohm.tables import PassMatrix, TableSource, read_hierarchy

MAX_CONTEXTS = 2000

_TIERS = (
    "No hierarchy was given, so the models were grouped into quality tiers by these same pass rates. That flatters "
    "BOHM's τ; give a hierarchy to use your own groups."
)
_FEW_PROBLEMS = (
    "There are few problems for this many models, so BOHM stays near its even start, which favours small groups."
)
_FLAT = "No hierarchy was given, and too few models differ in pass rate for quality tiers, so they share one router."
_STORED = "No hierarchy was given, so the study's own groups are used."


def attribute(
    matrix: TableSource | PassMatrix,
    hierarchy: object = None,
    *,
    seeds: int = 2000,
    context: str | None = None,
    eta: float = ETA,
    epsilon: float = EPSILON,
    points: int = 1,
    columns: Mapping[str, str] | None = None,
    threshold: float | None = None,
    benchmark: str | None = None,
    study: str | None = None,
    progress: bool = True,
) -> MatrixAttribution:
    """Let the substrate route each problem of a pass matrix, and set its attribution beside exact Shapley values.

    An outcome may be any score from 0 to 1.
    `matrix` is a file, a data frame or a trace database, read as `columns`, `threshold`, `benchmark` and `study` say.
    `hierarchy` is a Hierarchy, nested data or a file; by default a study's own groups, or else quality tiers.
    `context` names a column whose every value also gets an attribution of its own. A PassMatrix has just one.
    `points` is how many times the trajectory is read. Only problems with an outcome for every model are used.
    """
    if not isinstance(matrix, PassMatrix):
        columns = {**(columns or {}), **({"context": context} if context else {})}
        matrix = read_matrix(matrix, columns=columns, threshold=threshold, benchmark=benchmark, study=study)
    given = matrix.hierarchy if hierarchy is None else read_hierarchy(hierarchy)
    models = _model_columns(matrix, given)
    rows, notes = _complete_problems(matrix, models)
    parts = _by_context(matrix, rows) if context else {}
    with progress_bar(progress) as bar:
        advance = partial(bar.advance, bar.add_task("Rounds", total=seeds * len(rows) * (2 if parts else 1)))
        route = partial(play, seeds=first_primes(seeds), eta=eta, epsilon=epsilon, points=points, progress=advance)
        whole = _compare(matrix, rows, models, given, route)
        contexts = {name: _compare(matrix, part, models, given, route) for name, part in parts.items()}
    if given and hierarchy is None:
        notes.append(_STORED)
    if len(rows) * eta < len(models):
        notes.append(_FEW_PROBLEMS)
    return replace(whole, contexts=contexts, notes=[*matrix.notes, *notes, *whole.notes])


def _model_columns(matrix: PassMatrix, hierarchy: Hierarchy | None) -> dict[str, int]:
    columns = {model: column for column, model in enumerate(matrix.models)}
    if hierarchy is None:
        return columns
    for leaf, path in zip(hierarchy.leaves, hierarchy.leaf_paths, strict=True):
        if leaf not in columns and path[-1] in columns:
            raise BohmError(f"The hierarchy has the model {path[-1]!r} more than once. Keep it in one group.")
        if leaf not in columns:
            raise BohmError(f"The hierarchy names {leaf!r}, which is not in the matrix. {suggest(leaf, columns)}")
    return {leaf: columns[leaf] for leaf in hierarchy.leaves}


def _complete_problems(matrix: PassMatrix, models: dict[str, int]) -> tuple[list[int], list[str]]:
    """The rows to use, sorted so that the order of the file plays no part, and a note of all that is left out."""
    known = matrix.known[:, list(models.values())]
    rows = sorted(np.flatnonzero(known.all(1)).tolist(), key=matrix.problems.__getitem__)
    notes, advice = [], "Give a hierarchy of fewer models."
    if len(matrix.benchmarks) > 1:
        choose = f"Choose one with --benchmark: {', '.join(matrix.benchmarks)}."
        notes.append(f"The problems of {len(matrix.benchmarks):,} benchmarks are pooled. {choose}")
        advice = f"There are several benchmarks. {choose} Or give a hierarchy of fewer models."
    if left_out := [model for model in matrix.models if model not in models]:
        notes.append(f"Left out, as the hierarchy does not name them: {listed(left_out)}.")
    if len(rows) < len(known):
        gaps = f"{list(models)[known.sum(0).argmin()]!r} lacks the most ({len(known) - known.sum(0).min():,})"
        if not rows:
            raise BohmError(f"No problem has an outcome for every model; {gaps}. {advice}")
        notes.append(f"Computed on the {len(rows):,} of {len(known):,} problems with every model's outcome; {gaps}.")
    return rows, notes


def _by_context(matrix: PassMatrix, rows: list[int]) -> dict[str, list[int]]:
    if matrix.context is None:
        raise BohmError("No problem of the matrix has a context. Fill that column in, or leave the context out.")
    parts: dict[str, list[int]] = {}
    for row in rows:
        parts.setdefault(matrix.context[row] or "(none)", []).append(row)
    if len(parts) > MAX_CONTEXTS:
        raise BohmError(f"There are {len(parts):,} contexts; the limit is {MAX_CONTEXTS:,}. Choose a coarser column.")
    return dict(sorted(parts.items()))


def _compare(
    matrix: PassMatrix, rows: list[int], columns: dict[str, int], given: Hierarchy | None, route: Callable[..., Runs]
) -> MatrixAttribution:
    scores = matrix.scores[rows]
    column_rates = scores.mean(0)
    hierarchy = given or Hierarchy.tiers({model: column_rates[column] for model, column in columns.items()})
    models = hierarchy.leaves
    scores = scores[:, [columns[model] for model in models]]
    rates = scores.mean(0)

    def named(values: Floats) -> dict[str, float]:
        return dict(zip(models, values.tolist(), strict=True))

    runs = route(hierarchy, scores, rounds=len(scores))
    kinds = leaf_kinds(hierarchy, (column.tobytes() for column in scores.T))
    final, averaged, trajectory = read_out(hierarchy, runs, kinds, (SIMULATED,) if matrix.simulated else ())
    games = {name: game(scores) for name, game in GAMES.items()}
    baselines, online = full_information(hierarchy, rates), online_win_rate(runs)
    mean_online = evened(online.mean(0), kinds)
    prune = partial(prune_lowest_first, scores, models)
    best = np.lexsort((np.array(models), -rates))
    return MatrixAttribution(
        problems=len(scores),
        scored=bool(((scores > 0) & (scores < 1)).any()),
        lead=each_gap(scores[:, best[:1]] - scores[:, best[1:2]])[0] if len(models) > 1 else None,
        seeds=len(runs.final),
        final=final,
        averaged=averaged,
        trajectory=trajectory,
        pass_rates=named(rates),
        games={name: named(values) for name, values in games.items()},
        baselines={name: named(values) for name, values in (baselines | {"online_win_rate": mean_online}).items()},
        agreement={
            "bohm": agreement(final.shares, runs.final, rates),
            "bohm_averaged": agreement(averaged.shares, runs.averaged, rates),
            **{name: Agreement(kendall_tau(values, rates)) for name, values in (games | baselines).items()},
            "online_win_rate": agreement(mean_online, online, rates),
        },
        pruning={
            "bohm": prune(np.log(final.shares)),
            "shapley": prune(games["or"]),
            "oracle": prune(rates),
            "random": prune_at_random(scores),
            "inverse_bohm": prune(-np.log(final.shares)),
        },
        contexts={},
        simulated=matrix.simulated,
        notes=[] if given else [_TIERS if hierarchy.depth.max() > 1 else _FLAT],
    )
