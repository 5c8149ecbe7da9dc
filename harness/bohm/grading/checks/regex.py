"""Replies that must match a pattern."""

import re
from dataclasses import dataclass

from bohm.grading.check import Check, Means
from bohm.grading.grades import Grade, Status, shortened


@dataclass(frozen=True)
class Regex(Check):
    """The key is a regular expression that is found somewhere in the reply."""

    pattern: str
    id = "regex"

    def identity(self) -> object:
        return self.pattern

    async def grade(self, answer: str, means: Means) -> Grade:
        if found := re.search(self.pattern, answer.strip()):
            return Grade(Status.PASSED, extracted=shortened(found[0]))
        return Grade(Status.WRONG, shortened(f"nothing in the reply matches {self.pattern}"))


def for_key(key: str, question: str, options: tuple[str, ...]) -> Regex:
    try:
        re.compile(key)
    except re.error as error:
        raise ValueError(str(error)) from None
    return Regex(key)
