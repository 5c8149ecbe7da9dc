"""What is known about each of a cell's complete problems."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from bohm.analysis.stored.traces import Answers, Draws, Estimates, ProblemRows, Routes, Steps, Trace
from bohm.attribution.arrays import Floats, Ints

# A lattice of more tools takes over a million routes for one problem.
MAX_LATTICE_TOOLS = 20

_R = TypeVar("_R", bound=ProblemRows)


@dataclass(frozen=True)
class Evidence:
    """A cell on some problems. The rows' `problem` is a place in `problems`, as is each array's first axis.

    The problem is the unit: whatever is averaged is averaged over a problem's repeats first.
    """

    trace: Trace
    problems: Ints

    @property
    def tools(self) -> tuple[str, ...]:
        return self.trace.tree.tools

    @cached_property
    def routes(self) -> Routes:
        """Those with a known outcome."""
        return self._within(self.trace.routes.where(~np.isnan(self.trace.routes.score)))

    @cached_property
    def steps(self) -> Steps:
        return self._within(self.trace.steps.where(np.isin(self.trace.steps.route, self.routes.route)))

    @cached_property
    def answers(self) -> Answers:
        return self._within(self.trace.answers)

    @cached_property
    def draws(self) -> Draws:
        return self._within(self.trace.draws)

    @cached_property
    def deployed(self) -> Routes:
        return self.routes.where(self.routes.deployed)

    @cached_property
    def picked(self) -> Routes:
        """The deployed routes with a valid pick."""
        return self.deployed.where(self.deployed.tool >= 0)

    @cached_property
    def uses(self) -> Routes:
        """Each deployed route once for each distinct tool that it used, which is the row's `tool`."""
        return uses(self.deployed, self.steps)

    @cached_property
    def picks(self) -> Ints:
        """Deployed routes by tool, over the whole trace: a tool was used even where the outcome does not count."""
        logged = self.trace.routes
        return np.bincount(uses(logged.where(logged.deployed), self.trace.steps).tool, minlength=len(self.tools))

    @cached_property
    def scores(self) -> Floats:
        """The deployed routes' score on each problem."""
        return self.per_problem(self.deployed, self.deployed.score)

    @property
    def lacks_repeats(self) -> bool:
        return self.trace.origin == "study" and len(self.deployed) < len(self.problems) * self.trace.repeats

    @cached_property
    def has_shapley(self) -> bool:
        return bool(self.routes.has_shapley.any())

    @cached_property
    def lattice(self) -> Floats | None:
        """(problems, 2**tools): the score by menu, with a bit for each tool. Only an agent passes with no tools."""
        tools = len(self.tools)
        if not self.has_shapley or self.trace.coalitions == "sampled" or tools > MAX_LATTICE_TOOLS:
            return None
        subset = self.routes.where(~self.routes.deployed & (self.routes.menu >= 0))
        coalition = (self.trace.menus @ (1 << np.arange(tools)))[subset.menu]
        lattice = means(subset.problem << tools | coalition, subset.score, len(self.problems) << tools)
        lattice = lattice.reshape(len(self.problems), -1)
        if np.isnan(lattice[:, -1]).any():  # the full menu was left to the deployed route
            full = self.deployed.where(np.isin(self.deployed.menu_size, (-1, tools)))
            lattice[:, -1] = self.per_problem(full, full.score)
        if not self.trace.is_agent:
            lattice[:, 0] = 0
        return lattice

    @cached_property
    def estimates(self) -> Estimates:
        return self._within(self.trace.estimates)

    @cached_property
    def graded(self) -> tuple[Ints, Ints, Floats]:
        """Each problem and tool with a known score, and that score.

        It is the tool's answer, or else its one-tool menu, or else any route that picked it.
        """
        picked = self.routes.where(self.routes.tool >= 0)
        sources = (self.answers, picked.where(~picked.deployed & (picked.menu_size == 1)), picked)
        keys = np.concatenate([rows.problem * len(self.tools) + rows.tool for rows in sources])
        source = np.repeat(np.arange(len(sources)), [len(rows) for rows in sources])
        pairs, first, pair = np.unique(keys, return_index=True, return_inverse=True)
        counts = source == source[first][pair]
        score = np.concatenate([rows.score for rows in sources])
        return *np.divmod(pairs, max(len(self.tools), 1)), means(pair[counts], score[counts], len(pairs))

    @cached_property
    def outcomes(self) -> Floats | None:
        """(problems, tools), if every tool was graded on every problem."""
        score = self.graded[2]
        whole = 0 < len(score) == len(self.problems) * len(self.tools)
        return score.reshape(len(self.problems), -1) if whole else None

    def compared(self) -> "Evidence":
        """The part on which to compare the tools: the problems where all were graded.

        A study grades every tool on every problem, so its gaps are outages, and leaving them out is fair. In a log
        they follow the picks, so it is all or nothing.
        """
        if self.outcomes is not None or self.trace.origin != "study":
            return self
        kept = np.flatnonzero(np.bincount(self.graded[0]) == len(self.tools))
        return Evidence(self.trace, self.problems[kept]) if len(kept) else self

    def per_problem(self, rows: ProblemRows, values: Floats) -> Floats:
        """The mean of a value for each of these rows, on each problem. NaN for a problem with no row."""
        return means(rows.problem, values, len(self.problems))

    def _within(self, rows: _R) -> _R:
        rows = rows.where(np.isin(rows.problem, self.problems))
        return replace(rows, problem=np.searchsorted(self.problems, rows.problem))


def gather(trace: Trace) -> Evidence:
    """The cell on its complete problems."""
    return Evidence(trace, distinct(trace.routes.problem[trace.routes.complete]))


def uses(routes: Routes, steps: Steps) -> Routes:
    """A route's pick or, if it has none, the distinct tools of its steps, in the order of their first use."""
    picked = np.flatnonzero(routes.tool >= 0)
    steps = steps.where((steps.tool >= 0) & np.isin(steps.route, routes.route[routes.tool < 0]))
    if not len(steps):
        return routes.where(routes.tool >= 0)
    first = np.sort(np.unique(steps.route * (steps.tool.max() + 1) + steps.tool, return_index=True)[1])
    rows = np.concatenate([picked, np.searchsorted(routes.route, steps.route[first])])
    order = np.argsort(rows, kind="stable")
    return replace(routes.where(rows[order]), tool=np.concatenate([routes.tool[picked], steps.tool[first]])[order])


def means(groups: Ints, values: Floats, count: int) -> Floats:
    """The mean value in each group. NaN for an empty one."""
    with np.errstate(invalid="ignore"):
        return np.asarray(np.bincount(groups, values, count) / np.bincount(groups, minlength=count))


def looked_up(keys: Ints, values: Floats | Ints, wanted: Ints) -> Floats:
    """A value with each wanted key, or NaN where there is none."""
    order = np.argsort(keys, kind="stable")
    place = np.searchsorted(keys[order], wanted)
    return np.where(np.append(keys[order], -1)[place] == wanted, np.append(values[order], np.nan)[place], np.nan)


def known(value: float | np.floating) -> float | None:
    return float(value) if np.isfinite(value) else None


def distinct(ordered: Ints) -> Ints:
    return ordered.compress(np.diff(ordered, prepend=-1) != 0)
