"""Traces of OpenTelemetry and Langfuse."""

import base64
import copy
import json
import random
from contextlib import suppress

import pytest
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import ConsoleSpanExporter, SimpleSpanProcessor

from bohm.errors import BohmError
from bohm.ingest.importing import formats, import_files
from bohm.ingest.sources import ImportOptions, Source
from bohm.ingest.spans.span import Span
from bohm.ingest.spans.tree import as_episode
from scripted import rows

START = 1_767_225_600  # 2026-01-01, in seconds
TRACE = "0af7651916cd43dd8448eb211c80319c"


def usage(prompt, completion):
    return {"gen_ai.usage.input_tokens": prompt, "gen_ai.usage.output_tokens": completion}


def operation(name, **names):
    return {"gen_ai.operation.name": name} | {f"gen_ai.{key}.name": value for key, value in names.items()}


# id, parent, name, start, end, attributes, whether it failed
SPANS = [
    (1, None, "POST /ask", 0, 10, {"session.id": "s1"}, False),
    (2, 1, "lead", 0, 9, operation("invoke_agent", agent="lead") | usage(130, 13), False),
    (3, 2, "call_llm", 1, 8, {"gen_ai.request.model": "m"} | usage(100, 10), False),
    (4, 3, "chat m", 1, 2, operation("chat") | usage(100, 10), False),
    (5, 3, "ask", 2, 8, {"openinference.span.kind": "TOOL", "tool.name": "ask", "input.value": "secret"}, False),
    (6, 5, "helper", 2, 8, {"openinference.span.kind": "AGENT"}, False),
    (
        7,
        6,
        "llm",
        3,
        4,
        {"openinference.span.kind": "LLM", "llm.token_count.prompt": 30, "llm.token_count.completion": 3},
        False,
    ),
    (8, 6, "execute_tool search", 4, 6, {}, False),
    (9, 8, "tools/call search", 4, 5, operation("execute_tool", tool="search"), True),
]
ROUTE = [(TRACE, "s1", 130, 13, 10, None)]
STEPS = [("lead", "ask", False, 30, 6), ("helper", "search", True, None, 2)]


def otlp(spans=SPANS, encode=lambda number, size: number.to_bytes(size).hex()):
    def wrapped(value):
        return {"intValue": str(value)} if isinstance(value, int) else {"stringValue": value}

    written = [
        {
            "traceId": encode(int(TRACE, 16), 16),
            "spanId": encode(id, 8),
            "parentSpanId": encode(parent, 8) if parent else "",
            "name": name,
            "startTimeUnixNano": str((START + start) * 10**9),
            "endTimeUnixNano": str((START + end) * 10**9),
            "attributes": [{"key": key, "value": wrapped(value)} for key, value in attributes.items()],
            "status": {"code": 2} if failed else {},
        }
        for id, parent, name, start, end, attributes, failed in reversed(spans)
    ]
    return {"resourceSpans": [{"resource": {"attributes": []}, "scopeSpans": [{"spans": written}]}]}


def jaeger():
    spans = [
        {
            "traceID": TRACE,
            "spanID": f"{id:016x}",
            "operationName": name,
            "references": [{"refType": "CHILD_OF", "spanID": f"{parent:016x}"}] if parent else [],
            "startTime": (START + start) * 10**6,
            "duration": (end - start) * 10**6,
            "tags": [{"key": key, "value": value} for key, value in (attributes | {"error": failed}).items()],
            "processID": "p1",
        }
        for id, parent, name, start, end, attributes, failed in SPANS
    ]
    return {"data": [{"traceID": TRACE, "spans": spans, "processes": {"p1": {"serviceName": "shop"}}}]}


def flat():
    return [
        {
            "name": name,
            "context.trace_id": TRACE.upper(),
            "context.span_id": f"{id:016x}",
            "parent_id": parent and f"{parent:016x}",
            "start_time": f"2026-01-01T00:00:{start:02}Z",
            "end_time": f"2026-01-01T00:00:{end:02}Z",
            "status_code": "ERROR" if failed else "OK",
            **{f"attributes.{key}": value for key, value in attributes.items()},
        }
        for id, parent, name, start, end, attributes, failed in SPANS
    ]


@pytest.fixture
def add(tmp_path, db):
    def write_and_import(document, /, **options):
        (tmp_path / "trace.json").write_text(json.dumps(document))
        return import_files(tmp_path / "trace.json", db, **options)

    return write_and_import


def stored(db):
    return (
        rows(db, "SELECT route_id, session, prompt_tokens, completion_tokens, latency, score FROM routes"),
        rows(db, "SELECT agent, tool, error, prompt_tokens, latency FROM steps ORDER BY step"),
    )


@pytest.mark.parametrize(
    "document",
    [otlp(), otlp(encode=lambda number, size: base64.b64encode(number.to_bytes(size)).decode()), jaeger(), flat()],
)
def test_a_trace_is_one_route_in_any_encoding_with_nothing_counted_twice(add, db, document):
    assert "--outcomes" in repr(add(document))
    assert stored(db) == (ROUTE, STEPS)
    assert b"secret" not in db.read_bytes()


def test_a_trace_that_arrives_in_parts_ends_as_the_whole_and_text_can_be_asked_for_later(add, db):
    assert [add(otlp(part)).new for part in (SPANS[6:], SPANS[:6], SPANS[6:])] == [1, 0, 0]
    assert stored(db) == (ROUTE, STEPS)
    assert rows(db, "SELECT hierarchy FROM cell_settings") == [('{"lead":["ask",{"helper":["search"]}]}',)]
    add(otlp(), text=True)
    assert rows(db, "SELECT arguments FROM steps ORDER BY step") == [("secret",), (None,)]


def test_a_trace_of_the_real_sdk_imports_with_its_evaluation(tmp_path, db):
    provider = TracerProvider(resource=Resource.create({"service.name": "shop"}))
    with (path := tmp_path / "spans.log").open("w") as file:
        provider.add_span_processor(SimpleSpanProcessor(ConsoleSpanExporter(out=file)))
        start = provider.get_tracer("test").start_as_current_span
        for score in (1.0, 0.25):
            with start("invoke_agent clerk", attributes=operation("invoke_agent", agent="clerk")) as agent:
                with start("chat m", attributes=operation("chat") | usage(12, 3)):
                    pass
                with (
                    pytest.raises(KeyError),
                    start("execute_tool find", attributes=operation("execute_tool", tool="find")),
                ):
                    raise KeyError
                evaluation = {"gen_ai.evaluation.name": "helpful", "gen_ai.evaluation.score.value": score}
                agent.add_event("gen_ai.evaluation.result", evaluation)
    assert "it has the scores helpful" in import_files(path, db).files[0].added.notes[0]
    assert import_files(path, db, columns={"passed": "helpful"}).new == 0
    found = rows(db, "SELECT route_id, driver, prompt_tokens, score FROM routes ORDER BY sequence")
    assert [route[1:] for route in found] == [("shop", 12, 1), ("shop", 12, 0.25)]
    assert found[1][0] == f"{agent.get_span_context().trace_id:032x}"
    assert rows(db, "SELECT agent, tool, error FROM steps") == [("clerk", "find", True)] * 2


def test_outcomes_join_by_trace_or_session_then_or_later_and_the_newest_rules(add, db):
    add(otlp(), outcomes=[{"session_id": "s1", "success": "yes"}, {"session_id": "other", "success": "no"}])
    assert rows(db, "SELECT passed FROM routes") == [(True,)]
    later = [{"trace_id": str(int(TRACE, 16)), "score": 0.5, "problem": "refund"}]
    assert [import_files([], db, outcomes=later).new for _ in range(2)] == [1, 0]
    assert rows(db, "SELECT score, problem FROM routes") == [(0.5, "refund")]
    with pytest.raises(BohmError, match=f"No id .* such as 'x'.*{TRACE}"):
        import_files([], db, outcomes=[{"id": "x", "passed": 1}])
    with pytest.raises(BohmError, match="row 1 and row 2 give 's1' different outcomes"):
        import_files([], db, outcomes=[{"id": "s1", "passed": 1}, {"id": "s1", "passed": 0}])


def test_traces_of_model_calls_alone_are_a_routers_picks(add, db):
    add(otlp([SPANS[0], (2, 1, "chat", 1, 2, {"gen_ai.request.model": "small"} | usage(5, 1), False)]))
    assert rows(db, "SELECT tool, prompt_tokens, (SELECT is_agent FROM cell_settings) FROM routes") == [
        ("small", 5, False)
    ]
    add(otlp(SPANS[7:]))
    assert rows(db, "SELECT tool FROM steps UNION ALL SELECT tool FROM routes") == [("search",), (None,)]
    with pytest.raises(BohmError, match="no span of a model, an agent or a tool"):
        add(otlp(SPANS[:1]), study="web")


def test_langfuse_exports_join_across_files_and_only_a_named_score_is_an_outcome(tmp_path, db):
    common = {"trace_id": "t", "start_time": "2026-01-01 00:00:00.000000"}
    files = {
        "observations": [
            common | {"id": "a", "type": "AGENT", "name": "lead", "total_cost": 0},
            common | {"id": "b", "type": "TOOL", "name": "find", "parent_observation_id": "a", "level": "ERROR"},
            common
            | {"id": "c", "type": "GENERATION", "usage_details": {"input": 5, "input_cached": 2}, "total_cost": 0.5},
        ],
        "scores": [
            {
                "id": day,
                "timestamp": f"2026-01-0{day}",
                "trace_id": "t",
                "name": "right",
                "value": value,
                "data_type": "NUMERIC",
            }
            for day, value in (("1", 0), ("2", 0.75))
        ],
    }
    for name, records in files.items():
        (tmp_path / f"{name}.jsonl").write_text("\n".join(map(json.dumps, records)))
    with pytest.raises(BohmError, match="Did you mean 'right'"):
        import_files(tmp_path, db, columns={"passed": "rihgt"})
    import_files(tmp_path, db, columns={"passed": "right"})
    assert rows(db, "SELECT prompt_tokens, cost, score FROM routes") == [(7, 0.5, 0.75)]
    assert rows(db, "SELECT agent, tool, error FROM steps") == [("lead", "find", True)]
    import_files(tmp_path, db, columns={"passed": "1-right"}, study="high is bad")
    assert rows(db, "SELECT score FROM routes WHERE study = 'high is bad'") == [(0.25,)]


def model(id, began, ended, tokens, name="chat", parent=None):
    return Span("t", id, parent, "model", name, "m", began=began, ended=ended, prompt_tokens=tokens)


@pytest.mark.parametrize(
    ("spans", "tokens"),
    [
        ([model("a", 1, 9, 50, "ChatOpenAI"), model("b", 2, 8, 50, "ChatCompletion")], 50),
        ([model("a", 1, 9, None, "ChatOpenAI"), model("b", 2, 8, 50, "ChatCompletion")], 50),
        ([model("a", 1, 9, 50), model("b", 2, 8, 50)], 100),
        ([model("a", 1, 9, None), model("b", 2, 3, 20, parent="a"), model("c", 4, 5, 30, parent="a")], 50),
        ([model("a", 1, 2, 50), model("b", 3, 4, None)], None),
    ],
)
def test_a_call_that_two_libraries_report_counts_once_and_a_gap_makes_the_total_unknown(spans, tokens):
    assert as_episode(spans, models_are_tools=False, has_grown=False).use.prompt_tokens == tokens


@pytest.mark.parametrize("document", [otlp(SPANS[6:]), jaeger()])
def test_a_damaged_trace_is_read_or_refused_but_never_crashes(tmp_path, document):
    lots = random.Random(0)
    for _ in range(15):
        holder, key = damaged = [copy.deepcopy(document)], 0
        while isinstance(holder[key], dict | list) and holder[key] and lots.random() < 0.95:
            holder = holder[key]
            key = lots.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
        holder[key] = lots.choice([None, "", "x", -1, 10**40, [], [1], {}, {"a": []}, float("nan")])
        (path := tmp_path / "damaged.json").write_text(json.dumps(damaged[0][0]))
        with suppress(BohmError):
            assert callable(formats()["spans"].read(Source(path, ImportOptions())))


def test_every_tool_span_is_a_step_whatever_its_parents_say():
    lots = random.Random(0)
    for _ in range(200):
        kinds = lots.choices(["agent", "tool", "model", None], k=12)
        spans = [
            Span("t", str(id), str(lots.randrange(15)), kind, subject=f"n{id}", cost=1) for id, kind in enumerate(kinds)
        ]
        episode = as_episode(spans, models_are_tools=False, has_grown=False)
        assert sorted(call.tool for call in episode.calls) == sorted(
            span.subject for span in spans if span.kind == "tool"
        )
        assert 1 <= episode.use.cost <= len(spans)
