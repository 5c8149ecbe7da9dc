"""Guessing which of a closing sentence's numbers is the answer, for replies that mark none."""

import re
from collections.abc import Sequence

from bohm.grading.extract.numerals import NUMBER, WORDS, Amount, amount, plain
from bohm.grading.extract.unicode import normalised

_CIRCUMSTANCE = re.compile(r"\b(?:in|for|after|over|per|every|each|on|at|from|with|by|out of)(?: the| all| an?)? \W?$")
_SPELLED = re.compile(rf"\b(?:{'|'.join(WORDS)})\b", re.IGNORECASE)


def likeliest(candidates: Sequence[re.Match[str]], question: str, working: str) -> re.Match[str] | None:
    """The last of the candidates that the question does not give, and that names no mere circumstance.

    One that the question gives, with the same word after it, is only the answer if the working arrives at it too.
    """
    asked = plain(_SPELLED.sub(lambda word: str(WORDS.index(word[0].lower())), normalised(question)))
    given = {(Amount.of(number), _next_word(number)) for number in NUMBER.finditer(asked)}
    values = {value for value, _ in given}
    results = [Amount.of(found) for part in plain(working).split("=")[1:] if (found := NUMBER.match(part.strip()))]

    def likelihood(candidate: re.Match[str]) -> tuple[bool, ...]:
        value, before = _value(candidate), candidate.string[: candidate.start()][-20:]
        return (
            before.rstrip().endswith("=") or value not in values or value in results[-1:],
            (value, _next_word(candidate)) not in given,
            not _CIRCUMSTANCE.search(before),
        )

    best = max(reversed(candidates), key=likelihood, default=None)
    return best if best and (any(likelihood(best)[:2]) or not _next_word(best)) else None


def _value(candidate: re.Match[str]) -> Amount | None:
    return amount(candidate[0])


def _next_word(number: re.Match[str]) -> str:
    word = re.match(r"[ -]?([^\W\d]+)", number.string[number.end() : number.end() + 30])
    return word[1].lower().removesuffix("s") if word else ""
