"""The driver against other ways to pick a tool, and against itself with a shorter menu."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bohm.analysis.measures import LARGE_LOSS, SMALL_LOSS, Menus, Rating, Routing
from bohm.analysis.statistics.gaps import Contrast, Gap, best_of, contrast, each_gap, pooled
from bohm.analysis.statistics.resampling import Resamples
from bohm.analysis.stored.evidence import Evidence


@dataclass(frozen=True)
class Baselines:
    """What goes into `Routing`, in a form that can be pooled over cells."""

    benchmark: str
    problems: int
    rates: tuple[float, ...]  # driver, best tool, uniform, oracle
    lost: Contrast
    over_uniform: Contrast


@dataclass(frozen=True)
class ShorterMenus:
    judged: Menus
    gain: Contrast


def shares_of(benchmarks: Sequence[str], problems: Sequence[int]) -> list[float]:
    """Each cell's share of a driver's mean: every benchmark counts the same, and its contexts by their size."""
    sizes: Counter[str] = Counter()
    for benchmark, count in zip(benchmarks, problems, strict=True):
        sizes[benchmark] += count
    return [count / sizes[benchmark] / len(sizes) for benchmark, count in zip(benchmarks, problems, strict=True)]


def baselines(evidence: Evidence, resamples: Resamples) -> Baselines | None:
    outcomes, deployed = evidence.outcomes, evidence.deployed
    if outcomes is None or not len(deployed):
        return None
    driver, uniform = evidence.scores, outcomes.mean(1)
    best, lost = best_of(outcomes - driver[:, None], resamples)
    chance_variance = float((outcomes.var(1) / np.bincount(deployed.problem)).sum())
    rates = tuple(float(scores.mean()) for scores in (driver, outcomes[:, best], uniform, outcomes.max(1)))
    return Baselines(evidence.trace.benchmark, len(outcomes), rates, lost, contrast(driver - uniform, chance_variance))


def routing(cells: Sequence[Baselines]) -> Routing | None:
    """Judge one cell, or the mean of several."""
    if not cells:
        return None
    shares = shares_of([cell.benchmark for cell in cells], [cell.problems for cell in cells])
    driver, best_tool, uniform, oracle = (np.array(shares) @ np.array([cell.rates for cell in cells])).tolist()
    lost = pooled([cell.lost for cell in cells], shares).judged()
    over_uniform = pooled([cell.over_uniform for cell in cells], shares).judged()
    return Routing(driver, best_tool, uniform, oracle, lost, over_uniform, _rating(lost, over_uniform))


def _rating(lost: Gap, over_uniform: Gap) -> Rating:
    if over_uniform.real and over_uniform.points < 0:
        return Rating.HARMFUL
    if lost.real:
        limits = {0: Rating.BEATS_BEST, SMALL_LOSS: Rating.JUST_BEHIND, LARGE_LOSS: Rating.BEHIND_BEST}
        return next((rating for limit, rating in limits.items() if round(lost.points, 9) < limit), Rating.FAR_BEHIND)
    if over_uniform.real:
        return Rating.GOOD if lost.points < SMALL_LOSS else Rating.BEATS_UNIFORM
    return Rating.GOOD if lost.interval[1] < SMALL_LOSS else Rating.UNDECIDED


def shorter_menus(evidence: Evidence, resamples: Resamples) -> ShorterMenus | None:
    lattice, tools = evidence.lattice, evidence.tools
    if lattice is None or len(tools) < 2 or evidence.trace.is_agent:
        return None
    full = lattice.shape[1] - 1
    gains = lattice - lattice[:, full:]
    # Smaller menus come first, to win ties. The full menu is a candidate too: it may be the best.
    candidates = np.argsort(np.bitwise_count(np.arange(full + 1)), kind="stable")[1:]
    best, gain = best_of(gains[:, candidates], resamples)
    gap = gain.judged()
    menus = Menus(
        full=float(lattice[:, full].mean()),
        best=tuple(name for tool, name in enumerate(tools) if candidates[best] >> tool & 1),
        gain=replace(gap, interval=(max(gap.interval[0], 0), gap.interval[1])),
        without=dict(zip(tools, each_gap(gains[:, full ^ 1 << np.arange(len(tools))]), strict=True)),
    )
    return ShorterMenus(menus, gain)
