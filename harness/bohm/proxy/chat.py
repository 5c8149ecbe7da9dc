"""A client's chat request: what it is routed by, and what each model is sent."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from bohm.endpoints.settings import ModelSettings
from bohm.proxy import MODEL
from bohm.proxy.refusal import invalid

Message = Mapping[str, Any]

INSTRUCTIONS = ("system", "developer")
MAX_TEXT = 20_000  # characters that are routed by, and stored
_MAX_LABEL = 200
_CAPS = ("max_completion_tokens", "max_tokens")


@dataclass(frozen=True, slots=True)
class Chat:
    body: dict[str, Any]
    model: str
    messages: list[Message]
    streams: bool
    cap: int | None  # on the tokens of each reply
    replies: int
    session: str | None
    context: str | None

    @classmethod
    def read(cls, body: dict[str, Any], headers: Mapping[str, str]) -> Self:
        """Only what the proxy relies on is checked. The rest is for the model's server to judge."""
        model, messages = body.get("model"), body.get("messages")
        if not isinstance(model, str):
            raise invalid(f"model: name one, such as {MODEL!r}.")
        if not (isinstance(messages, list) and messages and all(isinstance(message, dict) for message in messages)):
            raise invalid('messages: give a list of at least one, such as {"role": "user", "content": "Hello"}.')
        if not isinstance(body.get("stream"), bool | None):
            raise invalid("stream: give true or false.")
        if not isinstance(body.get("stream_options"), dict | None):
            raise invalid("stream_options: give an object.")
        cap = min(filter(None, (_count(body, name) for name in _CAPS)), default=None)
        labels = _label(headers, "x-bohm-session"), _label(headers, "x-bohm-context")
        return cls(body, model, messages, bool(body.get("stream")), cap, _count(body, "n") or 1, *labels)

    @property
    def text(self) -> str:
        """What the user said last. Of a long text, both ends."""
        said = next((text_of(m) for m in reversed(self.messages) if m.get("role") == "user"), "")
        return said if len(said) <= MAX_TEXT else said[: MAX_TEXT // 2] + said[-MAX_TEXT // 2 :]

    @property
    def attachments(self) -> int:
        """The images, files and sounds, which may be given by address and so be far larger than the request."""
        parts = (part for m in self.messages if isinstance(m.get("content"), list) for part in m["content"])
        return sum(isinstance(part, dict) and part.get("type") != "text" for part in parts)

    @property
    def wants_usage(self) -> bool:
        return bool((self.body.get("stream_options") or {}).get("include_usage"))

    def body_for(self, model: ModelSettings, cap_field: str, *, capped: bool, counted: bool) -> dict[str, Any]:
        """What the study sets for the model fills in what the client left out. bohm's own defaults do not.

        A `capped` request always has a cap on its tokens, and a `counted` stream ends with its usage.
        """
        chosen = model.model_fields_set
        body = model.model_dump(include=chosen & {"temperature", "top_p", "seed", "stop"})
        body |= {name: value for name, value in self.body.items() if name not in _CAPS}
        body |= model.extra_body | {"model": model.model}
        if model.temperature == "omit":
            del body["temperature"]
        if self.cap or capped or "max_tokens" in chosen:
            body[cap_field] = self.cap or model.max_tokens
        if model.system and not any(message.get("role") in INSTRUCTIONS for message in self.messages):
            body["messages"] = [{"role": "system", "content": model.system}, *self.messages]
        if self.streams and counted:
            body["stream_options"] = (self.body.get("stream_options") or {}) | {"include_usage": True}
        return body


def text_of(message: Message) -> str:
    content = message.get("content")
    parts = [part.get("text") for part in content if isinstance(part, dict)] if isinstance(content, list) else [content]
    return "\n".join(part for part in parts if isinstance(part, str))


def _count(body: dict[str, Any], name: str) -> int | None:
    value = body.get(name)
    if value is None or (type(value) is int and 0 < value < 2**31):
        return value
    raise invalid(f"{name}: give a whole number, from 1.")


def _label(headers: Mapping[str, str], name: str) -> str | None:
    value = headers.get(name, "").strip()
    if len(value) > _MAX_LABEL or not value.isprintable():
        raise invalid(f"{name}: give plain text, of {_MAX_LABEL} characters at most.")
    return value or None
