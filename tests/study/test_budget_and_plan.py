import pytest

from bohm.errors import BohmError
from bohm.simulated.server import json_response
from bohm.study.checking import check
from bohm.study.planning import plan
from bohm.study.running import run
from scripted import error, menu_of, priced, results, rows, says


@pytest.mark.parametrize(("unit", "limit", "per_call"), [("calls", 60, 1), ("tokens", 6600, 110), ("money", 7.2, 0.12)])
def test_budget_is_never_passed_and_leaves_whole_problems_in_every_cell(study, server, db, unit, limit, per_call):
    settings = priced(study(problems=4, drivers=("one", "two"), endpoint={"concurrency": 64}))
    settings["benchmarks"]["more"] = settings["benchmarks"]["numbers"]
    for _ in range(2):  # the second run knows what the first has spent
        outcome = run(settings | {"budget": {unit: limit}}, db)
        assert not outcome.complete and f"budget.{unit}" in outcome.problems[0]
        assert 0.85 * limit <= len(server.bodies) * per_call <= limit
    whole = "SELECT driver, benchmark FROM routes GROUP BY driver, benchmark, problem HAVING count(passed) = 8"
    assert rows(db, f"SELECT count(*) >= 2 FROM ({whole}) GROUP BY driver, benchmark") == [(True,)] * 4


def test_a_study_that_its_budget_stopped_ends_as_an_unbroken_one(study, server, db, tmp_path):
    assert not run(study(budget={"calls": 20}), db).complete
    assert run(study(), db).complete and len(server.bodies) == 32
    run(study(), tmp_path / "unbroken.duckdb")
    assert results(db) == results(tmp_path / "unbroken.duckdb")


def test_retries_count_against_a_budget_of_calls(study, server, db, quick_retries):
    server.script = lambda *_: error(500) if len(server.bodies) % 2 else None
    for _ in range(2):
        run(study(budget={"calls": 21}), db)
        assert len(server.bodies) == 21


@pytest.mark.parametrize("finish_reason", ["stop", "error"])
def test_tokens_billed_for_hidden_reasoning_or_a_failed_attempt_count(study, server, db, quick_retries, finish_reason):
    usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 910}
    reply = {"choices": [{"message": {"content": "a"}, "finish_reason": finish_reason}], "usage": usage}
    server.script = lambda *_: json_response(reply)
    for _ in range(2):
        run(study(budget={"tokens": 12_000}, endpoint={"retries": 1}), db)
    assert 0 < 910 * len(server.bodies) <= 12_000
    assert rows(db, "SELECT sum(prompt_tokens + completion_tokens) FROM costs") == [(910 * len(server.bodies),)]


def test_budget_holds_when_the_server_counts_no_tokens(study, server, db):
    server.script = lambda *_: says("a", usage=None)
    outcome = run(priced(study(budget={"tokens": 3000})), db)
    assert not outcome.complete and outcome.tokens is None and outcome.cost is None
    assert rows(db, "SELECT DISTINCT prompt_tokens, cost FROM calls") == [(None, None)]


def test_model_without_a_price_is_unknown_not_free(study, db):
    settings = priced(study())
    del settings["tools"]["c"]["price"]
    assert plan(settings, db).cost is None and run(settings, db).cost is None
    assert rows(db, "SELECT tool, round(sum(cost), 2) FROM answers GROUP BY 1 ORDER BY 1") == [
        ("a", 0.48),
        ("b", 0.48),
        ("c", None),
    ]
    with pytest.raises(BohmError, match=r"tools\.c\.price"):
        run(settings | {"budget": {"money": 5}}, db)


def test_plan_counts_exactly_the_calls_that_the_run_then_makes(study, server, db):
    steps = [
        {"coalitions": "none"},
        {"coalitions": "decisive"},
        {"read_back": True},
        {"tools": "abcd"},
        {"tools": "abcd", "read_back": True},
    ]
    for step in [*steps, {"tools": "abcd", "problems": 6, "drivers": ("one", "two"), "read_back": True}]:
        planned = plan(settings := priced(study(**step)), db)
        assert planned.exact and not server.bodies and planned.cost > 0
        assert run(settings, db).calls == planned.calls == len(server.take())
    assert plan(settings, db).calls == 0


def test_a_first_plan_says_what_it_assumes_what_decisive_saves_and_that_the_budget_will_not_do(study, db):
    first = plan(study(tools="abcde", budget={"calls": 32, "tokens": 10**9}), db)
    assert first.decisive_saves == (4 * 5, 4 * 26) and first.assumed_lengths and not db.exists()
    assert "budget.calls covers 25% of that" in repr(first) and "budget.tokens" not in repr(first)


def findings(settings):
    return {found.subject: found.detail for found in check(settings).findings if not found.ok}


def counts_to_its_cap(body, _):
    return says("one two", "length") if "1 to 100" in body["messages"][0]["content"] else None


def test_check_points_to_steps_where_an_agents_tool_is_given_to_a_driver_that_picks(study):
    settings = study(tools="a")
    settings["tools"]["add"] = {"function": lambda a, b=0: a + b, "version": "1"}
    assert "give it `steps`" in findings(settings)["tools.add"]


def test_a_budget_too_small_for_one_call_says_what_that_call_could_take(study, db):
    [problem] = run(study(tools="a", budget={"tokens": 4000}), db).problems
    assert "a could take 4,4" in problem and "max_tokens" in problem


def test_check_passes_a_sound_study_with_few_calls(study, server):
    server.script = counts_to_its_cap
    assert findings(study()) == {} and len(server.bodies) == 8


@pytest.mark.parametrize(
    ("script", "subject", "advice"),
    [
        (
            lambda b: error(400, "json_schema is unavailable") if "response_format" in b else None,
            "drivers.one",
            'pick = "text"',
        ),
        (lambda b: says("", "length") if menu_of(b) else None, "drivers.one", "Raise max_tokens"),
        (lambda b: says("<think>", "length") if b["model"] == "b" else None, "tools.b", "Raise max_tokens"),
        (
            lambda b: says("x", usage=(9, 300)) if b["max_tokens"] == 16 else None,
            "endpoints.main: a",
            "max_completion_tokens",
        ),
        (lambda b: error(404, "model 'c' not found") if b["model"] == "c" else None, "tools.c", "model's name"),
        (lambda b: error(400, "'temperature' does not support 0"), "tools.a", 'temperature = "omit"'),
    ],
)
def test_check_names_the_setting_to_change(study, server, script, subject, advice):
    server.script = lambda body, request: next(
        (r for r in (script(body), counts_to_its_cap(body, request)) if r is not None), None
    )
    assert advice in findings(study())[subject]
