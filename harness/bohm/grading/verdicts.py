"""What a grader is, and what it can say."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING, ClassVar

from bohm.errors import BohmError

if TYPE_CHECKING:
    from bohm.grading.workers import Workers

VERSION = 3
"""Part of every problem's fingerprint. Raise it when a change can alter a verdict: answers are then regraded."""


class Status(StrEnum):
    PASSED = "passed"
    WRONG = "wrong"
    UNPARSED = "unparsed"
    TRUNCATED = "truncated"
    CRASHED = "crashed"
    TIMED_OUT = "timed_out"


@dataclass(frozen=True)
class Grade:
    status: Status
    reason: str = ""
    extracted: str | None = None
    """The answer or program that was read from the reply."""

    @property
    def passed(self) -> bool:
        return self.status is Status.PASSED


class GraderError(BohmError):
    """The outcome is unknown. It is never a failure of the tool."""


class NotGradable(GraderError):
    """The problem's own data allow no fair verdict."""


class Check(ABC):
    """How the answers to one problem are judged. It is small: large tests are fetched when they are run."""

    instant: ClassVar[bool] = False
    """Whether judging takes microseconds, so that handing it to a worker would cost more than it saves."""

    @abstractmethod
    def judge(self, answer: str, workers: "Workers") -> Grade:
        """Judge a reply from which the reasoning has been removed."""

    @abstractmethod
    def identity(self) -> object:
        """JSON values that hold everything a verdict depends on."""

    def screen(self, workers: "Workers") -> str | None:
        """Why this machine cannot grade the problem, if it cannot."""
        return None

    @property
    def python(self) -> str | None:
        """The interpreter that runs the answers: "" for bohm's own, None if they are not run."""
        return None

    def portable(self) -> "Check":
        """The same check with its tests on board, for another machine."""
        return self


@dataclass(frozen=True)
class Ungradable(Check):
    reason: str
    instant = True

    def judge(self, answer: str, workers: "Workers") -> Grade:
        raise NotGradable(self.reason)

    def identity(self) -> object:
        return self.reason

    def screen(self, workers: "Workers") -> str:
        return self.reason


def shortened(text: str, length: int = 200) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def compared(right: bool, extracted: str, key: str) -> Grade:
    if right:
        return Grade(Status.PASSED, extracted=extracted)
    return Grade(Status.WRONG, shortened(f"expected {key}"), extracted)
