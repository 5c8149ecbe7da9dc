"""The places where a reply states its answer: boxes, tags, JSON fields and phrases such as "Answer:"."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import filterfalse

from bohm.grading.extract.languages import ANSWER, DENIAL, normalised

_MARKER = re.compile(
    r"""
    (?P<box>\\(?:boxed|fbox|framebox)(?![a-z])\s*)
    | (?P<tag><(?:final_)?answer>|<\|begin_of_box\|>)
    | (?P<field>["'](?:final[ _])?answer["']\s*:\s*)
    | (?P<label>
        (?<![a-z])answer[*_\s}]{0,6}(?:[:=]|[-–—]\s)
        | \b(?:correct|final|best)\ (?:option|choice)[*_]{0,2}:
        | ^[#*_ \t]{0,12}(?:final\ |correct\ )?answer[*_ \t]{0,6}$
        | \#{4}(?=[ \t]*[-$]{0,2}\d[\d,.]{0,30}+(?-i:(?![):]?[ *]+[A-Z].*\n)))  # and no numbered heading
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
# In any language, the noun leads to the answer by a colon, a particle or a few small words.
_FOREIGN_MARKER = re.compile(
    rf"""
    (?P<label> (?:{ANSWER}) (?: (?:\ [^\W\d]+)?[*_\s]{{0,3}}: | (?:应该|應該)?[是为為选選は은는]\s?:? | \s?คือ ) )
    | (?P<phrase> (?:{ANSWER}) (?:\ (?-i:[^\W\dA-Z])[^\s\d.,:]*|\ [–—]){{1,4}}:? (?=\ \W{{0,3}}(?-i:[A-Z\d])) )
    """,
    re.IGNORECASE | re.VERBOSE,
)
_BRACE = re.compile(r"\\.|[{}]", re.DOTALL)
_FIELD = re.compile(r'"((?:[^"\\]|\\.)*)"|\'([^\'\n]*)\'|([^,}\n]*)')
_LEAD = re.compile(r"(?:[\s:]|[*_}]+(?=[\s:])|\\\[|\$\$|```\w*\n)*")
_WRAPPER = re.compile(r"\\(?:text|textbf|textit|textrm|mathrm|mathbf|mbox|boxed)\s*\{([^{}]*)\}")
_STEPS = re.compile(r"[#* ]*(?:Step 1\b|1[.)]\**[ ].*\n(?s:.*?)^[#* ]*2[.)])", re.MULTILINE)
_COMMENTARY = re.compile(
    r"\n[#*_( ]*(?:explanation|reasoning|(?:here.s )?why|here.s how|note"
    r"|(?:double.|quick |sanity )?check|verif(?:y|ication))\b",
    re.IGNORECASE,
)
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
    passage: str
    """The text with the rest of its paragraph; or of its section, if the label is a heading."""


@lru_cache(maxsize=8)
def statements(reply: str) -> tuple[Statement, ...]:
    """Each stated answer, the last first: a model that corrects itself means the correction."""
    return tuple(_statements(reply))


def _statements(reply: str) -> Iterator[Statement]:
    markers = list(_MARKER.finditer(reply))[-_MOST:]
    if not (markers and reply.isascii()):
        foreign = filterfalse(_is_denied, _FOREIGN_MARKER.finditer(reply))
        markers = sorted((*markers, *foreign), key=re.Match.start)[-_MOST:]
    if reply.lstrip("`json \n").startswith("{"):
        # The other fields of a JSON object only explain its answer.
        markers.sort(key=lambda marker: marker.lastgroup == "field")
    for marker in reversed(markers):
        rest = reply[marker.end() : marker.end() + _LONGEST]
        kind = marker.lastgroup
        if kind in ("box", "tag", "field"):
            if text := _content(kind, rest).strip():
                yield Statement(text, delimited=True, labelled=True, passage=text)
        elif (body := _LEAD.sub("", rest, count=1)).strip() and not _STEPS.match(body):
            is_heading = "\n" in rest[: -len(body)]
            passage = before_commentary(body if is_heading else body.partition("\n\n")[0])
            yield Statement(body.partition("\n")[0].strip(), False, kind == "label", passage)


def _is_denied(marker: re.Match[str]) -> bool:
    """As in "the wrong answer:" and "the answer is not"."""
    word_before = re.split(r"\W(?=.)", marker.string[max(0, marker.start() - 15) : marker.start()], flags=re.DOTALL)[-1]
    return bool(DENIAL.search(word_before + marker[0]))


def before_commentary(text: str) -> str:
    """The text up to a line that starts an explanation, a check or a note."""
    return _COMMENTARY.split(text, maxsplit=1)[0]


def _content(kind: str | None, rest: str) -> str:
    if kind == "box":
        return _braced(rest) if rest.startswith("{") else re.split(r"[$\s]", rest, maxsplit=1)[0]
    if kind == "tag":
        return re.split(r"</|<\|", rest, maxsplit=1)[0]
    # Models write LaTeX into JSON without escaping it, so "\frac" holds no form feed.
    value = match[match.lastindex or 0] if (match := _FIELD.match(rest)) else ""
    return re.sub(r'\\([\\"])', r"\1", value)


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
    text = re.sub(r"(?<=\d)\*\*(?=\d)", "^", text)
    return re.sub(r"\*\*|__|\\[()\[\]]|\\?\$|`|</?(?:b|strong|em)>", "", text).strip()


def folded(text: str) -> str:
    """Text for comparing: without decoration, case, outer quotes, a closing stop or uneven spacing."""
    words = undecorated(normalised(text)).casefold().split()
    return " ".join(words).rstrip(".!。। ✅✔✓").strip("\"'“”‘„«»「」 ").rstrip(".")


def last_line(reply: str) -> str:
    return reply.strip().rpartition("\n")[2][-_LONGEST:]


def is_labelled(reply: str) -> bool:
    """Whether it has a box, a tag, a field or a label, whatever they hold."""
    return any(statement.labelled for statement in statements(reply))
