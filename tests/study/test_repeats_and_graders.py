"""Repeats, scores, follow-ups, judges, and menus shown in other ways."""

import json

import pytest

import bohm
from bohm.simulated.server import json_response
from bohm.simulated.world import completion
from scripted import menu_of, results, rows


def test_each_repeat_is_asked_afresh_and_more_repeats_ask_only_for_what_is_new(study, server, db):
    once = bohm.run(study(read_back=True), db).calls
    assert bohm.plan(study(read_back=True, repeats=3), db).calls == 2 * once
    assert bohm.run(study(read_back=True, repeats=3), db).calls == 2 * once
    assert rows(db, "SELECT repeat, count(*), count(verdict) FROM routes GROUP BY 1 ORDER BY 1") == [
        (repeat, 32, 4) for repeat in range(3)
    ]
    assert rows(db, "SELECT count(DISTINCT call_id) FROM answers") == [(3 * 4 * 3,)]
    assert bohm.run(study(repeats=2), db).calls == 0 and rows(db, "SELECT max(repeat) FROM routes") == [(1,)]


def test_repeats_of_a_seeded_model_get_seeds_of_their_own(study, server, db):
    settings = study(tools="a", problems=1, repeats=3)
    settings["tools"]["a"]["seed"] = 7
    bohm.run(settings, db)
    assert sorted(body["seed"] for body in server.bodies) == [7, 8, 9]


@pytest.mark.parametrize("rows_in_file", [10, 60])
def test_reply_follows_its_problem_when_rows_move(study, server, db, tmp_path, rows_in_file):
    def write(numbers):
        lines = (json.dumps({"question": f"Problem #{n}.", "answer": n}) for n in numbers)
        (tmp_path / "problems.jsonl").write_text("\n".join(lines))

    settings, numbers = study(problems=11, coalitions="none"), list(range(rows_in_file))
    write(numbers)
    bohm.run(settings, db)
    server.take()
    write([99, *numbers])
    assert bohm.run(settings, db).calls <= 4
    assert (
        rows(db, "SELECT count(*) FROM problems WHERE statement = 'Problem #' || (problem::INT - 1) || '.'")[0][0] >= 10
    )
    write([*reversed(numbers), 99])
    assert bohm.run(settings, db).calls == 0


def test_problems_with_the_same_content_are_drawn_once(study, db, tmp_path):
    settings = study(problems=30)
    (tmp_path / "problems.jsonl").write_text(
        "".join(f'{{"question": "Problem #{n % 3}.", "answer": 1}}\n' for n in range(30))
    )
    assert bohm.run(settings, db).calls == 3 * 8
    assert rows(db, "SELECT planned, problems FROM cells") == [(3, 3)]


def test_reply_that_marks_no_answer_is_asked_once_for_the_answer_alone(study, server, db, tmp_path):
    settings = study(tools="ab", coalitions="none")
    (tmp_path / "problems.jsonl").write_text('{"question": "Problem #1. The capital of Cuba?", "answer": "Havana"}')
    del settings["benchmarks"]["numbers"]["grader"]

    def script(body, _):
        if not menu_of(body):
            rambles = body["model"] == "a" and len(body["messages"]) == 1
            return "The capital of Cuba is Havana, as Santiago once was." if rambles else "Answer: Havana"
        return None

    server.script = script
    assert bohm.plan(settings, db).possible_follow_ups == 2
    assert not bohm.run(settings | {"budget": {"calls": 3}}, db).complete
    assert bohm.plan(settings, db).calls == 1 == bohm.run(settings, db).calls
    assert rows(db, "SELECT tool, passed, prompt_tokens FROM answers ORDER BY 1") == [
        ("a", True, 200),
        ("b", True, 100),
    ]
    assert rows(db, "SELECT actor FROM calls WHERE role = 'follow_up'") == [("a",)]
    assert bohm.run(settings, db).calls == 0


def scored_by_tool(settings):
    def mark(problem, reply):
        return {"a": 0.75, "b": 0.25, "c": 0.25 + int(problem["id"]) % 2 / 4}[reply]

    settings["benchmarks"]["numbers"] |= {"grader": mark, "version": "1"}
    return settings


@pytest.mark.parametrize("coalitions", ["decisive", "sampled"])
def test_scores_give_the_same_shapley_values_however_the_menus_are_spared(study, server, db, coalitions):
    server.script = lambda body, _: None if menu_of(body) else body["model"]
    bohm.run(scored_by_tool(study(problems=6, coalitions=coalitions, sampled_calls=3)), db)
    spared = bohm.replay(db, seeds=2).cell().shapley
    assert rows(db, "SELECT DISTINCT score, passed, status FROM routes WHERE tool = 'a'") == [(0.75, False, "partial")]
    bohm.run(scored_by_tool(study(problems=6)), db)
    assert bohm.replay(db, seeds=2).cell().shapley == pytest.approx(spared)


def judged(settings, rubric="Full marks for the right number."):
    settings["benchmarks"]["numbers"] |= {
        "grader": "judge",
        "judge": {"endpoint": "main", "model": "j", "rubric": rubric},
    }
    return settings


def test_judge_is_planned_stored_and_asked_again_when_its_rubric_changes(study, server, db):
    server.script = lambda body, _: "Fair.\nScore: 0.5" if body["model"] == "j" else None
    assert bohm.plan(judged(study()), db).calls == bohm.run(judged(study()), db).calls == 4 * (3 + 3 + 5)
    assert rows(db, "SELECT DISTINCT score, key_passed NOTNULL FROM answers") == [(0.5, True)]
    assert rows(db, "SELECT calls FROM costs WHERE role = 'judge'") == [(12,)]
    assert "Fair." in repr(bohm.show_route(db))
    assert bohm.run(judged(study()), db).calls == 0
    server.take()
    assert bohm.plan(judged(study(), "Be strict."), db).calls == bohm.run(judged(study(), "Be strict."), db).calls == 12
    assert {body["model"] for body in server.bodies} == {"j"}


def test_unreadable_judgement_is_unknown_and_the_next_run_asks_afresh(study, server, db):
    settings = judged(study(tools="a", problems=1))
    server.script = lambda body, _: "Hmm." if body["model"] == "j" else None
    assert not bohm.run(settings, db).complete
    assert rows(db, "SELECT DISTINCT passed, score FROM routes") == [(None, None)]
    server.script = lambda *_: "Score: 1"
    assert bohm.run(settings, db).calls == 1 and rows(db, "SELECT DISTINCT passed FROM routes") == [(True,)]


@pytest.mark.parametrize("change", [{"shown_as": "famous"}, {"description": "The best."}])
def test_tool_shown_another_way_costs_only_the_menus_that_hold_it(study, server, db, change):
    bohm.run(study(), db)
    server.take()
    settings = study(name="experiment")
    settings["tools"]["c"] |= change
    server.script = lambda body, _: change.get("shown_as", "c")
    assert bohm.run(settings, db).calls == 4 * 4
    assert all(change.get("shown_as", "c") in menu_of(body) for body in server.bodies)
    assert rows(db, "SELECT DISTINCT tool FROM routes WHERE study = 'experiment' AND 'c' IN menu") == [("c",)]


@pytest.mark.parametrize(("order", "expected"), [("fixed", "cab"), (["b"], "bca")])
def test_order_of_menus_can_be_fixed_without_paying_for_answers_again(study, server, db, order, expected):
    bohm.run(study(tools="cab"), db)
    server.take()
    bohm.run(study(tools="cab", order=order), db)
    assert all(map(menu_of, server.bodies))
    assert rows(db, "SELECT DISTINCT menu FROM routes WHERE len(menu) = 3") == [(list(expected),)]


def test_functions_see_descriptions_report_their_cost_and_keep_to_a_budget(study, db, caplog):
    def choose(problem, menu, descriptions):
        return max(menu, key=descriptions.get)

    def solve(problem):
        bohm.report_cost(0.25)
        return "Answer: 0"

    settings = study(coalitions="none") | {"drivers": {"rule": {"function": choose, "version": "1"}}}
    settings["tools"] = {
        "a": {"function": solve, "version": "1", "description": "2"},
        "b": {"function": lambda problem: "Answer: 1", "version": "1", "description": "1"},
    }
    assert bohm.run(settings | {"budget": {"money": 0.6}}, db).cost == 0.5 and "Reused" not in caplog.text
    assert bohm.run(settings, db).cost == 0.5
    assert rows(db, "SELECT tool, sum(cost) FROM answers GROUP BY 1 ORDER BY 1") == [("a", 1.0), ("b", None)]
    assert rows(db, "SELECT DISTINCT tool FROM routes") == [("a",)]
    assert "Reused the stored results of rule, a and b" in caplog.text and "version" in caplog.text


def test_plan_after_all_menus_knows_that_sampling_needs_no_call(study, db):
    bohm.run(study(tools="abcde", problems=6), db)
    sampled = study(tools="abcde", problems=6, coalitions="sampled", sampled_calls=5)
    planned = bohm.plan(sampled, db)
    assert (planned.calls, planned.exact, bohm.run(sampled, db).calls) == (0, True, 0)
    more = sampled | {"problems": 12}
    planned = bohm.plan(more, db)
    assert planned.fewest_calls <= bohm.run(more, db).calls <= planned.calls


def test_recorded_tool_can_name_its_study(study, db, tmp_path):
    for name, tools in (("first", "ab"), ("second", "ac")):
        bohm.run(study(name=name, tools=tools, coalitions="none"), source := tmp_path / "source.duckdb")
    settings = study(coalitions="none") | {"tools": {"c": {"recorded": str(source)}}}
    with pytest.raises(bohm.BohmError, match='study = "NAME"'):
        bohm.run(settings, db)
    settings["tools"]["c"]["study"] = "second"
    assert bohm.run(settings, db).complete and len(results(db)) == 4


def test_check_and_run_say_when_one_model_answers_for_two_names(study, server, db):
    server.script = lambda body, _: (
        None if body["model"] == "one" else json_response(completion("only.gguf", "Answer: 1", 9))
    )
    notes = [found.detail for found in bohm.check(study(tools="ab")).findings if found.is_note]
    assert "a asks for a, but the model that answered also answers for b." in notes
    bohm.run(study(tools="ab", coalitions="none"), db)
    assert rows(db, "SELECT actor, names FROM model_doubts ORDER BY 1") == [("a", ["b"]), ("b", ["a"])]
