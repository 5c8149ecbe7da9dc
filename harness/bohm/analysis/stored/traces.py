"""One cell's stored routes, steps and answers, as arrays."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from bohm.analysis.stored.trees import Tree
from bohm.attribution.arrays import Flags, Floats, Ints

_UNKNOWN: dict[object, object] = {Floats: np.nan, Ints: -1, Flags: False}


@dataclass(frozen=True)
class ProblemRows:
    """Columns of equal length, sorted by problem. An unknown number is NaN, and an unknown index is -1."""

    problem: Ints  # rises with the problem's id, so that nothing depends on the order in which rows arrived

    @classmethod
    def of(cls, problem: Ints, **columns: NDArray[Any]) -> Self:
        """Rows in which every other column is unknown."""
        unknown = {column.name: np.full(len(problem), _UNKNOWN.get(column.type, "")) for column in fields(cls)}
        return cls(**unknown | columns | {"problem": problem})

    def where(self, keep: Flags | Ints | slice) -> Self:
        if isinstance(keep, np.ndarray) and keep.dtype == np.bool_:
            if keep.all():
                return self
            keep = np.flatnonzero(keep)
        return type(self)(**{name: column[keep] for name, column in vars(self).items()})

    def __len__(self) -> int:
        return len(self.problem)


@dataclass(frozen=True)
class Routes(ProblemRows):
    route: Ints  # rises from row to row
    copy: Ints  # tells apart the stored problems that count as one
    repeat: Ints
    context: Ints
    complete: Flags  # the problem is, by the view `problem_coverage`
    has_shapley: Flags  # the problem has all that its Shapley values need
    deployed: Flags
    skipped: Flags
    invalid: Flags
    tool: Ints  # the pick; an agent has steps in its place
    menu: Ints  # a row of `Trace.menus`
    needed: Ints  # likewise: the tools that an agent's outcome rests on
    menu_size: Ints
    leader: Ints  # the first tool on the menu
    position: Ints  # of the pick on the menu
    propensity: Floats
    score: Floats
    key_passed: Floats  # an agent's judged answer, by its key
    verdict: Floats
    calls: Ints
    tokens: Floats
    cost: Floats
    latency: Floats
    sequence: Ints
    time: Floats  # in seconds since 1970; a study's routes have none, as their order is `sequence`

    def logged_order(self) -> Ints:
        """By time if every route has one, since a log may be written newest first."""
        return np.lexsort([self.sequence] if np.isnan(self.time).any() else [self.sequence, self.time])


@dataclass(frozen=True)
class Steps(ProblemRows):
    """Tool calls, in each route's order. A plain pick has none."""

    route: Ints
    step: Ints
    tool: Ints  # the cell's tool that the call counts for
    error: Floats
    cost: Floats
    latency: Floats


@dataclass(frozen=True)
class Answers(ProblemRows):
    tool: Ints
    repeat: Ints
    score: Floats
    key_passed: Floats  # a judged answer, by its key
    failure: NDArray[np.object_]  # the status, or ""
    calls: Ints
    cost: Floats
    latency: Floats


@dataclass(frozen=True)
class Estimates(ProblemRows):
    """Each tool in each repeat of a picker whose sampling is finished."""

    copy: Ints
    repeat: Ints
    tool: Ints
    position: Ints  # in the order shown
    score: Floats
    value: Floats  # its Shapley value, which format 1 stored in place of the last two


@dataclass(frozen=True)
class Draws(ProblemRows):
    """The menus drawn at random in each repeat whose sampling is finished. One that drew none has a row with none."""

    copy: Ints
    repeat: Ints
    menu: Ints
    chance: Floats


@dataclass(frozen=True)
class ModelDoubt:
    """A reason to doubt a driver or a tool: its name was not one model's throughout, or it had seen the problems."""

    actor: str
    model: str | None
    doubt: Literal["changed", "shared", "trained"]
    names: tuple[str, ...]  # the models that served it in turn, the other names of its model, or the benchmark
    problems: int = 0  # that a policy learnt from


NO_CONTEXT = "(none)"  # as the macro `part_of` names it
NO_ROWS: Ints = np.empty(0, np.int64)


@dataclass(frozen=True, kw_only=True, eq=False)
class Trace:
    """All that is stored of one cell, or of one context within it."""

    study: str
    driver: str
    benchmark: str
    context: str | None = None
    config_id: str
    origin: Literal["study", "import", "proxy"]
    is_agent: bool
    repeats: int
    simulated: bool
    coalitions: str | None
    in_order: bool
    family: str | None
    sample: Mapping[str, int] | None  # a study's planned problems, by context
    copies: int  # problems that count as one with another, whose content they share
    families: Mapping[str, str | None]
    left_out: Mapping[str, str]
    model_doubts: tuple[ModelDoubt, ...]
    call_prices: Mapping[str, float | None] = field(default_factory=dict)  # the mean `judge` or `read_back` call's
    tree: Tree
    context_names: tuple[str, ...]
    menus: Flags  # (menus, tools)
    routes: Routes
    steps: Steps
    answers: Answers
    estimates: Estimates
    draws: Draws

    def by_context(self) -> Iterator[Self]:
        order = np.argsort(self.routes.context, kind="stable")
        codes, starts = np.unique(self.routes.context[order], return_index=True)
        rows = dict(zip((self.context_names[code] for code in codes), np.split(order, starts)[1:], strict=True))
        for name in sorted({*rows, *(self.sample or ())}):
            routes = self.routes.where(rows.get(name, NO_ROWS))
            yield replace(
                self,
                context=name,
                sample=self.sample and {name: self.sample.get(name, 0)},
                routes=routes,
                steps=self.steps.where(np.isin(self.steps.route, routes.route)),
            )
