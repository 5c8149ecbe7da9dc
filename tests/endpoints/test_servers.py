"""How real servers behave, each played by a server on loopback."""

import asyncio
import json
import random
import time
from collections import Counter
from email.utils import formatdate
from itertools import pairwise

import httpx2
import pytest
from aiohttp import web

from bohm.endpoints.responses import waiting_hint
from bohm.simulated.server import serving
from bohm.study.running import run
from scripted import Server, error, menu_of, number_of, results, rows, says, usual_text

pytestmark = pytest.mark.usefixtures("quick_retries")


def reset(body, request):
    request.transport.abort()
    return web.Response()


async def drip(body, request):
    response = web.StreamResponse()
    await response.prepare(request)
    for _ in range(200):
        await response.write(b"\n")
        await asyncio.sleep(0.05)
    return response


PASSING_FAULTS = {
    "429": lambda *_: error(429, "You exceeded your quota of requests per minute"),
    "429 in ms": lambda *_: error(429, headers={"retry-after-ms": "5"}),
    "429 with junk": lambda *_: error(429, headers={"Retry-After": "soon"}),
    "429 with a past date": lambda *_: error(429, headers={"Retry-After": formatdate(0, usegmt=True)}),
    "402 with a hint": lambda *_: error(402, headers={"Retry-After": "0.01"}),
    "500": lambda *_: error(500),
    "502 in HTML": lambda *_: web.Response(status=502, text="<html>Bad gateway</html>"),
    "503": lambda *_: web.json_response({"message": "queue full"}, status=503),
    "error in a 200": lambda *_: error(200, code=502),
    "error in a choice": lambda *_: web.json_response(
        {"choices": [{"message": {"content": "1"}, "error": {"code": 500}}]}
    ),
    "nothing generated": lambda *_: says(None, None, usage=(0, 0)),
    "empty choices": lambda *_: web.json_response({"choices": []}),
    "no choices": lambda *_: web.json_response({}),
    "aborted": lambda *_: says("The maximum context length was not found", "abort", usage=None),
    "whitespace": lambda *_: web.Response(text="\n\n  "),
    "bytes": lambda *_: web.Response(body=b"\xff\x00{"),
    "bad gzip": lambda *_: web.Response(body=b"{}", headers={"Content-Encoding": "gzip"}),
    "reset": reset,
}


@pytest.fixture
def one_call(study):
    return lambda **endpoint: study(tools="a", problems=1, endpoint=endpoint)


@pytest.fixture
def tools_for(study):
    """A study of one problem and no picks, with a tool and a model named after each case."""

    def settings(cases, **endpoint):
        first = {"function": lambda problem, menu: menu[0], "version": "1"}
        chosen = study(tools=list(cases), problems=1, coalitions="none", endpoint=endpoint)
        return chosen | {"drivers": {"first": first}}

    return settings


def test_passing_fault_is_retried_by_one_layer(tools_for, server, db):
    faults = dict(PASSING_FAULTS)
    server.script = lambda body, request: faults.pop(body["model"], lambda *_: None)(body, request)
    assert run(tools_for(PASSING_FAULTS), db).complete and len(server.bodies) == 2 * len(PASSING_FAULTS)
    assert dict(rows(db, "SELECT actor, attempts FROM calls WHERE status = 'ok' AND endpoint NOTNULL")) == (
        dict.fromkeys(PASSING_FAULTS, 2)
    )


def test_only_the_endpoints_timeout_ends_a_call_and_an_endless_drip_does_not_put_it_off(
    one_call, server, db, monkeypatch
):
    monkeypatch.setattr("openai._base_client.DEFAULT_TIMEOUT", httpx2.Timeout(0.01))
    server.script = lambda *sent: drip(*sent) if len(server.bodies) == 1 else asyncio.sleep(0.05)
    assert run(one_call(timeout=0.7), db).complete
    assert rows(db, "SELECT DISTINCT reason LIKE 'no reply within 0.7 s%' FROM attempt_log") == [(True,)]


def test_with_a_fifth_of_calls_failing_results_equal_a_clean_runs(study, server, db, tmp_path):
    settings, dice = study(tools="abcd", problems=8, read_back=True), random.Random(1)
    clean = run(settings, tmp_path / "clean.duckdb")
    server.take()
    server.script = lambda *sent: dice.choice([*PASSING_FAULTS.values()])(*sent) if dice.random() < 0.2 else None
    flaky = run(settings, db)
    assert flaky.complete and flaky.calls == clean.calls < 0.9 * len(server.bodies)
    assert results(db) == results(tmp_path / "clean.duckdb")


def test_waiting_hint_is_obeyed(one_call, server, db):
    server.script = lambda *_: error(429, headers={"Retry-After": "0.2"}) if len(server.bodies) == 1 else None
    run(one_call(), db)
    assert server.times[1] - server.times[0] >= 0.2
    assert waiting_hint({"retry-after-ms": "300"}) == 0.3
    assert 20 < waiting_hint({"retry-after": formatdate(time.time() + 30, usegmt=True)}) <= 30


HOPELESS = [
    (lambda: error(401, "Incorrect API key"), "api_key_env"),
    (lambda: error(404, "model 'a' not found"), "model's name"),
    (lambda: error(400, "model 'a' not found"), "model's name"),
    (lambda: web.Response(status=404, text="404 page not found"), "base_url"),
    (lambda: web.Response(status=307, headers={"Location": "/elsewhere"}), "base_url"),
    (lambda: error(429, code="insufficient_quota"), "credit"),
    (lambda: error(402), "credit"),
    (lambda: error(400, "Your credit balance is too low"), "credit"),
    (lambda: error(403, "Your account was flagged, and is suspended"), "Ask the provider"),
    (lambda: error(200, code=402), "credit"),
    (lambda: error(422, type="budget_exceeded"), "credit"),
    (lambda: error(400, "Thinking mode does not support this tool_choice"), "pick"),
    (lambda: error(400, "Unrecognized request argument supplied: context_length"), "Remove that setting"),
    (lambda: error(422, "`inputs` tokens + `max_new_tokens` must be <= 1025"), "Lower max_tokens"),
    (lambda: error(400, "Use 'max_completion_tokens' instead."), "max_tokens_field"),
    (lambda: error(400, "This model's maximum context length is 1024 tokens"), "Lower max_tokens"),
]


def test_hopeless_fault_stops_its_endpoint_at_once_with_one_message(tools_for, server, db, caplog):
    names = [str(case) for case in range(len(HOPELESS))]
    server.script = lambda body, _: HOPELESS[int(body["model"])][0]()
    settings = tools_for(names) | {"problems": 5}
    settings["endpoints"] = {name: {"base_url": server.url, "concurrency": 2} for name in names}
    settings["tools"] = {name: {"endpoint": name, "model": name} for name in names}
    outcome = run(settings, db)
    assert max(Counter(body["model"] for body in server.bodies).values()) <= 2
    assert not outcome.complete and caplog.messages == list(outcome.problems)
    for name, (_, advice) in zip(names, HOPELESS, strict=True):
        assert [advice in said for said in outcome.problems if f"endpoint '{name}'" in said] == [True]
    assert len(outcome.problems) == len(names) and rows(db, "SELECT count(passed) FROM routes") == [(0,)]


OWN_OUTCOMES = [
    (lambda: error(400, code="context_length_exceeded"), "too_long"),
    (lambda: web.json_response({"message": "maximum context length is 8192 tokens"}, status=400), "too_long"),
    (lambda: error(400, "request exceeds the limit", type="exceed_context_size_error"), "too_long"),
    (lambda: error(400, "request (5000 tokens) exceeds the available context size (4096 tokens)"), "too_long"),
    (lambda: error(400, "Failed to call a function", code="tool_use_failed"), "unparsed"),
    (lambda: error(400, code="content_filter"), "refused"),
    (lambda: error(403, "Your input was flagged by moderation"), "refused"),
    (lambda: says("Answer", "content_filter"), "refused"),
    (lambda: says(None, refusal="I cannot help with that."), "refused"),
    (lambda: says(None), "unparsed"),
    (lambda: error(400, "max_tokens or model output limit was reached"), "truncated"),
    (lambda: says("", "length", reasoning_content="Answer: 1"), "truncated"),
    (lambda: says("<think>Perhaps Answer: 1, but", "length"), "truncated"),
]


def test_outcome_of_the_problem_itself_is_a_fail_under_its_own_status_and_is_kept(tools_for, server, db):
    server.script = lambda body, _: OWN_OUTCOMES[int(body["model"])][0]()
    settings = tools_for(map(str, range(len(OWN_OUTCOMES))))
    assert run(settings, db).complete and run(settings, db).complete and len(server.bodies) == len(OWN_OUTCOMES)
    stored = rows(db, "SELECT passed, status FROM answers ORDER BY tool::INT")
    assert stored == [(False, status) for _, status in OWN_OUTCOMES]


def test_reasoning_is_stored_apart_and_never_graded(tools_for, server, db):
    def in_parts(key):
        message = {"content": [{"type": "text", "text": f"\ud83d {key}"}], "reasoning": "Answer: -3"}
        return web.Response(text="\n\n " + json.dumps({"choices": [{"message": message, "finish_reason": "new"}]}))

    dialects = {
        "a": lambda key: says(key, reasoning="Answer: -3"),
        "b": lambda key: says(key, reasoning_content="Answer: -3"),
        "c": lambda key: says(f"Answer: -3</think>{key}", "eos"),
        "d": in_parts,
    }
    server.script = lambda body, _: dialects[body["model"]](f"Answer: {number_of(body)}")
    run(tools_for(dialects), db)
    assert rows(db, "SELECT passed, reasoning FROM answers") == [(True, "Answer: -3")] * 4


def test_pick_in_an_odd_place_is_read_with_no_second_call(study, server, db):
    dialects = {
        "thought": lambda text: says("", reasoning_content=text),
        "written": lambda text: says(json.dumps({"name": "choose_tool", "parameters": json.loads(text)})),
        "nameless": lambda text: says(None, "tool_calls", tool_calls=[{"function": {"arguments": json.dumps(text)}}]),
    }
    settings = study(problems=1, coalitions="none", drivers=dialects)
    for driver in settings["drivers"].values():
        driver["pick"] = "tool_call"
    server.script = lambda body, _: dialects[body["model"]]('{"tool": "b"}') if menu_of(body) else None
    assert run(settings, db).complete
    assert rows(db, "SELECT tool, len(call_ids) FROM routes") == [("b", 1)] * 3


def test_tool_call_that_the_server_cannot_parse_is_the_drivers_invalid_pick(study, server, db):
    server.script = lambda body, _: error(500, "error parsing tool call: raw='{'") if menu_of(body) else None
    assert run(study(problems=1, coalitions="none"), db).complete
    assert rows(db, "SELECT tool, passed, status FROM routes") == [(None, False, "invalid")]
    assert rows(db, "SELECT DISTINCT status, attempts FROM calls WHERE role = 'pick'") == [("malformed", 1)]


def test_request_over_the_accounts_limit_is_unknown_and_not_retried(one_call, server, db):
    server.script = lambda *_: error(429, "Request too large for a on tokens per min: Limit 30000, Requested 40000")
    outcome = run(one_call(), db)
    assert not outcome.complete and len(server.bodies) == 1 and "Limit 30000" in outcome.problems[0]


def test_token_counts_of_zero_are_unknown(one_call, server, db):
    server.script = lambda *_: says("1", usage=(0, 0))
    run(one_call(), db)
    assert rows(db, "SELECT prompt_tokens, completion_tokens FROM calls") == [(None, None)]


def test_failure_is_unknown_bounded_never_cached_and_tried_again(study, server, db):
    settings = study(tools="a", endpoint={"retries": 3})
    server.script = lambda body, _: (
        web.json_response({"choices": []}) if number_of(body) == number_of(server.bodies[0]) else None
    )
    assert not run(settings, db).complete and len(server.take()) == 3 + 4
    assert rows(db, "SELECT count(*), count(passed) FROM routes WHERE kind = 'deployed'") == [(4, 3)]
    server.script = None
    assert run(settings, db).complete and len(server.bodies) == 1


@pytest.mark.parametrize("status", [400, 500])
def test_model_that_always_fails_is_given_up_on_while_others_go_on(study, server, db, status):
    server.script = lambda body, _: error(status) if body["model"] == "two" else None
    outcome = run(study(tools="abcde", problems=12, drivers=("one", "two"), endpoint={"retries": 1}), db)
    assert len(outcome.problems) == 1 and "Stopped calling two" in outcome.problems[0]
    assert Counter(body["model"] for body in server.bodies)["two"] < 12 * 27
    assert rows(db, "SELECT count(passed) FROM routes WHERE driver = 'one'") == [(12 * 32,)]


def test_stalled_endpoint_holds_up_no_other(study, server, db):
    settings, slow = study(problems=25, drivers=("one", "two")), Server()

    async def wait_for_the_other(*_):
        while sum(body["model"] == "one" for body in server.bodies) < 25 * 5:
            await asyncio.sleep(0.01)

    slow.script = wait_for_the_other
    with serving(slow.handle) as url:
        settings["endpoints"]["slow"] = {"base_url": url, "timeout": 60, "retries": 0}
        settings["drivers"]["two"]["endpoint"] = settings["tools"]["a"]["endpoint"] = "slow"
        assert run(settings, db).complete


def test_concurrency_keeps_to_its_ceiling_and_adapts_to_the_servers(study, server, db):
    refused = []

    async def script(*_):
        if server.in_flight > 4:
            refused.append(True)
            return error(429)
        return await asyncio.sleep(0.01)

    server.script = script
    outcome = run(study(problems=20, endpoint={"concurrency": 32}), db)
    assert outcome.complete and server.peak <= 32 and 0 < len(refused) < 0.5 * outcome.calls


@pytest.mark.parametrize("limit", [{"requests_per_minute": 1500}, {"tokens_per_minute": 1500 * 4096}])
def test_rate_limit_spaces_calls_out(study, server, db, limit):
    run(study(tools="a", problems=8, endpoint=limit), db)
    # By when each was sent, since the first also waits for the client to load.
    sent = rows(db, "SELECT epoch(time) - latency FROM calls ORDER BY 1")
    assert sum(later - earlier for (earlier,), (later,) in pairwise(sent[1:])) >= 0.2


def test_settings_pass_through_with_their_types_and_unset_ones_are_left_out(one_call, server, db, monkeypatch):
    monkeypatch.setenv("TEAM", "blue")
    settings = one_call(
        max_tokens_field="max_completion_tokens", headers={"X-Team": "${TEAM}"}, query={"api-version": "1"}
    )
    extra = {"chat_template_kwargs": {"enable_thinking": False}}
    settings["tools"]["a"] |= {"temperature": "omit", "top_p": 0.5, "max_tokens": 99, "extra_body": extra}
    run(settings, db)
    [body], [request] = server.bodies, server.requests
    assert body == {"model": "a", "messages": body["messages"], "max_completion_tokens": 99, "top_p": 0.5, **extra}
    assert (request.path_qs, request.headers["X-Team"]) == ("/v1/chat/completions?api-version=1", "blue")
    assert json.loads(rows(db, "SELECT request FROM calls")[0][0]) == body


def test_changed_backend_and_cut_prompt_are_warned_of(study, server, db, caplog):
    def script(body, _):
        reply = json.loads(says(usual_text(body), usage=(2048, 5), model=body["model"]).body)
        return web.json_response(reply | {"system_fingerprint": str(number_of(body) % 2)})

    server.script = script
    settings = study(problems=8)
    settings["tools"]["a"]["prompt"] = "{problem}" + " padding" * 5000
    run(settings, db)
    assert (
        "a: 8 of its calls had a prompt that the server seems to have cut" in caplog.text
        and "more than one backend" in caplog.text
    )


def test_driver_prompt_that_is_too_long_is_an_invalid_pick(study, server, db):
    server.script = lambda body, _: error(400, code="context_length_exceeded") if menu_of(body) else None
    assert run(study(coalitions="none"), db).complete
    assert rows(db, "SELECT DISTINCT tool, passed, status, len(call_ids) FROM routes") == [(None, False, "invalid", 1)]


def test_problems_that_are_always_rejected_cannot_block_the_rest(study, server, db):
    settings = study(tools="a", problems=20, endpoint={"concurrency": 1})
    server.script = lambda body, _: error(400) if number_of(body) in map(number_of, server.bodies[:3]) else None
    for _ in range(2):
        assert not run(settings, db).complete
    assert rows(db, "SELECT count(*) FROM answers") == [(17,)]
