"""What a study file says about a server and about a model on it."""

from typing import Any, Literal

from pydantic import Field, JsonValue, NonNegativeFloat, PositiveFloat, PositiveInt, field_validator

from bohm.records import Billed
from bohm.settings import Settings, Text

MAX_CONCURRENCY = 4096


class EndpointSettings(Settings):
    """An OpenAI-compatible server."""

    base_url: Text = Field(repr=False)
    """Its address, usually ending in /v1. ${NAME} reads the environment, here and in `headers` and `query`."""
    api_key_env: Text | None = Field(None, repr=False)
    """The environment variable that holds the key. Without it no key is sent, whatever OPENAI_* says."""
    headers: dict[str, str] = Field({}, repr=False)
    """Extra headers."""
    query: dict[str, str] = Field({}, repr=False)
    """Extra URL parameters."""
    concurrency: int = Field(16, ge=1, le=MAX_CONCURRENCY)
    """The most calls at a time. Each "busy" reply takes one slot away, and ten answers give it back."""
    requests_per_minute: PositiveFloat | None = None
    """Calls are spaced evenly to stay under it."""
    tokens_per_minute: PositiveFloat | None = None
    """Likewise. A call counts as its prompt plus `max_tokens`."""
    timeout: PositiveFloat = 600
    """Seconds for one whole call."""
    retries: int = Field(10, ge=0, le=1000)
    """With waits that double from 0.25 s to 15 s. Ten take about a minute; raise it to sit out longer outages."""
    max_tokens_field: Literal["max_tokens", "max_completion_tokens"] = "max_tokens"
    """What the server calls `max_tokens`. OpenAI's reasoning models need "max_completion_tokens"."""
    same_as: Text | None = Field(None, repr=False)
    """The `base_url` that this server had before it moved, so that its stored replies still count."""
    provider: Text | None = None
    """Whose list of prices holds here, such as "openai" for a gateway. A provider's own address needs none."""
    batch: bool = False
    """Send a run's calls through the Batch API: half the price, and up to a day's wait for each wave of them."""
    simulated: bool = False
    """Marks every result that involves this endpoint as simulated."""


class Price(Settings):
    """Money per million tokens."""

    input: NonNegativeFloat
    """For the prompt."""
    output: NonNegativeFloat
    """For the reply, including any reasoning."""
    cached_input: NonNegativeFloat | None = None
    """For the part of the prompt that the server read from its cache. Default: as `input`."""
    cache_write: NonNegativeFloat | None = None
    """For the part that it wrote to its cache. Default: as `input`."""

    def of(self, prompt_tokens: float, completion_tokens: float) -> float:
        return (prompt_tokens * self.input + completion_tokens * self.output) / 1e6

    def of_bill(self, billed: Billed) -> float:
        read, write = (self.input if rate is None else rate for rate in (self.cached_input, self.cache_write))
        return self.of(billed.input, billed.output) + (billed.cached_input * read + billed.cache_write * write) / 1e6


class ModelSettings(Settings):
    endpoint: Text
    """The name of an [endpoints.NAME] table."""
    model: Text
    """The model's name on that server."""
    system: str | None = None
    """A system message."""
    max_tokens: PositiveInt = 4096
    """The longest reply, including any reasoning."""
    temperature: NonNegativeFloat | Literal["omit"] = 0.0
    """Setting "omit" leaves it out, for models that refuse it."""
    top_p: float | None = Field(None, gt=0, le=1)
    """Sent only if set."""
    seed: int | None = None
    """Sent only if set. It goes up by one for each of the study's `repeats`."""
    stop: list[str] | None = None
    """Texts that end a reply."""
    extra_body: dict[str, JsonValue] = {}
    """Added to each request, such as { chat_template_kwargs = { enable_thinking = false } }."""
    price: Price | None = None
    """Such as { input = 0.5, output = 1.5 }. Given once, it holds throughout the study. Default: the provider's."""

    @field_validator("extra_body")
    @classmethod
    def _leaves_the_call_alone(cls, extra: dict[str, JsonValue]) -> dict[str, JsonValue]:
        # The budget counts on one reply under one cap.
        if taken := extra.keys() & {"model", "messages", "stream", "n", "max_tokens", "max_completion_tokens"}:
            raise ValueError(f"{min(taken)!r} is set by bohm or by a setting of its own. Remove it here.")
        return extra

    def body(self, prompt: str) -> dict[str, Any]:
        """A chat request. What is not set is left out, since some servers refuse a null."""
        messages = [{"role": "system", "content": self.system}] if self.system else []
        messages.append({"role": "user", "content": prompt})
        body: dict[str, Any] = {"model": self.model, "messages": messages, "max_tokens": self.max_tokens}
        for name in ("temperature", "top_p", "seed", "stop"):
            if (value := getattr(self, name)) not in (None, "omit"):
                body[name] = value
        return body | self.extra_body
