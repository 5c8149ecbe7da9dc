"""One cell's stored routes and answers, as arrays."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from bohm.analysis.trees import Tree

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]

# A lattice of more tools takes over a million routes for one problem.
MAX_LATTICE_TOOLS = 20


@dataclass(frozen=True)
class Rows:
    """Columns of equal length, sorted by problem. An unknown number is NaN, and an unknown index is -1."""

    problem: Ints  # rises with the problem's id, so that nothing depends on the order in which rows arrived
    tool: Ints

    def where(self, keep: Flags | Ints | slice) -> Self:
        if isinstance(keep, np.ndarray) and keep.dtype == np.bool_:
            if keep.all():
                return self
            keep = np.flatnonzero(keep)
        return type(self)(**{name: column[keep] for name, column in vars(self).items()})

    def __len__(self) -> int:
        return len(self.problem)


@dataclass(frozen=True)
class Routes(Rows):
    context: Ints
    deployed: Flags
    skipped: Flags
    coalition: Ints  # a subset route's menu, a bit per tool
    menu_size: Ints
    leader: Ints  # the first tool on the menu
    position: Ints  # of the pick on the menu
    passed: Floats
    verdict: Floats
    cost: Floats
    latency: Floats
    sequence: Ints
    time: Floats  # of an imported route

    def logged_order(self) -> Ints:
        """By time if every route has one, since a log may be written newest first."""
        return np.lexsort([self.sequence] if np.isnan(self.time).any() else [self.sequence, self.time])


@dataclass(frozen=True)
class Answers(Rows):
    passed: Floats
    failure: NDArray[np.object_]  # the status, or ""
    cost: Floats
    latency: Floats


@dataclass(frozen=True)
class Estimates(Rows):
    value: Floats


@dataclass(frozen=True)
class Trace:
    """All that is stored of one cell, or of one context within it."""

    study: str
    driver: str
    benchmark: str
    config_id: str
    simulated: bool
    coalitions: str | None
    in_order: bool
    family: str | None
    sample: Mapping[str, int] | None  # planned problems by context; None for an imported log
    families: Mapping[str, str | None]
    left_out: Mapping[str, str]
    tree: Tree
    context_names: tuple[str, ...]
    routes: Routes
    answers: Answers
    estimates: Estimates
    context: str | None = None

    def by_context(self) -> Iterator[Self]:
        order = np.argsort(self.routes.context, kind="stable")
        codes, starts = np.unique(self.routes.context[order], return_index=True)
        rows = dict(zip((self.context_names[code] for code in codes), np.split(order, starts)[1:], strict=True))
        for name in sorted({*rows, *(self.sample or ())}):
            sample = self.sample and {name: self.sample.get(name, 0)}
            yield replace(self, context=name, sample=sample, routes=self.routes.where(rows.get(name, order[:0])))
