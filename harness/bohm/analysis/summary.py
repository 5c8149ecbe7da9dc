"""What the cells say together: each driver's record, and the paper's Δ."""

from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np

from bohm.analysis import wording
from bohm.analysis.baselines import routing
from bohm.analysis.cells import Analysed
from bohm.analysis.grouping import grouped
from bohm.analysis.paired import ALPHA
from bohm.analysis.resampling import RESAMPLES, Interval, interval
from bohm.analysis.results import Cell, Driver, Split, Summary
from bohm.analysis.traces import Floats

PERMUTATIONS = 9999


def driver(cells: Sequence[Analysed]) -> Driver:
    first, taus = cells[0].cell, [part.cell.tau for part in cells if part.cell.tau is not None]
    against = routing([part.baselines for part in cells if part.baselines])
    simulated = any(part.cell.simulated for part in cells)
    sentence = wording.driver_sentence(against, first.context is not None)
    return Driver(first.study, first.driver, simulated, len(cells), _mean(taus), against, sentence)


def summarise(analysed: Sequence[Analysed]) -> Summary:
    cells = [part.cell for part in analysed]
    main = split(cells)
    span = _delta_interval(main.delta, analysed)
    summary = Summary(
        **vars(main),
        delta_interval=span,
        # A top pick that is best by luck has luck in its τ too. Permuting cells cannot see that; resampling can.
        real=main.p is not None and main.p <= ALPHA and span is not None and span[0] > 0,
        sentence="",
        cells=len(cells),
        complete=all(cell.problems == cell.planned and not cell.unknown_routes for cell in cells),
        simulated=any(cell.simulated for cell in cells),
        checks={
            "flat": split(cells, tau="tau_flat"),
            "pooled_best": split(cells, side="top_is_pooled_best"),
            "same_family": split([cell for cell in cells if cell.same_family]),
            "cross_family": split([cell for cell in cells if cell.same_family is False]),
            "by_verdict": split(cells, tau="tau_by_verdict"),
        },
    )
    return replace(summary, sentence=wording.delta_sentence(summary))


def split(cells: Sequence[Cell], tau: str = "tau", side: str = "top_is_best") -> Split:
    """Δ from these two fields of the cells."""
    usable = [cell for cell in cells if getattr(cell, tau) is not None and getattr(cell, side) is not None]
    taus, sides = (np.array([getattr(cell, name) for cell in usable], np.float64) for name in (tau, side))
    best, others = taus[sides == 1].tolist(), taus[sides == 0].tolist()
    delta = p = None
    if best and others:
        delta, p = float(_deltas(taus, sides)), permutation_p(taus, sides, [cell.stratum for cell in usable])
    return Split(delta, p, _mean(best), _mean(others), len(best), len(others))


def permutation_p(taus: Floats, sides: Floats, strata: Sequence[Hashable]) -> float:
    """How often Δ is at least as high when the sides are dealt afresh within each stratum.

    The size of each side stays the same, so Δ rises with the sum of τ on the side where the top pick is best.
    """
    random, excess = np.random.default_rng(0), np.zeros(PERMUTATIONS)
    for members in grouped(range(len(strata)), strata.__getitem__).values():
        if sides[members].std():
            dealt = random.permuted(np.tile(sides[members], (PERMUTATIONS, 1)), axis=1)
            excess += (dealt - sides[members]) @ taus[members]
    return (1 + int((excess > -1e-9).sum())) / (1 + PERMUTATIONS)


def _deltas(taus: Floats, sides: Floats) -> Floats:
    """Δ along the first axis, over the cells where both are known. NaN if a side is empty."""
    best, others = (np.isfinite(taus) & (sides == side) for side in (1, 0))
    with np.errstate(invalid="ignore"):
        return np.asarray(taus.sum(0, where=best) / best.sum(0) - taus.sum(0, where=others) / others.sum(0))


def _delta_interval(delta: float | None, analysed: Sequence[Analysed]) -> Interval | None:
    """Each resample has its own τ, top picks and best tools."""
    usable = [part for part in analysed if part.taus is not None and part.top_is_best is not None]
    if delta is None:
        return None
    deltas = _deltas(np.array([part.taus for part in usable]), np.array([part.top_is_best for part in usable]))
    if np.isfinite(deltas).sum() < RESAMPLES / 2:
        return None
    problems = {part.cell.stratum: part.cell.problems for part in usable}
    return interval(delta, deltas, sum(problems.values()))


def _mean(values: Sequence[float]) -> float | None:
    return float(np.mean(values)) if values else None
