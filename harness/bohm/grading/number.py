"""Answers that are one number."""

import re
from dataclasses import dataclass
from fractions import Fraction

from bohm.grading.statements import Statement, statements, undecorated
from bohm.grading.verdicts import Check, Grade, Status, compared
from bohm.grading.workers import Workers

INSTRUCTION = 'Work it out, then end your reply with a line "Answer: N", where N is the number alone.'

_NUMBER = re.compile(
    r"""
    (?:(?<![\w)])(?P<minus>-))? (?<![\d.^])
    (?: (?P<whole>\d{1,9})\ (?=\d{1,3}/\d) )?
    (?P<digits> (?:\d{1,3}(?:,\d{3}){1,30}(?!\d) | \d{1,300}) (?:\.\d{1,300})? | \.\d{1,300} ) (?!\d)
    (?: (?:[eE] | \ ?[×x*]\ ?10\^\{?) (?P<exponent>[-+]?\d{1,3}) (?!\d) \}?
      | \ ?/\ ?(?P<below>[1-9]\d{0,30})(?!\d|\.\d) )?
    (?: \ ?(?P<scale>%|(?:percent|thousand|million|billion)\b) )?
    """,
    re.VERBOSE | re.ASCII,
)
_POWERS = {"%": -2, "percent": -2, "thousand": 3, "million": 6, "billion": 9}
_WORDS = "zero one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_HEDGE = re.compile(r",? or (?:maybe |perhaps |possibly )?")
_EXPRESSION = re.compile(r" ?(?:[-+*/×÷^] ?\{?\d|\\(?:pi|sqrt|cdot|div)\b|[π√])")
_ABOUT = re.compile(r"(?:approximately|about|roughly|exactly|equal to|[≈~(\"'*_\s]|[a-z] ?=)*")
_TAIL = 5000


@dataclass(frozen=True)
class Number(Check):
    """The stated number, or else the reply's last, equals the key: exactly if that is whole, else to six figures."""

    key: str
    instant = True

    def identity(self) -> object:
        return self.key

    def judge(self, answer: str, workers: Workers) -> Grade:
        found = _final_number(answer)
        if found is None:
            return Grade(Status.UNPARSED, "the reply holds no number")
        if _EXPRESSION.match(found.string, found.end()):
            return Grade(Status.UNPARSED, "the answer is an expression, not a number")
        hedge = _HEDGE.match(found.string, found.end())
        other = _NUMBER.match(found.string, hedge.end()) if hedge else None
        if other and not same_number(found[0], other[0]):
            return Grade(Status.UNPARSED, "the reply gives several answers")
        return compared(same_number(found[0], self.key), found[0], self.key)


def is_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(_plain(text)))


def same_number(given: str, key: str) -> bool:
    first, second = (_NUMBER.fullmatch(_plain(text)) for text in (given, key))
    return bool(first and second and any(_close(a, b) for a in _values(first) for b in _values(second)))


def _plain(text: str) -> str:
    text = re.sub(r"\{,\}|,\\!|(?<=\d)(?:\\,|[\u2009\u202f\u00a0])(?=\d{3})", ",", text)
    text = re.sub(r"(?<=\d)(?=\\[dt]?frac)", " ", text)
    text = re.sub(r"\\[dt]?frac\{(-?\d+)\}\{(\d+)\}", r"\1/\2", text)
    text = text.replace("\\%", "%").replace("−", "-").replace("\\times", "×")
    return re.sub(r"[€£¥₹]|^\+", "", undecorated(text))


def _final_number(reply: str) -> re.Match[str] | None:
    for statement in statements(reply):
        if found := _stated_number(statement):
            return found
    return _last_number(reply[-_TAIL:].strip())


def _last_number(tail: str) -> re.Match[str] | None:
    # A closing sentence often sets its answer in bold among other numbers.
    bold = [text for text in re.findall(r"\*\*([^*\n]+)\*\*", tail.rpartition("\n")[2]) if ":" not in text]
    numbers = list(_NUMBER.finditer(_plain(" ; ".join(bold)))) or list(_NUMBER.finditer(_plain(tail)))
    return numbers[-1] if numbers else _spelled(tail)


def _stated_number(statement: Statement) -> re.Match[str] | None:
    text = _plain(statement.text)
    # "9 * 2 = 18" states 18, but "18, since 9 * 2 = 18" and "18 (9 * 2 = 18)" start with their answer.
    text = re.sub(r"^[\d.,() ]+(?:(?:[-+*/×x÷^]|\\cdot|\\div)[\d.,()% ]+)+(?:=[-+*/×x÷^\d.,() ]+)*= ?", "", text)
    if leading := _NUMBER.match(_ABOUT.sub("", text, count=1)):
        return leading
    return _last_number(statement.text) if statement.labelled else _spelled(text)


def _spelled(text: str) -> re.Match[str] | None:
    word = text.lower().strip(" .*")
    return _NUMBER.match(str(_WORDS.index(word))) if word in _WORDS else None


def _values(number: re.Match[str]) -> set[Fraction]:
    """With and without a trailing "%" or "million", which the question may already have named as the unit."""
    value = Fraction(number["digits"].replace(",", "")) / int(number["below"] or 1) + int(number["whole"] or 0)
    value *= Fraction(10) ** int(number["exponent"] or 0) * (-1 if number["minus"] else 1)
    return {value, value * Fraction(10) ** _POWERS.get(number["scale"], 0)}


def _close(given: Fraction, key: Fraction) -> bool:
    return given == key or (key.denominator > 1 and abs(given - key) <= min(abs(key) / 10**6, Fraction(1, 10**4)))
