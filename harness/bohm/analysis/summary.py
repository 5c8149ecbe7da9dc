"""What the cells say together: each driver's record, and the paper's Δ."""

from collections.abc import Hashable, Sequence

import numpy as np

from bohm.analysis.cells import Analysed
from bohm.analysis.grouping import grouped
from bohm.analysis.measures import CellMeasures, DriverRecord, Split, Summary
from bohm.analysis.measuring.baselines import routing, shares_of
from bohm.analysis.measuring.spending import mean_outlay
from bohm.analysis.showing.sentences import delta_sentence, driver_sentence
from bohm.analysis.statistics.paired import ALPHA, rate_interval
from bohm.analysis.statistics.resampling import RESAMPLES, Interval, interval
from bohm.analysis.stored.evidence import known
from bohm.attribution.arrays import Floats

PERMUTATIONS = 9999


def driver_record(cells: Sequence[Analysed]) -> DriverRecord:
    first, taus = cells[0].cell, [part.cell.tau for part in cells if part.cell.tau is not None]
    against = routing([part.baselines for part in cells if part.baselines])
    routed = [part.cell for part in cells if part.cell.routes]
    shares = shares_of([cell.benchmark for cell in routed], [cell.problems for cell in routed])
    scores = [part.performance.score for part in cells if part.cell.routes]

    def mean(values: Sequence[float | None]) -> float | None:
        return known(float(np.array(values, np.float64) @ shares)) if routed else None

    pass_rate = mean([cell.pass_rate for cell in routed])
    sentence = "has no complete problem yet"
    if routed:
        outlay = mean_outlay([cell.outlay for cell in routed], [cell.problems for cell in routed])
        sentence = driver_sentence(routed, pass_rate, against, outlay)
    return DriverRecord(
        study=first.study,
        driver=first.driver,
        simulated=any(part.cell.simulated for part in cells),
        cells=len(cells),
        pass_rate=pass_rate,
        pass_rate_interval=rate_interval(scores, shares) if routed else None,
        cost=mean([cell.spending.cost for cell in routed]),
        mean_tau=_mean(taus),
        routing=against,
        sentence=sentence,
    )


def summarise(analysed: Sequence[Analysed]) -> Summary:
    cells = [part.cell for part in analysed]
    main = split(cells)
    span = _delta_interval(main.delta, analysed)
    # A top pick that is best by luck has luck in its τ too. Permuting cells cannot see that; resampling can.
    real = main.p is not None and main.p <= ALPHA and span is not None and span[0] > 0
    if span and not real:
        span = min(span[0], 0.0), span[1]
    return Summary(
        **vars(main),
        delta_interval=span,
        real=real,
        sentence=delta_sentence(main, span, real),
        cells=len(cells),
        complete=not any(c.problems < c.planned or c.unknown_routes or c.lacks_repeats for c in cells),
        simulated=any(cell.simulated for cell in cells),
        checks={
            "flat": split(cells, tau="tau_flat"),
            "pooled_best": split(cells, side="top_is_pooled_best"),
            "same_family": split([cell for cell in cells if cell.same_family]),
            "cross_family": split([cell for cell in cells if cell.same_family is False]),
            "by_verdict": split(cells, tau="tau_by_verdict"),
        },
    )


def split(cells: Sequence[CellMeasures], tau: str = "tau", side: str = "top_is_best") -> Split:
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
