"""Replies that must match a pattern."""

import re
from typing import Self

from bohm.grading.check import KeyCheck, WorkerCheck
from bohm.grading.grades import Grade, GraderError, Status, shortened
from bohm.grading.workers import Workers

_SECONDS = 5


class Regex(KeyCheck, WorkerCheck):
    """The key is a regular expression, found somewhere in the reply. A search can run for ever, so a helper does it."""

    id = "regex"

    @classmethod
    def of(cls, key: str, question: str, options: tuple[str, ...]) -> Self:
        try:
            re.compile(key)
        except re.error as error:
            raise ValueError(str(error)) from None
        return cls(key)

    def identity(self) -> object:
        return self.key

    def judge(self, answer: str, workers: Workers) -> Grade:
        try:
            found = workers.call(f"{__name__}:first_match", self.key, answer.strip(), seconds=_SECONDS)
        except TimeoutError:
            raise GraderError(f"the pattern {self.key} took over {_SECONDS} s. Simplify it.") from None
        if found is None:
            return Grade(Status.WRONG, shortened(f"nothing in the reply matches {self.key}"))
        return Grade(Status.PASSED, extracted=shortened(found))


def first_match(pattern: str, text: str) -> str | None:
    return found[0] if (found := re.search(pattern, text)) else None
