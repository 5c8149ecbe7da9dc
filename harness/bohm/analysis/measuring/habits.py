"""How a driver picks, and how it judges what it is given."""

import numpy as np

from bohm.analysis.measures import Habits
from bohm.analysis.statistics.gaps import Gap, contrast
from bohm.analysis.stored.evidence import Evidence, looked_up
from bohm.analysis.stored.traces import Routes
from bohm.attribution.arrays import Flags


def habits(evidence: Evidence) -> Habits:
    routes = evidence.routes
    asked = routes.where(~routes.skipped & (routes.menu_size != 1) & ((routes.tool >= 0) | routes.invalid))
    placed = asked.where(asked.position >= 0)
    longest = placed.menu_size.max(initial=0)
    full = placed.where(placed.menu_size == longest)
    same_pick = _same_pick_twice(evidence)
    judged = evidence.picked.where(~np.isnan(evidence.picked.verdict))
    passed = judged.score == 1
    return Habits(
        invalid=int(asked.invalid.sum()),
        asked=len(asked),
        positions=tuple((np.bincount(full.position, minlength=longest) / len(full)).tolist()) or None,
        first_place=_first_place(evidence, placed) if _shuffled(full) else None,
        self_consistency=_share(same_pick),
        asked_twice=len(same_pick),
        read_back_agreement=_share(judged.verdict == passed),
        read_back=len(judged),
        false_passes=int((judged.verdict > passed).sum()),
        false_fails=int((judged.verdict < passed).sum()),
    )


def _share(flags: Flags) -> float | None:
    return float(flags.mean()) if len(flags) else None


def _same_pick_twice(evidence: Evidence) -> Flags:
    routes, picked = evidence.routes, evidence.picked
    again = routes.where(~routes.deployed & (routes.menu_size == len(evidence.tools)) & (routes.tool >= 0))
    tries = routes.repeat.max(initial=0) + 1
    second = looked_up(again.problem * tries + again.repeat, again.tool, picked.problem * tries + picked.repeat)
    return np.asarray((second == picked.tool)[~np.isnan(second)])


def _shuffled(full: Routes) -> bool:
    """Where one tool nearly always comes first, a liking for that place cannot be told from a liking for that tool."""
    return len(full) > 0 and np.bincount(full.leader).max() / len(full) <= (1 + 1 / full.menu_size[0]) / 2


def _first_place(evidence: Evidence, placed: Routes) -> Gap:
    chance, counts = 1 / placed.menu_size, np.bincount(placed.problem, minlength=len(evidence.problems))
    excess = evidence.per_problem(placed, (placed.position == 0) - chance)[counts > 0]
    return contrast(excess, float((chance * (1 - chance) / counts[placed.problem] ** 2).sum())).judged()
