"""Answers that are one number."""

import re
from dataclasses import dataclass, replace
from fractions import Fraction

from bohm.grading.check import Check, Means
from bohm.grading.extract.revisions import settled
from bohm.grading.extract.statements import Statement, before_commentary, is_marked, last_line, statements, undecorated
from bohm.grading.grades import Grade, Status, compared

_NUMBER = re.compile(
    r"""
    (?:(?<![\w)])(?P<minus>-))? (?<![\d.^])
    (?: (?P<whole>\d{1,9})\ (?=\d{1,3}/\d) )?
    (?P<digits> (?:\d{1,3}(?:,\d{3}){1,30}(?!\d) | \d{1,300}) (?:\.\d{1,300})? | \.\d{1,300} ) (?!\d)
    (?: (?:[eE] | \ ?[×x*]\ ?10\^\{?) (?P<exponent>[-+]?\d{1,3}) (?!\d) \}?
      | \ ?/\ ?(?P<below>[1-9]\d{0,30})(?!\d|\.\d) )?
    (?: \ {0,2}(?P<scale>%|(?i:percent|hundred|thousand|[mb]illion|trillion)\b|(?<=\d)(?:[kKMB]|bn)\b) )?
    """,
    re.VERBOSE | re.ASCII,
)
_POWERS = {"%": -2, "percent": -2, "hundred": 2, "thousand": 3, "million": 6, "billion": 9, "trillion": 12}
_POWERS |= {"k": 3, "m": 6, "b": 9, "bn": 9}
_UNITS = {"kelvin": 3, "temperature": 3, "molar": 6, "concentration": 6, "byte": 9}  # written K, M and B
_WORDS = (  # noqa: SIM905
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen "
    "eighteen nineteen twenty"
).split()
_HEDGE = re.compile(r"(?: \w+)?,? \(?or (?:maybe |perhaps |possibly )?| to |[-–](?=\d+\b(?! ?=))")
_ASIDE = re.compile(r"(?<=[\w.*]) \((?!=|which is)[^()\n]*\)(?=[.*]*$)|,? not \$?\d[\d,.]*", re.MULTILINE)
_EXPRESSION = re.compile(r" ?(?:[-+*/×÷^] ?\{?\d|\\(?:pi|sqrt|cdot|div)\b|[π√])")
_ABOUT = re.compile(r"(?:approximately|about|roughly|exactly|equal to|[≈~(\"'*_\s]|[a-z] ?=)*")
_BOLD_NUMBER = re.compile(r"\*\*\W{0,3}\d[^*:]*\*\*")
_TAIL = 5000


@dataclass(frozen=True)
class Number(Check):
    """The stated number, or else the reply's last, equals the key: exactly if that is whole, else to six figures."""

    key: str
    units: tuple[int, ...] = ()
    """See `units_named`."""
    id = "number"
    instruction = 'Work it out, then end your reply with a line "Answer: N", where N is the number alone.'
    follow_up = "Reply with your final answer alone: one number, in digits, with no words."

    def identity(self) -> object:
        return [self.key, self.units]

    async def grade(self, answer: str, means: Means) -> Grade:
        return replace(self._graded(answer), guessed=not is_marked(answer))

    def _graded(self, answer: str) -> Grade:
        found = _final_number(settled(answer))
        if found is None:
            return Grade(Status.UNPARSED, "the reply holds no number")
        if _EXPRESSION.match(found.string, found.end()):
            return Grade(Status.UNPARSED, "the answer is an expression, not a number")
        if _is_hedged(found):
            return Grade(Status.UNPARSED, "the reply gives several answers")
        return compared(same_number(found[0], self.key, self.units), found[0], self.key)


def is_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(_plain(text)))


def units_named(question: str) -> tuple[int, ...]:
    """The powers of ten that a question may count in: to "how many million?", "18 million" is 18."""
    words = re.findall(r"[a-z]{4,}|(?<=\d)(?:[kb]|bn)\b", question.lower()) + re.findall(r"\d ?([KM])\b", question)
    powers = _POWERS | _UNITS
    return tuple(sorted({powers.get(word.lower().removesuffix("s").removesuffix("ity"), 0) for word in words} - {0}))


def same_number(given: str, key: str, units: tuple[int, ...] = ()) -> bool:
    first, second = (_NUMBER.fullmatch(_plain(text)) for text in (given, key))
    return bool(first and second and any(_close(a, b) for a in _values(first, units) for b in _values(second, units)))


def _plain(text: str) -> str:
    text = re.sub(r"\{,\}|,\\!|(?<=\d)(?:\\,|[\u2009\u202f\u00a0])(?=\d{3})", ",", text)
    text = re.sub(r"(?<![\d.,/])\d{1,3}(?:\\? \d{3}){1,30}(?![\w/-])", lambda n: re.sub(r"\\? ", ",", n[0]), text)
    text = re.sub(r"(?<=\d)(?=\\[dt]?frac)", " ", text)
    text = re.sub(r"\\[dt]?frac\{(-?\d+)\}\{(\d+)\}", r"\1/\2", text)
    text = text.replace("\\%", "%").replace("−", "-").replace("\\times", "×")
    return re.sub(r"[€£¥₹]|^\+", "", undecorated(text))


def _is_hedged(found: re.Match[str]) -> bool:
    """Whether the number is one of two alternatives, or one end of a range."""
    hedge = _HEDGE.match(found.string, found.end())
    after = _NUMBER.match(found.string, hedge.end()) if hedge else None
    before = re.search(r"\d[\d,.]*(?= or $)|(?<=between )\d[\d,.]*(?= and $)", found.string[: found.start()][-50:])
    return any(other and not same_number(found[0], other[0]) for other in (before, after))


def _final_number(reply: str) -> re.Match[str] | None:
    for statement in statements(reply):
        if found := _stated_number(statement):
            return found
    return _opening_number(reply) or _last_number(reply[-_TAIL:])


def _opening_number(reply: str) -> re.Match[str] | None:
    """The answer of a reply that gives it first, alone or in bold, and then only explains it."""
    first, _, rest = reply.partition("\n")
    if re.search(r"\*\*|\b(?:So|Therefore|Thus)\b", last_line(rest)):
        return None
    if before_commentary(reply).strip() == first and _BOLD_NUMBER.search(first):
        return _last_number(first)
    return _NUMBER.fullmatch(_plain(first))


def _last_number(text: str) -> re.Match[str] | None:
    """The number that the working ends on, before any closing check or note."""
    lines = [line for line in _ASIDE.sub("", text).split("\n") if re.search(r"\d", line)]
    if len(lines) > 1 and before_commentary(f"\n{lines[-1]}") == "":
        lines.pop()
    if not lines:
        return _spelled(text)
    # A closing sentence often sets its answer in bold among other numbers.
    bold = [part for part in re.findall(r"\*\*([^*\n]+)\*\*", lines[-1]) if ":" not in part]
    numbers = list(_NUMBER.finditer(_plain(" ; ".join(bold)))) or list(_NUMBER.finditer(_plain("\n".join(lines))))
    return numbers[-1] if numbers else None


def _stated_number(statement: Statement) -> re.Match[str] | None:
    text = _plain(statement.text)
    # "9 * 2 = 18" states 18, but "18, since 9 * 2 = 18" and "18 (9 * 2 = 18)" start with their answer.
    result = re.sub(r"^[\d.,() ]+(?:(?:[-+*/×x÷^]|\\cdot|\\div)[\d.,()% ]+)+(?:=[-+*/×x÷^\d.,() ]+)*= ?", "", text)
    goes_on = result != text and statement.labelled and statement.passage.count("=") > 1
    if not goes_on and (leading := _NUMBER.match(_ABOUT.sub("", result, count=1))):
        return leading
    if not statement.labelled:
        return _spelled(text)
    return _spelled(text) or _last_number(statement.text if _BOLD_NUMBER.search(statement.text) else statement.passage)


def _spelled(text: str) -> re.Match[str] | None:
    """A small number in words, alone or with its unit."""
    match = re.fullmatch(r"([a-z]+)(?: ([a-z]+s))?", text.lower().strip(" .*"))
    is_whole = match and match[1] in _WORDS and not re.search(r"ths$|thirds|halves|quarters", match[2] or "")
    return _NUMBER.match(str(_WORDS.index(match[1]))) if match and is_whole else None


def _values(number: re.Match[str], units: tuple[int, ...]) -> set[Fraction]:
    """Its value; and that without a trailing "%", or a "million" that the question has named as the unit."""
    value = Fraction(number["digits"].replace(",", "")) / int(number["below"] or 1) + int(number["whole"] or 0)
    value *= Fraction(10) ** int(number["exponent"] or 0) * (-1 if number["minus"] else 1)
    power = _POWERS.get((number["scale"] or "").lower(), 0)
    return {value * Fraction(10) ** power, *([value] if power < 0 or power in units else [])}


def _close(given: Fraction, key: Fraction) -> bool:
    return given == key or (key.denominator > 1 and abs(given - key) <= min(abs(key) / 10**6, Fraction(1, 10**4)))


def for_key(key: str, question: str, options: tuple[str, ...]) -> Number:
    if not is_number(key):
        raise ValueError("it is not a number")
    return Number(key, units_named(question))
