"""Telling a reply's code from its prose."""

import json
import re
import textwrap
from collections.abc import Iterator

from bohm.grading.extract.syntax import faulty_line, is_valid

_FENCE = re.compile(r"(?P<before>.*?)(?:`{3,}|(?<!\S)~{3,}(?=\w*\s*$))[ \t]*(?P<tag>[\w+#.-]*)(?P<after>.*)")
_TAGGED = re.compile(
    r"^[ \t]*[<\[](code|solution|answer|PYTHON)[>\]]((?s:.*?))(?:[<\[]/\1[>\]][ \t]*$|\Z)", re.MULTILINE
)
_PYTHON = re.compile(r"(?:i?py(?:thon)?|pypy)[\d.]*|code|", re.IGNORECASE)
_CODE = re.compile(
    r"(?:async )?def \w+ ?\(|class \w+[(:]|import \w|from [\w.]+ import |@\w|(?:for|while|if) .*:\s*$"
    r"|[\w.]+(?:, ?\*?\w+)*,? ?= ?\S|[\w.]+\("
)


def looks_like_code(text: str) -> bool:
    if any(_CODE.match(line) or line.startswith("return ") for line in map(str.strip, text.split("\n"))):
        return True
    return bool(re.search(r"\w\(", text)) and is_valid(text)


def unpacked(reply: str) -> str:
    """The reply with blocks for code that it holds only in a quotation, in a sentence or in JSON."""
    if re.search(r"^> ?```", reply, re.MULTILINE):
        return re.sub(r"^> ?", "", reply, flags=re.MULTILINE)
    if not looks_like_code(reply) and "```" not in reply:
        reply = re.sub(r"`(def [^`]+)`", r"\n```py\n\1\n```\n", reply)
    return _from_json(reply)


def _from_json(reply: str) -> str:
    start = re.search(r'^(?:\[\s*)?\{\s*"', reply, re.MULTILINE)
    if start is None:
        return reply
    try:
        value, end = json.JSONDecoder(strict=False).raw_decode(reply, start.start())
        blocks = [text if "```" in text else f"```py\n{text}\n```" for text in _strings(value) if looks_like_code(text)]
    except (ValueError, RecursionError):
        return reply
    return "\n".join(blocks) if not looks_like_code(reply[: start.start()] + reply[end:]) else reply


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _strings(inner)


def fenced(reply: str) -> Iterator[str]:
    """Python and untagged blocks, also where a fence is missing or shares its line with other text."""
    lines: list[str] = []
    tag: str | None = None  # of the open block
    reply = _TAGGED.sub(lambda tagged: tagged[2] if "```" in tagged[2] else f"```python\n{tagged[2]}\n```", reply)
    for line in reply.split("\n"):
        fence = _FENCE.fullmatch(line) if "```" in line or "~~~" in line else None
        if fence is None or _is_text(fence, lines if tag is not None else None):
            lines.append(line)
        elif tag is not None:
            if _PYTHON.fullmatch(tag):
                yield "\n".join([*lines, fence["before"]])
            lines, tag = [], fence["tag"] if fence["tag"] and _PYTHON.fullmatch(fence["tag"]) else None
        elif "```" in fence["after"]:
            code = fence["after"].partition("```")[0].rstrip()
            yield code if _PYTHON.fullmatch(fence["tag"]) else fence["tag"] + code
        elif not fence["tag"] and looks_like_code(text := "\n".join(lines)) and is_valid(textwrap.dedent(text)):
            yield text  # whose opening fence is missing, as when the prompt ends with it
            lines = []
        else:
            tag, first = fence["tag"], fence["after"].strip()
            lines = [first] if _CODE.match(first) and not first.startswith(("title", "file")) else []
    if tag is not None and _PYTHON.fullmatch(tag):
        yield unfenced("\n".join(lines))


def _is_text(fence: re.Match[str], block: list[str] | None) -> bool:
    """Whether backticks stand in a sentence, a string or a comment, and so neither open nor close a block."""
    if block is None:
        return bool(fence["before"].strip() and fence["after"].strip() and "```" not in fence["after"])
    if fence["before"].strip():
        return bool(fence["tag"] or fence["after"].strip())
    code = "\n".join(block[-200:]) if fence["before"] else ""
    return bool(code.count('"""') % 2 or code.count("'''") % 2)


def unfenced(reply: str) -> str:
    """The longest valid code that is left once the prose around it is dropped, or else all from where code starts."""
    lines = reply.split("\n")
    starts = [number for number, line in enumerate(lines) if _CODE.match(line)][:8]
    if not starts or re.match(r"\s*\n[ \t]|[ \t]{2}", reply):
        # A function's body, which ends with its indent.
        return re.split(r"\n(?=[A-Z*#])", reply, maxsplit=1)[0]
    found = [code for start in {0, *starts} if (code := _up_to_prose(lines[start:]))]
    defining = [code for code in found if "def " in code or "def " not in reply]
    return max(defining, key=len, default="\n".join(lines[starts[0] :]))


def _up_to_prose(lines: list[str]) -> str | None:
    """Only prose is cut off: to cut at a line of code would turn a broken program into a different one."""
    for _ in range(4):
        fault = faulty_line(code := "\n".join(lines))
        if fault is None:
            return code
        if not 1 < fault <= len(lines) or lines[fault - 1][:1].isspace() or _CODE.match(lines[fault - 1]):
            break
        lines = lines[: fault - 1]
    return None
