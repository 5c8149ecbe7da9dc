"""Another routing, judged from menus and answers that were tried on the same problems."""

from dataclasses import replace

import numpy as np

from bohm.analysis.evidence import Evidence, means
from bohm.analysis.gaps import contrast
from bohm.analysis.logs.rates import WeightedRates, each_known
from bohm.analysis.traces import Flags, Floats, Routes
from bohm.analysis.whatif.forecasts import Forecast
from bohm.analysis.whatif.proposal import CannotSay, Split


def from_menus(cell: Forecast, evidence: Evidence, split: Split) -> Forecast:
    is_agent = evidence.trace.is_agent
    if is_agent and split.shares.any():
        raise CannotSay("An agent has no pick to share out. Ask what it would do `--without` a tool.")
    if not len(evidence.problems):
        raise CannotSay("None of its problems is complete. Run the study again.")
    alone = _alone(evidence)
    after = alone[..., split.shares > 0] @ split.shares[split.shares > 0]
    if split.rest and split.routed.sum() == 1 and not is_agent:
        after += split.rest * alone[..., split.routed.argmax()]
    elif split.rest:
        after += split.rest * _with_menu(evidence, split.routed)
    before = _per_problem(evidence, evidence.deployed)
    if not split.shares.any() or not len(evidence.deployed):  # subset routes saw their menus in one order
        before = full if not np.isnan((full := _with_menu(evidence, np.ones_like(split.routed)))[0]).any() else before
    both = ~np.isnan(after[0] + before[0])
    # Menus that were asked for on only some problems were chosen by how those went, so they are no fair sample.
    if not both.any() or (split.rest and evidence.lattice is None and split.routed.sum() > 1 and not both.all()):
        advice = 'Run the study with `coalitions = "all"`; calls that are stored are not paid for again.'
        raise CannotSay(f"That menu was not tried on its problems. {advice}")
    return compared(cell, before[:, both], after[:, both])


def compared(cell: Forecast, before: Floats, after: Floats) -> Forecast:
    """Each has a column for each problem, of its score, cost and latency."""
    problems = np.arange(before.shape[1])
    rate = WeightedRates.plain(problems, np.zeros_like(problems), after[0], 1)
    gap = contrast(after[0] - before[0]).judged()
    (was, cost_was, latency_was), (_, cost, latency) = each_known(before.mean(1)), each_known(after.mean(1))
    return replace(
        cell,
        pass_rate=float(rate.mean[0]),
        interval=tuple(rate.bounds()[:, 0].tolist()),
        cost=cost,
        latency=latency,
        points=gap.points,
        points_interval=gap.interval,
        baseline_pass_rate=was,
        baseline_cost=cost_was,
        baseline_latency=latency_was,
        effective_sample=len(problems),
        method="measured",
    )


def _with_menu(evidence: Evidence, menu: Flags) -> Floats:
    routes, codes = evidence.routes, np.flatnonzero((evidence.trace.menus == menu).all(1))
    return _per_problem(evidence, routes.where(~routes.deployed & np.isin(routes.menu, codes)))


def _per_problem(evidence: Evidence, routes: Routes) -> Floats:
    """(3, problems): score, cost and latency. A study books a picked tool's answer apart from the route."""
    values = np.array([routes.score, routes.cost, routes.latency])
    if evidence.trace.origin == "study" and not evidence.trace.is_agent:
        unpicked = np.where(routes.skipped, np.nan, 0)
        values[1:] += np.where(routes.tool >= 0, _alone(evidence)[1:, routes.problem, routes.tool], unpicked)
    return np.array([evidence.per_problem(routes, row) for row in values])


def _alone(evidence: Evidence) -> Floats:
    """(3, problems, tools): each tool's own score, cost and latency."""
    shape = len(evidence.problems), len(evidence.tools)
    rows = evidence.answers if evidence.trace.origin == "study" else evidence.routes.where(evidence.routes.tool >= 0)
    spent = (means(rows.problem * shape[1] + rows.tool, v, shape[0] * shape[1]) for v in (rows.cost, rows.latency))
    scores, (problem, tool, score) = np.full(shape, np.nan), evidence.graded
    scores[problem, tool] = score
    return np.array([scores, *(values.reshape(shape) for values in spent)])
