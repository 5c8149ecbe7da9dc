import asyncio
import json
from collections import Counter
from fractions import Fraction
from importlib import metadata
from itertools import permutations

import pytest

from bohm.analysis import replay
from bohm.errors import BohmError
from bohm.study.running import run
from scripted import menu_of, number_of, passes, picks, results, rows, says


def shapley_of(db):
    return replay(db, seeds=2).to_json()["cells"][0]["shapley"]


def test_every_coalition_and_shapley_value_equals_brute_force_in_fractions(study, server, db):
    assert run(study(tools="abcde", problems=7), db).complete
    numbers = [int(problem) for (problem,) in rows(db, "SELECT problem FROM problems")]

    def value(menu):
        return Fraction(sum(passes(picks("one", n, menu), n) for n in numbers), 7) if menu else 0

    stored = rows(
        db, "SELECT list_sort(menu), count(*), count(*) FILTER (passed) FROM routes WHERE kind = 'subset' GROUP BY 1"
    )
    assert len(stored) == 31
    assert all((count, Fraction(won, count)) == (7, value(menu)) for menu, count, won in stored)
    expected = Counter()
    for order in permutations("abcde"):
        for place, tool in enumerate(order):
            expected[tool] += Fraction(value(order[: place + 1]) - value(order[:place]), 120)
    assert shapley_of(db) == pytest.approx({tool: float(share) for tool, share in expected.items()}, abs=1e-12)
    assert len(server.bodies) == 7 * (5 + 27)


def test_second_run_makes_no_call_and_leaves_one_file(study, server, db):
    first = run(study(read_back=True), db)
    before = results(db), replay(db).to_json()
    assert (first.calls, first.tokens) == (len(server.take()), 110 * first.calls)
    again = run(study(read_back=True), db)
    assert (again.complete, again.calls, server.bodies) == (True, 0, [])
    assert (results(db), replay(db).to_json()) == before
    assert [path.name for path in db.parent.glob("trace*")] == ["trace.duckdb"]


def test_settings_and_version_are_stored_without_the_users_folders(study, db, tmp_path):
    run(study(seed=5), db)
    [(version, settings)] = rows(db, "SELECT version, settings FROM runs")
    stored = json.loads(settings)
    assert (version, stored["seed"], stored["tools"]["a"]["max_tokens"]) == (metadata.version("bohm-harness"), 5, 4096)
    assert stored["benchmarks"]["numbers"]["path"] == "problems.jsonl" and str(tmp_path) not in settings


def test_more_problems_or_drivers_ask_only_for_what_is_new(study, server, db):
    run(study(), db)
    first = {number_of(body) for body in server.take()}
    run(study(problems=6), db)
    assert len(added := {number_of(body) for body in server.take()}) == 2 and not added & first
    run(study(problems=6, drivers=("one", "two")), db)
    assert Counter(body["model"] for body in server.take()) == {"two": 6 * 5}
    run(study(problems=2), db)
    assert not server.bodies
    assert rows(db, "SELECT driver, count(*) FROM routes GROUP BY 1") == [("one", 2 * 8)]
    assert rows(db, "SELECT count(*) FROM route_history") == [(2 * 6 * 8,)]


def test_new_tool_costs_only_the_menus_that_hold_it(study, server, db, tmp_path):
    run(study(), db)
    server.take()
    run(study(tools="abcd"), db)
    assert all("d" in menu_of(body) or body["model"] == "d" for body in server.bodies)
    assert len(server.bodies) == 4 * (1 + 8)
    run(study(tools="abcd"), tmp_path / "fresh.duckdb")
    assert results(db) == results(tmp_path / "fresh.duckdb")


def test_changed_driver_is_asked_afresh_and_its_old_routes_are_kept_apart(study, server, db):
    changes = {
        "one": {"model": "other"},
        "two": {"max_tokens": 8},
        "three": {"temperature": 0.5},
        "four": {"pick": "text"},
        "five": {"extra_body": {"chat_template_kwargs": {"enable_thinking": False}}},
        "six": {"prompt": "{problem}\n\n{menu}\n\nChoose wisely."},
    }
    run(first := study(drivers=changes, problems=1), db)
    before, changed = results(db), {name: first["drivers"][name] | change for name, change in changes.items()}
    assert run(first | {"drivers": changed}, db).calls == 6 * 5
    assert rows(db, "SELECT count(*), count(DISTINCT config_id) FROM routes") == [(6 * 8, 6)]
    assert rows(db, "SELECT count(*), count(DISTINCT config_id) FROM route_history") == [(12 * 8, 12)]
    assert run(first, db).calls == 0 and results(db) == before


def test_changed_tool_model_answers_afresh_and_picks_are_reused(study, server, db):
    run(study(), db)
    server.take()
    changed = study()
    changed["tools"]["a"]["model"] = "weak"
    run(changed, db)
    assert [body["model"] for body in server.bodies] == ["weak"] * 4
    assert all(
        won == passes("weak", int(n)) for n, won in rows(db, "SELECT problem, passed FROM routes WHERE tool = 'a'")
    )


def test_another_address_is_another_server_unless_it_is_said_to_be_the_same(study, server, db, caplog):
    calls = run(study(), db).calls
    assert (
        run(study(endpoint={"base_url": server.url + "/moved", "same_as": server.url + "/chat/completions"}), db).calls
        == 0
    )
    assert run(study(endpoint={"base_url": server.url + "/other"}), db).calls == calls
    assert "same_as" in caplog.text


def test_corrected_key_is_regraded_with_no_call(study, server, db, tmp_path):
    settings = study()
    run(settings, db)
    server.take()
    problems = tmp_path / "problems.jsonl"
    corrected = [json.loads(line) | {"answer": -1} for line in problems.read_text().splitlines()]
    problems.write_text("\n".join(map(json.dumps, corrected)))
    assert run(settings, db, offline=True).complete and not server.bodies
    stored = rows(db, "SELECT tool, problem, passed FROM routes")
    assert len(stored) == 32 and all(won != passes(tool, int(n)) for tool, n, won in stored)
    assert not run(settings | {"problems": 5}, db, offline=True).complete and not server.bodies


def test_decisive_gives_the_same_values_and_all_then_asks_only_for_the_rest(study, server, db):
    run(study(tools="abcde", problems=8, coalitions="decisive"), db)
    cheap, values = len(server.take()), shapley_of(db)
    assert rows(db, "SELECT DISTINCT tool, passed NOTNULL FROM routes WHERE status = 'skipped'") == [(None, True)]
    run(study(tools="abcde", problems=8), db)
    assert 0 < len(server.bodies) == 8 * 32 - cheap
    assert shapley_of(db) == values
    assert rows(db, "SELECT count(*), count(tool) FROM routes") == [(8 * 32, 8 * 32)]


def test_menu_order_is_seeded_stored_and_fair_to_a_driver_that_takes_the_first(study, server, db):
    server.script = lambda body, _: menu_of(body)[0] if menu_of(body) else None
    settings = study(problems=40, coalitions="none", tools="ab")
    settings["benchmarks"] = dict.fromkeys("xyz", settings["benchmarks"]["numbers"])
    run(settings, db)
    assert rows(db, "SELECT DISTINCT menu[1] = tool FROM routes") == [(True,)]
    assert all(45 < count < 75 for (count,) in rows(db, "SELECT count(*) FROM routes GROUP BY tool"))


def test_driver_sees_the_problem_before_the_menu_and_never_the_key(study, server, db, tmp_path):
    settings = study()
    (tmp_path / "problems.jsonl").write_text('{"question": "Problem #1. Guess.", "answer": 987654321}')
    run(settings, db)
    assert "987654321" not in json.dumps(server.bodies)
    prompt = next(body for body in server.bodies if menu_of(body))["messages"][0]["content"]
    assert prompt.index("Guess.") < prompt.index("\n- ")


def test_invalid_pick_is_asked_again_once_and_then_fails_with_no_tool(study, server, db):
    def script(body, _):
        if menu_of(body) and (len(body["messages"]) == 1 or number_of(body) % 2):
            return '{"tool": "z"}'
        return None

    server.script = script
    run(study(problems=8, coalitions="none"), db)
    stored = rows(
        db,
        "SELECT DISTINCT context, tool ISNULL, status = 'invalid', len(call_ids), prompt_tokens FROM routes ORDER BY 1",
    )
    assert stored == [("even", False, False, 2, 200), ("odd", True, True, 2, 200)]
    assert rows(db, "SELECT DISTINCT passed FROM routes WHERE tool ISNULL") == [(False,)]


def test_read_back_verdict_is_stored_beside_the_graders_and_can_be_added_later(study, server, db):
    run(study(), db)
    server.take()
    run(study(read_back=True), db)
    assert len(server.bodies) == 4 and all(
        "Answer:\nAnswer: " in body["messages"][0]["content"] for body in server.bodies
    )
    assert rows(db, "SELECT kind, verdict FROM routes GROUP BY ALL ORDER BY 1") == [
        ("deployed", True),
        ("subset", None),
    ]


def test_tool_call_mode_offers_one_function_whatever_the_tools_are_called(study, server, db):
    def script(body, _):
        if "tools" not in body:
            return None
        arguments = json.dumps({"tool": body["tools"][0]["function"]["parameters"]["properties"]["tool"]["enum"][-1]})
        return says(None, "tool_calls", tool_calls=[{"function": {"name": "choose_tool", "arguments": arguments}}])

    server.script = script
    settings = study(tools=["Qwen/Qwen2.5-14B", "b"])
    settings["drivers"]["one"]["pick"] = "tool_call"
    run(settings, db)
    assert rows(db, "SELECT DISTINCT menu[-1] = tool FROM routes") == [(True,)]


def test_python_functions_route_and_answer_and_an_edit_counts_as_a_change(study, db, tmp_path):
    code = tmp_path / "mine.py"
    code.write_text(
        "def pick(problem, menu): return min(menu)\n"
        "async def solve(problem): return 'Answer: ' + problem[9:].split('.')[0]"
    )
    settings = study() | {"drivers": {"rule": {"function": f"{code}:pick"}}}
    settings["tools"]["a"] = {"function": f"{code}:solve"}
    run(settings, db)
    assert rows(db, "SELECT DISTINCT tool, passed FROM routes WHERE kind = 'deployed'") == [("a", True)]
    code.write_text(code.read_text().replace("'Answer: '", "'Answer: 99'"))
    assert run(settings, db).calls == 0
    assert rows(db, "SELECT DISTINCT tool, passed FROM routes WHERE kind = 'deployed'") == [("a", False)]


def test_function_that_raises_leaves_an_unknown_outcome_that_the_next_run_fills(study, db):
    broken = [True]

    def solve(problem):
        return 1 / (not broken[0])

    settings = study()
    settings["tools"]["a"] = {"function": solve, "version": "1"}
    outcome = run(settings, db)
    assert not outcome.complete and "ZeroDivisionError" in outcome.problems[0]
    assert rows(db, "SELECT DISTINCT passed, status FROM routes WHERE tool = 'a'") == [(None, "unknown")]
    broken[0] = False
    outcome = run(settings, db)
    assert (outcome.complete, outcome.calls) == (True, 0)


def test_recorded_tools_cost_nothing_and_unrecorded_problems_are_left_out(study, server, db, tmp_path):
    (matrix := tmp_path / "matrix.csv").write_text("problem,big,small\n3,1,0\n5,PASS,yes\n8,0,\n")
    settings = study() | {"tools": {"a": {"recorded": str(matrix), "model": "big"}, "small": {"recorded": str(matrix)}}}
    assert run(settings | {"read_back": True}, db).complete
    assert {body["model"] for body in server.bodies} == {"one"}
    assert rows(db, "SELECT problem, tool, passed FROM answers ORDER BY ALL") == [
        ("3", "a", True), ("3", "small", False), ("5", "a", True), ("5", "small", True)
    ]  # fmt: skip
    settings["benchmarks"]["more"] = settings["benchmarks"]["numbers"]
    with pytest.raises(BohmError, match="a file for each benchmark"):
        run(settings, db)


def test_live_router_has_deployed_routes_in_order_and_replays_to_its_own_weights(study, db):
    from bohm.attribution.hierarchy import Hierarchy
    from bohm.attribution.router import Router

    settings = study(tools="abcde", problems=30) | {"drivers": {"live": {"router": True}}}
    assert run(settings, db).complete and run(settings, db).complete
    router = Router(Hierarchy.from_nested({"moe": ["a", "b", "c"], "dense": ["d", "e"]}), seed=2)
    stored = rows(db, "SELECT kind, tool, passed FROM routes ORDER BY sequence")
    assert len(stored) == 30
    for kind, tool, passed in stored:
        assert (kind, tool) == ("deployed", router.choose().leaf)
        router.report(tool, passed)
    assert replay(db).to_json()["cells"][0]["bohm"] == pytest.approx(dict(router.attribution().leaves))


def test_run_works_inside_a_running_event_loop(study, db):
    async def notebook():
        return run(study(), db)

    assert asyncio.run(notebook()).complete
