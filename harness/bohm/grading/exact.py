"""Answers that are a word or a phrase."""

import re
from dataclasses import dataclass

from bohm.grading.statements import folded, last_line, statements
from bohm.grading.verdicts import Check, Grade, compared
from bohm.grading.workers import Workers

INSTRUCTION = 'End your reply with a line "Answer: ...", holding the answer and nothing else.'


@dataclass(frozen=True)
class Exact(Check):
    """The stated answer, or else the reply's last line, equals the key but for case, spacing and decoration."""

    key: str
    instant = True

    def identity(self) -> object:
        return self.key

    def judge(self, answer: str, workers: Workers) -> Grade:
        stated = list(statements(answer))
        given = next((s.text for s in (*(s for s in stated if s.labelled), *stated)), last_line(answer))
        readings = (
            given,
            re.split(r"(?<=\w\w)\. (?=[A-Z])", given)[0],
            re.sub(r"^([*_])(.+)\1\.?$", r"\2", given),
            answer,
        )
        # A key of nothing but punctuation folds away, and would equal any other such text.
        right = folded(self.key) in map(folded, readings) if folded(self.key) else self.key.strip() == given
        return compared(right, given, self.key)
