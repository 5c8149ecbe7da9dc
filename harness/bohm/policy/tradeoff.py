"""Which policy to keep: routing by text at some price of cost in passes, or else a single tool."""

from collections.abc import Callable
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from bohm.analysis.statistics.paired import ALPHA
from bohm.attribution.arrays import Ints
from bohm.policy.scoring import Scorer

PRICES = (0.0, *np.geomspace(1e-3, 1e3, 181).tolist())  # in passes, of the dearest tool's mean cost
_RISK = 0.2  # that a policy loses more than it was allowed
_FAR = 0.5  # points past that, which it must be all but sure to stay within: few problems can miss by a lot
PicksAtPrice = Callable[[float], Ints]  # the picks that follow from the held-out predictions, at a price


class Candidate(NamedTuple):
    picks: Ints
    price: float | None = None  # None for a single tool


def most_passes(scorer: Scorer, routing: PicksAtPrice) -> Candidate:
    picks = routing(0)
    return Candidate(picks, 0.0) if scorer.performance(picks).gains else Candidate(scorer.always(scorer.best))


def cheapest(scorer: Scorer, routing: PicksAtPrice, allow: float) -> Candidate:
    """The price rises until the loss can no longer be bounded. To look further would be to find a lucky one."""

    def is_allowed(candidate: Candidate, among: int = 1) -> bool:
        likely, surely = scorer.most_lost(candidate.picks, (_RISK / among, ALPHA / 2 / among))
        return likely <= allow and surely <= allow + _FAR

    best = Candidate(scorer.always(scorer.best))
    others = [tool for tool, is_tried in enumerate(scorer.is_tried) if is_tried and tool != scorer.best]
    singles = [Candidate(scorer.always(tool)) for tool in others]
    singles = [single for single in singles if is_allowed(single, among=len(singles))]
    rising = (Candidate(routing(price), price) for price in PRICES)
    routed = takewhile(is_allowed, rising)
    candidates = [*singles, *(candidate for candidate in routed if np.ptp(candidate.picks))]
    found = min(candidates, key=lambda candidate: scorer.cost(candidate.picks) or 0, default=best)
    return found if scorer.performance(found.picks).saves else best
