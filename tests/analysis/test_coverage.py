import pytest

from bohm.analysis import replay
from bohm.analysis.stored.loading import load
from bohm.analysis.stored.selection import Selection
from bohm.store.access import reading, writing
from bohm.study.running import run
from scripted import error, menu_of, number_of, passes, rows


def test_unknown_routes_leave_the_cell_and_are_counted(stored):
    outcomes = [True, False, None, None, None]
    result = replay(stored([{"problem": n, "tool": "a", "passed": passed} for n, passed in enumerate(outcomes)]))
    cell = result.cell()
    assert (cell.problems, cell.planned, cell.unknown_routes, cell.pass_rate) == (2, 5, 3, 0.5)
    assert not result.summary.complete
    assert "unknown: 3 of 5" in repr(result) and "unknown: 3 of 5" in repr(result.overview())


def test_a_problem_that_lacks_one_menu_is_left_out_whole(stored, lattice_log):
    log = lattice_log({"a": 0.8, "b": 0.3, "c": 0.5}, {"d": lambda menu, chance: chance.choice(menu)}, 10)
    holed, without = replay(stored(log[:-2] + log[-1:])).cell(), replay(stored(log[:-8], "nine")).cell()
    assert (holed.problems, holed.planned) == (9, 10)
    assert (holed.shapley, holed.bohm) == (without.shapley, without.bohm)


def test_without_one_whole_lattice_the_deployed_routes_stand_alone(stored, lattice_log):
    log = lattice_log({"a": 0.8, "b": 0.3, "c": 0.5}, {"d": lambda menu, chance: menu[0]}, 10)
    cell = replay(stored([row for row in log if len(row["menu"]) != 2])).cell()
    assert (cell.problems, cell.shapley, cell.compared) == (10, None, 10)
    assert any("No Shapley values" in note for note in cell.notes)


def test_subset_routes_alone_give_shapley_values_and_no_bohm(stored, lattice_log):
    log = lattice_log({"a": 1, "b": 0}, {"d": lambda menu, chance: min(menu)}, 4)
    result = replay(stored([row for row in log if row["kind"] == "subset"]))
    assert (result.cell().shapley, result.cell().bohm) == ({"a": 1, "b": 0}, None)
    assert "has no deployed routes" in repr(result)


def test_a_repeated_problem_counts_once_in_the_intervals(stored):
    log = [{"problem": n, "tool": "ab"[n % 2], "passed": n % 3 > 0} for n in range(12)]
    repeated, apart = log * 20, [row | {"problem": n} for n, row in enumerate(log * 20)]
    cells = replay(stored(repeated)).cell(), replay(stored(apart, "apart")).cell()
    widths = [high - low for low, high in (cell.bohm_interval["a"] for cell in cells)]
    assert [(cell.problems, cell.routes) for cell in cells] == [(12, 240), (240, 240)]
    assert widths[0] > 3 * widths[1]


def test_an_invalid_pick_fails_without_moving_bohm(study, server, db):
    server.script = lambda body, _: "none of them" if menu_of(body) and number_of(body) % 2 else None
    run(study(problems=10, coalitions="decisive"), db)
    cell = replay(db).cell()
    even = [n for (n,) in rows(db, "SELECT DISTINCT problem::INTEGER FROM routes") if n % 2 == 0]
    assert sum(cell.picks.values()) == cell.rounds == len(even) < cell.routes == 10
    assert cell.pass_rate <= len(even) / 10
    assert cell.habits.invalid == rows(db, "SELECT count(*) FROM routes WHERE status = 'invalid'")[0][0]
    assert cell.shapley_kind == "approximate"


def test_a_study_that_stopped_before_any_route_still_shows(study, server, db):
    server.script = lambda *_: error(401, "bad key")
    run(study(), db)
    result = replay(db)
    assert (result.cell().problems, result.cell().planned, result.cell().bohm) == (0, 4, None)
    for view in result, result.overview(), result.details():
        assert "no complete problem" in repr(view)
    assert len(result.to_frame("tool")) == 3
    assert sum(cell.planned for cell in replay(db, by_context=True).cells) == 4


def test_a_missing_answer_only_narrows_the_comparison_of_tools(study, db):
    run(study(problems=10, coalitions="none"), db)
    with writing(db) as connection:
        unpicked = "SELECT min(answer_id) FROM answers ANTI JOIN routes USING (answer_id)"
        connection.execute(f"DELETE FROM answer_log WHERE answer_id = ({unpicked})")
    cell = replay(db).cell()
    assert (cell.problems, cell.compared, cell.shapley) == (10, 9, None)
    assert {record.graded for record in cell.tools.values()} == {9}


def test_cost_per_pass_counts_driver_and_tool_and_is_unknown_without_a_price(study, db):
    settings, price = study(problems=12, coalitions="none"), {"input": 1, "output": 10}
    for priced in settings["drivers"]["one"], settings["tools"]["a"], settings["tools"]["b"]:
        priced["price"] = price
    run(settings, db)
    cell = replay(db).cell()
    call = (100 * 1 + 10 * 10) / 1e6
    solved = sum(passes("a", n) for (n,) in rows(db, "SELECT problem::INTEGER FROM routes"))
    assert cell.tools["a"].spending.cost_per_pass == pytest.approx(12 * call / solved)
    assert cell.driver_spending.cost == pytest.approx(call)
    assert cell.picks["c"] and cell.tools["c"].spending.cost is None and cell.spending.cost is None
    settings["tools"]["c"]["price"] = price
    run(settings, db)
    assert replay(db).cell().spending.cost_per_pass == pytest.approx(2 * call / cell.pass_rate)


def test_families_split_the_cells(study, db):
    settings = study(drivers=("one", "two"), problems=6)
    for tool in settings["tools"].values():
        tool["family"] = "alpha"
    settings["drivers"]["one"]["family"], settings["drivers"]["two"]["family"] = "alpha", "beta"
    run(settings, db)
    assert [cell.same_family for cell in replay(db).cells] == [True, False]


def test_results_are_the_same_in_any_batches_and_where_they_need_more_memory(four, four_drivers, monkeypatch):
    monkeypatch.setattr("bohm.analysis.stored.loading.BATCH_ROUTES", 1)
    monkeypatch.setattr("bohm.analysis.stored.loading._USUAL_MEMORY", "2MB")
    assert replay(four_drivers[0]).to_json() == four.to_json()


def test_an_empty_list_of_tools_is_not_taken_for_an_unknown_one(stored):
    db = stored([{"tool": "a", "menu": ["a"], "passed": True}] * 2)
    with writing(db) as connection:
        connection.execute("UPDATE route_log SET needed = [] WHERE sequence = 0")
    with reading(db) as connection:
        [trace] = load(connection, Selection())
    assert sorted(trace.routes.needed >= 0) == [False, True]


def test_no_driver_is_chosen_while_the_picks_of_one_tool_have_no_outcome(study, server, db):
    server.script = lambda body, request: error(400, "no such model") if body["model"] == "a" else None
    run(study(drivers=("one", "two"), problems=12), db, progress=False)
    [decision] = replay(db).decisions.values()
    assert (decision.leader, decision.change, decision.findings[0].kind) == (None, None, "unfinished")
    assert "routes to a " in decision.sentences[0]
