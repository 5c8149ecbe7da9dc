"""Everything about each cell of one benchmark."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from bohm.analysis.agents.assessing import assess
from bohm.analysis.agents.findings import AgentFindings
from bohm.analysis.logs.findings import LogFindings
from bohm.analysis.logs.reading import read_log
from bohm.analysis.measures import CellMeasures
from bohm.analysis.measuring.baselines import Baselines, ShorterMenus, baselines, routing, shorter_menus
from bohm.analysis.measuring.credit import CellFields, Replayer, credit
from bohm.analysis.measuring.habits import habits
from bohm.analysis.measuring.picks import pick_fields, pooled_pass_rates, resampled_top_is_best, unanswered
from bohm.analysis.measuring.reliability import judge_agreement, repeats
from bohm.analysis.measuring.shapley_credit import shapley_credit
from bohm.analysis.measuring.spending import logged_records, outlay, route_spending, tool_records
from bohm.analysis.pairing import ProblemResults
from bohm.analysis.results import Cell
from bohm.analysis.showing.sentences import cell_notes, cell_sentence
from bohm.analysis.statistics.paired import rate_interval
from bohm.analysis.statistics.resampling import Resamples
from bohm.analysis.stored.evidence import Evidence, distinct, gather
from bohm.analysis.stored.traces import Trace
from bohm.attribution.arrays import Floats


@dataclass(frozen=True)
class Analysed:
    """A cell, with what the summaries need beside it."""

    cell: Cell
    performance: ProblemResults
    baselines: Baselines | None
    menus: ShorterMenus | None
    taus: Floats | None  # in each resample
    top_is_best: Floats | None  # likewise: 1, 0 or NaN
    unanswered: Mapping[str, int]  # deployed routes by tool, if their lack of an outcome skews the complete problems


def analyse(traces: Sequence[Trace], replayer: Replayer) -> Iterator[Analysed]:
    """The cells of the selected drivers, out of all that share a benchmark and so its resamples."""
    cells, first = [gather(trace) for trace in traces], traces[0]
    problems = distinct(np.sort(np.concatenate([cell.problems for cell in cells])))
    resamples, pooled_rates = Resamples.of(problems, first.benchmark, first.context), pooled_pass_rates(cells)
    for evidence in cells:
        if replayer.settings.takes("driver", evidence.trace.driver):
            yield _analysed(evidence, resamples.only(evidence.problems), replayer, pooled_rates)


def _analysed(
    evidence: Evidence, resamples: Resamples, replayer: Replayer, pooled_rates: Mapping[str, float]
) -> Analysed:
    trace, tree, compared, log = evidence.trace, evidence.trace.tree, evidence.compared(), read_log(evidence)
    picks = pick_fields(evidence, compared.outcomes, pooled_rates)
    agent = assess(evidence, resamples)
    shapley = shapley_credit(evidence, resamples, agent)
    credited, taus = credit(evidence, resamples, replayer, shapley, np.isin(tree.tools, picks.get("best_tools", ())))
    against, menus = baselines(compared, resamples.only(compared.problems)), shorter_menus(evidence, resamples)
    spending, driver_spending = route_spending(evidence)
    measures = CellMeasures(
        **{name: getattr(trace, name) for name in _COPIED},
        **_coverage(evidence),
        **picks,
        **credited,
        **(_from_log(log) if log else _from_agent(agent.findings) if agent else _standing(compared, credited)),
        hierarchy=tree.hierarchy.to_nested() if tree.tools else None,
        leaves={tool: "/".join(path) for tool, path in tree.paths.items()},
        tools=logged_records(tool_records(compared), log) if log else tool_records(compared),
        compared=0 if compared.outcomes is None else len(compared.problems),
        routing=routing([against]) if against else None,
        menus=menus.judged if menus else None,
        habits=habits(evidence),
        repeats=repeats(evidence.deployed),
        judge=judge_agreement(evidence.routes if trace.is_agent else evidence.answers),
        spending=spending,
        driver_spending=driver_spending,
        outlay=outlay(evidence),
    )
    notes = (*tree.notes, *cell_notes(measures, replayer.settings, not trace.routes.deployed.all()))
    cell = Cell(**vars(measures), sentence=cell_sentence(measures), notes=notes)
    top_is_best = None if taus is None else resampled_top_is_best(evidence, resamples)
    performance = ProblemResults.of(evidence, evidence.problems, cell.marks)
    return Analysed(cell, performance, against, menus, taus, top_is_best, unanswered(evidence))


_COPIED = (
    *("study", "driver", "benchmark", "context", "config_id", "origin", "is_agent", "simulated", "coalitions"),
    *("copies", "left_out", "model_doubts"),
)


def _from_log(log: LogFindings) -> CellFields:
    return {"log": log} | {name: getattr(log, name) for name in ("ranking", "adjusted", "adjusted_interval", "changes")}


def _from_agent(agent: AgentFindings) -> CellFields:
    return {"agent": agent, "alone": agent.alone, "ranking": agent.ranking or ()}


def _standing(compared: Evidence, credited: CellFields) -> CellFields:
    """The tools by their pass rates on the same problems, or else by their Shapley values."""
    if compared.outcomes is None:
        lattice = compared.lattice if compared.trace.is_agent else None
        alone = None if lattice is None else float(lattice[:, 0].mean())
        return {"ranking": _ranked(credited.get("shapley") or {}), "alone": alone}
    scores = dict(zip(compared.tools, compared.outcomes.T, strict=True))
    rates = {tool: float(own.mean()) for tool, own in scores.items()}
    if compared.trace.origin == "study":
        return {"ranking": _ranked(rates)}
    spans = {tool: rate_interval([own]) for tool, own in scores.items()}
    return {"ranking": _ranked(rates), "adjusted": rates, "adjusted_interval": spans}


def _ranked(values: Mapping[str, float]) -> tuple[str, ...]:
    return tuple(sorted(values, key=lambda tool: (-round(values[tool], 12), tool)))


def _coverage(evidence: Evidence) -> CellFields:
    sample, stored, deployed = evidence.trace.sample, evidence.trace.routes, evidence.deployed
    return {
        "problems": len(evidence.problems),
        "planned": len(distinct(stored.problem)) if sample is None else sum(sample.values()),
        "planned_repeats": evidence.trace.repeats,
        "lacks_repeats": evidence.lacks_repeats,
        "unknown_routes": int(np.isnan(stored.score).sum()),
        "routes": len(deployed),
        "logged_routes": int(stored.deployed.sum()),
        "pass_rate": float(evidence.scores.mean()) if len(deployed) else None,
        "pass_rate_interval": rate_interval([evidence.scores]) if len(deployed) else None,
    }
