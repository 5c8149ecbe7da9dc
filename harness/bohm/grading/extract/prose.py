"""Guessing which of a closing sentence's numbers is the answer, for replies that mark none."""

import re
from collections.abc import Sequence
from functools import lru_cache

from bohm.grading.extract.numerals import NUMBER, WORDS, Amount, amount, plain
from bohm.grading.extract.unicode import normalised

_CIRCUMSTANCE = re.compile(r"\b(?:in|for|after|over|per|every|each|on|at|from|with|by|out of)(?: the| all| an?)? \W?$")
_SPELLED = re.compile(rf"\b(?:{'|'.join(reversed(WORDS))})\b", re.IGNORECASE)


def likeliest(candidates: Sequence[re.Match[str]], question: str, working: str) -> re.Match[str] | None:
    """The last of the candidates that the question does not give, and that names no mere circumstance.

    A number with the same word after it as in the question is only the answer of a reply that has worked it out.
    """
    given = _given(question)
    values = {value for value, _ in given}
    _, has_worked, after = working.rpartition("=")
    result = NUMBER.match(plain(after[:100]).strip()) if has_worked else None

    def likelihood(candidate: re.Match[str]) -> tuple[bool, bool, bool]:
        value, before = amount(candidate[0]), candidate.string[: candidate.start()][-20:]
        is_result = before.rstrip().endswith("=") or (result is not None and value == Amount.of(result))
        is_echo = bool(word := _next_word(candidate)) and (value, word) in given
        return is_result or value not in values, not is_echo, not _CIRCUMSTANCE.search(before)

    best = max(reversed(candidates), key=likelihood, default=None)
    is_new, is_rephrased, is_main = likelihood(best) if best else (False, False, False)
    return best if is_new or is_rephrased or (is_main and has_worked) else None


@lru_cache(maxsize=64)
def _given(question: str) -> frozenset[tuple[Amount, str]]:
    """Each number of the question, with the word after it."""
    asked = plain(_SPELLED.sub(lambda word: str(WORDS.index(word[0].lower())), normalised(question)))
    return frozenset((Amount.of(number), _next_word(number)) for number in NUMBER.finditer(asked))


def _next_word(number: re.Match[str]) -> str:
    word = re.match(r"[ -]?([^\W\d]+)", number.string[number.end() : number.end() + 30])
    return word[1].lower().removesuffix("s") if word else ""
