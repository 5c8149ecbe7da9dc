"""Which of a cell's problems are complete, and what is known about each."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from bohm.analysis.traces import MAX_LATTICE_TOOLS, Answers, Flags, Floats, Ints, Routes, Rows, Trace


@dataclass(frozen=True)
class Evidence:
    """A cell on its complete problems. The rows' `problem` is a place in `problems`, as is each array's first axis."""

    trace: Trace
    problems: Ints
    routes: Routes
    answers: Answers
    lattice: Floats | None = None  # (problems, 2**tools): passed, by menu
    estimates: Floats | None = None  # (problems, tools): Shapley values from sampled menus

    @property
    def tools(self) -> tuple[str, ...]:
        return self.trace.tree.tools

    @cached_property
    def deployed(self) -> Routes:
        return self.routes.where(self.routes.deployed)

    @cached_property
    def picked(self) -> Routes:
        """The deployed routes with a valid pick."""
        return self.deployed.where(self.deployed.tool >= 0)

    @cached_property
    def picks(self) -> Ints:
        """By tool, over the whole trace: a pick was made even if its outcome is unknown or its problem incomplete."""
        logged = self.trace.routes
        return np.bincount(logged.tool[logged.deployed & (logged.tool >= 0)], minlength=len(self.tools))

    @cached_property
    def graded(self) -> tuple[Ints, Ints, Floats]:
        """Each problem and tool with a known outcome, and that outcome.

        It is the tool's answer, or else its one-tool menu, or else any route that picked it. Repeats are averaged.
        """
        picked = self.routes.where(self.routes.tool >= 0)
        sources = (self.answers, picked.where(~picked.deployed & (picked.menu_size == 1)), picked)
        keys = np.concatenate([rows.problem * len(self.tools) + rows.tool for rows in sources])
        source = np.repeat(np.arange(len(sources)), [len(rows) for rows in sources])
        pairs, first, pair = np.unique(keys, return_index=True, return_inverse=True)
        counts = source == source[first][pair]
        passed = np.concatenate([rows.passed for rows in sources])
        return *np.divmod(pairs, max(len(self.tools), 1)), means(pair[counts], passed[counts], len(pairs))

    @cached_property
    def outcomes(self) -> Floats | None:
        """(problems, tools), if every tool was graded on every problem."""
        passed = self.graded[2]
        whole = 0 < len(passed) == len(self.problems) * len(self.tools)
        return passed.reshape(len(self.problems), -1) if whole else None

    def compared(self) -> "Evidence":
        """The part on which to compare the tools: the problems where all were graded.

        A study grades every tool on every problem, so its gaps are outages, and leaving them out is fair. In a log
        they follow the picks, so it is all or nothing.
        """
        if self.outcomes is not None or self.trace.sample is None:
            return self
        kept = np.flatnonzero(np.bincount(self.graded[0]) == len(self.tools))
        if not len(kept):
            return self
        return Evidence(self.trace, self.problems[kept], _within(self.routes, kept), _within(self.answers, kept))


def means(groups: Ints, values: Floats, count: int) -> Floats:
    """The mean value in each group. NaN for an empty one."""
    with np.errstate(invalid="ignore"):
        return np.asarray(np.bincount(groups, values, count) / np.bincount(groups, minlength=count))


def gather(trace: Trace) -> Evidence:
    """A problem is complete when its deployed route is known, and so is all that its Shapley values need.

    If no problem has all that, the deployed routes stand alone.
    """
    known = trace.routes.where(~np.isnan(trace.routes.passed))
    deployed = distinct(known.problem[known.deployed])
    lattice_rows = _lattice_rows(trace, known)
    whole = distinct(trace.estimates.problem) if trace.coalitions == "sampled" else distinct(lattice_rows.problem)
    if trace.sample is not None or trace.routes.deployed.any():
        whole = whole[np.isin(whole, deployed)]
    problems, tools = whole if len(whole) else deployed, len(trace.tree.tools)
    lattice = estimates = None
    if len(whole) and trace.coalitions == "sampled":
        rows = _within(trace.estimates, problems)
        estimates = means(rows.problem * tools + rows.tool, rows.value, len(problems) * tools).reshape(-1, tools)
    elif len(whole):
        menus = _within(lattice_rows, problems)
        lattice = means(menus.problem << tools | menus.coalition, menus.passed, len(problems) << tools)
        lattice = lattice.reshape(len(problems), -1)
        lattice[:, 0] = 0
    return Evidence(trace, problems, _within(known, problems), _within(trace.answers, problems), lattice, estimates)


def distinct(ordered: Ints) -> Ints:
    return ordered.compress(np.diff(ordered, prepend=-1) != 0)


def _lattice_rows(trace: Trace, known: Routes) -> Routes:
    """The subset routes of the problems that have one for every menu."""
    tools = len(trace.tree.tools)
    subset = known.coalition > 0
    if trace.coalitions in ("none", "sampled") or tools > MAX_LATTICE_TOOLS or not subset.any():
        return known.where(slice(0))
    full = (1 << tools) - 1
    if trace.sample is None and not (trace.routes.coalition == full).any():
        # Other people's logs may leave the full menu to the deployed route.
        stands_in: Flags = known.deployed & np.isin(known.menu_size, (-1, tools))
        known = replace(known, coalition=np.where(stands_in, full, known.coalition))
    rows = known.where(known.coalition > 0)
    menus = np.bincount(distinct(np.sort(rows.problem << tools | rows.coalition)) >> tools)
    return rows.where(menus[rows.problem] == full)


_R = TypeVar("_R", bound=Rows)


def _within(rows: _R, problems: Ints) -> _R:
    rows = rows.where(np.isin(rows.problem, problems))
    return replace(rows, problem=np.searchsorted(problems, rows.problem))
