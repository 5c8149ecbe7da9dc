"""Reading a chat completion, in the dialects that servers speak."""

import json
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import orjson

from bohm.endpoints.tool_calls import ToolCall, arguments_text, written_calls
from bohm.identity import digest

# "malformed" is a tool call, or JSON, so broken that the server could not hand it on.
# "error" is a function's or an MCP tool's own, and never a model's.
ReplyStatus = Literal["ok", "truncated", "refused", "too_long", "malformed", "error"]
TokenCounts = tuple[int | None, int | None]  # prompt and completion

# By the part of a finish reason before any colon, in lower case.
_ENDINGS: dict[str, ReplyStatus] = {
    **dict.fromkeys(("stop", "eos", "eos_token", "end_turn", "stop_sequence"), "ok"),
    **dict.fromkeys(("length", "max_tokens", "model_length", "model_context_window_exceeded"), "truncated"),
    **dict.fromkeys(("content_filter", "content_filtered", "refusal", "guardrail_intervened", "sensitive"), "refused"),
    **dict.fromkeys(("safety", "recitation", "prohibited_content", "blocklist", "spii"), "refused"),
    **dict.fromkeys(("function_call_filter", "malformed_function_call", "unexpected_tool_call"), "malformed"),
}
_BROKEN_OFF = {"abort", "aborted", "cancelled", "error", "insufficient_system_resource", "network_error", "timeout"}


@dataclass(slots=True)
class Reply:
    """A final outcome of one call, worth keeping. Token counts are None where the server gave none."""

    raw: str
    status: ReplyStatus = "ok"
    text: str = ""
    reasoning: str = ""
    tool_calls: tuple[ToolCall, ...] = ()
    served_model: str | None = None
    fingerprint: str | None = None
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    latency: float | None = None
    attempts: int = 1
    cost: float | None = None  # as a function reported it
    # To be sent back in the next turn. Servers refuse one that lacks their reasoning or signatures.
    message: dict[str, Any] = field(default_factory=lambda: {"role": "assistant", "content": ""})

    def with_written_calls(self, offered: Collection[str]) -> "Reply":
        """For a request that offered these tools: the reply with any calls in its text moved to `tool_calls`."""
        if self.tool_calls or self.status != "ok" or not offered:
            return self
        text, listed = written_calls(self.text, offered)
        if not listed:
            return self
        message, calls = _with_ids(self.message | {"content": text, "tool_calls": listed}, self.raw)
        return replace(self, text=text, tool_calls=calls, message=message)


def parse(raw: str) -> Any:
    """The value of a JSON text, fit to be stored and sent again. None if it is not JSON, or nests past 250 or so."""
    try:
        try:
            value = orjson.loads(raw)
        except ValueError:
            # Servers write NaN, and a reply cut inside an emoji ends in half a surrogate pair.
            value = json.loads(raw, parse_constant=lambda _: None)
            value = orjson.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
        orjson.dumps(value)  # which refuses what is too deep to be sent back
    except (ValueError, TypeError, RecursionError):
        return None
    return value


def read_completion(raw: str) -> Reply:
    """The reply in a body. Raises ValueError if the body is anything but a finished completion."""
    match body := parse(raw):
        case {"choices": [dict(choice), *_]} if not (body.get("error") or choice.get("error")):
            given = choice.get("message")
        case _:
            raise ValueError("no completion")
    message, calls = _with_ids({"role": "assistant"} | (given if isinstance(given, dict) else {"content": ""}), raw)
    text = _text(message.get("content"))
    reasoning = _text(message.get("reasoning") or message.get("reasoning_content"))
    sent, received = _counts(body)

    finish = _text(choice.get("finish_reason")).partition(":")[0].strip().lower()
    # OpenRouter reports as "error" whatever it has no word for, and keeps the provider's own.
    native = _ENDINGS.get(_text(choice.get("native_finish_reason")).lower())
    ending = native if native in ("refused", "malformed") else _ENDINGS.get(finish)
    status = "refused" if message.get("refusal") else ending or "ok"
    if status == "ok" and finish in _BROKEN_OFF:
        raise ValueError("broken off")
    if status == "ok" and not (calls or text.strip()):
        # Silence is the model's own only if it ran, and came to its end.
        if not (ending and isinstance(given, dict) and (received or reasoning.strip())):
            raise ValueError("nothing was generated")
        # A server that waits in vain for the end of the thinking takes the whole reply for it.
        text, reasoning = reasoning or text, ""
    served, fingerprint = (_text(body.get(name)) or None for name in ("model", "system_fingerprint"))
    return Reply(raw, status, text, reasoning, calls, served, fingerprint, sent, received, message=message)


def billed(raw: str) -> TokenCounts:
    """The tokens that a body reports, even though it is no completion."""
    return _counts(parse(raw))


def _text(value: object) -> str:
    if isinstance(value, list):
        return "".join(_text(part.get("text") if isinstance(part, dict) else part) for part in value)
    return value if isinstance(value, str) else "" if value is None else json.dumps(value)


def _with_ids(message: dict[str, Any], raw: str) -> tuple[dict[str, Any], tuple[ToolCall, ...]]:
    """The message and its calls, each with an id of its own for its result to name."""
    if not (given := message.get("tool_calls")):
        return message, ()
    if not (isinstance(given, list) and all(isinstance(call, dict) for call in given)):
        raise ValueError("no list of calls")
    calls: dict[str, ToolCall] = {}
    for place, call in enumerate(given):
        id, function = call.get("id"), call.get("function")
        if not (id and isinstance(id, str)) or id in calls:
            id = digest(raw, place)[:9]  # Mistral takes nine letters or digits, and nothing else
        function = function if isinstance(function, dict) else {}
        calls[id] = ToolCall(id, _text(function.get("name")), arguments_text(function.get("arguments")))
    listed = [call | {"id": id} for call, id in zip(given, calls, strict=True)]
    return message | {"tool_calls": listed}, tuple(calls.values())


def _counts(body: object) -> TokenCounts:
    usage = body.get("usage") if isinstance(body, dict) else None
    if not isinstance(usage, dict):
        return None, None
    sent, received, total = (
        count if type(count := usage.get(name)) is int and 0 <= count < 2**40 else None
        for name in ("prompt_tokens", "completion_tokens", "total_tokens")
    )
    # No prompt is empty, so a count of zero means that the server does not count.
    if not sent:
        return None, None
    # Some servers bill reasoning in the total alone.
    rest = (total or 0) - sent
    return sent, rest if rest > (received or 0) else received
