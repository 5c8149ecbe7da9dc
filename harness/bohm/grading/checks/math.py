"""Answers that are mathematical expressions."""

import re
from dataclasses import dataclass, replace

from bohm.grading.check import Means, WorkerCheck
from bohm.grading.checks.number import is_number, same_number, units_named
from bohm.grading.extract.revisions import settled
from bohm.grading.extract.statements import is_marked, last_line, statements
from bohm.grading.grades import Grade, Status, compared
from bohm.grading.workers import Workers

_SECONDS = 5
_SPAN = re.compile(r"\$\$(.+?)\$\$|(?<!\\)\$((?:[^$\\]|\\.)+)\$|\\\((.+?)\\\)|\\\[(.+?)\\\]", re.DOTALL)
_BARE = re.compile(r"(?<![\w.])-?\d[\d,]*(?:\.\d+)?(?:/\d+)?")
_PROSE = re.compile(r"(?<![\\{a-zA-Z])[a-zA-Z]{2,} [a-zA-Z]{2,}|^[a-zA-Z]{5,}(?=[ .,])")
_IGNORED = re.compile(r"\\(?:left|right|displaystyle|[!,;: ])(?![a-z]{2})|\\?\$|\\[()\[\]]|\s|\*\*|\^\{?\\circ\}?|°")


@dataclass(frozen=True)
class Math(WorkerCheck):
    """The last boxed, or else stated, expression is equivalent to the key."""

    key: str
    units: tuple[int, ...] = ()
    """See `number.units_named`."""
    id = "math"
    instruction = "Work it out, then put your final answer in \\boxed{}."
    follow_up = "Reply with your final answer alone, in \\boxed{}."

    def identity(self) -> object:
        return [self.key, self.units]

    async def grade(self, answer: str, means: Means) -> Grade:
        return replace(await super().grade(answer, means), guessed=not is_marked(answer))

    def judge(self, answer: str, workers: Workers) -> Grade:
        reply, several = settled(answer), "," in self.key
        if not several and re.search(r"\beither\W{1,4}boxed.{1,200}\bor\W{1,4}boxed", last_line(reply)):
            return Grade(Status.UNPARSED, "the reply gives several answers")
        given = final_expression(reply, several)
        if given is None:
            return Grade(Status.UNPARSED, "the reply states no answer")
        if _normal(given) == _normal(self.key):
            return compared(True, given, self.key)
        if is_number(given) and is_number(self.key):
            return compared(same_number(given, self.key, self.units), given, self.key)
        try:
            same = workers.call("bohm.grading.equivalence:equivalent", self.key, _typeset(given), seconds=_SECONDS)
        except TimeoutError:
            return Grade(Status.TIMED_OUT, f"the answer could not be simplified in {_SECONDS} s of CPU", given)
        return compared(same, given, self.key)


def final_expression(reply: str, several: bool = False) -> str | None:
    """With `several`, a last line that boxes each part of its answer gives them all."""
    parts = [statement.text for statement in statements(last_line(reply)) if statement.delimited]
    if several and len(set(parts)) > 1:
        return ", ".join(reversed(parts))
    stated = list(statements(reply))
    if boxed := next((statement.text for statement in stated if statement.delimited), None):
        return _expression(boxed) or boxed
    if stated and stated[0].text.startswith("not "):
        return _last_expression(re.split(r"answer is not .*?(?:[.;,] |\n|$)", reply)[-1]) or None
    for statement in stated:
        # A label over prose with no mathematics in its first line heads the whole working.
        is_working = statement.labelled and _PROSE.search(statement.text) and not _SPAN.search(statement.text)
        if is_working and "\n" in statement.passage.strip():
            return _last_expression(statement.passage)
        if found := _expression(statement.text):
            return found
    return _last_expression(reply)


def _last_expression(reply: str) -> str | None:
    tail = reply[-2000:].strip()
    endings = [*_SPAN.finditer(tail), *_BARE.finditer(tail)]
    if "\n" not in tail and not _PROSE.search(tail):
        return _expression(tail)
    return _content(max(endings, key=lambda match: (match.end(), -match.start()))) if endings else None


def _expression(text: str) -> str | None:
    """The mathematics in a statement that may have words around it."""
    text = text.strip("* ").removesuffix(".").strip("* ")
    sentence = re.split(r"\. (?=[A-Z])| \((?:about|approx|roughly|≈)", text)[0]
    spans = list(_SPAN.finditer(sentence))
    if spans and not re.sub(r"[\s,]|and|or", "", _SPAN.sub("", sentence)):
        return ", ".join(map(_content, spans))
    if not _PROSE.search(re.sub(r"\\(?:text\w*|mbox)\s*\{[^{}]*\}", "", _SPAN.sub("x", sentence))):
        return sentence if len(spans) != 1 or _BARE.search(_SPAN.sub("", sentence)) else _content(spans[0])
    found = spans[0] if spans else _BARE.search(sentence)
    return _content(found) if found else None


def _content(span: re.Match[str]) -> str:
    return span[span.lastindex or 0].strip().rstrip(".,")


def _normal(text: str) -> str:
    """Without the differences that cannot change the meaning."""
    text = re.sub(r"\\(?:text|textbf|mathrm|mbox)\s*\{([^{}]*)\}", r"\1", text)
    text = re.sub(r"\\[dt]frac", r"\\frac", _IGNORED.sub("", text)).removesuffix(".")
    return text.strip("()").lower() if re.fullmatch(r"\([A-E]\)|[A-E]|[A-Za-z]{3,}", text) else text


def _typeset(text: str) -> str:
    """LaTeX for an answer that was typed as plain text, such as 2√3 or sqrt(5)/pi."""
    text = re.sub(r"(?:√|(?<![\\a-z])sqrt)\s*(?:\(([^()]*)\)|\{([^{}]*)\}|(\d+|[a-z]))", r"\\sqrt{\1\2\3}", text)
    text = re.sub(r"π|(?<![\\a-z])pi\b", r"\\pi ", text)
    text = re.sub(r"∞|(?<![\\a-z])inf(?:inity|ty)?\b", r"\\infty ", text)
    return re.sub(r"\\[()]", "", text).replace("∪", "\\cup ").replace("−", "-").replace("²", "^2").replace("³", "^3")


def for_key(key: str, question: str, options: tuple[str, ...]) -> Math:
    return Math(key.strip("$"), units_named(question))
