"""The driver against other ways to pick a tool, and against itself with a shorter menu."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bohm.analysis.evidence import Evidence
from bohm.analysis.gaps import Contrast, Gap, best_of, contrast, each_gap, pooled
from bohm.analysis.grouping import grouped
from bohm.analysis.resampling import Resamples
from bohm.analysis.results import Menus, Routing, Verdict


@dataclass(frozen=True)
class Baselines:
    """What goes into `Routing`, in a form that can be pooled over cells."""

    benchmark: str
    problems: int
    rates: tuple[float, ...]  # driver, best tool, uniform, oracle
    lost: Contrast
    over_uniform: Contrast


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
    """Judge one cell, or the mean of several. Each benchmark counts the same, and its contexts by their size."""
    if not cells:
        return None
    sizes = {name: sum(c.problems for c in parts) for name, parts in grouped(cells, lambda c: c.benchmark).items()}
    shares = [cell.problems / sizes[cell.benchmark] / len(sizes) for cell in cells]
    driver, best_tool, uniform, oracle = (np.array(shares) @ np.array([cell.rates for cell in cells])).tolist()
    lost = pooled([cell.lost for cell in cells], shares).judged()
    over_uniform = pooled([cell.over_uniform for cell in cells], shares).judged()
    return Routing(driver, best_tool, uniform, oracle, lost, over_uniform, _verdict(lost, over_uniform))


def _verdict(lost: Gap, over_uniform: Gap) -> Verdict:
    if lost.real and lost.points < 0:
        return Verdict.BEATS_BEST
    if not over_uniform.real:
        return Verdict.BEHIND_BEST if lost.real else Verdict.UNDECIDED
    if over_uniform.points < 0:
        return Verdict.HARMFUL
    # By size, since with enough problems any loss is real, and with few none is.
    return Verdict.GOOD if 3 * lost.held_out <= over_uniform.points else Verdict.BEATS_UNIFORM


def menus(evidence: Evidence, resamples: Resamples) -> Menus | None:
    lattice, tools = evidence.lattice, evidence.tools
    if lattice is None or len(tools) < 2:
        return None
    full = lattice.shape[1] - 1
    gains = lattice - lattice[:, full:]
    # Smaller menus come first, to win ties. The full menu is a candidate too: it may be the best.
    candidates = np.argsort(np.bitwise_count(np.arange(full + 1)), kind="stable")[1:]
    best, gain = best_of(gains[:, candidates], resamples)
    without = dict(zip(tools, each_gap(gains[:, full ^ 1 << np.arange(len(tools))]), strict=True))
    return Menus(
        full=float(lattice[:, full].mean()),
        best=tuple(name for tool, name in enumerate(tools) if candidates[best] >> tool & 1),
        gain=gain.judged(),
        without=without,
    )
