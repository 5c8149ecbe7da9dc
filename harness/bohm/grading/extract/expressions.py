"""Finding the mathematical expression that a reply ends on."""

import re

from bohm.grading.extract.prose import is_operand, likeliest
from bohm.grading.extract.statements import last_line, statements

_SPAN = re.compile(r"\$\$(.+?)\$\$|(?<!\\)\$((?:[^$\\]|\\.)+)\$|\\\((.+?)\\\)|\\\[(.+?)\\\]", re.DOTALL)
_TERM = r"(?:\d{0,9}[a-z](?:\^\{?\d\}?)?|\d{1,9})"
_EQUATION = rf"(?=[-+^\d ]{{0,30}}[a-z]\b){_TERM}(?: ?[-+] ?{_TERM}){{1,9}} ?= ?"
_BARE = re.compile(rf"(?<![A-Za-z\d_.])(?:{_EQUATION})?-?\d[\d,]*(?:\.\d+)?(?:(?: \d+)?/\d+|:\d\d)?%?(?!\d)")
_EITHER = re.compile(f"{_SPAN.pattern}|{_BARE.pattern}", re.DOTALL)
_PROSE = re.compile(
    r"(?<![\\{a-zA-Z])(?!(?:sin|cos|tan|log|ln|sqrt|pi) )[a-zA-Z]{2,} [a-zA-Z]{2,}|^[a-zA-Z]{5,}(?=[ .,])|[^\W -ʯπα-ω]"
)


def marked_expression(reply: str, several: bool = False, question: str = "") -> str | None:
    """What the reply boxes, states, or holds alone. With `several`, a last line that boxes each part gives them all."""
    parts = [statement.text for statement in statements(last_line(reply)) if statement.delimited]
    if several and len(set(parts)) > 1:
        return ", ".join(reversed(parts))
    stated = list(statements(reply))
    if boxed := next((statement.text for statement in stated if statement.delimited), None):
        return _expression(boxed) or boxed
    if stated and stated[0].text.startswith("not "):
        return None
    for statement in stated:
        # A label over prose with no mathematics in its first line heads the whole working.
        is_working = statement.labelled and _PROSE.search(statement.text) and not _SPAN.search(statement.text)
        if is_working and "\n" in statement.passage.strip():
            return closing_expression(statement.passage, question)
        if found := _expression(statement.text):
            return found
    return _expression(reply) if "\n" not in reply and len(reply) < 2000 and not _has_prose(reply) else None


def closing_expression(reply: str, question: str = "") -> str | None:
    """A guess, from the last sentence that holds any mathematics."""
    tail = re.split(r"answer is not .*?(?:[.;,] |\n|$)", reply[-2000:])[-1].strip()
    sentence: list[re.Match[str]] = []
    for found in _EITHER.finditer(tail):
        if sentence and re.search(r"[.!?:]\s|[\n。=]", tail[sentence[-1].end() : found.start()]):
            sentence.clear()
        if not re.search(r"[-+*/^] $", tail[: found.start()][-2:]) or found.lastindex:
            sentence.append(found)
    best = likeliest(sentence, question, tail)
    return _content(best) if best and not is_operand(best) else None


def _has_prose(text: str) -> bool:
    return bool(_PROSE.search(re.sub(r"\\(?:text\w*|mbox)\s*\{[^{}]*\}", "", _SPAN.sub("x", text))))


def _expression(text: str) -> str | None:
    """The mathematics in a statement that may have words around it."""
    text = text.strip("*` ").rstrip(".。").strip("*` ")
    sentence = re.split(r"\. (?=[A-Z])| \((?:about|approx|roughly|≈)", text)[0]
    spans = list(_SPAN.finditer(sentence))
    if spans and not re.sub(r"[\s,]|and|or", "", _SPAN.sub("", sentence)):
        return _SPAN.sub(_content, sentence)
    if not _has_prose(sentence):
        return sentence if len(spans) != 1 or _BARE.search(_SPAN.sub("", sentence)) else _content(spans[0])
    found = spans[0] if spans else _BARE.search(sentence)
    return _content(found) if found and not is_operand(found) else None


def _content(span: re.Match[str]) -> str:
    return span[span.lastindex or 0].strip().rstrip(".,")
