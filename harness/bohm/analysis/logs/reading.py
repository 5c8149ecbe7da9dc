"""From the routes of a log to what it shows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bohm.analysis.evidence import Evidence, means
from bohm.analysis.logs import wording
from bohm.analysis.logs.chains import first_tries, is_chain
from bohm.analysis.logs.changes import History
from bohm.analysis.logs.facts import Usage
from bohm.analysis.logs.findings import LogFindings
from bohm.analysis.logs.standardising import Traffic
from bohm.analysis.logs.standings import Contest
from bohm.analysis.logs.usage import Calls, calls_of, usage
from bohm.analysis.paired import rate_interval
from bohm.analysis.traces import Ints, Routes, Trace
from bohm.present import Finding, Rate, Subject, counted


def is_log(evidence: Evidence) -> bool:
    """Someone else routed it, and it does not hold what a study would: several tools' outcomes on every problem."""
    trace = evidence.trace
    if trace.origin == "study" or not trace.routes.deployed.any():
        return False
    return not (evidence.has_shapley or (len(evidence.tools) > 1 and evidence.outcomes is not None))


def read_log(evidence: Evidence) -> LogFindings | None:
    if not is_log(evidence):
        return None
    trace = evidence.trace
    routes = trace.routes.where(trace.routes.deployed)
    calls = calls_of(routes, trace.steps, 0 if trace.origin == "proxy" else np.nan)  # the proxy logs every error
    unknown = int(np.isnan(routes.score).sum())
    found = LogFindings(
        subject=Subject(trace.study, trace.driver, trace.benchmark, trace.context),
        kind="picks" if not trace.is_agent else "chains" if is_chain(routes, calls) else "agent",
        findings=(),
        notes=(),
        adjusted=dict.fromkeys(trace.tree.tools),
        adjusted_interval=dict.fromkeys(trace.tree.tools),
    )
    if unknown == len(routes):
        return _without_outcomes(found, trace, routes, calls)
    if not trace.tree.tools:
        return replace(found, findings=(_overall(trace.driver, routes), Finding("No route used a tool.")))
    if found.kind == "chains":
        found = _chains(found, trace, routes, calls)
    else:
        found = _with_errors((_agent if trace.is_agent else _picks)(found, trace, routes, calls), trace, routes, calls)
    left_out = f"Left out of the rates, as their outcome is unknown: {unknown:,} of {counted(len(routes), 'route')}."
    return replace(found, notes=(*found.notes, left_out)) if unknown else found


def traffic_of(trace: Trace, routes: Routes) -> Traffic:
    tools = len(trace.tree.tools)
    return Traffic.of(routes.problem, routes.context, routes.tool, routes.score, routes.propensity, tools)


def _without_outcomes(found: LogFindings, trace: Trace, routes: Routes, calls: Calls) -> LogFindings:
    uses = usage(trace.tree, routes, calls) if trace.tree.tools else []
    advice = wording.SEND_FEEDBACK if trace.origin == "proxy" else wording.ADD_OUTCOMES
    found = replace(
        found,
        findings=(wording.no_outcomes(len(routes), len(calls.row), advice), *wording.spending(routes)),
        uses=tuple(uses),
    )
    return _with_errors(found, trace, routes, calls)


def _picks(found: LogFindings, trace: Trace, routes: Routes, calls: Calls, task: str = "") -> LogFindings:
    contest = Contest(trace.tree, traffic_of(trace, routes), trace.context_names)
    # A tool with no fair rate can still be compared where it was tried, unless propensities warn against that.
    stuck = len(contest.ranked) < len(trace.tree.tools) and contest.traffic.propensity is None
    tries = routes.where(calls.row)
    tries = replace(tries, score=np.where(calls.tool == tries.tool, tries.score, np.nan))  # an outage is no fail
    stratum = _comparable(routes)[0][calls.row] if stuck else None
    uses = usage(trace.tree, tries, replace(calls, row=np.arange(len(tries))), stratum)
    nodes = contest.standings()
    tools = {node.tool: node for node in nodes if node.tool}
    rate = [] if len(contest.ranked) or task else [_overall(trace.driver, routes)]
    found = replace(
        found,
        findings=(*rate, *wording.ranking(contest, task)),
        notes=(wording.adjustment(contest.traffic),),
        ranking=tuple(name for name, node in tools.items() if node.adjusted is not None) or _by_edge(uses),
        adjusted={name: node.adjusted for name, node in tools.items()},
        adjusted_interval={name: node.interval for name, node in tools.items()},
        weights={name: node.weight for name, node in tools.items()},
        nodes=tuple(nodes),
        uses=tuple(uses),
    )
    found = _with_changes(found, trace, tries, np.arange(len(tries)), calls.tool)
    return replace(found, findings=(*found.findings, *wording.cheapest(contest, uses)))


def _chains(found: LogFindings, trace: Trace, routes: Routes, calls: Calls) -> LogFindings:
    """Tools are ranked by their first tries. In what each tool cost, a pass is its own try's."""
    first = first_tries(routes, calls)
    found = _picks(found, trace, first, calls_of(first, trace.steps.where(slice(0))), " at the first try")
    lead = _overall("The chain", routes), wording.rescues(_rate(first).value or 0, _rate(routes).value or 0)
    reason = "was tried only after another tool had failed"
    later = {use.node for use in found.uses if not use.calls}
    uses = usage(trace.tree, _tries(routes, calls), replace(calls, row=np.arange(len(calls.row))))
    later &= {use.node for use in uses if use.calls}
    nodes = tuple(replace(node, reason=reason) if node.node in later else node for node in found.nodes)
    return replace(found, findings=(*lead, *found.findings, *wording.spending(routes)), nodes=nodes, uses=tuple(uses))


def _agent(found: LogFindings, trace: Trace, routes: Routes, calls: Calls) -> LogFindings:
    stratum, within, caution = _comparable(routes)
    uses = usage(trace.tree, routes, calls, stratum)
    compared = any(use.graded and use.pass_rate_without is not None for use in uses)
    found = replace(
        found,
        findings=(_overall(trace.driver, routes), *wording.associations(uses, within)),
        notes=(f"These are associations, not causes: {caution} Intervals allow for the number of tools.",)
        if compared
        else (),
        ranking=_by_edge(uses),
        uses=tuple(uses),
    )
    found = _with_changes(found, trace, routes, calls.row, calls.tool)
    return replace(found, findings=(*found.findings, *wording.spending(routes)))


def _by_edge(uses: Sequence[Usage]) -> tuple[str, ...]:
    edges = {use.tool: use.edge.points for use in uses if use.tool and use.edge}
    return tuple(sorted(edges, key=lambda tool: -edges[tool]))


def _comparable(routes: Routes) -> tuple[Ints, str, str]:
    """Which routes to compare, what to call them, and what is still not allowed for."""
    graded = routes.where(~np.isnan(routes.score))
    if (np.bincount(graded.problem)[graded.problem] > 1).mean() >= 0.5:
        caution = "trials of the same task are compared, but an agent may call a tool because it is already lost."
        return routes.problem, "trials of the same task", caution
    caution = "the task decides which tools are needed. Several trials of each task would allow for that."
    return routes.context, "routes of the same context" if np.ptp(graded.context) else "routes", caution


def _with_changes(found: LogFindings, trace: Trace, routes: Routes, row: Ints, tool: Ints) -> LogFindings:
    if not (history := History.of(routes, row, tool, trace.tree.tools)):
        return found
    changes = history.changes()
    return replace(
        found,
        findings=(*found.findings, *wording.changes(changes)),
        changes=tuple(change for change in changes if change.tool),
        shared_changes=tuple(change for change in changes if not change.tool),
        series=tuple(history.series(changes)),
    )


def _with_errors(found: LogFindings, trace: Trace, routes: Routes, calls: Calls) -> LogFindings:
    """Errors need no outcomes, so they can show a tool that broke in any log."""
    if not np.nansum(calls.error):
        return found
    history = History.of(_tries(routes, calls), np.arange(len(calls.row)), calls.tool, trace.tree.tools)
    changes = [change for change in history.changes() if change.tool] if history else []
    findings = *found.findings, *wording.errors(found.uses), *wording.error_changes(changes)
    return replace(found, findings=findings, error_changes=tuple(changes))


def _tries(routes: Routes, calls: Calls) -> Routes:
    """Each call as a route of its own, which passes if it had no error."""
    return replace(routes.where(calls.row), tool=calls.tool, score=1 - calls.error)


def _rate(routes: Routes) -> Rate:
    graded = routes.where(~np.isnan(routes.score))
    scores = means(graded.problem, graded.score, 0)
    scores = scores[~np.isnan(scores)]
    return Rate(float(scores.mean()), rate_interval([scores]))


def _overall(subject: str, routes: Routes) -> Finding:
    problems = routes.problem[~np.isnan(routes.score)]
    return wording.overall(subject, _rate(routes), len(problems), len(np.unique(problems)))
