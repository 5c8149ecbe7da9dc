"""Transcripts and the logs of other harnesses and gateways, as routes with steps."""

import json

import pytest

from bohm.errors import BohmError
from bohm.ingest.importing import import_files
from bohm.ingest.messages import logged_calls
from scripted import rows

ASKED = {"role": "user", "content": "Where is my bag?"}


def openai_turn(*results):
    calls = [{"id": "same", "function": {"name": name, "arguments": "{}"}} for name, _ in results]
    replies = [{"role": "tool", "tool_call_id": "same", "content": result} for _, result in results]
    return [{"role": "assistant", "content": None, "tool_calls": calls}, *replies]


@pytest.fixture
def add(tmp_path, db):
    def write_and_import(*records, name="log.jsonl", **options):
        (tmp_path / name).write_text("\n".join(map(json.dumps, records)))
        return import_files(tmp_path / name, db, **options)

    return write_and_import


@pytest.mark.parametrize(
    "messages",
    [
        openai_turn(("find", "Error: no bag"), ("mail", "sent")),
        [
            {"role": "assistant", "content": [{"type": "tool_use", "id": id, "name": id} for id in ("find", "mail")]},
            {
                "role": "user",
                "content": [
                    {"type": "tool_result", "tool_use_id": id, "is_error": id == "find"} for id in ("mail", "find")
                ],
            },
        ],
        [
            {"type": "function_call", "call_id": "1", "id": "fc_1", "name": "find"},
            {"type": "function_call", "call_id": "2", "id": "fc_2", "name": "mail"},
            {"type": "function_call_output", "call_id": "1", "output": "Error"},
            {"type": "function_call_output", "call_id": "2", "output": "No errors"},
        ],
        [
            {"role": "model", "parts": [{"functionCall": {"name": name}} for name in ("find", "mail")]},
            {"role": "user", "parts": [{"functionResponse": {"name": "find", "response": {"error": "none"}}}]},
            {"role": "user", "parts": [{"functionResponse": {"name": "mail", "response": {}}}]},
        ],
    ],
)
def test_calls_and_their_errors_are_read_in_each_vendors_messages(messages):
    assert [(call.tool, call.error) for call in logged_calls([ASKED, *messages])] == [("find", True), ("mail", False)]


def test_transcripts_with_a_reward_are_episodes_and_equal_ones_both_count(add, db):
    lost = {"messages": [ASKED, *openai_turn(("find", "no")), *openai_turn(("find", "no"))], "reward": 0}
    log = [lost, lost, {"messages": [ASKED], "reward": 1}]
    assert (add(*log).new, add(*log, name="copy.jsonl", text=True).new) == (3, 0)
    assert rows(db, "SELECT sum(score), min(text), (SELECT count(*) FROM steps) FROM routes") == [
        (1, ASKED["content"], 4)
    ]
    assert rows(db, "FROM answers") == []
    with pytest.raises(BohmError, match=r"log.jsonl, record 2: not a transcript"):
        add(lost, {"reward": 1})


def test_a_conversation_that_is_logged_as_it_goes_on_is_one_episode(add, db):
    start = [ASKED, *openai_turn(("find", "no"))]
    add({"id": "c", "messages": start}, {"id": "c", "messages": start + openai_turn(("mail", "sent")), "passed": True})
    assert rows(db, "SELECT route_id, passed, (SELECT count(*) FROM steps) FROM routes") == [("c", True, 2)]
    trials = [{"id": "task", "messages": start, "reward": reward} for reward in (0, 0, 1)]
    assert (add(*trials).new, add(*trials).new) == (3, 0)


def test_trials_of_a_task_share_a_problem_across_agents(add, db):
    policy = {"role": "system", "content": "# Retail agent policy"}
    for name in ("one", "two"):
        add(
            [{"task_id": 7, "trial": trial, "reward": trial, "traj": [policy]} for trial in (0, 1)], name=f"{name}.json"
        )
    assert rows(db, "SELECT driver, benchmark, problem, repeat, score FROM routes ORDER BY ALL") == [
        (driver, "tau-bench-retail", "7", trial, trial) for driver in ("one", "two") for trial in (0, 1)
    ]


def test_a_simulated_users_calls_and_tokens_are_not_the_agents(add, db):
    messages = [
        {"role": role, "tool_calls": [{"id": role, "name": f"of_{role}"}], "usage": {"prompt_tokens": tokens}}
        for role, tokens in (("assistant", 5), ("user", 70))
    ]
    simulation = {"id": "s", "task_id": "1", "agent_cost": 0.5, "reward_info": {"reward": 1.0}, "messages": messages}
    add({"info": {"agent_info": {"llm": "m"}}, "simulations": [simulation]})
    assert rows(db, "SELECT driver, prompt_tokens, cost, (SELECT list(tool) FROM steps) FROM routes") == [
        ("m", 5, 0.5, ["of_assistant"])
    ]


def test_a_gateways_status_is_an_error_and_no_outcome(add, db):
    request = {"id": "r", "model": "small", "startTime": 1767225600.0, "endTime": 1767225602.0, "response_cost": 0.25}
    failed = request | {"status": "failure", "model": "large", "response_cost": 0}
    add(failed, request | {"status": "success", "metadata": '{"team": "a"}'}, columns={"context": "metadata.team"})
    found = (
        "SELECT r.tool, score, r.cost, r.latency, context, error FROM routes r JOIN steps USING (route_id) ORDER BY 1"
    )
    assert rows(db, found) == [("large", None, 0, 2, None, True), ("small", None, 0.25, 2, "a", False)]


def test_a_gateways_log_is_recognised_as_a_table_too(tmp_path, db):
    (log := tmp_path / "spend.csv").write_text("request_id,model,spend,startTime\nr,small,0.5,2026-01-01 10:00:00\n")
    import_files(log, db, outcomes=[{"request_id": "r", "passed": "no"}])
    assert rows(db, "SELECT driver, tool, cost, passed FROM routes") == [("litellm", "small", 0.5, False)]


def test_promptfoo_gives_each_provider_on_each_test_and_an_outage_is_unknown(add, db):
    results = [
        {"provider": {"id": id}, "vars": {"q": q}, "success": reason == 0, "failureReason": reason, "latencyMs": 500}
        for id, q, reason in (("a", 1, 0), ("b", 1, 1), ("a", 2, 2))
    ]
    add({"evalId": "e", "results": {"version": 3, "timestamp": "2026-01-01T00:00:00Z", "results": results}})
    assert rows(db, "SELECT tool, score, latency FROM routes ORDER BY sequence") == [
        ("a", 1, 0.5),
        ("b", 0, 0.5),
        ("a", None, 0.5),
    ]
    assert rows(db, "SELECT count(DISTINCT problem) FROM routes") == [(2,)]


def test_inspects_tool_events_are_steps_of_its_agents_and_not_of_its_scorer(add, db):
    events = [
        {"event": "span_begin", "id": "a", "type": "agent", "name": "react"},
        {"event": "tool", "span_id": "a", "function": "bash", "error": {"type": "timeout"}},
        {"event": "span_begin", "id": "s", "type": "scorer", "name": "judge"},
        {"event": "tool", "span_id": "s", "function": "grade"},
    ]
    sample = {
        "id": 1,
        "epoch": 1,
        "scores": {"match": {"value": "P"}},
        "events": events,
        "messages": openai_turn(("bash", "")),
    }
    add({"eval": {"task": "t", "model": "m"}, "samples": [sample]}, name="log.json")
    assert rows(db, "SELECT driver, agent, tool, error FROM steps") == [("m", "react", "bash", True)]
    assert rows(db, "SELECT score FROM routes UNION ALL SELECT score FROM answers") == [(0.5,), (0.5,)]


# routes, passes, steps, errors, cost, and input tokens where the data's notes give them
REAL = {
    "tau-bench-gpt-4o-airline.json.gz": (100, 31, 621, 63, None),
    "chat-messages.jsonl.gz": (25, 6, 144, 14, None),
    "tau2-airline-gpt-5.4.json.gz": (50, 28, 432, 2, 2.290631),
    "tau2-airline-opus-4-6.json.gz": (44, 31, 357, 2, 17.561810),
    "otlp-quo-tav-agent.json.gz": (1, None, 2, 0, None),
    "spans-openai-agents-openinference.json.gz": (1, None, 4, 0, None),
    "tempo-helm-agent.json.gz": (1, None, 1, 0, None, 2256 + 2392),
    "spans-any-agent-openai.json.gz": (1, None, 2, 0, 0.0001248),
    "langfuse-openai-agents-2025-09-30.json": (1, None, 1, 0, 0.000632),
    "langfuse-pydantic-ai-tools-2025-12-04.json": (1, None, 3, 0, 0.00032265),
    "litellm-spend-log.json": (1, None, 1, 0, 0.000225),
    "inspect-browser.json": (1, 1, 4, 0, None, 15235),
}


def test_real_logs_give_their_published_counts_and_costs(shared_data, db):
    for name in REAL:
        import_files(shared_data / "agent-logs" / name, db, study=name)
    totals = """SELECT study, count(*), sum(score), min(calls), min(errors), sum(cost), sum(prompt_tokens)
        FROM routes JOIN (SELECT study, count(*) AS calls, sum(error::INTEGER) AS errors FROM steps GROUP BY 1)
        USING (study) GROUP BY 1"""
    found = {name: figures[: len(REAL[name])] for name, *figures in rows(db, totals)}
    assert found == {name: pytest.approx(list(figures)) for name, figures in REAL.items()}
    used = """SELECT count(*), count(DISTINCT route_id), count(DISTINCT route_id) FILTER (passed)
        FROM steps s JOIN routes r USING (study, route_id) WHERE study LIKE 'tau-bench%' AND s.tool = 'calculate'"""
    assert rows(db, used) == [(76, 35, 8)]
