"""Answers that are a word, a phrase or a code."""

import re
from dataclasses import replace

from bohm.grading.check import KeyCheck, Means
from bohm.grading.extract.revisions import settled
from bohm.grading.extract.statements import folded, is_labelled, last_line, statements
from bohm.grading.grades import Grade, compared

_DOUBT = re.compile(r"\b(?:not|never|nor|or|but|if|however|wrong|incorrect)\b|n't\b|\?", re.IGNORECASE)


class Exact(KeyCheck):
    """The stated answer, or else the reply's last line, equals the key but for case, spacing and decoration."""

    id = "exact"
    instruction = 'End your reply with a line "Answer: ...", holding the answer and nothing else.'
    follow_up = "Reply with your final answer alone, with no sentence around it."

    async def grade(self, answer: str, means: Means) -> Grade:
        reply = settled(answer, self.question)
        stated = sorted(statements(reply), key=lambda statement: not statement.labelled)
        given = stated[0].text if stated else last_line(reply)
        clause = re.split(r"(?<=\w\w|\*\*)\. (?=[A-Z])|,? (?:because|since) ", given)[0]
        whole = (given, re.sub(r"^([*_])(.+)\1\.?$", r"\2", given), answer)
        right = any(map(self._is_key, (*whole, clause, *_set_apart(given if stated else reply))))
        marked = is_labelled(reply) or self._is_bare(clause if stated else reply)
        return replace(compared(right, given or last_line(answer), self.key), guessed=not marked)

    def _is_key(self, text: str) -> bool:
        key = self.key.strip().casefold()
        if key != key.strip("_") and key not in text.casefold():  # in a name such as __init__, they are no decoration
            return False
        # A key of nothing but punctuation folds away, and would equal any other such text.
        return folded(text) == folded(self.key) if folded(self.key) else text.strip() == self.key.strip()

    def _is_bare(self, text: str) -> bool:
        """Whether it is nothing but an answer: about as short as the key, and no sentence around the key."""
        if self._is_key(text.strip("*_")):
            return True
        is_short = len(text.split()) <= max(3, len(self.key.split()) + 1) and "\n" not in text
        return is_short and folded(self.key) not in folded(text)


def _set_apart(text: str) -> list[str]:
    """A first paragraph that the rest explains, the only words in bold, and what a lone sentence ends on."""
    if _DOUBT.search(text):
        return []
    first, _, rest = text.partition("\n\n")
    bold = re.search(r"(?:\A|\b(?:is|was|are|were) )\*\*([^*\n]+)\*\*(?=[.!]|$| [(—–-]|, which)", text, re.MULTILINE)
    ending = re.fullmatch(r"[^.,;\n]+ (?:is|was|are|were) (.+)", text)
    parts = (
        first if len(rest.split()) > 3 else None,
        bold[1] if bold and text.count("**") == 2 else None,
        ending[1] if ending else None,
    )
    return list(filter(None, parts))
