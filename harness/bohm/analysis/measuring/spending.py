"""What routes and tools spend, and what each tool does by itself."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bohm.analysis.logs.findings import LogFindings
from bohm.analysis.measures import Outlay, Spending, ToolRecord
from bohm.analysis.stored.evidence import Evidence, known, looked_up, means
from bohm.analysis.stored.traces import Answers, ProblemRows, Routes
from bohm.attribution.arrays import Floats


def route_totals(evidence: Evidence, routes: Routes) -> tuple[Floats, Floats]:
    """The whole cost and time of each of these routes. In a study, a picker's are its own call's and the answer's."""
    answers, tools = evidence.answers, len(evidence.tools)
    if not _has_answers_apart(evidence):
        return routes.cost, routes.latency
    tries = max(rows.repeat.max(initial=0) for rows in (routes, answers)) + 1
    stored, wanted = ((rows.problem * tries + rows.repeat) * tools + rows.tool for rows in (answers, routes))
    no_answer = np.where(routes.skipped, np.nan, 0)
    cost, latency = (
        np.where(routes.tool >= 0, looked_up(stored, values, wanted), no_answer)
        for values in (answers.cost, answers.latency)
    )
    return routes.cost + cost, routes.latency + latency


def route_spending(evidence: Evidence) -> tuple[Spending, Spending]:
    """Of the deployed routes: in all, and the driver's part where that is known."""
    deployed = evidence.deployed
    whole = _spending(deployed, *route_totals(evidence, deployed), deployed.score)
    if not _has_answers_apart(evidence):
        return whole, Spending()
    return whole, _spending(deployed, deployed.cost, deployed.latency, deployed.score)


def outlay(evidence: Evidence, *, with_answers: bool = True) -> Outlay:
    if not (problems := len(evidence.problems)):
        return Outlay(None, 0)
    routes, prices = evidence.routes, evidence.trace.call_prices
    answers = evidence.answers.where(slice(None if with_answers and _has_answers_apart(evidence) else 0))
    calls = sum(int(rows.calls[rows.calls > 0].sum()) for rows in (routes, answers))
    cost = routes.cost.sum() + answers.cost.sum()
    judged = routes if evidence.trace.is_agent else answers
    for role, count in ("judge", len(judged)), ("read_back", int(np.isfinite(routes.verdict).sum())):
        if count and role in prices:
            calls, cost = calls + count, cost + count * np.array(prices[role], np.float64)
    return Outlay(known(cost / problems), calls / problems)


def mean_outlay(outlays: Sequence[Outlay], problems: Sequence[int]) -> Outlay:
    cost, calls = np.average(np.array([(o.cost, o.calls) for o in outlays], np.float64), 0, problems)
    return Outlay(known(cost), float(calls))


def _has_answers_apart(evidence: Evidence) -> bool:
    """A log with subset routes is a study's, so its routes hold only what the driver spent."""
    trace = evidence.trace
    return not trace.is_agent and (trace.origin == "study" or not trace.routes.deployed.all())


def _spending(rows: ProblemRows, cost: Floats, latency: Floats, score: Floats) -> Spending:
    weights = 1 / np.bincount(rows.problem)[rows.problem]  # each problem counts once
    totals = np.array([cost @ weights, latency @ weights])
    with np.errstate(invalid="ignore", divide="ignore"):
        return Spending(*map(known, (totals[:, None] / [weights.sum(), score @ weights]).ravel()))


def tool_records(evidence: Evidence) -> dict[str, ToolRecord]:
    _, tool, score = evidence.graded
    rates, graded = means(tool, score, len(evidence.tools)), np.bincount(tool, minlength=len(evidence.tools))
    answers = evidence.answers.where(np.argsort(evidence.answers.tool, kind="stable"))
    starts = np.searchsorted(answers.tool, np.arange(len(evidence.tools) + 1))
    return {
        name: _record(known(rates[n]), int(graded[n]), answers.where(slice(starts[n], starts[n + 1])))
        for n, name in enumerate(evidence.tools)
    }


def logged_records(records: dict[str, ToolRecord], log: LogFindings) -> dict[str, ToolRecord]:
    """A log has no answers: what a tool spends is known from the routes and steps that used it."""
    spent = {
        use.tool: Spending(
            None if use.cost is None or use.cost_per_pass is None else use.cost / use.routes,
            use.cost_per_pass,
            use.latency,
            use.latency_per_pass,
        )
        for use in log.uses
    }
    return {tool: replace(record, spending=spent.get(tool, record.spending)) for tool, record in records.items()}


def _record(pass_rate: float | None, graded: int, own: Answers) -> ToolRecord:
    failures = dict(sorted(Counter(own.failure[own.score == 0]).items()))
    return ToolRecord(pass_rate, graded, failures, _spending(own, own.cost, own.latency, own.score))
