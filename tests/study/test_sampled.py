"""Studies of pickers with sampled menus, from the run to the results."""

import gzip
import json
from collections import Counter
from pathlib import Path

import pytest

import bohm
from scripted import error, menu_of, number_of, rows

RELEASED = Path(__file__).parents[1] / "store" / "format_1" / "sampled"


def cell_of(db):
    return bohm.replay(db, seeds=2).cell()


def picks_asked(server):
    return [(number_of(body), *menu_of(body)) for body in server.take() if menu_of(body)]


@pytest.fixture
def sampled(study):
    return lambda **settings: study(**{"tools": "abcde", "problems": 6, "coalitions": "sampled"} | settings)


def test_a_problem_takes_half_as_many_menus_as_tools_and_the_values_sum_to_the_pass_rate(sampled, server, db):
    assert bohm.run(sampled(tools="abcdefghijklmn", problems=3), db).complete
    assert max(Counter(problem for problem, *_ in picks_asked(server)).values()) == 1 + 7
    cell = cell_of(db)
    assert cell.shapley_kind == "estimate" and sum(cell.shapley.values()) == pytest.approx(cell.pass_rate)


def test_a_larger_budget_costs_what_the_result_said_and_all_menus_give_the_exact_values(sampled, server, db):
    server.script = lambda body, _: "no idea" if sorted(menu_of(body)) in (["a", "b"], ["a", "c", "d"]) else None
    bohm.run(sampled(), db)
    result, first = bohm.replay(db, seeds=2), set(picks_asked(server))
    advice = result.cell().sampling
    assert 1 < advice.widening_then < advice.widening and advice.sentence in " ".join(repr(result).split())
    bohm.run(sampled(sampled_calls=advice.sampled_calls), db)
    added = set(picks_asked(server))
    assert len(added) == advice.more_calls and not added & first
    bohm.run(sampled(sampled_calls=75), db)
    whole, without = cell_of(db), bohm.whatif(db, without="a").cells[0]
    bohm.run(sampled(coalitions="all"), db)
    assert "would not narrow" in whole.sampling.sentence and whole.shapley == pytest.approx(cell_of(db).shapley)
    assert without.pass_rate == pytest.approx(bohm.whatif(db, without="a").cells[0].pass_rate)


def test_outages_resuming_and_merging_end_in_the_figures_of_one_clean_run(sampled, server, db, tmp_path):
    settings = sampled(repeats=2, problems=4, endpoint={"retries": 0})
    bohm.run(settings, clean := tmp_path / "clean.duckdb")
    calls = len(server.take())
    outages = {("d", False), ("one", True)}

    def fails_once_on_an_answer_and_a_pair(body, _):
        if (kind := (body["model"], len(menu_of(body)) == 2)) not in outages:
            return None
        outages.remove(kind)
        return error(500)

    server.script = fails_once_on_an_answer_and_a_pair
    assert not bohm.run(settings, db).complete
    cut = cell_of(db)
    assert sum(cut.shapley.values()) == pytest.approx(cut.pass_rate)
    assert bohm.run(settings, db).complete and len(server.take()) == calls + 2
    bohm.import_files(db, merged := tmp_path / "merged.duckdb")
    expected = cell_of(clean)
    for cell in cell_of(db), cell_of(merged):
        assert (cell.shapley, cell.shapley_interval) == (expected.shapley, expected.shapley_interval)


def test_what_the_release_estimated_stays_and_new_problems_join_it(sampled, server, db):
    db.write_bytes(gzip.decompress((RELEASED / "trace.duckdb.gz").read_bytes()))
    expected, cell = json.loads((RELEASED / "expected.json").read_text()), cell_of(db)
    assert cell.shapley == pytest.approx(expected["shapley"]) and cell.shapley_kind == "estimate"
    assert cell.shapley_interval == {tool: pytest.approx(span) for tool, span in expected["shapley_interval"].items()}
    settings = sampled(tools="abcdefgh", problems=5, endpoint={"same_as": "http://127.0.0.1/released"})
    assert bohm.plan(settings, db).calls == 0 and bohm.run(settings, db).complete and not server.bodies
    assert cell_of(db).shapley == cell.shapley and rows(db, "SELECT count(*) FROM routes") == [(5 * 32,)]
    bohm.run(settings | {"problems": 7}, db)
    grown = cell_of(db)
    assert len(picks_asked(server)) == 2 * 5
    assert grown.problems == 7 and sum(grown.shapley.values()) == pytest.approx(grown.pass_rate)


def test_plan_says_what_each_choice_of_coalitions_costs(sampled, server, db):
    settings = sampled(problems=5)
    settings["drivers"]["one"]["price"] = {"input": 1, "output": 2}
    before = bohm.plan(settings, db)
    menus = {name: choice["menus"] for name, choice in before.to_json()["choices"].items()}
    assert menus == {"all": (27, 27), "decisive": (1, 22), "sampled": (1, 3), "none": (1, 1)}
    assert "sampled (now)" in repr(before) and before.choices["sampled"].cost == before.lines[-1].cost
    bohm.run(settings | {"coalitions": "none"}, db)
    known, asked = bohm.plan(settings, db), len(picks_asked(server))
    saved = known.choices["all"].calls - known.choices["decisive"].calls
    assert bohm.plan(settings | {"coalitions": "all"}, db).decisive_saves == (saved, saved)
    assert known.choices["none"].calls == asked and known.calls == known.choices["sampled"].fewest_calls - asked
    for name in "sampled", "decisive":
        bohm.run(settings | {"coalitions": name}, db)
        routes = rows(db, "SELECT count(*) FROM routes WHERE len(call_ids) > 0")
        assert routes == [(known.choices[name].calls,)]
    assert list(bohm.plan(sampled(tools="abcdefghijklm"), db.with_stem("new")).choices) == ["sampled", "none"]


@pytest.mark.parametrize(
    ("settings", "refusal"),
    [
        ({"tools": [f"t{n}" for n in range(65)]}, "at most 64 tools"),
        ({"sampled_calls": 3}, "an agent with 5 tools needs at least 4"),
    ],
)
def test_too_many_tools_and_too_few_routes_for_an_agent_are_refused(sampled, db, settings, refusal):
    study = sampled(**settings)
    study["drivers"]["one"]["steps"] = 2
    with pytest.raises(bohm.BohmError, match=refusal):
        bohm.plan(study, db)
