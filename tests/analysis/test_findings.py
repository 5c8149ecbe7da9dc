import numpy as np
import pytest

from bohm.analysis import Rating, replay
from bohm.analysis.statistics.resampling import Resamples, interval
from bohm.analysis.summary import permutation_p
from bohm.ingest.importing import import_files

# The paper's Table 4, with a star where the top pick is not the best tool.
TABLE_4 = """
.20* .20* .40* -.40* .20* .20 -.20
-.40* .40* -.40* -.20 .20 .80 0*
-.20* .60 .40 -.40* 0* .40* -.80*
0* 1* .11* -.22 -.40* .36* .36*
.20* .60* .40 -.32* -.40* .11* -.60*
"""


def test_verdicts_tell_good_random_and_stuck_drivers_apart(four):
    verdicts = {driver.driver: driver.routing.verdict for driver in four.drivers}
    behind = Rating.FAR_BEHIND
    assert verdicts == {"good": Rating.GOOD, "random": behind, "hasty": behind, "stuck": Rating.HARMFUL}


def test_baselines_are_the_plain_rates(four, four_drivers):
    log = [row for row in four_drivers[1] if (row["driver"], row["benchmark"]) == ("stuck", "easy")]
    alone = {(row["problem"], row["tool"]): row["passed"] for row in log if len(row["menu"]) == 1}
    passed = np.array([alone[key] for key in sorted(alone)]).reshape(-1, 5)
    cell = four.cell("stuck", "easy")
    found, rates = cell.routing, passed.mean(0)
    assert (found.driver, found.best_tool, found.uniform, found.oracle) == pytest.approx(
        (rates[4], rates[0], passed.mean(), passed.any(1).mean())
    )
    assert found.lost.points == pytest.approx(100 * (rates[0] - rates[4]))
    assert cell.sentence.startswith(f"sends 100% of problems to e; always using a would pass {found.lost.points:.0f} ")
    assert cell.menus.without["e"].real and cell.menus.without["a"].points == 0
    assert (cell.top_is_best, cell.habits.self_consistency) == (False, 1)


def test_the_luck_of_equal_tools_is_not_worded_as_a_gain(stored, lattice_log):
    drivers = {"fond": lambda menu, chance: min(menu), "random": lambda menu, chance: chance.choice(menu)}
    logs = (lattice_log(dict.fromkeys("abcde", 0.5), drivers, 30, f"b{seed}", seed) for seed in range(6))
    result = replay(stored([row for log in logs for row in log]))
    gaps = [cell.routing.lost for cell in result.cells]
    assert np.mean([gap.points for gap in gaps]) > max(6, np.mean([gap.held_out for gap in gaps]) + 2)
    assert {driver.routing.verdict for driver in result.drivers} == {Rating.UNDECIDED}
    assert sum(gap.real for gap in gaps) <= 2


def test_a_driver_that_knows_each_problem_beats_the_best_tool(stored):
    log = []
    for problem in range(60):
        solver = "ab"[problem % 2]
        log += [{"problem": problem, "kind": "subset", "menu": [t], "tool": t, "passed": t == solver} for t in "ab"]
        log += [{"problem": problem, "kind": "deployed", "menu": ["a", "b"], "tool": solver, "passed": True}]
    cell = replay(stored(log)).cell()
    assert cell.routing.verdict == Rating.BEATS_BEST
    assert "by 50 points" in cell.sentence
    assert cell.shapley == {"a": 0.5, "b": 0.5}  # the deployed route stands in for the full menu
    assert cell.habits.first_place is None  # a always comes first


def test_a_first_place_habit_is_reported_though_shares_are_even(four):
    hasty = four.cell("hasty", "easy")
    assert hasty.top_share < 0.35
    assert (hasty.habits.positions, hasty.habits.first_place.real) == ((1, 0, 0, 0, 0), True)
    assert not any(cell.habits.first_place.real for cell in four.cells if cell.driver != "hasty")
    assert "favours the menu's first entry" in repr(hasty)


def test_tied_top_picks_that_disagree_leave_top_is_best_unknown(stored, tmp_path):
    db = stored([{"problem": problem, "tool": "ab"[problem % 2], "passed": problem % 2 == 0} for problem in range(4)])
    assert replay(db).cell().routing is None
    (tmp_path / "matrix.csv").write_text("problem,a,b\n" + "".join(f"{problem},1,0\n" for problem in range(4)))
    import_files(tmp_path / "matrix.csv", db, study=replay(db).cell().study, benchmark=replay(db).cell().benchmark)
    cell = replay(db).cell()
    assert (cell.best_tools, cell.top_is_best, cell.routing.lost.points) == (("a",), None, 50)


def test_delta_is_the_difference_of_mean_taus(four):
    sides = [[cell.tau for cell in four.cells if cell.top_is_best is side] for side in (True, False)]
    assert four.summary.delta == pytest.approx(np.mean(sides[0]) - np.mean(sides[1]))
    assert four.summary.delta_interval[0] < four.summary.delta < four.summary.delta_interval[1]
    assert not four.summary.real and "does not show" in four.summary.sentence


def test_delta_is_a_finding_where_good_drivers_clearly_have_the_higher_tau(stored, lattice_log):
    drivers = {"good": lambda menu, chance: min(menu), "stuck": lambda menu, chance: max(menu)}
    logs = (lattice_log({"a": 1, "b": 0.8}, drivers, 60, f"b{seed}", seed) for seed in range(3))
    log = [row for log in logs for row in log]
    # Stuck on b, but only when deployed: BOHM then prefers b, while Shapley values still prefer a.
    log = [row for row in log if row["kind"] == "deployed" or row["driver"] == "good"]
    log += [row | {"driver": "stuck"} for row in log if row["kind"] == "subset"]
    three = replay(stored(log)).summary
    six = replay(stored(log + [row | {"benchmark": row["benchmark"] + "x"} for row in log], "six")).summary
    assert (three.delta, three.p, three.real) == (2, pytest.approx(1 / 8, abs=0.01), False)
    assert (six.delta, six.p, six.real) == (2, pytest.approx(1 / 64, abs=0.005), True)


def test_the_papers_delta_has_p_of_005_within_benchmarks_and_010_freely():
    entries = TABLE_4.split()
    taus, sides = np.array([float(e.rstrip("*")) for e in entries]), np.array([float("*" not in e) for e in entries])
    assert permutation_p(taus, sides, [place % 7 for place in range(35)]) == pytest.approx(0.05, abs=0.012)
    assert permutation_p(taus, sides, [0] * 35) == pytest.approx(0.10, abs=0.015)


def test_a_difference_between_benchmarks_alone_is_no_evidence_for_delta():
    sides = np.repeat([1.0, 0.0], 10)
    assert permutation_p(sides * 0.8, sides, sides.tolist()) == 1


@pytest.mark.parametrize("problems", [20, 3000])
def test_intervals_cover_a_true_mean_about_95_times_in_100(problems):
    random, resamples = np.random.default_rng(0), Resamples.of(np.arange(problems), "seed")
    values = random.binomial(3, 0.4, (problems, 600)).astype(float)
    spans = [interval(*pair, resamples.units) for pair in zip(values.mean(0), resamples.means(values).T, strict=True)]
    assert 0.925 < np.mean([low <= 1.2 <= high for low, high in spans]) < 0.98


def test_contexts_split_a_cell_into_cells_of_their_own(four, four_drivers):
    split = replay(four_drivers[0], by_context=True)
    parts = [split.cell("random", "easy", context) for context in ("even", "odd")]
    assert [(part.problems, part.planned) for part in parts] == [(40, 40)] * 2
    assert np.mean([part.shapley["a"] for part in parts]) == pytest.approx(four.cell("random", "easy").shapley["a"])
    assert list(split.contexts) == ["even", "odd"]
    assert replay(four_drivers[0], context="odd").cell("random", "easy") == parts[1]


def test_uneven_contexts_leave_a_drivers_pass_rate_as_it_is(stored):
    db = stored([{"tool": "a", "passed": n > 0, "context": "common" if n else "rare"} for n in range(10)])
    assert replay(db, by_context=True).drivers[0].routing.driver == pytest.approx(0.9)


def test_showing_one_cell_changes_none_of_its_numbers(four, four_drivers):
    assert replay(four_drivers[0], driver="random", benchmark="hard").cell() == four.cell("random", "hard")


def test_a_cell_reads_the_same_however_the_study_grows(four, four_drivers, stored):
    alone = replay(stored([row for row in four_drivers[1] if (row["driver"], row["benchmark"]) == ("random", "hard")]))
    among = four.cell("random", "hard")
    assert (alone.cell().routing, alone.cell().menus, alone.cell().sentence) == (
        among.routing,
        among.menus,
        among.sentence,
    )


def test_several_drivers_can_be_chosen_at_once(four_drivers):
    found = replay(four_drivers[0], driver=["good", "stuck"], benchmark=["easy"], seeds=1)
    assert [(cell.driver, cell.benchmark) for cell in found.cells] == [("good", "easy"), ("stuck", "easy")]


def test_the_decision_names_the_driver_and_the_change_that_gains_most(four, four_drivers):
    decision = four.decisions["four"]
    assert (decision.driver, decision.change, decision.worst.driver, decision.worst.menu) == (
        "good",
        None,
        "stuck",
        ("a",),
    )
    assert decision.sentences[0].startswith("Use good: ") and "more problems" in decision.sentences[1]
    own = replay(four_drivers[0], driver="random", seeds=1).decisions["four"]
    assert (own.change.benchmark, own.change.gain.points) == ("easy", four.cell("random", "easy").routing.lost.points)


@pytest.mark.parametrize(
    ("lost", "rating"), [(3, Rating.JUST_BEHIND), (8, Rating.BEHIND_BEST), (21, Rating.FAR_BEHIND), (0, Rating.GOOD)]
)
def test_the_rating_follows_the_size_of_the_loss(stored, lost, rating):
    log = [
        {"problem": n, "kind": "subset", "menu": [t], "tool": t, "passed": t == "a"} for n in range(400) for t in "ab"
    ]
    log += [{"problem": n, "kind": "deployed", "tool": "ab"[n < 4 * lost], "passed": n >= 4 * lost} for n in range(400)]
    assert replay(stored(log), seeds=1).cell().routing.verdict is rating
