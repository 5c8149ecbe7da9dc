"""A span, and what the conventions for its attributes say that it is."""

import json
from collections.abc import Mapping
from contextlib import suppress
from itertools import count, takewhile
from typing import Any, Literal, NamedTuple

from bohm.ingest.messages import logged_calls
from bohm.ingest.sources import MISSHAPEN
from bohm.ingest.values import amount, first, total

SpanKind = Literal["agent", "tool", "model"] | None

_KIND_KEYS = ("openinference.span.kind", "gen_ai.operation.name", "traceloop.span.kind", "langfuse.observation.type")
_KINDS: dict[str, SpanKind] = {
    **dict.fromkeys(("agent", "invoke_agent"), "agent"),
    **dict.fromkeys(("tool", "execute_tool"), "tool"),
    **dict.fromkeys(("llm", "chat", "text_completion", "generate_content", "call_llm", "generation"), "model"),
    **dict.fromkeys(("embedding", "embeddings"), "model"),
}
_PREFIXES: dict[str, SpanKind] = {
    **dict.fromkeys(("execute_tool ", "running tool: ", "Tool: ", "tool: ", "tools/call ", "tool_call "), "tool"),
    **dict.fromkeys(("invoke_agent ", "agent_run "), "agent"),
}
_TOOL = ("gen_ai.tool.name", "tool.name", "ai.toolCall.name")
_AGENT = ("gen_ai.agent.name", "agent.name", "agent_name")
_MODEL = ("gen_ai.request.model", "llm.model_name", "gen_ai.response.model", "embedding.model_name")
_PROMPT = ("gen_ai.usage.input_tokens", "llm.token_count.prompt", "gen_ai.usage.prompt_tokens")
_COMPLETION = ("gen_ai.usage.output_tokens", "llm.token_count.completion", "gen_ai.usage.completion_tokens")
_COST = ("gen_ai.usage.cost", "llm.cost.total", "gen_ai.usage.total_cost", "gen_ai.cost.total_cost", "operation.cost")
_COST_PARTS = ("gen_ai.usage.input_cost", "gen_ai.usage.output_cost", "llm.cost.prompt", "llm.cost.completion")
_ARGUMENTS = ("gen_ai.tool.call.arguments", "gen_ai.tool.args")
_INPUT = (*_ARGUMENTS, "gen_ai.input.messages", "input.value", "traceloop.entity.input")
_OUTPUT = ("gen_ai.tool.call.result", "output.value", "gen_ai.output", "traceloop.entity.output")
_SESSION = ("gen_ai.conversation.id", "session.id", "langfuse.session.id")
_ASKS = (
    "llm.output_messages.0.message.tool_calls.{}.tool_call.function.name",
    "gen_ai.completion.0.tool_calls.{}.name",
)
_FIRST_ASKS = [key.format(0) for key in _ASKS]
_EVALUATIONS = [f"{scope}{word}s.{{}}.{word}." for scope in ("", "trace.") for word in ("evaluation", "annotation")]
_FIRST_EVALUATIONS = [key.format(0) + "name" for key in _EVALUATIONS]


class Span(NamedTuple):
    """A row of `span_log`, but for the last two fields. Times are microseconds since 1970."""

    trace: str
    id: str
    parent: str | None = None
    kind: SpanKind = None
    name: str | None = None
    subject: str | None = None  # the agent, tool or model that it is about
    agent: str | None = None  # the agent that it says it ran under
    service: str | None = None
    began: int | None = None
    ended: int | None = None
    error: bool | None = None
    prompt_tokens: float | None = None
    completion_tokens: float | None = None
    cost: float | None = None
    asks: list[str] | None = None  # the tools that a model asked for
    input: Any = None
    output: Any = None
    driver: str | None = None
    benchmark: str | None = None
    problem: str | None = None
    context: str | None = None
    session: str | None = None
    score: float | None = None
    scores: Mapping[str, object] = {}  # by name, as they were written
    record: object = None  # where `--column` looks


def described(name: str, attributes: Mapping[str, Any]) -> dict[str, Any]:
    """The fields of a `Span` that its name and attributes give, by OpenTelemetry's, OpenInference's and like names."""
    kind = _kind(name, attributes)
    fields = {"kind": kind, "name": name, "session": first(attributes, *_SESSION), "input": first(attributes, *_INPUT)}
    if kind == "tool":
        subject = first(attributes, *_TOOL, "traceloop.entity.name") or bare_name(name)
        if subject == "(merged tools)":  # Google's ADK sums up parallel calls in one more span
            return {"name": name}
        fields |= {"subject": subject, "agent": first(attributes, *_AGENT), "output": first(attributes, *_OUTPUT)}
    elif kind == "agent":
        fields["subject"] = first(attributes, *_AGENT, "traceloop.entity.name") or bare_name(name)
    elif kind == "model":
        fields["subject"] = first(attributes, *_MODEL)
        fields["asks"] = asked_tools(attributes.get("gen_ai.output.messages"))
        for key in (key for key, opening in zip(_ASKS, _FIRST_ASKS, strict=True) if opening in attributes):
            fields["asks"] = list(takewhile(bool, (attributes.get(key.format(place)) for place in count())))
    cost = amount(first(attributes, *_COST))
    if cost is None and not attributes.keys().isdisjoint(_COST_PARTS):
        cost = total(map(attributes.get, _COST_PARTS))
    prompt, completion = amount(first(attributes, *_PROMPT)), amount(first(attributes, *_COMPLETION))
    return fields | {"prompt_tokens": prompt, "completion_tokens": completion, "cost": cost}


def asked_tools(output: Any) -> list[str] | None:
    """From a model's message or messages, which may be JSON text. An output in any other shape asks for none."""
    if not output or (isinstance(output, str) and "tool_" not in output):
        return None
    with suppress(*MISSHAPEN):
        messages = json.loads(output) if isinstance(output, str) else output
        return [str(call.tool) for call in logged_calls(messages if isinstance(messages, list) else [messages])] or None
    return None


def evaluations(attributes: Mapping[str, Any]) -> dict[str, object]:
    """The named scores among a span's or an event's attributes."""
    scores = {}
    if name := attributes.get("gen_ai.evaluation.name"):
        scores[name] = first(attributes, "gen_ai.evaluation.score.value", "gen_ai.evaluation.score.label")
    if not attributes.keys().isdisjoint(_FIRST_EVALUATIONS):
        for pattern in _EVALUATIONS:
            for prefix in takewhile(lambda prefix: f"{prefix}name" in attributes, map(pattern.format, count())):
                scores[attributes[f"{prefix}name"]] = first(attributes, f"{prefix}score", f"{prefix}label")
    return scores


def bare_name(name: str) -> str:
    """Without what frameworks put around the name of a tool or an agent.

    >>> [bare_name(name) for name in ("execute_tool search", "running tool: search", "invoke_agent [planner]")]
    ['search', 'search', 'planner']
    """
    for prefix in _PREFIXES:
        name = name.removeprefix(prefix)
    return name.strip("[] ")


def _kind(name: str, attributes: Mapping[str, Any]) -> SpanKind:
    stated = [str(attributes[key]).lower() for key in _KIND_KEYS if key in attributes]
    if stated:
        return next(filter(None, map(_KINDS.get, stated)), None)
    if name.startswith(tuple(_PREFIXES)):
        return next(kind for prefix, kind in _PREFIXES.items() if name.startswith(prefix))
    if first(attributes, *_TOOL):
        return "tool"
    if first(attributes, *_MODEL):
        return "model"
    return "agent" if "agent_name" in attributes else None
