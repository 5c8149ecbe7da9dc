"""Comparing a contest program's output with the expected one, and knowing when that would be unfair."""

import json
import re
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Self

from bohm.grading.extract.languages import normalised

_NUMBER = re.compile(r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d{1,3})?", re.ASCII)
_LENIENCY = re.compile(
    r"error|toleran|precis|accura|within|differs? (?:from|by)|deviat|accepted|considered correct", re.IGNORECASE
)
_SMALL = re.compile(
    r"(?:(?:(\d) ?(?:\\times|\\cdot|[×·*]) ?)?10 ?\^? ?[{(]? ?|\b(\d)e) ?- ?(\d{1,2})\b(?!\W{0,3}=)|\b0\.0+\d\b"
)
_PLACES = re.compile(
    r"(?:(?:correct|accurate|precise|accuracy|precision) (?:up )?(?:to|of)|at least|not? less than) (?:at least )?"
    r"\W?(\d{1,2})\W? (?:correct )?(?:decimal|(?:digits|places) after)",
    re.IGNORECASE,
)
_ANY_CASE = re.compile(r"in any (?:letter )?case \(|each (?:letter|character) in any|\byEs\b")
_INTERACTIVE = re.compile(r"this (?:is an interactive (?:problem|task)|(?:problem|task) is interactive)", re.IGNORECASE)
_SEVERAL_ANSWERS = re.compile(
    r"""
    \b(?:multiple|several|many|more\ than\ one)\b [^.\n]{0,150}
        (?: \b(?:print|output|return|find|choose)(?:ing)?\ any(?!\ (?:extra|other|leading))\b
          | \bany(?:\ one)?(?:\ of\ (?:them|those))?\ (?:is|are|will\ be)\ (?:accepted|considered|fine) )
    | \b(?:print|output|return)\ any\ (?:one|of|such|valid|possible|integer|answer|solution|suitable|correct)\b
    | \b(?:print|output|return(?:ed)?)\b [^.\n]{0,80} \bin\ (?:any|arbitrary)\ order\b
    | \bany\ (?:output|answer|solution)\ that\ [^.\n]{0,80} (?:accepted|considered\ correct)
    | \b(?:do\ not|don't)\ (?:have|need)\ to\ minimi[sz]e\b
    """,
    re.IGNORECASE | re.VERBOSE,
)


def unfair(statement: str) -> str | None:
    """Why one stored output cannot judge this problem, going by its own words."""
    if _INTERACTIVE.search(statement):
        return "it is interactive"
    if found := _SEVERAL_ANSWERS.search(statement):
        return f'it has several valid answers ("…{found[0][-60:]}"), and its tests accept only one'
    return None


def _promised_errors(statement: str) -> tuple[Decimal, Decimal]:
    """Absolute and relative: a small number in a sentence about what is accepted, or else the places that must hold."""
    for sentence in re.split(r"\.\s|\n", normalised(statement)):
        if _LENIENCY.search(sentence) and (small := _SMALL.search(sentence.lower())):
            error = Decimal(f"{small[1] or small[2] or 1}e-{small[3]}" if small[3] else small[0])
            return error, error if "relative" in sentence.lower() else Decimal(0)
    places = _PLACES.search(statement)
    return Decimal(f"1e-{places[1]}" if places and int(places[1]) else 0), Decimal(0)


@dataclass(frozen=True)
class OutputRule:
    """Words must match as text or as numbers. Spacing does not count."""

    keep_lines: bool = False
    keep_case: bool = False
    absolute: Decimal = Decimal(0)
    relative: Decimal = Decimal(0)

    def allowing(self, statement: str) -> Self:
        """With the error and the freedom of case that the problem itself promises to accept."""
        absolute, relative = _promised_errors(statement)
        keep_case = self.keep_case and not _ANY_CASE.search(statement)
        return replace(self, keep_case=keep_case, absolute=max(self.absolute, absolute), relative=relative)

    def texts(self, output: str, expected: str) -> bool:
        output, expected = (text.strip() if self.keep_case else text.strip().lower() for text in (output, expected))
        if output == expected:
            return True
        if not self.keep_lines:
            return self._words(output, expected)
        return output.count("\n") == expected.count("\n") and all(
            map(self._words, output.split("\n"), expected.split("\n"))
        )

    def values(self, output: str, expected: str) -> bool:
        """For a function's result, with both sides in JSON."""
        wanted = json.loads(expected)
        try:
            return json.loads(output) == wanted or (isinstance(wanted, float) and self._numbers(output, repr(wanted)))
        except (ValueError, RecursionError):
            return False

    def _words(self, output: str, expected: str) -> bool:
        wanted = expected.split()
        given = output.split(maxsplit=len(wanted))
        return len(given) == len(wanted) and all(
            a == b or self._numbers(a, b) for a, b in zip(given, wanted, strict=True)
        )

    def _numbers(self, given: str, wanted: str) -> bool:
        if not all(len(word) < 10_000 and _NUMBER.fullmatch(word) for word in (given, wanted)):
            return False
        return abs(Decimal(given) - Decimal(wanted)) <= max(self.absolute, self.relative * abs(Decimal(wanted)))
