"""Langfuse: a downloaded trace, pages of its API, or its exports of traces, observations and scores."""

from collections.abc import Iterator

from bohm.ingest.sources import Document, LogFormat, Source, Store
from bohm.ingest.spans.span import Span, SpanKind, asked_tools, bare_name, described
from bohm.ingest.spans.storing import store_spans
from bohm.ingest.values import amount, dig, first, held_records, instant, total

_KINDS: dict[str, SpanKind] = {"AGENT": "agent", "TOOL": "tool", "GENERATION": "model", "EMBEDDING": "model"}
_TYPES = (*_KINDS, "SPAN", "EVENT", "CHAIN", "RETRIEVER", "EVALUATOR", "GUARDRAIL")
_OF_A_TRACE = ({"bookmarked"}, {"htmlPath"}, {"observations", "timestamp"})
_CONTAINERS = ("data", "traces", "trace", "observations", "scores")


def _recognises(_: Source, document: Document) -> bool:
    return any(_spans(document))


def _read(source: Source) -> Store:
    return store_spans(source, source.read_each("a record of Langfuse", lambda document, _: _spans(document)))


def _spans(record: Document) -> Iterator[Span]:
    trace = first(record, "traceId", "trace_id")
    if trace and record.get("type") in _TYPES and "id" in record:
        yield _observation(record, trace)
    elif record.keys() & {"dataType", "data_type"} and "name" in record:
        if trace:
            value = first(record, "value") if first(record, "dataType", "data_type") != "CATEGORICAL" else None
            scores = {record["name"]: first(record, "stringValue", "string_value") if value is None else value}
            id = f"score {record.get('timestamp')} {record.get('id') or record['name']}"
            yield Span(trace, id, first(record, "observationId", "observation_id"), scores=scores)
    elif "id" in record and any(record.keys() >= keys for keys in _OF_A_TRACE):
        session = first(record, "sessionId", "session_id")
        yield Span(record["id"], "trace", input=record.get("input"), session=session, record=record)
    for inner in held_records(record, _CONTAINERS):
        yield from _spans(inner)


def _observation(record: Document, trace: str) -> Span:
    name = record.get("name") or ""
    # What came by OpenTelemetry keeps its attributes, and older versions gave it no type of its own.
    attributes = dig(record, "metadata.attributes")
    told = described(name, attributes if isinstance(attributes, dict) else {})
    kind = _KINDS.get(record["type"]) or (told.get("kind") if told.get("kind") != "model" else None)
    if kind is None and name.endswith(" run"):  # an agent of Pydantic AI
        kind, name = "agent", name.removesuffix(" run")
    model = first(record, "model", "providedModelName", "provided_model_name")
    usage, costs = (first(record, f"{word}Details", f"{word}_details") or {} for word in ("usage", "cost"))
    # It writes a total of 0 where it knows no price.
    cost = amount(first(record, "totalCost", "calculatedTotalCost", "total_cost")) or None
    cost = costs.get("total", total(costs.values())) if costs else cost
    return Span(
        trace=trace,
        id=record["id"],
        parent=first(record, "parentObservationId", "parent_observation_id"),
        kind=kind,
        name=name,
        subject=model if kind == "model" else told.get("subject") or bare_name(name),
        began=instant(first(record, "startTime", "start_time")),
        ended=instant(first(record, "endTime", "end_time")),
        error=record.get("level") == "ERROR",
        prompt_tokens=_tokens(record, usage, "input", "prompt"),
        completion_tokens=_tokens(record, usage, "output", "completion"),
        cost=amount(cost),
        asks=asked_tools(record.get("output")) if kind == "model" else None,
        input=record.get("input"),
        output=record.get("output") if kind == "tool" else None,
        session=first(record, "sessionId", "session_id"),
        record=record,
    )


def _tokens(record: Document, usage: Document, side: str, older: str) -> float | None:
    """Langfuse keeps cached and reasoning tokens apart, as `input_cached` and the like. It writes 0 for unknown."""
    parts = total(count for key, count in usage.items() if side in key)
    whole = first(record, f"{side}Usage", f"{older}Tokens") or dig(record, f"usage.{side}")
    return (amount(whole) or None) if parts is None else parts


FORMAT = LogFormat("langfuse", _recognises, _read, containers=_CONTAINERS, joins_files=True)
