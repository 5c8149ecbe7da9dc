"""Who may spend through the proxy, what it gives away, and how much it takes on."""

import asyncio
import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

import bohm
from bohm.endpoints.settings import ModelSettings
from bohm.proxy.chat import Chat
from bohm.proxy.conversations import Conversation, Conversations, marks_left, marks_sought
from bohm.proxy.refusal import Refusal
from proxied import END, event, eventually, sse, streamed
from scripted import error, rows

KEY = "sk-upstream-4f9a77c2e1"


def test_any_address_but_loopback_needs_a_key(serve, db):
    for host in ("0.0.0.0", "::"):
        with pytest.raises(bohm.BohmError, match="BOHM_API_KEY"):
            serve(host=host)
    assert not db.exists() and serve().url.startswith("http://127.0.0.1:")


def test_with_a_key_every_path_needs_it(serve, server, monkeypatch):
    monkeypatch.setenv("BOHM_API_KEY", "the-proxy-key")
    client = serve()
    refused = (
        client.ask(),
        client.ask(headers={"Authorization": "Bearer x"}),
        client.get("models"),
        client.post("feedback"),
    )
    assert [reply.status_code for reply in refused] == [401] * 4 and not server.bodies
    assert client.ask(headers={"Authorization": "Bearer the-proxy-key", "Host": "proxy.example"}).is_success


def test_a_web_page_cannot_spend(serve, server):
    client = serve()
    for headers, status in [
        ({"Origin": "https://page.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Host": "page.example:8420"}, 403),
        ({"Host": "127.0.0.1.page.example"}, 403),
        ({"Content-Type": "text/plain"}, 415),
        ({"Content-Type": "text/plain; application/json"}, 415),
    ]:
        assert client.ask(headers=headers).status_code == status, headers
    asking_first = client.options("chat/completions", headers={"Origin": "https://page.example"})
    assert "access-control-allow-origin" not in asking_first.headers and not server.bodies


def test_keys_cross_in_neither_direction_and_no_text_is_stored(serve, server, db, monkeypatch, caplog):
    monkeypatch.setenv("UPSTREAM_KEY", KEY)
    echo = event(content=f"Yours is {KEY}")
    scripts = [
        lambda *_: f"Yours is {KEY}",
        lambda *_: error(401, f"Wrong key {KEY}", headers={"X-Seen": KEY}),
        lambda *_: error(400, f"Odd: {KEY} in my private words"),
        lambda _, request: streamed(request, [echo[:60], lambda: asyncio.sleep(0.02), echo[60:], *END]),
        lambda _, request: streamed(request, [event(content="A"), sse({"error": {"message": KEY}})]),
    ]
    client = serve(endpoint={"api_key_env": "UPSTREAM_KEY", "query": {"api-version": "1"}})
    own = {"Authorization": "Bearer mine", "Cookie": "mine", "X-Api-Key": "mine"}
    for place, server.script in enumerate(scripts):
        reply = client.ask("my private words", headers=own, stream=place > 2)
        assert "[hidden]" in reply.text and KEY not in reply.text + str(reply.headers.items())
    assert {request.headers["Authorization"] for request in server.requests} == {f"Bearer {KEY}"}
    assert {request.path_qs for request in server.requests} == {"/v1/chat/completions?api-version=1"}
    assert not any("mine" in value for request in server.requests for value in request.headers.values())
    client.proxy.close()
    stored = str([rows(db, f"FROM {table}") for table in ("route_log", "step_log", "cell_log", "call_log")])
    assert KEY not in stored + caplog.text and "private" not in stored


def test_text_is_stored_when_asked_for(serve, db):
    client = serve(store_text=True)
    client.ask(
        messages=[{"role": "user", "content": [{"type": "text", "text": "What is this?"}, {"type": "image_url"}]}]
    )
    client.proxy.close()
    assert rows(db, "SELECT text FROM routes") == [("What is this?",)]


def test_a_body_that_is_too_large_or_no_request_is_refused(serve, server):
    client = serve(max_body_mb=0.01)
    json = {"Content-Type": "application/json"}
    assert client.ask("x" * 11_000).status_code == 413
    assert client.post("chat/completions", content=iter([b" " * 6000] * 2), headers=json).status_code == 413
    for body in (b"", b"[]", b"\xff", b"[" * 9000, b'{"model": "bohm"}', b'{"model": "bohm", "messages": ["Hi"]}'):
        assert client.post("chat/completions", content=body, headers=json).status_code == 400
    assert not server.bodies and client.ask("x" * 10_000).is_success


JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 9) | st.sampled_from(["user", "assistant", "text"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["id", "text"]), inner),
    max_leaves=4,
)
MESSAGES = st.lists(st.fixed_dictionaries(dict.fromkeys(["role", "content", "tool_calls"], JSON)), min_size=1)


@given(MESSAGES, st.dictionaries(st.sampled_from(["stream", "stream_options", "n", "max_tokens"]), JSON, max_size=1))
def test_any_json_is_a_request_or_is_refused(messages, fields):
    try:
        chat = Chat.read({"model": "bohm", "messages": messages} | fields, {})
    except Refusal as refusal:
        assert refusal.message.startswith(tuple(fields))
    else:
        body = chat.body_for(ModelSettings(endpoint="e", model="m"), "max_tokens", capped=False, counted=True)
        assert body["messages"] == messages and isinstance(chat.text, str)
        assert len(marks_sought(chat)) in (0, len(marks_left(chat, messages[0])))


def test_requests_past_the_limit_get_429_and_a_client_that_leaves_cancels_its_call(serve, server, db):
    server.script = lambda *_: asyncio.sleep(60)
    client = serve(max_requests=2)
    waiting = [client.without_reading(stream=stream) for stream in (False, True)]
    eventually(lambda: server.in_flight == 2)
    assert client.ask().status_code == 429
    for connection in waiting:
        connection.close()
    eventually(lambda: server.in_flight == 0)
    server.script = lambda *_: "Room again"
    assert client.ask().is_success
    client.proxy.close()
    assert rows(db, "SELECT count(*), count(cost), count(passed) FROM routes") == [(3, 1, 0)]


def test_a_client_that_does_not_read_holds_its_stream_back_and_is_cut_off(serve, server, monkeypatch):
    monkeypatch.setattr("bohm.proxy.door.CLIENT_SECONDS", 1)
    sent, piece = itertools.count(), event(content="x" * 2**16)
    server.script = lambda _, request: streamed(request, (piece for _ in sent))
    with serve().without_reading(stream=True):
        eventually(lambda: server.bodies and not server.in_flight)
    assert next(sent) < 1000  # what the sockets on the way can hold, of a stream without end


def test_only_the_newest_turns_are_kept(monkeypatch):
    monkeypatch.setattr("bohm.proxy.conversations.KEPT_TURNS", 10)
    conversations = Conversations()
    for turn in range(100):
        conversations.remember(range(3 * turn, 3 * turn + 3), Conversation(str(turn), "a", 0.5, 1.0))
    assert conversations.find([3 * 89 + 2]) is None and conversations.find([3 * 90]).problem == "90"
    conversations.close()
