"""Answers that are one number."""

import re
from dataclasses import dataclass, replace
from typing import Self

from bohm.grading.check import KeyCheck, Means
from bohm.grading.extract.languages import DENIAL, OR, has_decimal_commas
from bohm.grading.extract.numerals import NUMBER, Amount, amount, plain, spelled
from bohm.grading.extract.prose import is_operand, likeliest, signed
from bohm.grading.extract.revisions import settled
from bohm.grading.extract.statements import Statement, before_commentary, is_labelled, last_line, statements
from bohm.grading.grades import Grade, Status, compared

_HEDGE = re.compile(
    rf"(?: ?\w+?)?,? ?\(?(?<![a-z]){OR} ?(?:maybe |perhaps |possibly )?| to |[-–~到至](?=\d+\b(?! ?=))"
    r"|(?:,| and) (?=-?[\d.]+$)"
)
_HEDGED = re.compile(rf"\d[\d,.]*(?= ?{OR} ?$)|(?<=between )\d[\d,.]*(?= and $)")
_ASIDE = re.compile(r"(?<=[\w.*]) ?\((?!=|which is)[^()\n]*\)(?=[.*。]*$)", re.MULTILINE)
_DENIED = re.compile(rf"(?:{DENIAL.pattern})(?:是| es| é)? ?\$?\d[\d,.]*")
_EXPRESSION = re.compile(r" ?(?:[-+*/×÷^] ?\{?\d|\^\{|\\(?:pi|sqrt|cdot|div)\b|[π√]|and a half)|[,:.]\d")
_ABOUT = re.compile(r"(?:approximately|about|roughly|exactly|equal to|Rs\.?|[≈~(\"'*_\s]|[a-z] ?=)*")
_ARITHMETIC = re.compile(r"^[\d.,() ]+(?:(?:[-+*/×x÷^]|\\cdot|\\div)[\d.,()% ]+)+(?:=[-+*/×x÷^\d.,() ]+)*= ?")
_CONCLUSION = re.compile(r"(?<=[.!?]) (?=[A-Z])|。| (?:so|then|therefore|thus|leaving) ")
_BOLD_NUMBER = re.compile(r"\*\*\W{0,3}\d[^*:]*\*\*")
_UNIT = re.compile(r" ?[^\W\d]*\W*")
_TAIL = 5000


class Number(KeyCheck):
    """The reply's number equals the key: exactly if that is whole, else to six figures."""

    id = "number"
    instruction = 'Work it out, then end your reply with a line "Answer: N", where N is the number alone.'
    follow_up = "Reply with your final answer alone: one number, in digits, with no words."

    @classmethod
    def of(cls, key: str, question: str, options: tuple[str, ...]) -> Self:
        if amount(key) is None:
            raise ValueError("it is not a number")
        return cls(key, question)

    async def grade(self, answer: str, means: Means) -> Grade:
        reply = signed(settled(answer, self.question))
        decimal_commas = has_decimal_commas(reply) or has_decimal_commas(f"{self.question} {reply}")
        reader = _NumberReader(self.question, decimal_commas)
        marked = next(filter(None, map(reader.stated, statements(reply))), None) or reader.alone(reply)
        grade = self._compare(marked or reader.opening(reply) or reader.closing(reply[-_TAIL:]))
        return replace(grade, guessed=not marked and not is_labelled(reply))

    def _compare(self, found: re.Match[str] | None) -> Grade:
        if found is None:
            return Grade(Status.UNPARSED, "the reply holds no number that could be its answer")
        if _EXPRESSION.match(found.string, found.end()) or is_operand(found):
            return Grade(Status.UNPARSED, "the answer is an expression, not a number")
        if _is_hedged(found):
            return Grade(Status.UNPARSED, "the reply gives several answers")
        key = amount(self.key)
        return compared(key is not None and Amount.of(found).equals(key, self.question), found[0], self.key)


@dataclass(frozen=True)
class _NumberReader:
    question: str
    decimal_commas: bool

    def stated(self, statement: Statement) -> re.Match[str] | None:
        text = self._plain(statement.text)
        # "9 * 2 = 18" states 18, but "18, since 9 * 2 = 18" and "18 (9 * 2 = 18)" start with their answer.
        result = _ARITHMETIC.sub("", text)
        goes_on = result != text and statement.labelled and statement.passage.count("=") > 1
        if not goes_on and (leading := NUMBER.match(_ABOUT.sub("", result, count=1))):
            return leading
        if (digits := spelled(text)) or not statement.labelled:
            return NUMBER.match(digits or "")
        return self.closing(statement.text if _BOLD_NUMBER.search(statement.text) else statement.passage)

    def alone(self, reply: str) -> re.Match[str] | None:
        """The number of a reply that holds nothing else, but perhaps a unit; or that follows a closing "A:"."""
        text = reply.rpartition("\nA: ")[2]
        text = spelled(text) or self._plain(text[:1000])
        found = NUMBER.match(text)
        return found if found and _UNIT.fullmatch(text, found.end()) else None

    def opening(self, reply: str) -> re.Match[str] | None:
        """The answer of a reply that gives it first, alone or in bold, and then only explains it."""
        first, _, rest = reply.partition("\n")
        if re.search(r"\*\*|\b(?:So|Therefore|Thus)\b", last_line(rest)):
            return None
        if before_commentary(reply).strip() == first and _BOLD_NUMBER.search(first):
            return self.closing(first)
        return NUMBER.fullmatch(self._plain(first))

    def closing(self, text: str) -> re.Match[str] | None:
        """The number that the working ends on, before any closing check or note."""
        lines = [line for line in _DENIED.sub("", _ASIDE.sub("", text)).split("\n") if re.search(r"\d", line)]
        if len(lines) > 1 and before_commentary(f"\n{lines[-1]}") == "":
            lines.pop()
        if not lines:
            return None
        # A closing sentence often sets its answer in bold among other numbers.
        bold = " ; ".join(part for part in re.findall(r"\*\*([^*\n]+)\*\*", lines[-1]) if ":" not in part)
        line = self._plain(bold if re.search(r"\d", bold) else lines[-1])
        clause = "".join([part for part in _CONCLUSION.split(line) if re.search(r"\d", part)][-1:])
        claim = re.sub(r"(\d\D*) because .*", r"\1", clause)
        result = re.sub(r"^.*=(?=.*\d)", "=", claim)
        return likeliest(list(NUMBER.finditer(result)), self.question, text)

    def _plain(self, text: str) -> str:
        return plain(text, self.decimal_commas)


def _is_hedged(found: re.Match[str]) -> bool:
    """Whether the number is one of two alternatives, or one end of a range."""
    hedge = _HEDGE.match(found.string, found.end())
    after = NUMBER.match(found.string, hedge.end()) if hedge else None
    before = _HEDGED.search(found.string[: found.start()][-50:])
    others = (amount(other[0]) for other in (before, after) if other)
    return any(other is None or not Amount.of(found).equals(other) for other in others)
