"""The protocol of every grader."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, Self

from bohm.grading.grades import Grade, NotGradable

if TYPE_CHECKING:
    from bohm.grading.workers import Workers

VERSION = 4
"""Part of every problem's fingerprint. Raise it when a change can alter a grade: answers are then regraded."""


class ModelReply(Protocol):
    @property
    def status(self) -> str: ...

    @property
    def text(self) -> str: ...


AskJudge = Callable[[dict[str, Any]], Awaitable[ModelReply]]


@dataclass(frozen=True)
class Means:
    """What a check may call on."""

    on_worker: Callable[["WorkerCheck", str], Awaitable[Grade]]
    ask: AskJudge | None


class Check(ABC):
    """How the answers to one problem are graded. It is small: large tests are fetched when they are run."""

    id: ClassVar[str]
    """Names the kind of check in stored fingerprints, so it never changes."""

    @abstractmethod
    async def grade(self, answer: str, means: Means) -> Grade:
        """Grade a reply that has lost its reasoning. A bad answer is a Grade; being unable to tell is a GraderError."""

    @abstractmethod
    def identity(self) -> object:
        """JSON values that hold everything a grade depends on."""

    @property
    def instruction(self) -> str:
        """The form that the answer should take. It is part of each paid request, so a change makes users pay again."""
        return ""

    @property
    def follow_up(self) -> str | None:
        """The message that asks for the answer alone, after a grade that was `guessed`."""
        return None

    @property
    def python(self) -> str | None:
        """The interpreter that runs the answers: "" for bohm's own, None if they are not run."""
        return None


@dataclass(frozen=True)
class KeyCheck(Check):
    """A check of text against a key. Each one in `checks` can be named, by its id, as a benchmark's `grader`."""

    key: str
    question: str = ""

    @classmethod
    def of(cls, key: str, question: str, options: tuple[str, ...]) -> Self:
        """For a row of a user's table. Raises ValueError if the key does not suit it."""
        return cls(key, question)

    def identity(self) -> object:
        return [self.key, self.question]


class WorkerCheck(Check):
    """A check that needs a helper process. It waits for a free core, here or on a cluster."""

    async def grade(self, answer: str, means: Means) -> Grade:
        return await means.on_worker(self, answer)

    @abstractmethod
    def judge(self, answer: str, workers: "Workers") -> Grade: ...

    def screen(self, workers: "Workers") -> str | None:
        """Why this machine cannot grade the problem, if it cannot."""
        return None

    def portable(self) -> "WorkerCheck":
        """The same check with its tests on board, for another machine."""
        return self


@dataclass(frozen=True)
class Ungradable(Check):
    reason: str
    id = "ungradable"

    async def grade(self, answer: str, means: Means) -> Grade:
        raise NotGradable(self.reason)

    def identity(self) -> object:
        return self.reason


@dataclass(frozen=True)
class AnyOf(Check):
    """For a problem with several accepted answers."""

    checks: tuple[Check, ...]
    id = "any_of"

    def identity(self) -> object:
        return [[check.id, check.identity()] for check in self.checks]

    @property
    def instruction(self) -> str:
        return self.checks[0].instruction

    @property
    def follow_up(self) -> str | None:
        return self.checks[0].follow_up

    async def grade(self, answer: str, means: Means) -> Grade:
        grades = [await check.grade(answer, means) for check in self.checks]
        return max(grades, key=lambda grade: (grade.score, not grade.guessed))
