"""A user's own Python function as the grader."""

from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from numbers import Real
from threading import Lock
from typing import Any

from bohm.functions import call_function
from bohm.grading.check import Check, Means
from bohm.grading.grades import Grade, GraderError, scored, shortened


@dataclass(frozen=True)
class Marker:
    """`function(problem, reply)`, which gives a bool or a score. A plain function has one call at a time."""

    function: Callable[..., Any]
    name: str
    version: str
    _turn: Lock = field(default_factory=Lock)

    async def __call__(self, row: Mapping[str, object], reply: str) -> object:
        return await call_function(self._in_turn, deepcopy(dict(row)), reply)

    def _in_turn(self, row: dict[str, object], reply: str) -> object:
        with self._turn:
            return self.function(row, reply)


@dataclass(frozen=True)
class Marked(Check):
    marker: Marker
    row: Mapping[str, object]
    id = "function"

    def identity(self) -> object:
        return [self.marker.name, self.marker.version, repr(sorted(self.row.items()))]

    async def grade(self, answer: str, means: Means) -> Grade:
        try:
            value = await self.marker(self.row, answer)
        except (Exception, SystemExit) as error:
            raise GraderError(shortened(f"{self.marker.name} raised {type(error).__name__}: {error}")) from None
        if getattr(value, "shape", None) == ():  # NumPy's bool is no number until it is unwrapped
            value = value.item()  # type: ignore[attr-defined]
        if not isinstance(value, Real) or not 0 <= float(value) <= 1:
            given = shortened(repr(value), 60)
            raise GraderError(f"{self.marker.name} returned {given}. Return True, False or a score from 0 to 1.")
        return scored(float(value), f"{self.marker.name} gave {value}")
