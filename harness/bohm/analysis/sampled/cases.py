"""The part of a sampled cell that can be used. A case is one repeat of one stored problem."""

from dataclasses import dataclass

import numpy as np

from bohm.analysis.stored.evidence import Evidence, looked_up
from bohm.analysis.stored.traces import Draws, Estimates, Routes
from bohm.attribution.arrays import Flags, Floats, Ints, Masks


@dataclass(frozen=True)
class Cases:
    """Those whose sampling is finished, and that lack no route, as one does when a window in time cuts through it."""

    evidence: Evidence  # on the problems that have any
    problem: Ints  # each case's place among those
    routes: Routes
    case: Ints  # by route, as is the next
    chance: Floats  # NaN unless it was drawn at random
    tools: Estimates  # a picker's, case by case


def whole_cases(evidence: Evidence) -> Cases | None:
    trace, routes, draws = evidence.trace, evidence.routes, evidence.draws
    if trace.coalitions != "sampled" or not evidence.has_shapley:
        return None
    total, (case, drawn_in, listed_in) = _numbered(routes, draws, evidence.estimates)
    is_draw, menus, players = draws.menu >= 0, len(trace.menus), len(evidence.tools)
    chance = looked_up((drawn_in * menus + draws.menu)[is_draw], draws.chance[is_draw], case * menus + routes.menu)

    def count(flags: Flags) -> Ints:
        return np.bincount(case[flags], minlength=total)

    planned = np.bincount(drawn_in[is_draw], minlength=total)
    is_whole = np.isin(np.arange(total), drawn_in) & (count(routes.deployed) > 0)
    is_whole &= count(~np.isnan(chance)) == planned
    if trace.is_agent:
        is_whole &= count(masks_of(trace.menus)[routes.menu] == 0) > 0
        is_whole &= (planned > 0) | (count(case >= 0) == 2.0**players)
    if not (kept := is_whole[case]).any():
        return None
    case = (is_whole.cumsum() - 1)[case[kept]]
    problems, problem = np.unique(routes.problem[kept][np.unique(case, return_index=True)[1]], return_inverse=True)
    if len(problems) < len(evidence.problems):
        return whole_cases(Evidence(trace, evidence.problems[problems]))
    tools = evidence.estimates.where(is_whole[listed_in])
    return Cases(evidence, problem, routes.where(kept), case, chance[kept], tools)


def masks_of(menus: Flags) -> Masks:
    """A bit mask for each row, and then an empty one for the index -1."""
    return np.append(menus.astype(np.uint64) @ (1 << np.arange(menus.shape[1], dtype=np.uint64)), np.uint64(0))


def _numbered(*tables: Routes | Draws | Estimates) -> tuple[int, list[Ints]]:
    """How many cases there are, and each row's."""
    problem, copy, repeat = np.hstack([[rows.problem, rows.copy, rows.repeat] for rows in tables])
    order = np.lexsort([repeat, copy, problem])
    is_first = np.diff([problem[order], copy[order], repeat[order]], prepend=-2).any(0)
    numbers = np.empty_like(order)
    numbers[order] = is_first.cumsum() - 1
    return int(is_first.sum()), np.split(numbers, np.cumsum([len(rows) for rows in tables[:-1]]))
