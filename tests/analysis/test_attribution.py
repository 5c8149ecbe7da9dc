from fractions import Fraction
from itertools import combinations, permutations
from math import factorial

import numpy as np
import pytest
from scipy.stats import kendalltau

from bohm.analysis import replay
from bohm.analysis.measuring.resampled_bohm import expected_attribution
from bohm.attribution.hierarchy import Hierarchy
from bohm.attribution.layout import lay_out
from bohm.attribution.replay import replay_shuffled
from bohm.attribution.router import Router
from bohm.attribution.rule import Updates
from bohm.errors import BohmError
from bohm.ingest.export import export_routes
from bohm.ingest.importing import import_files
from bohm.study.running import run
from scripted import passes, picks, rows

GROUPS = {"moe": ["a", "b", "c"], "dense": ["d", "e"]}


def brute_shapley(players, value):
    """Mean marginal contribution over every order, in fractions."""
    totals = dict.fromkeys(players, Fraction(0))
    for order in permutations(players):
        for place, player in enumerate(order):
            totals[player] += value(order[: place + 1]) - (value(order[:place]) if place else 0)
    return {player: total / factorial(len(players)) for player, total in totals.items()}


def log_of(tool_outcomes, **columns):
    return [{"tool": tool, "passed": passed, **columns} for tool, passed in tool_outcomes]


@pytest.mark.parametrize("coalitions", ["all", "decisive"])
def test_a_run_against_a_scripted_driver_equals_brute_force_in_fractions(study, db, coalitions):
    run(study(tools="abcde", problems=9, coalitions=coalitions), db)
    numbers = [int(problem) for (problem,) in rows(db, "SELECT DISTINCT problem FROM routes")]

    def value(menu):
        return Fraction(sum(passes(picks("one", number, menu), number) for number in numbers), len(numbers))

    cell = replay(db).cell()
    exact = brute_shapley("abcde", value)
    assert (cell.problems, cell.shapley_kind) == (9, "exact")
    assert cell.shapley == pytest.approx({tool: float(share) for tool, share in exact.items()}, abs=1e-14)
    groups = brute_shapley(GROUPS, lambda names: value([tool for name in names for tool in GROUPS[name]]))
    assert cell.group_shapley == pytest.approx({name: float(share) for name, share in groups.items()}, abs=1e-14)
    assert cell.tau == pytest.approx(kendalltau([cell.bohm[t] for t in exact], list(map(float, exact.values())))[0])
    for tool, gap in cell.menus.without.items():
        assert gap.points == pytest.approx(100 * (value([t for t in "abcde" if t != tool]) - value("abcde")))
    best = max(value(menu) for size in range(5) for menu in combinations("abcde", size + 1))
    assert value(cell.menus.best) == best
    assert cell.menus.gain.points == pytest.approx(100 * (best - value("abcde")))


def test_an_exported_and_imported_log_replays_alike(study, db, tmp_path):
    run(study(tools="abcde", drivers=("one", "two"), problems=12, coalitions="decisive"), db)
    export_routes(db, tmp_path / "log.csv")
    import_files(tmp_path / "log.csv", tmp_path / "again.duckdb")
    same = ("bohm", "bohm_interval", "nodes", "shapley", "shapley_interval", "tau", "tau_interval", "routing", "menus")
    for first, second in zip(replay(db).cells, replay(tmp_path / "again.duckdb").cells, strict=True):
        assert first.tau is not None
        assert [getattr(first, name) for name in same] == [getattr(second, name) for name in same]


def test_the_order_of_rows_and_of_the_hierarchy_changes_nothing(stored, lattice_log):
    log = lattice_log(dict.fromkeys("abcde", 0.6), {"d": lambda menu, chance: chance.choice(menu)}, 15)
    first = replay(stored(log), hierarchy=GROUPS).cell()
    second = replay(stored(log[::-1], "back"), hierarchy={"dense": ["e", "d"], "moe": ["c", "a", "b"]}).cell()
    assert (first.shapley, first.shapley_interval, first.tau) == (second.shapley, second.shapley_interval, second.tau)
    assert first.nodes == pytest.approx(second.nodes, abs=1e-14)


def test_every_level_sums_to_one_and_each_interval_holds_its_value(four):
    for cell in four.cells:
        assert list(cell.nodes) == ["moe", "moe/a", "moe/b", "moe/c", "dense", "dense/d", "dense/e"]
        assert cell.nodes["moe"] + cell.nodes["dense"] == pytest.approx(1)
        assert cell.nodes["dense"] == pytest.approx(cell.bohm["d"] + cell.bohm["e"])
        assert sum(cell.shapley.values()) == pytest.approx(cell.menus.full)
        assert all(low <= cell.bohm[tool] <= high for tool, (low, high) in cell.bohm_interval.items())
        assert all(low <= cell.shapley[tool] <= high for tool, (low, high) in cell.shapley_interval.items())
        assert cell.trajectory.nodes["moe/a"][0] == pytest.approx(1 / 6)
        assert (cell.trajectory.rounds[-1], cell.trajectory.nodes["moe/a"][-1]) == (80, cell.bohm["a"])


def test_untried_tools_keep_their_weight_tie_and_are_marked(stored):
    cell = replay(stored(log_of([("a", True)] * 45 + [("a", False)] * 55)), hierarchy=GROUPS).cell()
    assert cell.untried == ("b", "c", "d", "e")
    assert cell.bohm["a"] == pytest.approx(0.21, abs=0.01)
    assert cell.bohm["d"] == cell.bohm["e"] == pytest.approx(0.275, abs=0.005)
    assert (cell.top_pick, cell.top_share, cell.top_is_best, cell.shapley, cell.tau) == ("a", 1, None, None, None)


def test_siblings_with_the_same_record_tie(stored):
    log = log_of([(tool, passed) for tool in "ab" for passed in (True, True, False)] + [("c", False)])
    cell = replay(stored(log)).cell()
    assert cell.bohm["a"] == cell.bohm["b"] > cell.bohm["c"]


def test_a_constant_ranking_has_no_tau(stored, lattice_log):
    cell = replay(stored(lattice_log(dict.fromkeys("abc", 1), {"d": lambda menu, chance: min(menu)}, 5))).cell()
    assert (cell.tau, cell.tau_interval, cell.best_tools, cell.top_is_best) == (None, None, ("a", "b", "c"), True)


def test_reference_taus_are_what_such_drivers_get(four):
    for benchmark in ("easy", "hard"):
        good = four.cell("good", benchmark)
        assert good.tau_best_pick == good.tau == four.cell("stuck", benchmark).tau_best_pick
    assert four.cell("good", "easy").tau_uniform >= 0.8
    assert four.cell("stuck", "hard").tau > four.cell("good", "hard").tau  # τ is no score of the driver
    assert four.cell("stuck", "hard").tau_siblings == {"moe": None, "dense": 1.0}


def test_the_flat_check_equals_a_replay_under_a_flat_hierarchy(four, four_drivers):
    flat = replay(four_drivers[0], hierarchy=list("abcde"))
    assert [(cell.bohm, cell.tau) for cell in flat.cells] == [(cell.bohm_flat, cell.tau_flat) for cell in four.cells]
    assert flat.summary.delta == four.summary.checks["flat"].delta


def test_seed_noise_shrinks_with_seeds_and_is_no_part_of_the_interval(four, four_drivers):
    many, few = four.cell("random", "easy"), replay(four_drivers[0], seeds=20, driver="random").cell(benchmark="easy")
    assert 5 < few.bohm_seed_error["a"] / many.bohm_seed_error["a"] < 20
    assert np.ptp(few.bohm_interval["a"]) == pytest.approx(np.ptp(many.bohm_interval["a"]), rel=0.1)


def test_bohm_intervals_match_a_full_replay_of_every_resample(four):
    cell, hierarchy = four.cell("random", "easy"), Hierarchy.from_nested(GROUPS)
    random, layout = np.random.default_rng(0), lay_out(hierarchy)
    rates = dict(zip("abcde", (0.95, 0.6, 0.5, 0.4, 0.05), strict=True))
    counts = np.array([round(cell.picks[t] * share) for t, rate in rates.items() for share in (1 - rate, rate)])
    resampled = random.multinomial(counts.sum(), counts / counts.sum(), 200)
    logs = (np.repeat(np.arange(10), times) for times in resampled)
    full = np.array([replay_shuffled(layout, Updates(log // 2, log % 2.0), 0.05, 300).final for log in logs])
    quick = expected_attribution(hierarchy, resampled[:, 1::2] * 1.0, resampled[:, ::2] * 1.0, 0.05)
    assert quick.std(0) == pytest.approx(full.std(0), rel=0.08)
    assert np.abs(quick - full).mean() < 0.006
    assert np.ptp(cell.bohm_interval["a"]) == pytest.approx(4 * full[:, 0].std(), rel=0.25)


def test_a_replay_in_order_follows_the_log(stored):
    db = stored(log_of([("a", True)] * 100 + [("b", True)] * 100))
    cell = replay(db, in_order=True).cell()
    assert cell.bohm["a"] == pytest.approx((1 - 0.5 * 0.95**100) * 0.95**100)
    assert (cell.bohm_interval, cell.seeds) == (None, 0)
    assert replay(db).cell().bohm == pytest.approx({"a": 0.5, "b": 0.5})


def test_a_live_routers_cell_has_that_routers_own_attribution(study, db):
    settings = study(tools="abcde", problems=30) | {"drivers": {"live": {"router": True}}}
    run(settings, db)
    router = Router(GROUPS)
    for tool, passed in rows(db, "SELECT tool, passed FROM routes ORDER BY sequence"):
        router.report(tool, passed)
    assert replay(db).cell().nodes == pytest.approx(router.attribution().nodes)


def test_bohm_can_follow_the_drivers_verdicts(stored):
    db = stored(log_of([("a", False)] * 10, verdict=True) + log_of([("b", True)] * 10, verdict=False))
    graded, judged = replay(db).cell(), replay(db, signal="verdict").cell()
    assert graded.bohm["a"] == pytest.approx(0.5 * 0.95**20) == judged.bohm["b"]
    assert judged.bohm == graded.bohm_by_verdict
    assert (graded.habits.read_back_agreement, graded.habits.false_passes, graded.habits.false_fails) == (0, 10, 10)


def test_a_hierarchy_must_place_every_tool_and_may_name_more(four_drivers):
    with pytest.raises(BohmError, match=r"no leaf for 'e'.*Did you mean 'E'"):
        replay(four_drivers[0], hierarchy=["a", "b", "c", "d", "E"])
    cell = replay(four_drivers[0], hierarchy=[*"abcde", "spare"], driver="good").cells[0]
    assert list(cell.bohm) == list("abcde")
    assert "'spare'" in cell.notes[0]


def test_groups_at_every_depth_get_shapley_values(four_drivers):
    tree = ["a", {"rest": {"middle": ["b", "c"], "weak": ["d", "e"]}}]
    cell = replay(four_drivers[0], hierarchy=tree, driver="good", benchmark="easy").cell()
    a, b, d = (cell.tools[tool].pass_rate for tool in "abd")
    # This driver takes a, or else b, or else d.
    assert cell.group_shapley == pytest.approx({"rest": b / 2, "rest/middle": b / 2 - d / 6, "rest/weak": d / 3})
    assert cell.pass_rate == a
