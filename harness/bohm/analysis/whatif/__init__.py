"""What would happen under another routing."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from bohm.analysis.logs.reading import LogReader, is_log
from bohm.analysis.stored.evidence import gather
from bohm.analysis.stored.loading import load
from bohm.analysis.stored.selection import Moment, Names, Selection
from bohm.analysis.stored.traces import Trace
from bohm.analysis.whatif.forecasts import Forecast, WhatIf
from bohm.analysis.whatif.logged import as_logged, from_chains, from_log
from bohm.analysis.whatif.measured import from_study
from bohm.analysis.whatif.proposal import CannotSay, Proposal, members
from bohm.errors import BohmError, suggest
from bohm.store.access import reading


def whatif(
    db: str | Path,
    study: str | None = None,
    *,
    without: str | Iterable[str] | None = None,
    share: Mapping[str, float] | None = None,
    uniform: bool = False,
    driver: Names = None,
    benchmark: Names = None,
    since: Moment = None,
    until: Moment = None,
) -> WhatIf:
    """Each cell's pass rate and cost under another routing, or the reason why its data cannot say. Offline.

    `without` takes tools or groups away. `share` gives tools shares of the requests, at random. The other requests go
    to the other tools: as the router would send them, or evenly if `uniform`.
    """
    proposal = Proposal.of(without, share, uniform)
    selection = Selection(study, driver, benchmark, since=since, until=until)
    with reading(db) as connection:
        selection.cells(connection, db)
        traces = sorted(load(connection, selection), key=lambda trace: (trace.study, trace.driver, trace.benchmark))
    tools = {tool for trace in traces for tool in trace.tree.tools}
    for names, known in (proposal.share, tools), (proposal.without, {n for t in traces for n in members(t.tree)}):
        if unknown := [name for name in names if name not in known]:
            raise BohmError(f"No cell has the tool {unknown[0]!r}. {suggest(unknown[0], sorted(known))}")
    return WhatIf(proposal, tuple(forecast(trace, proposal) for trace in traces))


def forecast(trace: Trace, proposal: Proposal) -> Forecast:
    evidence, log = gather(trace), LogReader(trace)
    cell = Forecast(study=trace.study, driver=trace.driver, benchmark=trace.benchmark, simulated=trace.simulated)
    try:
        cell = as_logged(cell, log.graded) if is_log(evidence) else cell
        split = proposal.split(trace.tree)
        if split.rest and not split.routed.any() and not trace.is_agent:
            raise CannotSay("No tool is left for the other requests. Keep one, or give shares that add up to 1.")
        if not is_log(evidence):
            return from_study(cell, evidence, split)
        if log.kind == "chains":
            return from_chains(cell, log.routes, log.calls, split)
        if log.contest:
            return from_log(cell, log.contest, log.graded, split)
        raise CannotSay("An agent's log does not show what it would have done with other tools. A study measures that.")
    except CannotSay as reason:
        return replace(cell, reason=str(reason))
