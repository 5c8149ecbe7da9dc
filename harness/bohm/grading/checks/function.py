"""A user's own Python function as the grader."""

import asyncio
import inspect
from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass
from numbers import Real
from typing import Any

from bohm.functions import call_function
from bohm.grading.check import Check, Means
from bohm.grading.grades import Grade, GraderError, scored, shortened

_AT_ONCE = 16
_SECONDS = 600


class Marker:
    """`function(problem, reply)`, which gives a bool or a score. A plain function has one call at a time."""

    def __init__(self, function: Callable[..., Any], name: str, version: str) -> None:
        self._function, self.name, self.version = function, name, version
        self._slots = asyncio.Semaphore(_AT_ONCE if inspect.iscoroutinefunction(function) else 1)

    async def __call__(self, row: Mapping[str, object], reply: str) -> Any:
        async with self._slots, asyncio.timeout(_SECONDS):
            return await call_function(self._function, deepcopy(dict(row)), reply)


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
            value = value.item()
        if not isinstance(value, Real) or not 0 <= float(value) <= 1:
            given = shortened(repr(value), 60)
            raise GraderError(f"{self.marker.name} returned {given}. Return True, False or a score from 0 to 1.")
        return scored(float(value), f"{self.marker.name} gave {value}")
