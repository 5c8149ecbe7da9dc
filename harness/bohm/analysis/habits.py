"""How a driver picks, and what it and its tools spend."""

from collections import Counter

import numpy as np

from bohm.analysis.evidence import Evidence, means
from bohm.analysis.gaps import Question, contrast
from bohm.analysis.resampling import Resamples
from bohm.analysis.results import Gap, Habits, Spending, ToolRecord
from bohm.analysis.traces import Flags, Floats, Routes


def known(value: float | np.floating) -> float | None:
    return float(value) if np.isfinite(value) else None


def habits(evidence: Evidence, resamples: Resamples, comparisons: int) -> Habits:
    routes = evidence.routes
    asked = routes.where(~routes.skipped & (routes.menu_size != 1))
    placed = asked.where(asked.position >= 0)
    longest = placed.menu_size.max(initial=0)
    full = placed.where(placed.menu_size == longest)
    same_pick = _same_pick_twice(evidence)
    judged = evidence.picked.where(~np.isnan(evidence.picked.verdict))
    return Habits(
        invalid=int((asked.tool < 0).sum()),
        asked=len(asked),
        positions=tuple((np.bincount(full.position, minlength=longest) / len(full)).tolist()) or None,
        first_place=_first_place(placed, resamples, comparisons) if _shuffled(full) else None,
        self_consistency=_share(same_pick),
        asked_twice=len(same_pick),
        read_back_agreement=_share(judged.verdict == judged.passed),
        read_back=len(judged),
        false_passes=int((judged.verdict > judged.passed).sum()),
        false_fails=int((judged.verdict < judged.passed).sum()),
    )


def _share(flags: Flags) -> float | None:
    return float(flags.mean()) if len(flags) else None


def _same_pick_twice(evidence: Evidence) -> Flags:
    routes = evidence.routes
    again = routes.where(~routes.deployed & (routes.menu_size == len(evidence.tools)) & (routes.tool >= 0))
    second = np.full(len(evidence.problems), -1)
    second[again.problem] = again.tool
    second = second[evidence.picked.problem]
    return np.asarray((second == evidence.picked.tool)[second >= 0])


def _shuffled(full: Routes) -> bool:
    """Where one tool nearly always comes first, a liking for that place cannot be told from a liking for that tool."""
    return len(full) > 0 and np.bincount(full.leader).max() / len(full) <= (1 + 1 / full.menu_size[0]) / 2


def _first_place(placed: Routes, resamples: Resamples, comparisons: int) -> Gap:
    problems, chance = len(resamples.problems), 1 / placed.menu_size
    scale = problems / len(placed)
    excess = np.asarray(np.bincount(placed.problem, (placed.position == 0) - chance, problems) * scale)
    chance_variance = float((chance * (1 - chance)).sum()) * scale**2
    return contrast(excess, resamples, chance_variance).judged(Question.POSITION, comparisons)


def route_spending(evidence: Evidence) -> tuple[Spending, Spending]:
    """Of the deployed routes: in all, and the driver's part."""
    deployed, answers, tools = evidence.deployed, evidence.answers, len(evidence.tools)
    wanted = deployed.problem * tools + deployed.tool
    stored = np.append(answers.problem * tools + answers.tool, np.iinfo(np.int64).max)
    found = np.searchsorted(stored, wanted)

    def of_answer(values: Floats) -> Floats:
        picked = np.where(stored[found] == wanted, np.append(values, np.nan)[found], np.nan)
        return np.where(deployed.tool >= 0, picked, 0)

    cost, latency = deployed.cost + of_answer(answers.cost), deployed.latency + of_answer(answers.latency)
    return _spending(cost, latency, deployed.passed), _spending(deployed.cost, deployed.latency, deployed.passed)


def _spending(cost: Floats, latency: Floats, passed: Floats) -> Spending:
    totals = np.array([cost.sum(), latency.sum()])
    with np.errstate(invalid="ignore", divide="ignore"):
        return Spending(*map(known, (totals[:, None] / [len(passed), passed.sum()]).ravel()))


def tool_records(evidence: Evidence) -> dict[str, ToolRecord]:
    _, tool, passed = evidence.graded
    rates, graded = means(tool, passed, len(evidence.tools)), np.bincount(tool, minlength=len(evidence.tools))
    answers = evidence.answers.where(np.argsort(evidence.answers.tool, kind="stable"))
    starts = np.searchsorted(answers.tool, np.arange(len(evidence.tools) + 1))
    records = {}
    for tool_number, name in enumerate(evidence.tools):
        own = answers.where(slice(starts[tool_number], starts[tool_number + 1]))
        failures = dict(sorted(Counter(own.failure[own.passed == 0]).items()))
        spending = _spending(own.cost, own.latency, own.passed)
        records[name] = ToolRecord(known(rates[tool_number]), int(graded[tool_number]), failures, spending)
    return records
