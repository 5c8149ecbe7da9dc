"""What routes and tools spend, and what each tool does by itself."""

from collections import Counter

import numpy as np

from bohm.analysis.evidence import Evidence, known, looked_up, means
from bohm.analysis.results import Spending, ToolRecord
from bohm.analysis.traces import Answers, Floats, Rows


def route_totals(evidence: Evidence) -> tuple[Floats, Floats]:
    """The whole cost and time of each deployed route. In a study, a picker's are its own call's and the answer's."""
    deployed, answers, tools = evidence.deployed, evidence.answers, len(evidence.tools)
    if not _has_answers_apart(evidence):
        return deployed.cost, deployed.latency
    tries = max(rows.repeat.max(initial=0) for rows in (deployed, answers)) + 1
    stored, wanted = ((rows.problem * tries + rows.repeat) * tools + rows.tool for rows in (answers, deployed))
    cost, latency = (
        np.where(deployed.tool >= 0, looked_up(stored, values, wanted), 0) for values in (answers.cost, answers.latency)
    )
    return deployed.cost + cost, deployed.latency + latency


def route_spending(evidence: Evidence) -> tuple[Spending, Spending]:
    """Of the deployed routes: in all, and the driver's part where that is known."""
    deployed = evidence.deployed
    whole = _spending(deployed, *route_totals(evidence), deployed.score)
    if not _has_answers_apart(evidence):
        return whole, Spending()
    return whole, _spending(deployed, deployed.cost, deployed.latency, deployed.score)


def _has_answers_apart(evidence: Evidence) -> bool:
    return evidence.trace.origin == "study" and not evidence.trace.is_agent


def _spending(rows: Rows, cost: Floats, latency: Floats, score: Floats) -> Spending:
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


def _record(pass_rate: float | None, graded: int, own: Answers) -> ToolRecord:
    failures = dict(sorted(Counter(own.failure[own.score == 0]).items()))
    return ToolRecord(pass_rate, graded, failures, _spending(own, own.cost, own.latency, own.score))
