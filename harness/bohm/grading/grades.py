"""What a check can say of a reply."""

from dataclasses import dataclass
from enum import StrEnum

from bohm.errors import BohmError


class Status(StrEnum):
    PASSED = "passed"
    PARTIAL = "partial"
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
    partial_score: float = 0.0
    guessed: bool = False
    """The reply marks no answer, so sending the check's `follow_up` would give a surer grade."""
    key_passed: bool | None = None
    """For a judged reply, whether it passes by the problem's key."""

    @property
    def passed(self) -> bool:
        return self.status is Status.PASSED

    @property
    def score(self) -> float:
        """From 0 to 1."""
        return 1.0 if self.passed else self.partial_score


class GraderError(BohmError):
    """The outcome is unknown. It is never a failure of the tool."""


class NotGradable(GraderError):
    """The problem's own data allow no fair grade."""


def shortened(text: str, length: int = 200) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def compared(right: bool, extracted: str, key: str) -> Grade:
    if right:
        return Grade(Status.PASSED, extracted=extracted)
    return Grade(Status.WRONG, shortened(f"expected {key}"), extracted)


def scored(score: float, reason: str = "") -> Grade:
    if 0 < score < 1:
        return Grade(Status.PARTIAL, reason, partial_score=score)
    return Grade(Status.PASSED if score else Status.WRONG, reason)
