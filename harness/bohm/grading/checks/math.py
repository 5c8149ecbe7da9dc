"""Answers that are mathematical expressions."""

import re
from dataclasses import replace
from typing import Self

from bohm.grading.check import KeyCheck, Means, WorkerCheck
from bohm.grading.checks.choice import MultipleChoice
from bohm.grading.extract.expressions import closing_expression, marked_expression
from bohm.grading.extract.languages import has_decimal_commas, normalised
from bohm.grading.extract.latex import compact, split_at, split_unit, typeset
from bohm.grading.extract.numerals import Amount, amount, plain
from bohm.grading.extract.prose import signed
from bohm.grading.extract.revisions import settled
from bohm.grading.extract.statements import is_labelled, last_line
from bohm.grading.grades import Grade, Status, compared
from bohm.grading.workers import Workers

_SECONDS = 5
_CLOCK = re.compile(r"0?(\d{1,2}(?::[0-5]\d){1,2})(?:([ap])\.?m)?", re.IGNORECASE)
_SYMBOL = r"(?:[A-Za-z]|\\[A-Za-z]+(?:\{\w+\})?)(?:_(?:\w|\{[^{}]*\}))?'*"
_NAME = re.compile(
    rf"(?:m?\\(?:angle|triangle))?[A-Z]{{1,4}}|[A-Za-z]{{4,}}|\[\w+\]|\\?\|.+\||\({_SYMBOL}(?:,{_SYMBOL})+\)"
    rf"|{_SYMBOL}(?:\^\{{-1\}})?(?:\(.*\))?|\\(?:sin|cos|tan|log|ln|lim|sum|prod|int|det|max|min).*"
)


class Math(KeyCheck, WorkerCheck):
    """The last boxed, or else stated, expression is equivalent to the key."""

    id = "math"
    instruction = "Work it out, then put your final answer in \\boxed{}."
    follow_up = "Reply with your final answer alone, in \\boxed{}."

    @classmethod
    def of(cls, key: str, question: str, options: tuple[str, ...]) -> Self:
        return cls(key.strip("$"), question)

    async def grade(self, answer: str, means: Means) -> Grade:
        if option := re.fullmatch(r"\(([A-E])\)|([A-E])", compact(self.key) if "text" in self.key else self.key):
            return await MultipleChoice(option[1] or option[2], self.question).grade(answer, means)
        reply, several = signed(settled(answer, self.question)), "," in self.key
        if not several and re.search(r"\beither\W{1,4}boxed.{1,200}\bor\W{1,4}boxed", last_line(reply)):
            return Grade(Status.UNPARSED, "the reply gives several answers")
        marked = marked_expression(reply, several, self.question)
        given = marked or closing_expression(reply, self.question)
        if given is None:
            grade = Grade(Status.UNPARSED, "the reply states no answer")
        elif (same := self._plainly_same(*self._values(given), has_decimal_commas(reply))) is not None:
            grade = compared(same, given, self.key)
        else:
            grade = await means.on_worker(self, given)
        return replace(grade, guessed=not marked and not is_labelled(reply))

    def judge(self, answer: str, workers: Workers) -> Grade:
        try:
            same = workers.call("bohm.grading.equivalence:equivalent", *self._values(answer), seconds=_SECONDS)
        except TimeoutError:
            return Grade(Status.TIMED_OUT, f"the answer could not be simplified in {_SECONDS} s of CPU", answer)
        return compared(same, answer, self.key)

    def _values(self, given: str) -> tuple[str, str]:
        """The key and the answer as LaTeX, less their units and the name that the answer gives its value."""
        key = normalised(self.key)
        if "=" not in key:
            given = self._value_of(given)
        (key_value, key_unit), (value, unit) = split_unit(key), split_unit(given)
        clashing = key_unit != unit and all(0 < len(name) <= 2 for name in (key_unit, unit))
        is_variable = len(unit) == 1 and re.search(rf"(?<![\\A-Za-z]){re.escape(unit)}\b", key_value)
        if clashing or is_variable or _CLOCK.fullmatch(compact(key)):
            return typeset(key), typeset(given)
        return typeset(key_value), typeset(value)

    def _value_of(self, given: str) -> str:
        """What "x = 5" or "2 + 3 = 5" comes to. An equation such as "2x + y = 5" stays as it is."""
        *sides, value = split_at(r"(?<![<>!])=", given)
        if not sides or any(len(split_at(r"[,;]|\b(?:or|and)\b", typeset(side))) > 1 for side in sides[1:]):
            return given
        name, asked = compact(typeset(sides[0])), compact(self.question)
        is_asked = re.search(rf"(?<![-+^]){re.escape(name)}(?![-+=^<>])", asked)
        is_arithmetic = not re.search(r"[A-Za-z]", re.sub(r"\\[a-z]+", "", typeset(sides[-1])))
        is_name = _NAME.fullmatch(name) and len(split_at(r"[-+]", name)) == 1
        return value.strip() if is_name or is_asked or is_arithmetic or "matrix" in value else given

    def _plainly_same(self, key: str, given: str, decimal_commas: bool) -> bool | None:
        """None where it takes algebra to tell. The library takes words for products and times for ratios."""
        if compact(key) == compact(given):
            return True
        if _is_word(key) or ("\\text" in given and _is_word(given)):
            return compact(key).casefold() == compact(given).casefold()
        clocks = [_CLOCK.fullmatch(compact(text)) for text in (key, given)]
        if any(clocks) and not re.search(r"\b(?:ratio|odds)", self.question, re.IGNORECASE):
            halves = {clock[2].lower() for clock in clocks if clock and clock[2]}
            return len({clock and clock[1] for clock in clocks}) == 1 and len(halves) < 2
        if len({base for text in (key, given) for base in re.findall(r"^\d+_\{?(\d+)\}?$", compact(text))}) > 1:
            return False
        if re.fullmatch(r"[(\[][^()]*,[^()]*[)\]]", compact(key)) and re.fullmatch(r"\\\{[^(<>]*\\\}", compact(given)):
            return False  # a set is neither a point nor an interval
        expected, found = _amount(key, False), _amount(given, decimal_commas and "," not in key)
        return found.equals(expected, self.question) if expected and found else None


def _amount(text: str, decimal_commas: bool) -> Amount | None:
    """Here "6k" is a product, and "1,2" a list."""
    is_list = re.search(r",(?!\d{3}|\\!|\}|\d\d,\d)", text) and not decimal_commas
    return None if is_list or re.search(r"(?<!\$)\b\d+[kKMB]$", text) else amount(plain(text, decimal_commas))


def _is_word(text: str) -> bool:
    """Whether it is set as text, or has vowels and is not the run of letters that a product would be."""
    letters = compact(text)
    if not letters.isalpha() or len(letters) < 2:
        return False
    is_run = len(letters) < 5 and list(letters) == sorted(letters)
    return "\\text" in text or (len(letters) > 2 and bool(re.search("[aeiou]", letters)) and not is_run)
