"""Reading a chat completion, in the dialects that servers speak."""

import json
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, Field

Status = Literal["ok", "truncated", "refused", "too_long"]
Counts = tuple[int | None, int | None]  # prompt and completion tokens


@dataclass(slots=True)
class Reply:
    """A final outcome of one call, worth keeping. Token counts are None where the server gave none."""

    raw: str
    status: Status = "ok"
    text: str = ""
    reasoning: str = ""
    arguments: tuple[str, ...] = ()
    served_model: str | None = None
    fingerprint: str | None = None
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    latency: float | None = None
    attempts: int = 1


def _as_text(value: Any) -> str:
    if isinstance(value, list):
        value = "".join(str(part.get("text", "")) if isinstance(part, dict) else str(part) for part in value)
    elif not isinstance(value, str):
        value = "" if value is None else json.dumps(value)
    # A reply cut inside an emoji ends in half a surrogate pair, which cannot be stored.
    return str(value.encode(errors="replace").decode())


_Text = Annotated[str, BeforeValidator(_as_text)]
_NoError = Annotated[None, BeforeValidator(lambda error: error or None)]
_Count = Annotated[int | None, BeforeValidator(lambda n: n if isinstance(n, int) and 0 <= n < 2**40 else None)]


class _Function(BaseModel):
    arguments: _Text = ""


class _ToolCall(BaseModel):
    function: _Function = _Function()


class _Message(BaseModel):
    content: _Text = ""
    reasoning: _Text = ""
    reasoning_content: _Text = ""
    refusal: _Text = ""
    tool_calls: list[_ToolCall] | None = None


class _Choice(BaseModel):
    message: _Message | None = None
    finish_reason: _Text = ""
    error: _NoError = None


class _Usage(BaseModel):
    prompt_tokens: _Count = None
    completion_tokens: _Count = None
    total_tokens: _Count = None

    def counts(self) -> Counts:
        # No prompt is empty, so a count of zero means that the server does not count.
        if not self.prompt_tokens:
            return None, None
        # Some servers bill reasoning in the total alone.
        rest = (self.total_tokens or 0) - self.prompt_tokens
        return self.prompt_tokens, rest if rest > (self.completion_tokens or 0) else self.completion_tokens


class _Completion(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage | None = None
    model: _Text = ""
    system_fingerprint: _Text = ""
    error: _NoError = None


def read_completion(raw: str) -> Reply:
    """The reply in a body. Raises ValueError if the body is anything but a finished completion."""
    completion = _Completion.model_validate(json.loads(raw))
    choice = completion.choices[0]
    finish = choice.finish_reason
    if finish in ("abort", "error", "insufficient_system_resource"):
        raise ValueError(finish)
    if choice.message is None and finish != "content_filter":
        raise ValueError("no message")
    message = choice.message or _Message()
    status: Status = "ok"
    if message.refusal or finish in ("content_filter", "refusal"):
        status = "refused"
    elif finish in ("length", "max_tokens", "model_length"):
        status = "truncated"
    return Reply(
        raw,
        status,
        message.content,
        message.reasoning or message.reasoning_content,
        tuple(call.function.arguments for call in message.tool_calls or ()),
        completion.model or None,
        completion.system_fingerprint or None,
        *(completion.usage or _Usage()).counts(),
    )


def billed(raw: str) -> Counts:
    """The tokens that a body reports, even though it is no completion."""
    try:
        return _Usage.model_validate(json.loads(raw)["usage"]).counts()
    except (ValueError, LookupError, TypeError, RecursionError):
        return None, None
