"""Repeats, scores, judges, copies, and what every result is marked with."""

import json
from itertools import combinations

import numpy as np
import pytest

import bohm
from bohm.analysis import compare, replay
from bohm.analysis.measuring.reliability import repeats
from bohm.analysis.stored.traces import Routes
from bohm.errors import BohmError
from bohm.store.access import writing
from scripted import menu_of, number_of, passes, rows, says, usual_text


def test_pass_at_k_and_pass_hat_k_are_the_means_over_every_choice_of_k_tries():
    tries = [[1, 0, 0, 1], [0, 0, 0], [1, 1, 1], [0.2, 0.9, 0.5, 0.5, 0]]
    found = repeats(Routes.of(np.repeat(range(4), list(map(len, tries))), score=np.concatenate(tries)))
    for rates, pick in (found.pass_at_k, max), (found.pass_hat_k, min):
        expected = {k: np.mean([np.mean(list(map(pick, combinations(t, k)))) for t in tries]) for k in (1, 2, 3)}
        assert rates == pytest.approx(expected)
    assert (found.varying, found.pass_rates[0]) == (0.5, pytest.approx(0.55))


def test_the_spread_is_that_of_whole_runs_on_the_same_problems():
    random = np.random.default_rng(0)
    runs = random.random((200, 2000)) < random.random((200, 1))
    found = repeats(Routes.of(np.arange(200).repeat(3), score=runs[:, :3].ravel() * 1.0))
    assert found.spread == pytest.approx(100 * runs.mean(0).std(), rel=0.1)


def test_retried_failures_count_once_and_are_not_taken_for_repeats(stored):
    db = stored([{"problem": min(n, 1), "tool": "search", "passed": not n, "try": n} for n in range(4)])
    cell = replay(db).cell()
    assert (cell.pass_rate, cell.repeats, rows(db, "SELECT pass_rate FROM cells")) == (0.5, None, [(0.5,)])


def test_scores_go_into_shapley_values_and_bohm_as_they_are(stored):
    menus = [("subset", "a", 0.8), ("subset", "b", 0.2), ("deployed", "ab", 0.7)]
    log = [{"problem": 1, "kind": kind, "menu": list(menu), "tool": menu[0], "score": s} for kind, menu, s in menus]
    cell = replay(db := stored(log)).cell()
    assert cell.shapley == pytest.approx({"a": 0.65, "b": 0.05})
    assert cell.bohm["a"] == pytest.approx(0.95 * 0.5 + 0.05 * 0.7)
    assert rows(db, "SELECT value FROM coalition_values") == [(0.8,), (0.2,), (0.7,)]


def test_a_study_with_repeats_and_a_judge_says_how_both_vary(study, server, db):
    """The judge passes everything, so it agrees with the key exactly on the right answers."""
    server.script = lambda body, _: "Score: 1" if body["model"] == "j" else None
    settings = study(problems=6, repeats=2, coalitions="none")
    settings["benchmarks"]["numbers"] |= {"grader": "judge", "judge": {"endpoint": "main", "model": "j", "rubric": "?"}}
    run = bohm.run(settings, db)
    result, numbers = replay(db, seeds=2), [n for (n,) in rows(db, "SELECT problem::INTEGER FROM problems")]
    cell, right = result.cell(), sum(passes(tool, number) for tool in "abc" for number in numbers)
    assert (cell.judge.agreement, cell.judge.false_passes) == (pytest.approx(right / 18), 2 * (18 - right))
    assert (cell.problems, cell.routes, cell.repeats.pass_hat_k[2], cell.outlay.calls) == (6, 12, 1, run.calls / 6)
    assert "pass^k" in repr(result) and "The judge against the keys" in repr(result)
    with writing(db) as connection:
        connection.execute("DELETE FROM route_log WHERE repeat = 1")
    assert not replay(db, seeds=2).summary.complete and "incomplete" in repr(replay(db, seeds=2))


def test_stored_problems_with_the_same_content_are_one_problem(study, db):
    bohm.run(study(tools="ab", drivers=("one", "two"), problems=30), db)
    with writing(db) as connection:
        connection.execute("UPDATE problem_log SET statement = problem::INTEGER % 3, context = NULL")
    result = replay(db, seeds=2)
    assert {(cell.problems, cell.planned, cell.copies) for cell in result.cells} == {(3, 3, 27)}
    assert rows(db, "SELECT problems, planned, pass_rate FROM cells") == [
        (3, 3, pytest.approx(cell.pass_rate)) for cell in result.cells
    ]
    assert compare(db, "one", "two").problems == 3 and not result.cells[0].routing.lost.real


def test_a_changed_model_and_invalid_picks_mark_every_table_that_rests_on_them(study, server, db):
    def script(body, _):
        if body["model"] == "two" and menu_of(body) and number_of(body) % 4:
            return "none of them"
        return says(usual_text(body), model="a-mini") if body["model"] == "a" and number_of(body) % 2 else None

    server.script = script
    bohm.run(study(drivers=("one", "two"), problems=12, coalitions="none"), db)
    result = replay(db, seeds=2)
    for view in result, result.overview(), compare(db, "one", "two"):
        assert all("model changed" in table.heading for table in view.tables() if table.columns)
        assert "a-mini" in repr(view) and "invalid picks" in view.tables()[0].heading
    assert result.cell("two").sentence.startswith("names no tool on the menu in ")
    assert [row["marks"] for row in result.rows()] == ["model changed", "invalid picks|model changed"]


def test_a_window_keeps_the_routes_of_its_days_with_both_ends(stored):
    db = stored([{"tool": "a", "passed": day > 2, "time": f"2026-01-0{day}T23:30:00"} for day in range(1, 6)])
    assert replay(db, since="2026-01-02", until="2026-01-04").cell().pass_rate == pytest.approx(2 / 3)
    assert replay(db, since="2026-01-05T00:00+01:00").cell().routes == 2
    for window, message in ({"since": "2027-01-01"}, "They run from 2026-01-01"), ({"until": "today"}, "such as"):
        with pytest.raises(BohmError, match=message):
            replay(db, **window)


def test_a_context_without_subset_routes_is_complete_by_its_own_routes(stored, lattice_log):
    log = lattice_log({"a": 0.8, "b": 0.3}, {"d": lambda menu, chance: menu[0]}, 10)
    db = stored([row for row in log if row["kind"] == "deployed" or row["context"] == "odd"])
    assert [(cell.context, cell.problems) for cell in replay(db, by_context=True).cells] == [("even", 5), ("odd", 5)]
    assert [(replay(db).cell().problems,)] == rows(db, "SELECT problems FROM cells") == [(5,)]


def test_an_agents_route_counts_once_for_each_tool_and_group_that_it_used(stored):
    calls = {"e1": "aaab", "e2": "c", "e3": "ac"}
    log = [
        {"episode": e, "tool": t, "passed": e != "e2", "n": n} for e, used in calls.items() for n, t in enumerate(used)
    ]
    cell = replay(stored(log), hierarchy=["c", {"pair": ["a", "b"]}]).cell()
    assert cell.node_picks == {"c": 2, "pair": 2, "pair/a": 2, "pair/b": 1}
    assert (cell.learnt_from, cell.rounds) == ({"a": (2, 2), "b": (1, 1), "c": (1, 2)}, 5)
    assert json.dumps(cell.to_json(), allow_nan=False)


def test_a_driver_that_learnt_from_the_problems_is_marked_and_never_recommended(stored):
    db = stored([{"driver": d, "problem": n, "tool": "a", "passed": d == "x"} for d in "xy" for n in range(20)])
    assert replay(db).decisions["imported"].driver == "x"
    with writing(db) as connection:
        connection.execute("UPDATE cell_log SET learnt_from = 12 WHERE driver = 'x'")
    decision = replay(db).decisions["imported"]
    assert decision.driver == "y" and decision.sentences[0].startswith("x learnt from 12 problems")
    assert compare(db, "x", "y").sentence.startswith("Do not choose by this")
