"""An agent's routes against a scripted endpoint."""

import asyncio
import json
import time
from collections import Counter
from contextlib import suppress
from fractions import Fraction
from itertools import permutations
from threading import Event

import httpx2
import pytest

import bohm
from bohm.simulated import study as simulated
from scripted import error, number_of, rows, says
from scripted_agents import agent_study, calling, offered, once, results_of


def echo(n: int, twice: bool = False) -> int:
    """Give the number back."""
    return 2 * n if twice else n


def solves(number, menu):
    """Some problems need no tool, some a and b, some either c or d; and d misleads on others."""
    if "d" in menu and number % 5 == 0:
        return False
    return [True, {"a", "b"} <= menu, bool({"c", "d"} & menu), "a" in menu][number % 4]


def by_the_rule(body, _):
    names, results = offered(body), results_of(body)
    if body["model"] == "helper":
        return " ".join(names) if results else calling(*((name, {"n": 1}) for name in names))
    if names and not results:
        return calling(*((name, {"task": "Help."} if name == "helper" else {"n": 1}) for name in names))
    reached = {*names, *" ".join(results).split()}
    return f"Answer: {number_of(body) if solves(number_of(body), reached) else -1}"


def four_tools(nested):
    helper = {"helper": {"endpoint": "main", "model": "helper", "steps": 2, "tools": ["c", "d"]}}
    return dict.fromkeys("abcd", echo) | (helper if nested else {})


@pytest.mark.parametrize("nested", [False, True])
def test_values_equal_brute_force_in_fractions_from_the_agent_alone(study, server, db, nested):
    server.script = by_the_rule
    settings = agent_study(study, four_tools(nested), problems=9, coalitions="all")
    planned, run = bohm.plan(settings, db), bohm.run(settings, db)
    assert run.complete and planned.fewest_calls == 9 * 17 < run.calls < planned.calls
    numbers = [int(problem) for (problem,) in rows(db, "SELECT problem FROM problems")]

    def value(menu):
        return Fraction(sum(solves(number, set(menu)) for number in numbers), 9)

    expected = Counter()
    for order in permutations("abcd"):
        for place, tool in enumerate(order):
            expected[tool] += (value(order[: place + 1]) - value(order[:place])) / 24
    cell = bohm.replay(db, seeds=2).to_json()["cells"][0]
    assert cell["shapley"] == pytest.approx({tool: float(share) for tool, share in expected.items()}, abs=1e-12)
    assert 0 < cell["alone"] == pytest.approx(float(value("")))
    steps = "SELECT DISTINCT agent, s.tool, player FROM steps s ORDER BY 2"
    inner = "helper" if nested else "agent"
    assert rows(db, steps)[2:] == [(inner, "c", "c"), (inner, "d", "d"), *[("agent", "helper", None)][:nested]]
    assert bohm.run(settings, db).calls == 0 == bohm.plan(settings, db).calls


def test_sampled_takes_its_number_of_routes_and_groups_can_be_the_players(study, server, db):
    server.script = by_the_rule
    settings = agent_study(study, four_tools(True), problems=3, coalitions="sampled", sampled_calls=6)
    assert bohm.plan(settings, db).fewest_calls == 18 and bohm.run(settings, db).complete
    assert rows(db, "SELECT kind, count(*) FROM routes GROUP BY 1 ORDER BY 1") == [("deployed", 3), ("subset", 15)]
    bohm.run(settings | {"players": "groups", "coalitions": "all"}, db)
    assert bohm.replay(db, seeds=2).cell().shapley.keys() == {"a", "b", "helper"}


def test_function_is_offered_with_its_types_and_messages_go_back_as_received(study, server, db):
    extras = {"reasoning_content": "Hmm.", "thinking_blocks": [{"signature": "abc"}]}
    server.script = lambda body, _: (
        None if results_of(body) else calling(("my_echo", {"n": "21", "twice": True}), **extras)
    )
    bohm.run(agent_study(study, {"my echo": echo}), db)
    first, second = server.bodies
    function = first["tools"][0]["function"]
    assert (function["name"], function["description"]) == ("my_echo", "Give the number back.")
    assert function["parameters"]["properties"]["n"] == {"type": "integer"} and function["parameters"]["required"] == [
        "n"
    ]
    assert second["messages"][1].items() >= extras.items()
    assert second["messages"][2] == {"role": "tool", "tool_call_id": "c0", "content": "42"}
    assert "agent calls my echo" in repr(bohm.show_route(db))


def test_mistakes_and_errors_go_back_to_the_model_as_results(study, server, db):
    def broken() -> str:
        raise KeyError("nope")

    calls = [("echo", '{"n": '), ("echo", {"n": "x"}), ("ghost", {}), ("broken", ""), ("slow", {}), ("long", {})]
    server.script = once(*calls)
    slow = {"function": lambda: time.sleep(5), "version": "1", "timeout": 0.05}
    assert bohm.run(
        agent_study(study, {"echo": echo, "broken": broken, "slow": slow, "long": lambda: "x" * 30_000}), db
    ).complete
    expected = [
        "one JSON object",
        "valid integer",
        "no tool 'ghost'",
        "KeyError",
        "No result in",
        "first 20,000 of 30,000",
    ]
    assert all(part in result for part, result in zip(expected, results_of(server.bodies[-1]), strict=True))
    assert rows(db, "SELECT error FROM steps ORDER BY step") == [(True,)] * 5 + [(False,)]
    assert rows(db, "SELECT passed FROM routes") == [(True,)]


def test_plain_function_does_not_run_on_after_its_time_is_up(study, server, db):
    ended = Event()

    def endless() -> str:
        try:
            while True:
                with suppress(Exception):
                    time.sleep(0.01)
        finally:
            ended.set()

    server.script = once(("endless", {}))
    assert bohm.run(agent_study(study, {"endless": {"function": endless, "version": "1", "timeout": 0.2}}), db).complete
    assert ended.wait(60)


def test_odd_values_and_exceptions_are_results_but_a_service_that_is_down_is_unknown(study, server, db):
    def fetch(status: int) -> str:
        httpx2.Response(status, request=httpx2.Request("GET", server.url)).raise_for_status()

    tools = {"image": lambda: b"\x89PNG\xff", "first": lambda: next(iter([])), "fetch": fetch}
    server.script = once(("image", {}), ("first", {}), ("fetch", {"status": 404}))
    assert bohm.run(agent_study(study, tools), db).complete
    assert rows(db, "SELECT error FROM steps ORDER BY step") == [(False,), (True,), (True,)]
    server.script = once(("fetch", {"status": 503}))
    assert not bohm.run(agent_study(study, tools, problems=2), db).complete


def test_server_that_refuses_its_own_broken_arguments_is_sent_empty_ones(study, server, db, quick_retries):
    def script(body, request):
        is_broken = '{\\"n\\": "' in json.dumps(body)
        return error(400, "Expecting value: line 1 column 7") if is_broken else once(("echo", '{"n": '))(body, request)

    server.script = script
    assert bohm.run(agent_study(study, {"echo": echo}), db).complete
    assert rows(db, "SELECT passed FROM routes") == [(True,)]


def test_parallel_calls_run_at_once(study, server, db):
    both = []

    async def meet() -> str:
        both.append(1)
        while len(both) < 2:
            await asyncio.sleep(0.01)
        return "met"

    server.script = once(("a", {}), ("b", {}))
    bohm.run(agent_study(study, {name: {"function": meet, "version": "1", "timeout": 20} for name in "ab"}), db)
    assert results_of(server.bodies[-1]) == ["met", "met"]


def test_running_out_of_turns_is_a_fail_under_its_own_status(study, server, db):
    server.script = lambda *_: calling(("echo", {"n": 1}))
    assert bohm.run(agent_study(study, {"echo": echo}, steps=3), db).calls == 3
    assert rows(db, "SELECT passed, status, prompt_tokens FROM routes") == [(False, "out_of_turns", 300)]
    assert rows(db, "SELECT counts_as, status FROM failures") == [("fail", "out_of_turns")]


def test_outage_is_unknown_and_the_route_goes_on_from_its_last_stored_step(study, server, db):
    made = []

    def count() -> int:
        made.append(1)
        return len(made)

    def script(body, _):
        if len(results_of(body)) < 2:
            return calling(("count", {}))
        return error(500) if is_down else None

    server.script, is_down = script, True
    settings = agent_study(study, {"count": count})
    settings["endpoints"]["main"]["retries"] = 0
    assert not bohm.run(settings, db).complete
    assert rows(db, "FROM routes") == [] and rows(db, "SELECT counts_as FROM failures") == [("unknown",)]
    is_down = False
    assert bohm.run(settings, db).calls == 1 and len(made) == 2
    assert rows(db, "SELECT step, result FROM steps ORDER BY 1") == [(0, "1"), (1, "2")]


def test_tools_of_one_file_share_a_state_that_starts_afresh_for_each_route_also_after_a_stop(
    study, server, db, tmp_path
):
    (code := tmp_path / "cart.py").write_text("cart = []\ndef add(): cart.append(1)\ndef size(): return len(cart)\n")
    plan = ["add", "add", "size"]
    server.script = lambda body, _: calling((plan[n], {})) if (n := len(results_of(body))) < 3 else None
    settings = agent_study(study, {name: {"function": f"{code}:{name}", "fresh": True} for name in plan}, problems=3)
    assert not bohm.run(settings | {"budget": {"calls": 6}}, db).complete
    assert bohm.run(settings, db).complete
    assert rows(db, "SELECT result FROM steps WHERE tool = 'size'") == [("2",)] * 3


def test_route_costs_what_its_model_tools_and_functions_cost_too(study, server, db):
    def paid() -> str:
        bohm.report_cost(0.5)
        return "done"

    server.script = lambda body, r: (
        "An idea." if body["model"] == "expert" else once(("expert", {"task": "?"}), ("paid", {}))(body, r)
    )
    expert = {"endpoint": "main", "model": "expert", "price": {"input": 10_000, "output": 0}}
    settings = agent_study(study, {"expert": expert, "paid": paid})
    settings["drivers"]["agent"]["price"] = {"input": 1000, "output": 0}
    assert bohm.run(settings, db).cost == pytest.approx(1.7)
    assert rows(db, "SELECT prompt_tokens, round(cost, 9) FROM routes") == [(300, 1.7)]
    assert rows(db, "SELECT result, cost FROM steps ORDER BY step") == [("An idea.", 1.0), ("done", 0.5)]


def test_agent_that_marks_no_answer_is_asked_for_it(study, server, db):
    server.script = lambda body, _: (
        says("Some 500 or 600, I'd say") if len(body["messages"]) == 1 else f"{number_of(body)}"
    )
    bohm.run(agent_study(study, {"echo": echo}), db)
    assert rows(db, "SELECT passed, prompt_tokens FROM routes") == [(True, 200)]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"coalitions": "decisive"}, 'any tool on its menu.*"sampled"'),
        ({"tools": {"m": {"endpoint": "main", "model": "m", "steps": 2, "tools": ["m"]}}}, "holds itself"),
        ({"tools": {"m": {"endpoint": "main", "model": "m", "steps": 2, "tools": ["ecko"]}}}, "no tool 'ecko'"),
        ({"tools": {"r": {"recorded": "m.csv"}}}, "cannot call a recorded"),
        ({"tools": {"f": {"function": lambda *numbers: 0, "version": "1"}}}, "by name"),
        ({"tools": {"s": {"mcp": ["x"]}}, "drivers": {"p": {"router": True}}}, "only an agent"),
    ],
)
def test_study_that_cannot_work_is_refused_before_any_call(study, server, db, change, message):
    with pytest.raises(bohm.BohmError, match=message):
        bohm.run(agent_study(study, {"echo": echo}) | change, db)
    assert not server.bodies


def test_demo_finds_its_harmful_useless_and_redundant_tools(db, monkeypatch):
    whole = simulated._of_an_agent
    monkeypatch.setattr(simulated, "_of_an_agent", lambda benchmark: whole(benchmark) | {"problems": 16})
    bohm.demo(db, agent=True)
    cell = bohm.replay(db, seeds=2).to_json()["cells"][0]
    values = cell["shapley"]
    assert cell["simulated"] and values["old_orders"] < values["weather"] == 0 < values["catalogue"]
    assert values["catalogue"] == pytest.approx(values["price_list"])
