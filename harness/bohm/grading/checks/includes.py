"""Replies that must mention the key."""

import re

from bohm.grading.check import KeyCheck, Means
from bohm.grading.extract.statements import folded
from bohm.grading.grades import Grade, Status, shortened

_SPACED = r"[0-9A-Za-z\u00c0-\u06ff]"  # the scripts that part their words with spaces


class Includes(KeyCheck):
    """The key stands in the reply, whatever the case and spacing, and not as a piece of a longer word or number."""

    id = "includes"

    def identity(self) -> object:
        return self.key

    async def grade(self, answer: str, means: Means) -> Grade:
        key = folded(self.key) or self.key
        before = rf"(?<!{_SPACED})" if re.match(_SPACED, key) else ""
        after = rf"(?!{_SPACED}|\+\+|#)" if re.match(_SPACED, key[-1]) else ""
        within_number = r"(?<!\d[.,/])(?<!\s[-–])(?<!^-)" if key[0].isdigit() else ""
        goes_on = r"(?![.,/]\d)" if key[-1].isdigit() else ""
        if re.search(before + within_number + re.escape(key) + after + goes_on, folded(f"| {answer} |")):
            return Grade(Status.PASSED, extracted=self.key)
        return Grade(Status.WRONG, shortened(f"the reply does not include {self.key}"))
