"""Fallback chains: routes in which each tool is tried only after the one before it has failed."""

from dataclasses import replace

import numpy as np

from bohm.analysis.logs.usage import Calls
from bohm.analysis.traces import Routes
from bohm.attribution.arrays import Flags


def is_chain(routes: Routes, calls: Calls) -> bool:
    """Every step but the last failed, and the last one's outcome is the route's."""
    last, passed = last_tries(calls), routes.score[calls.row] == 1
    if (routes.tool >= 0).any() or last.all() or last.sum() < len(routes) or np.isnan(routes.score).all():
        return False
    agrees = (calls.error == 1 - passed) | np.isnan(routes.score[calls.row])
    return bool(np.where(last, agrees, calls.error == 1).all())


def last_tries(calls: Calls) -> Flags:
    return np.asarray(np.diff(calls.row, append=-1) != 0)


def first_tries(routes: Routes, calls: Calls) -> Routes:
    """The log as if no route had gone on. Later tries get only what another tool failed, so they rank nothing."""
    first = np.diff(calls.row, prepend=-1) != 0
    score = np.where(last_tries(calls)[first], routes.score, 0)
    return replace(routes, tool=calls.tool[first], score=score, cost=calls.cost[first], latency=calls.latency[first])
