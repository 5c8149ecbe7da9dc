"""A model's calls of tools: those that the server lists, and those that it leaves in the text."""

import json
import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

_TAGGED = re.compile(r"<tool_call>(.*?)(?:</tool_call>|(?=<tool_call>)|\Z)", re.DOTALL)
_OPENING = re.compile(r"\s*(?:<\|python_tag\|>|\[TOOL_CALLS\]|```\w*)?\s*")
_BETWEEN = re.compile(r"[\s;,]*(?:```\w*\s*|<\|eo[mt]_id\|>\s*)*")
_DECODER = json.JSONDecoder()


@dataclass(frozen=True, slots=True)
class ToolCall:
    id: str
    name: str
    arguments: str  # meant to be a JSON object, but it is the model that wrote it


def _storable(text: str) -> str:
    """JSON can spell half of a surrogate pair, which UTF-8 cannot."""
    return text.encode(errors="replace").decode()


def arguments_text(given: object) -> str:
    r"""Arguments as JSON text, whether they came as that, as an object, or encoded more than once.

    >>> arguments_text({"n": 1}), arguments_text('"{\\"n\\": 1}"'), arguments_text('{"n": ')
    ('{"n": 1}', '{"n": 1}', '{"n": ')
    """
    if not isinstance(given, str):
        return "" if given is None else _storable(json.dumps(given, ensure_ascii=False))
    if re.match(r'\s*"(\s|\\+["n])*\{', given):
        try:
            return arguments_text(_storable(json.loads(given)))
        except ValueError:
            pass
    return given


def written_calls(text: str, offered: Collection[str]) -> tuple[str, list[dict[str, Any]]]:
    """What a text says besides its calls, and the calls as a server would list them, but for their ids.

    A call stands between <tool_call> tags, or the text is nothing but calls of tools that were offered.
    """
    thinking, end, said = text.rpartition("</think>")
    if tagged := [function for inside in _TAGGED.findall(said) for function in _functions(inside)]:
        functions, rest = tagged, _TAGGED.sub("", said)
    else:
        functions, rest = _functions(said), ""
        if not functions or any(function["name"] not in offered for function in functions):
            return text, []
    return (thinking + end + rest).strip(), [{"type": "function", "function": function} for function in functions]


def _functions(text: str) -> list[dict[str, str]]:
    functions = []
    for value in _json_values(text):
        match value.get("function", value) if isinstance(value, dict) else None:
            case {"name": str(name), "arguments": given} | {"name": str(name), "parameters": given}:
                functions.append({"name": _storable(name), "arguments": arguments_text(given)})
            case _:
                return []
    return functions


def _json_values(text: str) -> list[object]:
    """The values of a text that holds nothing else, with lists opened."""
    values: list[object] = []
    gap = _OPENING.match(text)
    while gap and gap.end() < len(text):
        try:
            value, end = _DECODER.raw_decode(text, gap.end())
        except (ValueError, RecursionError):
            return []
        values += value if isinstance(value, list) else [value]
        gap = _BETWEEN.match(text, end)
    return values
