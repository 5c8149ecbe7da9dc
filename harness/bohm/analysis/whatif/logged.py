"""Another routing, judged from a log: of requests that each went to one tool, or down a chain of fallbacks."""

from dataclasses import replace

import numpy as np

from bohm.analysis.logs.rates import problem_shares, totals
from bohm.analysis.logs.standardising import LEAST_EFFECTIVE, MOST_UNTRIED, Traffic, blend, standardise
from bohm.analysis.logs.standings import Contest, why_not
from bohm.analysis.logs.usage import Calls, last_tries
from bohm.analysis.stored.traces import Routes
from bohm.analysis.whatif.forecasts import Forecast, Weighting
from bohm.analysis.whatif.measured import compared
from bohm.analysis.whatif.proposal import Allotment, CannotSay
from bohm.attribution.arrays import Floats
from bohm.present import Count


def from_log(cell: Forecast, contest: Contest, graded: Routes, split: Allotment) -> Forecast:
    """Each tool with a share is a side, and those left to the router are one more, with its invalid picks."""
    traffic, given = contest.traffic, np.flatnonzero(split.shares)
    routed, dropped = len(given), len(given) + 1
    side = np.append(np.where(split.routed, routed, dropped), routed)
    side[given] = np.arange(len(given))
    sides = standardise(traffic, side, dropped + 1)
    shares = np.append(split.shares[given], [split.rest, 0])

    lacking = shares * np.where(np.isnan(sides.rates.mean), 1, sides.untried)
    thin = np.where((sides.effective.round(6) < LEAST_EFFECTIVE) & (shares > MOST_UNTRIED), shares, 0)
    if lacking.sum() > MOST_UNTRIED + 1e-9 or thin.any():
        worst = int((thin if thin.any() else lacking).argmax())
        left = [tool for tool, kept in zip(contest.tree.tools, split.routed, strict=True) if kept]
        name = contest.tree.tools[given[worst]] if worst < routed else left[0] if len(left) == 1 else "What is left"
        why = why_not(traffic, sides, worst, contest.context_names)
        raise CannotSay(f"{name} {why}. Route a few requests at random, and log their propensities.")

    found, weighting = blend(traffic, sides, shares), _weighting(traffic, split)
    effective = 1 / np.square(np.bincount(traffic.problem, found.weight)).sum()
    effective = weighting.effective_sample if weighting else float(effective)
    if round(effective, 6) < LEAST_EFFECTIVE:
        raise CannotSay(f"Too few routes are like it (an effective sample of {Count(effective)}).")
    gain, (low, high) = found.lead()
    return replace(
        cell,
        pass_rate=float(found.rate.mean[0]),
        interval=tuple(found.rate.bounds()[:, 0].tolist()),
        cost=mean_of(graded.cost, found.weight),
        latency=mean_of(graded.latency, found.weight),
        points=100 * gain,
        points_interval=(100 * low, 100 * high),
        effective_sample=effective,
        method="standardised" if traffic.propensity is None else "doubly robust",
        weighting=weighting,
    )


def from_chains(cell: Forecast, routes: Routes, calls: Calls, split: Allotment) -> Forecast:
    """A chain without its last resorts, which the log answers exactly."""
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


def as_logged(cell: Forecast, routes: Routes) -> Forecast:
    if not len(routes):
        raise CannotSay("The log has no outcomes. `bohm replay` says how to add them.")
    rate, cost, latency = (
        mean_of(v, problem_shares(routes.problem)) for v in (routes.score, routes.cost, routes.latency)
    )
    return replace(cell, baseline_pass_rate=rate, baseline_cost=cost, baseline_latency=latency)


def mean_of(values: Floats, weight: Floats) -> float | None:
    """Unknown unless next to all of it is known."""
    known = ~np.isnan(values)
    held = weight[known].sum()
    return float(weight[known] @ values[known] / held) if held >= (1 - MOST_UNTRIED) * weight.sum() else None


def _weighting(traffic: Traffic, split: Allotment) -> Weighting | None:
    """Only where every tool's new chance is known, as it is not among several that are left to the router."""
    if traffic.propensity is None or np.isnan(traffic.propensity).any() or (split.rest and split.routed.sum() > 1):
        return None
    chance = np.append(np.where(split.routed, split.rest, split.shares), 0)[traffic.tool]
    weight = chance / traffic.propensity
    routes = np.bincount(traffic.problem)
    weights, terms = (
        np.bincount(traffic.problem, v)[routes > 0] / routes[routes > 0] for v in (weight, weight * traffic.score)
    )
    return Weighting(
        ips=float(terms.mean()),
        standard_error=float(terms.std(ddof=1) / np.sqrt(len(terms))),
        self_normalised=float(terms.sum() / weights.sum()),
        mean_weight=float(weights.mean()),
        largest_weight=float(weight.max()),
        effective_sample=float(weights.sum() ** 2 / np.square(weights).sum()),
    )
