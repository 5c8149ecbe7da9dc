"""From the routes of a log to what it shows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Literal

import numpy as np

from bohm.analysis.logs import wording
from bohm.analysis.logs.changes import History
from bohm.analysis.logs.facts import Change, Standing, Usage
from bohm.analysis.logs.findings import LogFindings
from bohm.analysis.logs.standardising import Traffic
from bohm.analysis.logs.standings import Contest
from bohm.analysis.logs.timeline import DAY
from bohm.analysis.logs.usage import Calls, calls_of, first_tries, is_chain, usage
from bohm.analysis.statistics.paired import rate_interval
from bohm.analysis.stored.evidence import Evidence, distinct, means
from bohm.analysis.stored.traces import NO_CONTEXT, Routes, Trace
from bohm.attribution.arrays import Ints
from bohm.present import Finding, Rate, Subject, counted


def is_log(evidence: Evidence) -> bool:
    """Someone else routed it, and it lacks the subset routes that make a study."""
    return evidence.trace.origin != "study" and not evidence.has_shapley and bool(evidence.trace.routes.deployed.any())


def read_log(evidence: Evidence) -> LogFindings | None:
    return LogReader(evidence.trace).findings() if is_log(evidence) and not _is_one_trial(evidence) else None


def _is_one_trial(evidence: Evidence) -> bool:
    """Several tools were run alike on every problem, at one time, so they are best compared problem by problem."""
    if len(evidence.tools) < 2 or np.ptp(evidence.picks) or evidence.outcomes is None:
        return False
    return not np.ptp(evidence.deployed.time) > DAY


@dataclass(frozen=True)
class LogReader:
    trace: Trace

    @cached_property
    def routes(self) -> Routes:
        return self.trace.routes.where(self.trace.routes.deployed)

    @cached_property
    def graded(self) -> Routes:
        return self.routes.where(~np.isnan(self.routes.score))

    @cached_property
    def calls(self) -> Calls:
        return calls_of(self.routes, self.trace.steps, 0 if self.trace.origin == "proxy" else np.nan)

    @cached_property
    def kind(self) -> Literal["picks", "chains", "agent"]:
        return "picks" if not self.trace.is_agent else "chains" if is_chain(self.routes, self.calls) else "agent"

    @cached_property
    def picks(self) -> Routes:
        """The routes by which tools are ranked."""
        return first_tries(self.routes, self.calls) if self.kind == "chains" else self.routes

    @cached_property
    def contest(self) -> Contest | None:
        picks, tree = self.picks, self.trace.tree
        if self.kind == "agent" or not (len(self.graded) and tree.tools):
            return None
        traffic = Traffic.of(picks.problem, picks.context, picks.tool, picks.score, picks.propensity, len(tree.tools))
        return Contest(tree, traffic, self.trace.context_names, self.trace.context not in (None, NO_CONTEXT))

    def findings(self) -> LogFindings:
        trace, nodes = self.trace, self._standings()
        tools, edges = {n.tool: n for n in nodes if n.tool}, {u.tool: u.edge for u in self._uses if u.tool and u.edge}
        rated = [name for name, node in tools.items() if node.adjusted is not None]
        unknown = dict.fromkeys(name for name in trace.tree.tools if name not in tools)
        return LogFindings(
            subject=Subject(trace.study, trace.driver, trace.benchmark, trace.context),
            kind=self.kind,
            findings=tuple(self._sentences()),
            notes=tuple(self._notes()),
            ranking=tuple(rated or sorted(edges, key=lambda tool: -edges[tool].points)),
            is_adjusted=bool(self.contest and self.contest.is_adjusted),
            adjusted={name: node.adjusted for name, node in tools.items()} | unknown,
            adjusted_interval={name: node.interval for name, node in tools.items()} | unknown,
            weights={name: node.weight for name, node in tools.items()} | unknown,
            nodes=tuple(nodes),
            uses=tuple(self._uses),
            changes=tuple(change for change in self._changes if change.tool),
            shared_changes=tuple(change for change in self._changes if not change.tool),
            error_changes=tuple(self._error_changes),
            series=tuple(self._history.series(self._changes)) if self._history else (),
        )

    def _sentences(self) -> Iterator[Finding]:
        contest, routes, is_chain = self.contest, self.routes, self.kind == "chains"
        if not len(self.graded):
            yield wording.no_outcomes(len(routes), len(self.calls.row), self.trace.origin == "proxy")
        elif contest is None:
            yield self._overall(self.trace.driver)
            yield from wording.associations(self._uses, by_task=self._has_trials)
        elif is_chain:
            yield self._overall("The chain")
            yield wording.rescues(_rate(self.picks).value or 0, _rate(routes).value or 0)
            yield from wording.ranking(contest, " at the first try")
            yield from wording.against_router(contest, None, " at the first try")
        else:
            # Whoever serves a router asks first whether it helps.
            parts = [wording.ranking(contest), wording.against_router(contest, self.graded.cost)]
            yield from chain(*reversed(parts) if self.trace.origin == "proxy" else parts)
            yield self._overall("In all, the router")
        yield from wording.changes(self._changes)
        yield from wording.cheapest(contest, self._uses) if contest and not is_chain else wording.spending(routes)
        if not is_chain:
            yield from wording.errors(self._uses, self._error_changes)

    def _overall(self, subject: str) -> Finding:
        return wording.overall(subject, _rate(self.graded), len(self.graded), len(distinct(self.graded.problem)))

    def _notes(self) -> Iterator[str]:
        if self.contest:
            yield wording.adjustment(self.contest)
        elif any(use.graded and use.pass_rate_without is not None for use in self._uses):
            yield wording.association(by_task=self._has_trials)
        if 0 < len(self.graded) < len(self.routes):
            unknown = f"{len(self.routes) - len(self.graded):,} of {counted(len(self.routes), 'route')}"
            yield f"Left out of the rates, as their outcome is unknown: {unknown}."

    def _standings(self) -> list[Standing]:
        called = {use.node for use in self._uses if use.graded}
        return [
            replace(node, reason="was tried only after another tool had failed")
            if self.kind == "chains" and not node.graded and node.node in called
            else node
            for node in (self.contest.standings() if self.contest else ())
        ]

    @cached_property
    def _has_trials(self) -> bool:
        return 2 * int((np.bincount(self.graded.problem)[self.graded.problem] > 1).sum()) >= len(self.graded)

    @cached_property
    def _uses(self) -> list[Usage]:
        tree, routes, calls, contest = self.trace.tree, self.routes, self.calls, self.contest
        stratum: Ints = routes.problem if self._has_trials else routes.context
        if not tree.tools or self.kind == "agent":
            return usage(tree, routes, calls, stratum) if tree.tools else []
        # A tool with no fair rate can still be compared where it was tried, unless propensities warn against that.
        stuck = contest and len(contest.ranked) < len(tree.tools) and contest.traffic.propensity is None
        own = np.where(calls.tool == routes.tool[calls.row], routes.score[calls.row], np.nan)  # an outage is no fail
        tries = replace(routes.where(calls.row), score=1 - calls.error if self.kind == "chains" else own)
        alike = stratum[calls.row] if stuck and self.kind == "picks" else None
        return usage(tree, tries, replace(calls, row=np.arange(len(tries))), alike)

    @cached_property
    def _history(self) -> History | None:
        picked = np.flatnonzero(self.picks.tool >= 0)
        row, tool = (self.calls.row, self.calls.tool) if self.kind == "agent" else (picked, self.picks.tool[picked])
        return History.of(self.picks, row, tool, self.trace.tree.tools)

    @cached_property
    def _changes(self) -> list[Change]:
        return self._history.changes() if self._history else []

    @cached_property
    def _error_changes(self) -> list[Change]:
        """Errors need no outcomes, so they can show a tool that broke in any log."""
        calls = self.calls
        if self.kind == "chains" or not np.nansum(calls.error):
            return []
        tries = replace(self.routes.where(calls.row), tool=calls.tool, score=1 - calls.error)
        history = History.of(tries, np.arange(len(tries)), calls.tool, self.trace.tree.tools)
        return [change for change in history.changes() if change.tool] if history else []


def _rate(routes: Routes) -> Rate:
    graded = routes.where(~np.isnan(routes.score))
    scores = means(graded.problem, graded.score, 0)
    scores = scores[~np.isnan(scores)]
    return Rate(float(scores.mean()), rate_interval([scores]))
