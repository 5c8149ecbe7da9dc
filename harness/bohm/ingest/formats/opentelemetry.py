"""OpenTelemetry spans: OTLP JSON, Tempo, Jaeger, Zipkin, and flat dumps such as the SDK's own."""

import base64
import re
from collections.abc import Iterator
from typing import Any

from bohm.ingest.sources import Document, LogFormat, Source, Store
from bohm.ingest.spans.span import Span, described, evaluations
from bohm.ingest.spans.storing import store_spans
from bohm.ingest.values import first, held_records, instant

_OF_OTLP = ("resourceSpans", "resource_spans", "scopeSpans", "scope_spans", "instrumentationLibrarySpans")
_CONTAINERS = (*_OF_OTLP, "batches", "spans", "data", "trace", "traces", "result")
_SIGNALS = ("resourceSpans", "resourceLogs", "resourceMetrics")
_TRACE = ("traceId", "trace_id", "traceID", "context.trace_id", "TraceId")
_SPAN = ("spanId", "span_id", "spanID", "context.span_id", "SpanId")
_PARENT = ("parentSpanId", "parent_span_id", "parent_id", "parentId", "parentSpanID", "ParentSpanId")
_NAME = ("name", "operationName", "SpanName")
_HEX = re.compile("(0x)?[0-9a-fA-F]{16,}")


def _recognises(_: Source, document: Document) -> bool:
    names = (first(span, *_NAME) for span, _ in _walk(document, None))
    return not document.keys().isdisjoint(_SIGNALS) or any(names)


def _read(source: Source) -> Store:
    return store_spans(source, source.read_each("OpenTelemetry spans", lambda document, _: _spans(document)))


def _spans(document: Document) -> Iterator[Span]:
    # A collector may write its logs and metrics to the same file, and a long list ends in a piece with no spans.
    if document.keys().isdisjoint((*_CONTAINERS, *_SIGNALS)) and not _is_span(document):
        raise ValueError("it has no trace id and span id")
    return (_span(span, service) for span, service in _walk(document, None))


def _is_span(record: Document) -> bool:
    ids = _ids(record)
    return first(ids, *_TRACE) is not None and (first(ids, *_SPAN) is not None or ("id" in ids and "duration" in ids))


def _ids(span: Document) -> Document:
    context = span.get("context")
    return context if isinstance(context, dict) and "span_id" in context else span


def _walk(record: Document, service: Any) -> Iterator[tuple[Document, Any]]:
    """Each span, with its service's name."""
    if resource := record.get("resource") or record.get("process"):
        service = resource.get("serviceName") or _attributes(resource.get("attributes")).get("service.name")
    if _is_span(record):
        yield record, service
        return
    processes = record.get("processes") or {}
    for inner in held_records(record, _CONTAINERS):
        yield from _walk(inner, processes.get(inner.get("processID"), {}).get("serviceName", service))


def _span(span: Document, service: Any) -> Span:
    attributes = _attributes(first(span, "attributes", "tags", "SpanAttributes"))
    if not attributes:  # a data frame's row has a column for each
        named = ((key, value) for key, value in span.items() if key.startswith("attributes.") and value is not None)
        attributes = {key.removeprefix("attributes."): value for key, value in named}
    if kind := span.get("span_kind"):
        attributes.setdefault("openinference.span.kind", kind)
    scores = evaluations(attributes)
    for event in first(span, "events", "span_events", "logs") or ():
        scores |= evaluations(_attributes(first(event, "attributes", "fields")))
    began, ended = _times(span)
    return Span(
        trace=_id(first(_ids(span), *_TRACE), 32),
        id=_id(first(_ids(span), *_SPAN, "id"), 16),
        parent=None if (parent := _parent(span)) is None else _id(parent, 16),
        service=None if str(service).startswith("unknown_service") else service,
        began=began,
        ended=ended,
        error=_is_error(span, attributes),
        scores=scores,
        record=attributes,
        **described(first(span, *_NAME) or "", attributes),
    )


def _attributes(given: Any) -> Document:
    """From an object, nested or not, or a list of keys and values. OTLP wraps each value in an object."""
    if isinstance(given, list):
        return {
            pair["key"]: next(iter(value.values()), None) if type(value := pair.get("value")) is dict else value
            for pair in given
        }
    flat = {}
    for key, value in (given or {}).items():
        flat[key] = value
        if isinstance(value, dict):
            flat |= {f"{key}.{inner}": held for inner, held in _attributes(value).items()}
    return flat


def _id(given: int | str, digits: int) -> str:
    """As lower-case hex, from that, a number or base64. Any other id stays as it is."""
    if isinstance(given, int):
        return f"{given:0{digits}x}"
    if given.endswith("=") and len(given) == digits * 3 // 4:
        return base64.b64decode(given, altchars=b"-_").hex()
    return given.removeprefix("0x").lower() if _HEX.fullmatch(given) else given


def _parent(span: Document) -> Any:
    if (parent := first(span, *_PARENT)) is not None:
        return parent
    above = first(span, "parent", "parentSpanContext") or next(iter(span.get("references") or ()), None)
    return first(above, *_SPAN) if isinstance(above, dict) else above


def _times(span: Document) -> tuple[int | None, int | None]:
    if (began := first(span, "startTimeUnixNano", "start_time_unix_nano")) is not None:
        ended = first(span, "endTimeUnixNano", "end_time_unix_nano") or 0
        return int(began) // 1000 or None, int(ended) // 1000 or None
    began, ended = (
        instant(time[0] + time[1] / 1e9 if isinstance(time, list) else time)  # JavaScript's seconds and nanoseconds
        for time in (first(span, "start_time", "startTime", "timestamp"), first(span, "end_time", "endTime"))
    )
    if began and not ended and isinstance(microseconds := span.get("duration"), int | float):
        ended = began + round(microseconds)
    return began, ended


def _is_error(span: Document, attributes: Document) -> bool:
    status = first(span, "status", "status_code", "StatusCode") or attributes.get("otel.status_code")
    code = str(first(status, "code", "status_code") if isinstance(status, dict) else status).upper()
    is_tagged = "error.type" in attributes or attributes.get("error") in (True, "true")
    return code == "2" or code.endswith("ERROR") or is_tagged


FORMAT = LogFormat("spans", _recognises, _read, containers=_CONTAINERS, joins_files=True)
