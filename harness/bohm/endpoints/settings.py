"""What a study file says about a server and about a model on it."""

from typing import Any, Literal

from pydantic import Field, JsonValue, NonNegativeFloat, PositiveFloat, PositiveInt, field_validator

from bohm.settings import Settings, Text

MAX_CONCURRENCY = 4096


class EndpointSettings(Settings):
    base_url: Text = Field(repr=False)
    api_key_env: Text | None = Field(None, repr=False)
    headers: dict[str, str] = Field({}, repr=False)
    query: dict[str, str] = Field({}, repr=False)
    concurrency: int = Field(16, ge=1, le=MAX_CONCURRENCY)
    requests_per_minute: PositiveFloat | None = None
    tokens_per_minute: PositiveFloat | None = None
    timeout: PositiveFloat = 600
    retries: int = Field(10, ge=0, le=1000)
    max_tokens_field: Literal["max_tokens", "max_completion_tokens"] = "max_tokens"
    same_as: Text | None = Field(None, repr=False)
    simulated: bool = False


class Price(Settings):
    """Money per million tokens."""

    input: NonNegativeFloat
    output: NonNegativeFloat

    def of(self, prompt_tokens: float, completion_tokens: float) -> float:
        return (prompt_tokens * self.input + completion_tokens * self.output) / 1e6


class ModelSettings(Settings):
    endpoint: Text
    model: Text
    system: str | None = None
    max_tokens: PositiveInt = 4096
    temperature: NonNegativeFloat | Literal["omit"] = 0.0
    top_p: float | None = Field(None, gt=0, le=1)
    seed: int | None = None
    stop: list[str] | None = None
    extra_body: dict[str, JsonValue] = {}
    price: Price | None = None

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
