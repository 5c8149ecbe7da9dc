"""Answers that are a word or a phrase."""

import re
from dataclasses import dataclass, replace

from bohm.grading.check import Check, Means
from bohm.grading.extract.revisions import settled
from bohm.grading.extract.statements import folded, is_marked, last_line, statements
from bohm.grading.grades import Grade, compared


@dataclass(frozen=True)
class Exact(Check):
    """The stated answer, or else the reply's last line, equals the key but for case, spacing and decoration."""

    key: str
    id = "exact"
    instruction = 'End your reply with a line "Answer: ...", holding the answer and nothing else.'
    follow_up = "Reply with your final answer alone, in as few words as you can."

    def identity(self) -> object:
        return self.key

    async def grade(self, answer: str, means: Means) -> Grade:
        return replace(self._graded(answer), guessed=not is_marked(answer))

    def _graded(self, answer: str) -> Grade:
        reply = settled(answer)
        stated = list(statements(reply))
        given = next((s.text for s in (*(s for s in stated if s.labelled), *stated)), last_line(reply))
        readings = (
            given,
            re.split(r"(?<=\w\w|\*\*)\. (?=[A-Z])|,? (?:because|since) ", given)[0],
            re.sub(r"^([*_])(.+)\1\.?$", r"\2", given),
            answer,
            *_set_apart(given if stated else reply),
        )
        # A key of nothing but punctuation folds away, and would equal any other such text.
        right = folded(self.key) in map(folded, readings) if folded(self.key) else self.key.strip() == given
        return compared(right, given or last_line(answer), self.key)


def _set_apart(text: str) -> list[str]:
    """A first paragraph that the rest explains, and the only words in bold; unless something casts doubt on them."""
    if re.search(r"\b(?:not|or|but|however|wrong|incorrect)\b|n't\b", text, re.IGNORECASE):
        return []
    first, _, rest = text.partition("\n\n")
    bold = re.search(r"(?:\A|\b(?:is|was|are|were) )\*\*([^*\n]+)\*\*(?=[.!]|$| [(—–-]|, which)", text, re.MULTILINE)
    return [first] * (len(rest.split()) > 3) + ([bold[1]] if bold and text.count("**") == 2 else [])


def for_key(key: str, question: str, options: tuple[str, ...]) -> Exact:
    return Exact(key)
