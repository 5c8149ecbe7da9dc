"""The places where a reply states its answer: boxes, tags, JSON fields and phrases such as "Answer:"."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

_MARKER = re.compile(
    r"""
    (?P<box>\\(?:boxed|fbox|framebox)(?![a-z])\s*)
    | (?P<tag><(?:final_)?answer>|<\|begin_of_box\|>)
    | (?P<field>["'](?:final[ _])?answer["']\s*:\s*)
    | (?P<label>
        (?<![a-z])answer[*_\s}]{0,6}(?:[:：=]|[-–—]\s)
        | ^[#*_ \t]{0,12}(?:final\ |correct\ )?answer[*_ \t]{0,6}$
        | ^\#{4}(?=[ \t]*[-$]{0,2}\d[\d,.]{0,30}[ \t]*$)
        | 答案[是为]?[:：]?
      )
    | (?P<phrase>
        \b(?:answer|(?:correct|right|best|final|my)\ (?:option|choice|letter))
        (?:\ (?:to|for|here|among|from|that|in)\b[^.\n:]{0,60}?)?
        [*_]{0,2}\ (?:is|(?:would|should|must|will|seems\ to|appears\ to)\ be)\b
        (?:,?\ (?:therefore|thus|then|indeed|actually|clearly|simply|most\ likely|likely|probably),?)?
      )
    """,
    re.IGNORECASE | re.VERBOSE | re.MULTILINE,
)
_BRACE = re.compile(r"\\.|[{}]", re.DOTALL)
_FIELD = re.compile(r'"((?:[^"\\]|\\.)*)"|\'([^\'\n]*)\'|([^,}\n]*)')
_LEAD = re.compile(r"(?:[\s:：]|[*_}]+(?=[\s:])|\\\[|\$\$|```\w*\n)*")
_WRAPPER = re.compile(r"\\(?:text|textbf|textit|textrm|mathrm|mathbf|mbox|boxed)\s*\{([^{}]*)\}")
_LONGEST = 2000
_MOST = 200


@dataclass(frozen=True)
class Statement:
    text: str
    """From where the answer starts to the end of its box, tag, field or line."""
    delimited: bool
    """Whether the text is the answer and nothing more."""
    labelled: bool
    """False for a phrase in running prose, which may lead to no answer at all."""


def statements(reply: str) -> Iterator[Statement]:
    """Each stated answer, the last first: a model that corrects itself means the correction."""
    for marker in reversed(list(_MARKER.finditer(reply))[-_MOST:]):
        rest = reply[marker.end() : marker.end() + _LONGEST]
        kind = marker.lastgroup
        if text := _content(kind, rest).strip():
            yield Statement(text, kind in ("box", "tag", "field"), kind != "phrase")


def _content(kind: str | None, rest: str) -> str:
    if kind == "box":
        return _braced(rest) if rest.startswith("{") else re.split(r"[$\s]", rest, maxsplit=1)[0]
    if kind == "tag":
        return re.split(r"</|<\|", rest, maxsplit=1)[0]
    if kind == "field":
        # Models write LaTeX into JSON without escaping it, so "\frac" holds no form feed.
        value = match[match.lastindex or 0] if (match := _FIELD.match(rest)) else ""
        return re.sub(r'\\([\\"])', r"\1", value)
    return _LEAD.sub("", rest, count=1).partition("\n")[0]


def _braced(text: str) -> str:
    depth = 0
    for brace in _BRACE.finditer(text):
        depth += {"{": 1, "}": -1}.get(brace[0], 0)
        if not depth:
            return text[1 : brace.start()]
    return ""


def undecorated(text: str) -> str:
    """Text without its Markdown emphasis, LaTeX wrappers and maths delimiters."""
    for _ in range(3):
        text = _WRAPPER.sub(r"\1", text)
    return re.sub(r"\*\*|__|\\[()\[\]]|\\?\$|`|</?(?:b|strong|em)>", "", text).strip()


def folded(text: str) -> str:
    """Text for comparing: without decoration, case, outer quotes, a closing stop or uneven spacing."""
    return " ".join(undecorated(text).casefold().split()).rstrip(".!。").strip("\"'“”‘’ ").rstrip(".")


def last_line(reply: str) -> str:
    return reply.strip().rpartition("\n")[2][-_LONGEST:]
