"""The ways in which a call comes to nothing."""

from dataclasses import dataclass
from typing import Literal

from bohm.errors import BohmError

FaultKind = Literal["busy", "stalled", "down", "junk", "rejected", "fatal"]
RETRIED = ("busy", "stalled", "down", "junk")  # rejected gives up on one call, and fatal on the endpoint


@dataclass
class Fault(Exception):
    """One attempt that failed. `wait` is the pause that the server asks for, and `raw` the body that it sent."""

    kind: FaultKind
    message: str
    wait: float | None = None
    raw: str = ""
    status: int = 0  # HTTP's
    is_unanswered: bool = False  # the server may have had the request, and carried it out and billed it


class UnknownOutcome(BohmError):
    """A piece of work that came to nothing. It is never a fail, and the next run tries it again."""

    def __init__(self, reason: str, attempts: int = 0) -> None:
        super().__init__(reason)
        self.attempts = attempts


class Stopped(UnknownOutcome):
    """Work that was not tried to the end, because its endpoint or the whole run has stopped."""
