"""Requests through the proxy, as the stock client makes them."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import openai
import pytest
from aiohttp import web
from hypothesis import given
from hypothesis import strategies as st

import bohm
from bohm.proxy.streams import EventReader
from proxied import END, event, eventually, said, sse, streamed, tool_of
from scripted import error, rows, says

CALL = {"id": "call_1", "type": "function", "function": {"name": "add", "arguments": '{"a": 1}'}}


def preferring(tool, others="b"):
    policy = bohm.Policy([tool, *others])
    for _ in range(200):
        policy.report(tool, True)
        for other in others:
            policy.report(other, False)
    return {"policy": policy, "explore": False}


def test_the_stock_client_lists_models_and_gets_tool_calls_and_unknown_fields(serve, server, db):
    server.script = lambda *_: says(None, "tool_calls", tool_calls=[CALL], signature="kept")
    client = serve()
    assert [model.id for model in client.sdk.models.list()] == ["bohm", "a", "b"]
    assert client.sdk.models.retrieve("bohm").id == "bohm"
    tools = [{"type": "function", "function": {"name": "add"}}]
    raw = client.sdk.chat.completions.with_raw_response.create(
        model="bohm", messages=said("1 + 1?"), tools=tools, extra_body={"novel": [1]}
    )
    message, tool = raw.parse().choices[0].message, raw.headers["x-bohm-tool"]
    assert (message.tool_calls[0].id, message.signature) == ("call_1", "kept")
    assert server.bodies == [{"model": tool, "messages": said("1 + 1?"), "tools": tools, "novel": [1]}]
    client.proxy.close()
    columns = "route_id, origin, tool, propensity, prompt_tokens, completion_tokens, cost, latency > 0, passed, text"
    expected = raw.headers["x-bohm-route-id"], "proxy", tool, 0.5, 100, 10, 120e-6, True, None, None
    assert rows(db, f"SELECT {columns} FROM routes") == [expected]


def test_the_study_fills_in_only_what_it_sets_and_the_client_left_out(serve, server):
    tools = {
        "a": {"system": "Be brief.", "temperature": 0.3, "max_tokens": 50, "extra_body": {"top_k": 4}},
        "b": {"temperature": "omit"},
    }
    client = serve(tools, {"max_tokens_field": "max_completion_tokens"})
    own = [{"role": "system", "content": "Be long."}, *said("Hello")]
    client.ask(model="a")
    client.ask(model="a", messages=own, temperature=1, max_tokens=9)
    client.ask(model="b", temperature=1)
    brief = [{"role": "system", "content": "Be brief."}, *said("Hello")]
    assert server.bodies == [
        {"model": "a", "messages": brief, "temperature": 0.3, "max_completion_tokens": 50, "top_k": 4},
        {"model": "a", "messages": own, "temperature": 1, "max_completion_tokens": 9, "top_k": 4},
        {"model": "b", "messages": said("Hello")},
    ]


def test_a_stream_is_passed_on_as_it_comes_and_its_usage_only_if_asked_for(serve, server, db):
    seen = []

    async def until_seen():
        while not seen:
            await asyncio.sleep(0.01)

    pieces = [event(content="Hé"), until_seen, b": alive\n\n", event(tool_calls=[CALL | {"index": 0}], odd=1), *END]
    server.script = lambda _, request: streamed(request, pieces)
    client = serve()
    for chunk in client.sdk.chat.completions.create(model="bohm", messages=said("Hi"), stream=True):
        seen.append(chunk.choices[0].delta)
    assert (seen[0].content, seen[1].tool_calls[0].id, seen[1].odd, len(seen)) == ("Hé", "call_1", 1, 3)
    asked = client.ask(stream=True, stream_options={"include_usage": True})
    assert asked.content == b"".join(piece for piece in pieces if not callable(piece))
    client.proxy.close()
    assert rows(db, "SELECT prompt_tokens, completion_tokens, cost FROM routes") == [(7, 3, 13e-6)] * 2


@given(st.lists(st.integers(1, 40), min_size=1), st.sampled_from([b"\n", b"\r\n"]))
def test_a_stream_reads_the_same_however_it_is_cut(sizes, newline):
    whole = b"".join([event(content="é😀 sk-1234"), b": alive\n\n", *END])
    data, given_on = whole.replace(b"\n", newline), b""
    reader = EventReader(lambda text: text.replace("sk-1234", "[hidden]"), True)
    while data:
        size = sizes[len(data) % len(sizes)]
        given_on, data = given_on + reader.feed(data[:size]), data[size:]
    assert given_on + reader.feed(b"") == whole.replace(b"sk-1234", b"[hidden]")
    assert (reader.outcome().completion_tokens, reader.message["content"]) == (3, "é😀 [hidden]")


@given(
    st.lists(
        st.sampled_from([*END, b"data:", b"\n", b"\r", b"{", b"[1]", sse({"choices": [{"delta": 1}]})]) | st.binary()
    )
)
def test_any_bytes_in_a_stream_come_to_an_outcome(pieces):
    reader = EventReader(str, False)
    given_on = b"".join(map(reader.feed, [*pieces, b""]))
    assert reader.outcome() and (not given_on or given_on.endswith(b"\n\n"))


def test_a_server_that_cannot_stream_or_count_a_stream_still_serves_one(serve, server):
    server.script = lambda body, _: error(400, "Unknown: stream_options") if "stream_options" in body else "Whole"
    client = serve("a")
    for _ in range(2):
        [chunk] = client.sdk.chat.completions.create(model="bohm", messages=said("Hi"), stream=True)
        assert (chunk.choices[0].delta.content, chunk.choices[0].finish_reason) == ("Whole", "stop")
    assert len(server.bodies) == 3


def test_a_model_that_fails_before_its_first_byte_is_failed_over_and_not_marked_down(serve, server, db, monkeypatch):
    monkeypatch.setattr("bohm.proxy.models.FIRST_REST", 0)
    outages = {
        "500": lambda _: error(500),
        "429": lambda _: error(429),
        "bad key": lambda _: error(401),
        "junk": lambda _: web.Response(text="<html>"),
        "error in a 200": lambda _: error(200, "overloaded", code=503),
        "reset": lambda request: request.transport.abort() or web.Response(),
        "stall": lambda _: asyncio.sleep(30),
        "error event": lambda request: streamed(request, [b": alive\n\n", sse({"error": {"message": "no"}})]),
        "empty stream": lambda request: streamed(request, [END[-1]]),
    }

    def script(body, request):
        if body["model"] == "a":
            return outages[body["messages"][0]["content"]](request)
        return streamed(request, [event(content="B"), *END]) if body["stream"] else "B"

    server.script = script
    client = serve(endpoint={"timeout": 1}, **preferring("a"))
    for outage in outages:
        for stream in (False, True):
            reply = client.ask(outage, stream=stream)
            assert tool_of(reply) == "b" and '"B"' in reply.text and "error" not in reply.text, outage
            client.rate(reply, passed=False)
    client.proxy.close()
    assert rows(db, "SELECT tool, passed, propensity, count(*) FROM routes GROUP BY ALL") == [("b", False, None, 18)]
    assert rows(db, "SELECT count(*) FROM routes WHERE cost ISNULL") == [
        (4,)
    ]  # a stalled or dropped call may be billed
    steps = rows(db, "SELECT step, tool, error, count(*) FROM steps GROUP BY ALL ORDER BY ALL")
    assert steps == [(0, "a", True, 18), (1, "b", False, 18)]


def test_a_failing_model_rests_and_then_gets_its_traffic_back(serve, server, monkeypatch):
    server.script = lambda body, _: error(503, headers={"Retry-After": "50"}) if body["model"] == "a" else "B"
    client = serve(**preferring("a"))
    assert client.shares(5) == {"a": 0, "b": 1}
    assert [body["model"] for body in server.bodies].count("a") == 1
    server.script = lambda *_: "Back"
    assert tool_of(client.ask(model="a")) == "a"
    assert client.shares(5) == {"a": 1, "b": 0}


def test_an_outage_of_every_model_or_in_mid_stream_is_an_error_and_takes_no_feedback(serve, server, db):
    client = serve()
    server.script = lambda *_: error(500, "on fire")
    down = client.ask()
    assert down.status_code == 502 and "on fire" in down.json()["error"]["message"]
    server.script = lambda _, request: streamed(request, [event(content="Half")])
    cut = client.ask(stream=True)
    assert "Half" in cut.text and "[DONE]" not in cut.text
    with pytest.raises(openai.APIError, match="broke off"):
        list(client.sdk.chat.completions.create(model="bohm", messages=said("Hi"), stream=True))
    assert [client.rate(reply, passed=False).status_code for reply in (down, cut)] == [422, 422]
    client.proxy.close()
    with serve().proxy as again:
        assert client.post(
            f"{again.url}/feedback", json={"route_id": cut.headers["x-bohm-route-id"], "score": 0}
        ).is_error
    assert rows(db, "SELECT passed, status, cost FROM routes ORDER BY sequence") == [
        (None, "unknown", cost) for cost in (0, None, None)
    ]


def test_a_bad_request_gets_the_servers_own_error_and_puts_no_model_to_rest(serve, server):
    def script(body, _):
        if "tools" in body and body["model"] == "a":
            return error(400, "a does not support tools")
        return error(400, "Odd role", code="odd") if body["messages"][0]["role"] == "odd" else "Fine"

    server.script = script
    client = serve(**preferring("a"))
    refused = client.ask(messages=[{"role": "odd"}])
    assert (refused.status_code, refused.json()["error"]["code"], len(server.bodies)) == (400, "odd", 1)
    assert [tool_of(client.ask(tools=[])), tool_of(client.ask())] == ["b", "a"]


def test_a_conversation_stays_with_its_model_also_after_a_restart(serve, server, db):
    def script(body, request):
        text = f"I am {body['model']}"
        return streamed(request, [event(content=text[:3]), event(content=text[3:]), *END]) if "stream" in body else text

    server.script = script
    client = serve("abcd")
    first = [tool_of(client.ask("Hi", **({"stream": True} if n % 2 else {}))) for n in range(12)]
    assert len(set(first)) > 1  # the same question again is a new conversation
    assert [tool_of(client.ask("Hi", f"I am {tool}", f"More {n}")) for n, tool in enumerate(first)] == first
    sessions = [tool_of(client.ask(f"One {n}", headers={"x-bohm-session": f"s{n}"})) for n in range(6)]
    rewritten = [tool_of(client.ask(f"Own {n}")) for n in range(6)]
    client.proxy.close()

    client = serve("abcd")
    trimmed = [tool_of(client.ask(f"More {n}", f"I am {tool}", "And?")) for n, tool in enumerate(first)]
    assert trimmed == first
    assert [tool_of(client.ask("Two", headers={"x-bohm-session": f"s{n}"})) for n in range(6)] == sessions
    assert [tool_of(client.ask(f"Own {n}", "(left out)", "Go on")) for n in range(6)] == rewritten
    assert len({tool_of(client.ask("An example", "Its answer", f"Case {n}")) for n in range(20)}) > 1
    client.proxy.close()
    assert rows(db, "FROM routes WHERE propensity ISNULL OR abs(propensity - 0.25) > 0.05") == []
    assert rows(db, "FROM routes SELECT problem GROUP BY ALL HAVING count(DISTINCT (tool, propensity)) > 1") == []


def test_a_tool_result_goes_back_to_the_model_that_called_for_it(serve, server):
    server.script = lambda body, _: says(None, "tool_calls", tool_calls=[CALL | {"id": f"by_{body['model']}"}])
    client = serve("abcd")
    replies = [client.ask("Add") for _ in range(10)]
    for reply in replies:
        message = reply.json()["choices"][0]["message"]
        result = {"role": "tool", "tool_call_id": message["tool_calls"][0]["id"], "content": "2"}
        assert tool_of(client.ask(messages=[*said("Add"), message, result])) == tool_of(reply)


def test_requests_that_name_their_model_are_kept_apart(serve, db):
    client = serve()
    assert client.rate(client.ask(model="b"), passed=True).is_success and client.ask().is_success
    missing = client.ask(model="bhom")
    assert missing.status_code == 404 and "'bohm'" in missing.text
    client.proxy.close()
    assert rows(db, "SELECT driver, propensity, passed FROM routes ORDER BY 1") == [
        ("caller", None, True),
        ("proxy", 0.5, None),
    ]


def test_an_endpoints_concurrency_holds_even_when_waiting_clients_leave(serve, server):
    server.script = lambda *_: asyncio.sleep(0.03, "Done")
    client = serve(endpoint={"concurrency": 2})
    with ThreadPoolExecutor(8) as pool:
        replies = pool.map(lambda _: client.ask(), range(16))
        assert all(reply.is_success for reply in replies) and server.peak == 2
    for connection in [client.without_reading() for _ in range(8)]:
        connection.close()
    eventually(lambda: not server.in_flight)
    assert client.ask().is_success
