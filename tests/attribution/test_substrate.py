from decimal import Decimal, localcontext
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from attribution.algorithm_one import SHAPES, Paper, balanced, trees
from bohm.attribution.hierarchy import Hierarchy
from bohm.attribution.layout import lay_out
from bohm.attribution.replay import replay_in_order
from bohm.attribution.rounds import play
from bohm.attribution.router import Router
from bohm.attribution.rule import Updates

shapes = pytest.mark.parametrize("tree", SHAPES.values(), ids=SHAPES)
rates = st.sampled_from([0, 1e-4, 0.01, 0.3, 0.5, 0.99, 0.9999, 1])


def reported(tree, outcomes, eta=0.05):
    router = Router(tree, eta=eta)
    for leaf, passed in outcomes:
        router.report(tree.leaves[leaf], passed)
    return router.attribution()


@given(trees, st.sampled_from([Fraction(1, 20), Fraction(1, 2), Fraction(9, 10)]), st.data())
def test_live_routing_and_replay_equal_algorithm_one_in_exact_fractions(tree, eta, data):
    # The fractions double in length with each failure, so these logs are short.
    log = data.draw(st.lists(st.tuples(st.integers(0, len(tree.leaves) - 1), st.booleans()), min_size=1, max_size=10))
    paper = Paper(tree, eta)
    for leaf, passed in log:
        paper.backward_pass(tree.leaf_paths[leaf], passed)
    replayed = replay_in_order(lay_out(tree), Updates(np.array(log)[:, 0], np.array(log, float)[:, 1]), float(eta))
    assert reported(tree, log, float(eta)).shares == pytest.approx(paper.attribution(), rel=1e-13, abs=0)
    assert replayed.path[-1] == pytest.approx(paper.attribution(), rel=1e-13, abs=0)


@shapes
@pytest.mark.parametrize("rate", [0.02, 0.5, 0.98])
def test_a_long_log_equals_algorithm_one_in_200_digits(tree, rate):
    random = np.random.default_rng(1)
    log = list(zip(random.zipf(1.5, 1500) % len(tree.leaves), random.random(1500) < rate, strict=True))
    with localcontext(prec=200):
        paper = Paper(tree, Decimal("0.05"))
        for leaf, passed in log:
            paper.backward_pass(tree.leaf_paths[leaf], passed)
        assert reported(tree, log).shares == pytest.approx(paper.attribution(), rel=1e-10, abs=0)


@shapes
@pytest.mark.parametrize("rows", [1, 301], ids=["simulation", "matrix"])
def test_both_read_outs_equal_algorithm_one_on_the_picks_of_a_live_router(tree, rows):
    passes = np.arange(len(tree.leaves)) % 3 == 1
    router, history = Router(tree, seed=7), []
    with localcontext(prec=60):
        paper = Paper(tree, Decimal("0.05"))
        for _ in range(301):
            choice = router.choose()
            router.report(choice, passed := passes[tree.index(choice.leaf)])
            paper.backward_pass(choice.path, passed)
            history.append(paper.attribution())
    runs = play(tree, np.tile(passes, (rows, 1)), [7], 301, points=7)
    assert runs.trajectory[0] == pytest.approx(np.array(history[42::43]), rel=1e-11, abs=0)
    assert runs.averaged[0] == pytest.approx(np.mean(history[301 // 4 :], axis=0), rel=1e-11, abs=0)
    assert runs.outcomes[0].sum(0).tolist() == router.attribution().leaf_picks.tolist()


def assert_efficient_and_positive(tree, runs):
    for shares in (runs.final, runs.averaged):
        assert np.isfinite(shares).all()
        assert (shares > 0).all()
        for depth in range(1, tree.depth.max() + 1):
            assert tree.totals(shares)[:, tree.level(depth)].sum(1) == pytest.approx(1, abs=1e-12)


@given(
    trees, st.lists(rates, min_size=1, max_size=4), st.sampled_from([0.001, 0.05, 0.99]), st.sampled_from([0, 0.05, 1])
)
def test_every_level_sums_to_one_and_stays_positive_at_extreme_rates(tree, some_rates, eta, epsilon):
    runs = play(tree, np.resize(some_rates, len(tree.leaves)), [2, 3], 20_000, eta=eta, epsilon=epsilon, threads=1)
    assert_efficient_and_positive(tree, runs)


def test_weights_are_sound_after_ten_million_rounds():
    tree = balanced(2, 2)
    assert_efficient_and_positive(tree, play(tree, np.array([1, 0, 0, 0.02]), [2], 10**7))


@pytest.mark.parametrize("width", [3, 20])
def test_a_leaf_that_fails_after_a_million_wins_loses_its_lead_and_the_others_keep_their_ratios(width):
    tree = balanced(width)
    start = [2 * 1 + 1] * 5
    logs = np.array(start), np.array(start + [1] * 10**6 + [0] * 100)
    before, after = (replay_in_order(lay_out(tree), Updates(log // 2, log % 2.0), 0.05).path[-1] for log in logs)
    assert after[0] == pytest.approx(0.95**100)
    assert after[1:] / after[1:].sum() == pytest.approx(before[1:] / before[1:].sum())


def test_routers_under_a_saturated_weight_go_on_learning():
    tree = Hierarchy.from_nested({"g": ["a", "b"], "h": ["c"]})
    assert reported(tree, [(0, True)] * 5000 + [(1, True)] * 20).leaves["b"] == pytest.approx(1 - 0.95**20)


@given(st.lists(st.sampled_from([0.02, 0.2, 0.4, 0.6]), min_size=2, max_size=5))
def test_better_siblings_get_more_equal_ones_the_same_and_the_worst_less_than_an_even_share(some_rates):
    shares = play(balanced(len(some_rates)), np.array(some_rates), range(10), 100_000, threads=1).averaged.mean(0)
    for one, other in np.ndindex(len(shares), len(shares)):
        if some_rates[one] > some_rates[other]:
            assert shares[one] > shares[other]
        elif some_rates[one] == some_rates[other]:
            assert shares[one] == pytest.approx(shares[other], abs=0.02)
    if len(set(some_rates)) > 1:
        assert shares[np.argmin(some_rates)] < 1 / len(shares)


@pytest.mark.parametrize("width", [5, 70])
@pytest.mark.parametrize("epsilon", [0, 0.3, 1])
def test_picks_follow_the_weights_mixed_with_an_even_share(width, epsilon):
    router = Router(tree := balanced(width), epsilon=epsilon, seed=1)
    for leaf in ["4", "1", "1", str(width - 1)] * 4:
        router.report(leaf, True)
    expected = 20_000 * ((1 - epsilon) * router.attribution().shares + epsilon / width)
    counts = np.bincount([tree.index(router.choose().leaf) for _ in range(20_000)], minlength=width)
    assert (np.abs(counts - expected) < 4.5 * np.sqrt(expected)).all()


def test_a_router_of_thousands_is_a_few_blocks_deep():
    layout = lay_out(balanced(4096))
    slots, steps = layout.leaf_slots, 0
    while slots.any():
        slots, steps = layout.above[slots], steps + 1
    assert steps == 4
