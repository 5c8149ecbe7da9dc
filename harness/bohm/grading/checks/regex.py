"""Replies that must match a pattern."""

import re
from dataclasses import dataclass

from bohm.grading.check import WorkerCheck
from bohm.grading.grades import Grade, GraderError, Status, shortened
from bohm.grading.workers import Workers

_SECONDS = 5


@dataclass(frozen=True)
class Regex(WorkerCheck):
    """The key is a regular expression, found somewhere in the reply. A search can run for ever, so a helper does it."""

    pattern: str
    id = "regex"

    def identity(self) -> object:
        return self.pattern

    def judge(self, answer: str, workers: Workers) -> Grade:
        try:
            found = workers.call(f"{__name__}:first_match", self.pattern, answer.strip(), seconds=_SECONDS)
        except TimeoutError:
            raise GraderError(f"the pattern {self.pattern} took over {_SECONDS} s. Simplify it.") from None
        if found is None:
            return Grade(Status.WRONG, shortened(f"nothing in the reply matches {self.pattern}"))
        return Grade(Status.PASSED, extracted=shortened(found))


def first_match(pattern: str, text: str) -> str | None:
    return found[0] if (found := re.search(pattern, text)) else None


def for_key(key: str, question: str, options: tuple[str, ...]) -> Regex:
    try:
        re.compile(key)
    except re.error as error:
        raise ValueError(str(error)) from None
    return Regex(key)
