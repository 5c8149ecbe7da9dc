"""The tool calls in a list of chat messages, as OpenAI, Anthropic, Google, Bedrock and LangChain write them."""

from collections import defaultdict, deque
from collections.abc import Sequence
from typing import Any

from bohm.ingest.routes.episodes import LoggedCall, Use
from bohm.ingest.sources import Document
from bohm.ingest.values import first, instant, total

_ASKERS, _ANSWERERS = ("user", "human"), ("assistant", "ai", "model")
_USE_TYPES = ("tool_use", "server_tool_use", "mcp_tool_use")
_CALL_TYPES = (*_USE_TYPES, "function_call", "custom_tool_call", "tool_call", "tool-call")
_RESULT_TYPES = ("tool_result", "tool-result", "_output", "tool_call_response")
_RESULT_KEYS = ("function_response", "functionResponse", "toolResult")


def role(message: Document) -> object:
    return first(message, "role", "type")


def logged_calls(messages: Sequence[Document]) -> list[LoggedCall]:
    """Ids repeat, so a result belongs to the earliest call of its id that has none yet."""
    calls: list[LoggedCall] = []
    waiting: defaultdict[object, deque[int]] = defaultdict(deque)
    for message in messages:
        asked = _requests(message)
        if asked and role(message) in _ANSWERERS:
            waiting.clear()  # what an earlier turn got no result for, it never will
        for call in asked:
            function = call.get("function") or call.get("custom") or call
            function = {"name": function} | call if isinstance(function, str) else function
            name = function.get("toolName") or function["name"]
            waiting[first(call, "call_id", "id", "toolUseId", "toolCallId") or name].append(len(calls))
            arguments = first(function, "arguments", "input", "args")
            calls.append(LoggedCall(name, arguments=arguments, time=instant(message.get("timestamp"))))
        for result in _results(message):
            id = first(result, "tool_call_id", "tool_use_id", "call_id", "toolUseId", "toolCallId", "id")
            if queue := waiting.get(id) or waiting.get(result.get("name")):
                place, content = queue.popleft(), first(result, "content", "output", "response", "result")
                calls[place] = calls[place]._replace(error=_is_error(result, content), result=content)
    return calls


def request_text(messages: Sequence[Document]) -> str | None:
    """The first thing that the user said."""
    asked = (message for message in messages if isinstance(message, dict) and role(message) in _ASKERS)
    return next((_text(first(message, "content", "parts")) for message in asked), None)


def tokens_used(messages: Sequence[Document]) -> Use:
    """By the assistant, and not by a simulated user."""
    usages = [first(message, "usage", "usage_metadata") or {} for message in messages if role(message) in _ANSWERERS]
    return Use(
        total(first(usage, "prompt_tokens", "input_tokens") for usage in usages),
        total(first(usage, "completion_tokens", "output_tokens") for usage in usages),
    )


def _blocks(message: Document) -> list[Document]:
    """The message itself, and the parts of its content."""
    content = first(message, "content", "parts")
    return [message, *(block for block in (content if isinstance(content, list) else ()) if isinstance(block, dict))]


def _requests(message: Document) -> list[Document]:
    if role(message) in _ASKERS:
        return []
    calls = (
        block if block.get("type") in _CALL_TYPES else first(block, "function_call", "functionCall", "toolUse")
        for block in _blocks(message)
    )
    return message.get("tool_calls") or list(filter(None, calls))  # LangChain lists a call both ways


def _results(message: Document) -> list[Document]:
    results = (
        block if str(block.get("type")).endswith(_RESULT_TYPES) else first(block, *_RESULT_KEYS)
        for block in _blocks(message)
    )
    if found := list(filter(None, results)):
        return found
    return message.get("tool_messages") or [message] if role(message) in ("tool", "function") else []


def _is_error(result: Document, content: Any) -> bool:
    """By the log's own flag. Without one, a result that begins with the word is the custom."""
    if (flag := first(result, "is_error", "isError", "error")) is not None:
        return bool(flag)
    if result.get("status") == "error" or (isinstance(content, dict) and content.get("error")):
        return True
    return _text(content).lstrip().startswith(("Error", "ERROR", "error:", '{"error": "', '{"error":"'))


def _text(content: Any) -> str:
    if isinstance(content, list):
        return "\n".join(filter(None, map(_text, content)))
    if isinstance(content, dict):
        return _text(first(content, "text", "content"))
    return content if isinstance(content, str) else ""
