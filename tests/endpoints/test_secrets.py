import json
import os

import pytest

from bohm.endpoints.secrets import Secrets
from bohm.store.access import reading
from bohm.store.schema import log_tables
from bohm.study.running import run
from scripted import error, number_of, rows, says, write_toml

KEY = "sk-canary-77"


def everything_in(db):
    with reading(db) as connection:
        return repr([connection.execute(f"FROM {table}").fetchall() for table in log_tables()])


@pytest.mark.parametrize(
    "placed",
    [
        lambda url: {"api_key_env": "CANARY_KEY"},
        lambda url: {"headers": {"api-key": "${CANARY_KEY}"}},
        lambda url: {"headers": {"X-Pass-Through": KEY, "X-Other": KEY}},
        lambda url: {"base_url": f"{url}?key={KEY}"},
        lambda url: {"base_url": f"{url}/{KEY}"},
        lambda url: {"base_url": url.replace("//", f"//user:{KEY}@")},
    ],
)
def test_key_that_a_server_echoes_is_stored_and_shown_nowhere(study, server, db, monkeypatch, caplog, placed):
    monkeypatch.setenv("CANARY_KEY", KEY)
    for library in ("httpx2", "openai", "bohm"):
        caplog.set_level("DEBUG", library)

    def echo(body, request):
        seen = f"{KEY} {request.url} {dict(request.headers)}"
        return says(seen) if len(server.bodies) < 6 else error(401, seen)

    server.script = echo
    outcome = run(study(endpoint=placed(server.url) | {"concurrency": 1}), db)
    sent = server.requests[0]
    assert KEY in f"{sent.url} {dict(sent.headers)}" or sent.headers["Authorization"].startswith("Basic")
    shown = everything_in(db) + caplog.text + str(outcome.to_json())
    assert "[hidden]" in shown and "canary" not in shown and "dXNlcjpzay1j" not in shown


def test_new_key_resumes_without_paying_again_and_the_terminal_shows_none(study, server, cli, tmp_path, monkeypatch):
    path = write_toml(tmp_path / "study.toml", study(endpoint={"api_key_env": "CANARY_KEY", "concurrency": 1}))
    server.script = lambda _, request: (
        error(401, f"\x1b[2J{request.headers['Authorization']}") if len(server.bodies) == 9 else None
    )
    failed = cli("run", path, code=1, env=os.environ | {"CANARY_KEY": KEY + "\n"})
    shown = failed.stderr + failed.stdout
    assert "incomplete" in shown and "canary" not in shown and "\x1b" not in shown
    monkeypatch.setenv("CANARY_KEY", "sk-another-one")
    assert run(path).complete and len(server.bodies) == 4 * 8 + 1


def test_openai_settings_in_the_environment_reach_no_server(study, server, db, monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, KEY)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"X-Secret: {KEY}")
    run(study(tools="a", problems=1), db)
    assert KEY not in str(dict(server.requests[0].headers)) and "Authorization" not in server.requests[0].headers


def test_placeholder_key_does_not_spoil_answers(study, server, db, monkeypatch):
    monkeypatch.setenv("SOME_KEY", "Answer")
    server.script = lambda body, _: f"Answer: {number_of(body)}"
    run(study(tools="a", problems=1, endpoint={"api_key_env": "SOME_KEY"}), db)
    assert rows(db, "SELECT passed, response LIKE 'Answer: %' FROM answers") == [(True, True)]


def test_answer_that_is_the_placeholder_key_passes_also_when_regraded(study, server, db, tmp_path, monkeypatch):
    monkeypatch.setenv("SOME_KEY", "anything")
    server.script = lambda *_: "Answer: anything"
    settings = study(tools="a", problems=1, endpoint={"api_key_env": "SOME_KEY"})
    settings["benchmarks"]["numbers"]["grader"] = "exact"
    for key, passed, offline in (("anything", True, False), ("nothing", False, True), ("Anything", True, True)):
        (tmp_path / "problems.jsonl").write_text(json.dumps({"id": 1, "question": "Problem #1", "answer": key}))
        run(settings, db, offline=offline)
        assert rows(db, "SELECT passed, response FROM answers") == [(passed, "Answer: anything")]
        monkeypatch.delenv("SOME_KEY", raising=False)
    assert len(server.bodies) == 1


@pytest.mark.parametrize("key", ["anything", "PASSWORD", "not-needed", "dummy_key", "12345678", "test1234"])
def test_plain_key_is_hidden_only_where_it_is_given_as_one(key):
    secrets = Secrets(frozenset({key}))
    for text in (f"Answer: {key}", f"The key: {key}", json.dumps({"answer": key}), f"?q={key}"):
        assert secrets.scrub(text) == text
    echoes = [f"Bearer {key}", f"X-Api-Key: {key}", f"/v1?key={key}", f"http://me:{key}@host", str({"Api-Key": key})]
    for text in (*echoes, json.dumps({"api_key": key})):
        assert key not in secrets.scrub(text)
    assert key not in secrets.scrub_message(f"{key} is wrong")


@pytest.mark.parametrize("key", [KEY, "sk-letters", "hunter2024", "qXzRvTpLmW", "correct-horse-battery", "4" * 13])
def test_any_other_key_is_hidden_everywhere(key):
    assert Secrets(frozenset({key})).scrub(f"Answer: {key}") == "Answer: [hidden]"


def test_tool_named_after_a_part_of_the_address_can_still_be_picked(study, server, db):
    run(study(tools=["qwen2.5-14b", "b"], endpoint={"base_url": f"{server.url}/qwen2.5-14b"}), db)
    assert rows(db, "SELECT count(*) - count(tool), max(tool) FROM routes") == [(0, "qwen2.5-14b")]


def test_key_in_a_functions_exception_is_hidden(study, db, monkeypatch, caplog):
    monkeypatch.setenv("OTHER_API_KEY", KEY)
    settings = study()
    settings["tools"]["a"] = {"function": lambda problem: {}[f"?key={KEY}"], "version": "1"}
    assert "KeyError" in run(settings, db).problems[0]
    assert "canary" not in everything_in(db) + caplog.text


@pytest.mark.parametrize(
    ("placed", "variable", "is_another_server"),
    [
        (lambda url: {"base_url": url + "/${GATEWAY_KEY}"}, "GATEWAY_KEY", False),
        (lambda url: {"headers": {"api-key": "${ANY}"}}, "ANY", False),
        (lambda url: {"headers": {"x-portkey-provider": "${PROVIDER}"}}, "PROVIDER", True),
    ],
)
def test_new_key_is_the_same_server_but_a_new_provider_is_not(
    study, server, db, monkeypatch, placed, variable, is_another_server
):
    calls = []
    for value in ("first", "second"):
        monkeypatch.setenv(variable, value)
        calls.append(run(study(tools="a", problems=1, endpoint=placed(server.url)), db).calls)
    assert calls == [1, is_another_server]
