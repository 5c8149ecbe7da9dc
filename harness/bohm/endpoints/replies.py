"""Reading a chat completion, in the dialects that servers speak."""

import json
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import orjson

from bohm.endpoints.tool_calls import ToolCall, arguments_text, written_calls
from bohm.identity import digest
from bohm.records import Billed

# "malformed" is a tool call, or JSON, so broken that the server could not hand it on.
# "error" is a function's or an MCP tool's own, and never a model's.
ReplyStatus = Literal["ok", "truncated", "refused", "too_long", "malformed", "error"]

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
    cached_tokens: int = 0  # of the prompt's, as are those written to the cache
    cache_write_tokens: int = 0
    service_tier: str | None = None
    billed: Billed | None = None  # where not all its tokens are at the study's plain rates
    latency: float | None = None
    attempts: int = 1
    cost: float | None = None  # as a function reported it
    # To be sent back in the next turn. Servers refuse one that lacks their reasoning or signatures.
    message: dict[str, Any] = field(default_factory=lambda: {"role": "assistant", "content": ""})

    @property
    def bill(self) -> Billed | None:
        if self.billed or self.prompt_tokens is None or self.completion_tokens is None:
            return self.billed
        return Billed(self.prompt_tokens, 0, 0, self.completion_tokens)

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
    usage = _usage(body)

    finish = _text(choice.get("finish_reason")).partition(":")[0].strip().lower()
    # OpenRouter reports as "error" whatever it has no word for, and keeps the provider's own.
    native = _ENDINGS.get(_text(choice.get("native_finish_reason")).lower())
    ending = native if native in ("refused", "malformed") else _ENDINGS.get(finish)
    status = "refused" if message.get("refusal") else ending or "ok"
    if status == "ok" and finish in _BROKEN_OFF:
        raise ValueError("broken off")
    if status == "ok" and not (calls or text.strip()):
        # Silence is the model's own only if it ran, and came to its end.
        if not (ending and isinstance(given, dict) and (usage.get("completion_tokens") or reasoning.strip())):
            raise ValueError("nothing was generated")
        # A server that waits in vain for the end of the thinking takes the whole reply for it.
        text, reasoning = reasoning or text, ""
    served, fingerprint = (_text(body.get(name)) or None for name in ("model", "system_fingerprint"))
    return Reply(raw, status, text, reasoning, calls, served, fingerprint, **usage, message=message)


def without_completion(raw: str, status: ReplyStatus = "error") -> Reply:
    """A body that is no completion, with the tokens that it reports all the same."""
    return Reply(raw, status, **_usage(parse(raw)))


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


def _usage(body: Any) -> dict[str, Any]:
    """The fields of a reply that say what it is billed for."""
    usage = body.get("usage") if isinstance(body, dict) else None
    # No prompt is empty, so a count of zero means that the server does not count.
    if not (isinstance(usage, dict) and (sent := _count(usage, "prompt_tokens"))):
        return {}
    # Some servers bill reasoning in the total alone.
    received, rest = _count(usage, "completion_tokens"), (_count(usage, "total_tokens") or 0) - sent
    if isinstance(details := usage.get("prompt_tokens_details"), dict):
        usage = usage | details
    cached = min(_count(usage, "cached_tokens", "prompt_cache_hit_tokens", "cache_read_input_tokens") or 0, sent)
    written = min(_count(usage, "cache_write_tokens", "cache_creation_input_tokens") or 0, sent - cached)
    return {
        "prompt_tokens": sent,
        "completion_tokens": rest if rest > (received or 0) else received,
        "cached_tokens": cached,
        "cache_write_tokens": written,
        "service_tier": _text(body.get("service_tier")) or None,
    }


def _count(usage: dict[str, Any], *names: str) -> int | None:
    for name in names:
        if type(count := usage.get(name)) is int and 0 <= count < 2**40:
            return count
    return None
