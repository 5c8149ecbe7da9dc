"""What a module in `kinds` provides."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

from bohm.grading.check import VERSION, Check
from bohm.identity import digest


@dataclass(frozen=True)
class Problem:
    id: str
    statement: str
    """What drivers and tools see. It never holds a key or a hidden test."""
    instruction: str
    """The form that the answer should take, told to tools only."""
    check: Check
    context: str | None = None

    @cached_property
    def fingerprint(self) -> str:
        """Changes when a stored grade could, and not with the machine or the file's location."""
        return digest(VERSION, self.check.id, self.check.identity())


@dataclass(frozen=True)
class Catalogue:
    """A benchmark's problems. Each is built only when it is asked for."""

    contexts: Mapping[str, str | None]
    """The context of every problem, by id, in the order of the source."""
    problem: Callable[[str], Problem]
