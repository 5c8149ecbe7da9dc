"""What the words around a number say of it: its sign, and whether it can be the answer."""

import re
from collections.abc import Sequence
from functools import lru_cache

from bohm.grading.extract.languages import normalised
from bohm.grading.extract.numerals import NUMBER, WORDS, Amount, amount, plain

_CIRCUMSTANCE = re.compile(r"\b(?:in|for|after|over|per|every|each|on|at|from|with|by|out of)(?: the| all| an?)? \W?$")
_SPELLED = re.compile(rf"\b(?:{'|'.join(reversed(WORDS))})\b", re.IGNORECASE)
_OPERATOR = re.compile(
    r"(?:[√∛±<≤≥≠]|(?<![<\w])[a-z] ?>|\\(?:sqrt|pm|[lgn]eq?|[dt]?frac(?:\{[^{}]*\})?)"
    r"|\b(?:sqrt|log|ln|sin|cos|tan|not|root of)|(?:^|is |: )(?:more|less|fewer|greater) than) ?[{(]?$"
)
_MINUS = re.compile(
    r"(?:(?<![\w)])–|\b[Nn]egative |(?:^|(?<=is )|(?<=: ))[Mm]inus |(?<=boxed\{)-(?: |\\[,! ]))(?=\$?\d)"
)


def signed(text: str) -> str:
    """With one sign for minus. A hyphen and a space, outside a box, start an item of a list.

    >>> signed("It is negative 5, or –6.")
    'It is -5, or -6.'
    """
    return _MINUS.sub("-", text)


def is_operand(number: re.Match[str]) -> bool:
    """Whether what stands before it makes it a mere part of the answer, or a bound."""
    return bool(_OPERATOR.search(number.string[: number.start()][-50:]))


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
