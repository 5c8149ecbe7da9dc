import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import beta

import bohm
from bohm.analysis.logs.rates import WeightedRates
from bohm.attribution.equilibrium import settled_attribution
from bohm.attribution.hierarchy import Hierarchy


def kinds(log):
    return [finding.kind for finding in log.findings]


def test_a_tool_that_is_better_on_every_kind_of_request_comes_first(read, confounded):
    log = read(confounded)
    assert log.ranking == ("big", "small")
    assert log.adjusted == pytest.approx({"big": 0.74, "small": 0.55})
    assert log.adjusted_interval["big"][0] > log.adjusted_interval["small"][1]
    assert log.weights == pytest.approx(bohm.equilibrium({"big": 0.74, "small": 0.55}))
    assert log.sentences[0].startswith("big is best: it passes 74%")
    assert "small looks better than big (83% against 55%)" in log.sentences[kinds(log).index("reversal")]
    assert repr(log).count("adjusted for") == 1


def test_each_tool_has_its_cost_and_latency_per_pass(read, confounded):
    spent = {use.tool: (use.cost_per_pass, use.latency_per_pass) for use in read(confounded).uses}
    assert spent == {"big": pytest.approx((10 / 548, 2000 / 548)), "small": pytest.approx((1 / 830, 500 / 830))}


def test_a_tool_that_never_passes_gains_nothing_from_being_rarely_picked(shown, tally):
    log = shown(tally(("good", None, 30, 100), ("dead", None, 0, 20)))
    assert log.ranking == ("good", "dead")
    assert log.weights["good"] > log.weights["dead"]
    assert "reversal" not in kinds(log)


def test_with_nothing_to_adjust_for_no_tool_is_called_best_and_no_switch_is_advised(shown, tally):
    log = shown(tally(("easy", None, 90, 100), ("hard", None, 50, 100)))
    assert "may only have got easier requests" in log.sentences[0] and "best" not in log.sentences[0]
    assert "switch" not in kinds(log)


def test_the_router_is_set_against_its_best_tool_in_passes_and_cost(read, confounded):
    log = read(confounded)
    assert "69% by +5" in (said := log.sentences[kinds(log).index("switch")]) and "0.01 against 0.0055" in said


def test_a_rare_pass_is_not_rounded_away(shown, tally):
    assert "0.46%" in shown(tally(("item", None, 23, 5000))).sentences[0]


def test_a_tool_that_never_saw_a_real_part_of_the_mix_or_saw_few_requests_has_no_rate(shown, tally):
    counts = ("all", "easy", 80, 100), ("all", "hard", 30, 100), ("part", "easy", 95, 100)
    log = shown(tally(*counts, ("few", "easy", 3, 3), ("few", "hard", 3, 3)))
    assert log.ranking == ("all",)
    assert log.adjusted["part"] is log.adjusted_interval["part"] is log.weights["part"] is log.adjusted["few"] is None
    reasons = {node.tool: node.reason for node in log.nodes}
    assert "'hard'" in reasons["part"]
    assert "too few routes" in reasons["few"]


def test_a_sliver_of_the_mix_that_a_tool_never_saw_only_widens_its_interval(shown, tally):
    common = ("a", "usual", 600, 1000), ("b", "usual", 500, 1000)
    whole, missing = shown(tally(*common)), shown(tally(*common, ("a", "odd", 30, 60)))
    assert missing.ranking == ("a", "b")
    assert np.ptp(missing.adjusted_interval["b"]) > np.ptp(whole.adjusted_interval["b"]) + 0.02


def test_a_context_of_its_own_for_every_route_is_no_context(shown, tally):
    rows = tally(("a", None, 40, 50), ("b", None, 20, 50))
    assert shown([row | {"context": f"user {n}"} for n, row in enumerate(rows)]).adjusted == pytest.approx(
        {"a": 0.8, "b": 0.4}
    )


def test_propensities_undo_a_choice_that_no_context_shows(read, confounded):
    favoured = {("big", "hard"), ("small", "easy")}
    rows = [
        row | {"context": None, "propensity": 0.9 if (row["tool"], row["context"]) in favoured else 0.1}
        for row in confounded
    ]
    assert read(rows).adjusted == pytest.approx({"big": 0.74, "small": 0.55})


def test_a_router_that_left_nothing_to_chance_gives_no_fair_rates(shown, tally):
    log = shown(tally(("a", None, 400, 500), ("b", None, 200, 500), propensity=lambda tool: 1.0))
    assert log.adjusted == {"a": None, "b": None}
    assert log.findings[kinds(log).index("rate")].size.value == pytest.approx(0.6)


def test_a_problem_counts_once_however_often_it_was_tried(read):
    rows = [{"problem": n, "tool": "search", "passed": n % 2} for n in range(20) for _ in range(1 if n % 2 else 3)]
    [tool] = read(rows).nodes
    assert (tool.raw, tool.adjusted, tool.effective_sample) == pytest.approx((0.5, 0.5, 20))


def test_unknown_outcomes_are_left_out_and_counted(shown, tally):
    log = shown([*tally(("a", None, 15, 20)), *[{"tool": "a", "passed": None}] * 5])
    assert log.adjusted == pytest.approx({"a": 0.75})
    assert "5 of 25 routes" in log.notes[-1]


def test_a_group_has_a_fair_rate_even_where_its_specialists_have_none(read, tally):
    counts = ("x", "easy", 90, 100), ("y", "hard", 50, 100), ("z", "easy", 70, 100), ("z", "hard", 10, 100)
    log = read(tally(*counts), hierarchy={"specialists": ["x", "y"], "general": ["z"]})
    rates = {node.node: node.adjusted for node in log.nodes}
    assert (rates["specialists"], rates["general"]) == pytest.approx((0.7, 0.4))
    assert rates["specialists/x"] is None


def test_no_table_sets_a_lone_tool_above_a_better_one_that_shares_its_group(read, tally):
    rows = tally(("a", None, 850, 1000), ("b", None, 840, 1000), ("c", None, 840, 1000), ("lone", None, 750, 1000))
    log = read(rows, hierarchy={"crowd": ["a", "b", "c"], "solo": ["lone"]})
    assert log.weights["lone"] > log.weights["a"]
    tools = next(table for table in log.tables() if table.name == "tools")
    assert [str(name) for name in tools.column("tool")] == ["a", "b", "c", "lone"]
    assert "BOHM" not in tools.columns


def test_equal_tools_are_not_told_apart(shown, tally):
    log = shown(tally(("a", None, 52, 100), ("b", None, 48, 100)))
    assert log.sentences[0].startswith("No tool is clearly best")
    assert "switch" not in kinds(log)


def test_a_router_that_beats_every_single_tool_is_to_be_kept(shown, tally):
    counts = ("a", "code", 360, 400), ("a", "prose", 30, 100), ("b", "code", 40, 100), ("b", "prose", 360, 400)
    assert "keep" in kinds(shown(tally(*counts)))


def test_replay_shows_a_log_by_its_fair_rates(imported, confounded):
    replayed = bohm.replay(imported(confounded))
    [cell] = replayed.to_json()["cells"]
    assert (cell["ranking"], cell["changes"]) == (["big", "small"], [])
    assert cell["adjusted"] == pytest.approx({"big": 0.74, "small": 0.55})
    assert cell["bohm"]["small"] > cell["bohm"]["big"]  # the paper's replay, which rewards the easy requests
    shown = repr(replayed)
    assert shown.index("big") < shown.index("small")
    assert f"{cell['bohm']['small']:.2f}" not in shown


@pytest.mark.parametrize("passes, routes", [(0, 20), (3, 40), (50, 100), (46, 10000), (200, 200)])
def test_an_unweighted_interval_is_close_to_jeffreys(passes, routes):
    rate = WeightedRates.plain(np.arange(routes), np.zeros(routes, int), (np.arange(routes) < passes) * 1.0, 1)
    expected = beta.ppf([0.025, 0.975], passes + 0.5, routes - passes + 0.5)
    assert rate.bounds()[:, 0] == pytest.approx(expected, abs=0.3 * np.ptp(expected))
    assert rate.bounds()[0, 0] <= passes / routes <= rate.bounds()[1, 0]


def test_the_settled_weights_are_those_of_the_substrate_at_every_level():
    rates, tree = {"a": 0.7, "b": 0.5, "c": 0.05, "d": 0.6, "e": 0.3}, {"x": ["a", "b", "c"], "y": ["d", "e"]}
    hierarchy = Hierarchy.from_nested(tree)
    router = bohm.Router(tree, eta=0.003, epsilon=0, seed=1)
    for _ in range(12_000):
        choice = router.choose()
        router.report(choice, rates[choice.leaf])
    settled = settled_attribution(hierarchy, np.array(list(rates.values())))
    assert dict(zip(hierarchy.keys, settled, strict=True)) == pytest.approx(router.attribution().nodes, abs=0.04)


@given(st.lists(st.floats(0, 1), min_size=1, max_size=12))
def test_settled_weights_add_up_to_one_and_follow_the_rates(rates):
    weights = settled_attribution(Hierarchy.flat(map(str, range(len(rates)))), np.sort(rates))
    assert weights.sum() == pytest.approx(1)
    assert (np.diff(weights) >= 0).all()


@pytest.mark.parametrize("design", ["2,000 routes, 3 tools, 4 contexts", "2,000 routes, 2 tools, unlogged difficulty"])
def test_intervals_cover_the_truth_in_confounded_logs(calibration, design):
    held = calibration.coverage(np.random.default_rng(5), 100, *calibration.CONFOUNDED[design])
    for intervals in held["adjusted"], held["uniform"] + held["without"] + held["share"], held["change"]:
        assert 0.93 <= np.mean([bool(one) for one in intervals]) < 1


def test_the_views_put_the_fairly_best_tool_first_and_keep_the_logged_figures(imported, confounded):
    bohm.replay(db := imported(confounded), seeds=2).save(db, "kept")
    rates = bohm.query(db, "SELECT tool, pass_rate, adjusted FROM tool_pass_rates")
    assert rates.rows == [pytest.approx(("big", 0.548, 0.74)), pytest.approx(("small", 0.83, 0.55))]
    saved = bohm.query(db, "SELECT tool, rank, bohm < 0.5, settled_weight < 0.5 FROM saved_tools")
    assert saved.rows == [("big", 1, True, False), ("small", 2, False, True)]
    assert "by adjusted" in repr(rates) and "by rank" in repr(saved)


def test_a_views_adjusted_rate_is_that_of_replay_or_unknown(imported):
    random, rows = np.random.default_rng(0), []
    for benchmark, propensity in ("plain", None), ("weighed", 0.3):
        for problem in random.integers(150, size=400).tolist():
            context = [None, "x", "y"][problem % 3]
            tool = random.choice(["a", "b", "b", None, "c" if context else "a"])
            outcome = random.choice([0, 0.5, 1, None]) if tool else 0
            rows.append((benchmark, problem, context, tool, outcome, propensity))
    columns = "benchmark", "problem", "context", "tool", "score", "propensity"
    db = imported([dict(zip(columns, row, strict=True)) for row in rows])
    replayed = bohm.replay(db, benchmark="plain", seeds=2).cells[0].adjusted
    known = bohm.query(db, "SELECT benchmark, tool, adjusted FROM tool_pass_rates WHERE adjusted NOTNULL ORDER BY 2")
    assert known.rows == [pytest.approx(("plain", tool, replayed[tool])) for tool in "ab"]


def test_a_young_log_sets_the_router_against_its_one_rated_tool_and_says_how_long_to_wait(shown, tally):
    log = shown(tally(("usual", None, 80, 95), ("rare", None, 1, 5)))
    assert "rare needs about 100 more routes" in log.sentences[0] and "every request to usual" in log.sentences[1]
