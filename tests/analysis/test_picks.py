import pytest

from bohm.analysis import replay
from bohm.errors import BohmError


def log(**outcomes):
    return [{"tool": tool, "passed": passed} for tool, each in outcomes.items() for passed in each]


def test_a_pick_with_an_unknown_outcome_is_still_a_pick(stored):
    result = replay(stored(log(a=[None] * 8, b=[1, 0])))
    cell = result.cell()
    assert (cell.picks, cell.untried, cell.unearned) == ({"a": 8, "b": 2}, (), ("a",))
    assert cell.sentence.startswith("sends 80% of its 10 routes to a and passes 50% of the 2 counted")
    assert "could count no pick of a" in (shown := repr(result.details())) and "never picked" not in shown


def test_a_log_with_subset_routes_for_one_problem_says_so_in_its_finding(stored, lattice_log):
    rows = lattice_log({"a": 1, "b": 1}, {"d": lambda menu, chance: min(menu)}, 1)
    rows += [rows[0] | {"problem": f"q{n}", "tool": "b"} for n in range(199)]
    cell = replay(stored(rows)).cell()
    assert (cell.picks, cell.untried, cell.top_share) == ({"a": 1, "b": 199}, (), 0.995)
    assert "its 200 routes to b" in cell.sentence and "BOHM rest on 1 of 200 problems" in cell.sentence


def test_tied_top_picks_are_all_named(stored):
    result = replay(stored(log(a=[1, 0], b=[1, 1], c=[1])))
    assert result.cell().sentence.startswith("sends 40% of problems to each of a and b ")


@pytest.mark.parametrize(
    ("passes", "fails", "unearned"), [(0, 2, ("b",)), (2, 0, ("b",)), (12, 18, ("b",)), (27, 3, ())]
)
def test_a_lead_on_few_picks_or_a_worse_record_is_not_called_trust(stored, passes, fails, unearned):
    result = replay(stored(log(a=[1] * 450 + [0] * 550, b=[1] * passes + [0] * fails)))
    assert result.cell().bohm["b"] > 0.5 and result.cell().unearned == unearned
    assert ("left over from the others" in repr(result.details())) == bool(unearned)


def test_the_best_tool_deserves_its_lead_though_it_was_picked_for_the_hard_problems(stored):
    passes = {"a": lambda n: n < 95, "b": lambda n: n < 20}
    alone = [
        {"problem": n, "kind": "subset", "menu": [t], "tool": t, "passed": passes[t](n)}
        for n in range(100)
        for t in "ab"
    ]
    picked = [{"problem": n, "kind": "deployed", "tool": "ab"[n < 20], "passed": n < 95} for n in range(100)]
    cell = replay(stored(alone + picked)).cell()
    assert cell.bohm["a"] > 0.5 and cell.learnt_from == {"a": (75, 80), "b": (20, 20)} and not cell.unearned


def test_a_replay_in_order_goes_by_time_if_every_route_has_one(stored):
    rows = [row | {"time": 1767249540 + 60 * n} for n, row in enumerate(log(a=[1] * 30, b=[1] * 30))]

    def bohm(rows, name):
        return replay(stored(rows, name), in_order=True).cell().bohm

    assert bohm(rows[::-1], "newest_first") == bohm(rows, "oldest_first")
    assert bohm(rows, "again")["b"] > 0.7 < bohm([row | {"time": 1767249540} for row in rows[::-1]], "tied")["a"]


def test_no_sentence_ends_in_the_mark_of_a_table(four):
    assert "!." not in repr(four.details())


def test_a_database_of_outcomes_points_to_attribute(stored):
    with pytest.raises(BohmError, match="bohm attribute"):
        replay(stored([{"problem": 1, "model": "a", "passed": 1}]))


def test_a_few_identical_differences_do_not_give_a_certain_gap(stored, lattice_log):
    drivers = {"best": lambda menu, chance: min(menu), "worst": lambda menu, chance: max(menu)}
    best, worst = replay(stored(lattice_log({"a": 1, "b": 0}, drivers, 4))).cells
    assert worst.routing.lost.interval == (0, 100) and worst.routing.lost.p == 0.25 / 2
    assert best.routing.lost.interval == pytest.approx((-60.24, 60.24), abs=0.01)
