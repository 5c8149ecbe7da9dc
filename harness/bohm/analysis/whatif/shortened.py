"""A fallback chain without its last resorts, which the log answers exactly."""

import numpy as np

from bohm.analysis.logs.chains import last_tries
from bohm.analysis.logs.rates import totals
from bohm.analysis.logs.usage import Calls
from bohm.analysis.traces import Routes
from bohm.analysis.whatif.forecasts import Forecast
from bohm.analysis.whatif.measured import compared
from bohm.analysis.whatif.proposal import Allotment, CannotSay


def from_chains(cell: Forecast, routes: Routes, calls: Calls, split: Allotment) -> Forecast:
    kept = split.routed[calls.tool]
    tries = np.bincount(calls.row[kept], minlength=len(routes))
    resumed = (~kept[:-1] & kept[1:] & ~last_tries(calls)[:-1]).any()
    if split.shares.any() or resumed or not tries.all():
        raise CannotSay("Later tries got only what another tool had failed, so only a last resort can be left out.")
    cut = tries < np.bincount(calls.row)
    before = np.array([routes.score, routes.cost, routes.latency])
    spent = [totals(calls.row[kept], values[kept]) for values in (calls.cost, calls.latency)]
    after = np.where(cut, [np.zeros(len(routes)), *spent], before)
    graded = ~np.isnan(routes.score)
    _, problem, repeats = np.unique(routes.problem[graded], return_inverse=True, return_counts=True)
    before, after = (np.array([totals(problem, row[graded]) for row in side]) / repeats for side in (before, after))
    return compared(cell, before, after)
