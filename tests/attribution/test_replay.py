import subprocess
import sys
from fractions import Fraction
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from attribution.algorithm_one import SHAPES
from bohm.attribution import replay_arrays, replay_kernel
from bohm.attribution.hierarchy import Hierarchy
from bohm.attribution.layout import WIDTH, lay_out, leaf_shares
from bohm.attribution.replay import SEEDS, _Engines, replay_in_order, replay_shuffled
from bohm.attribution.rule import Updates

PAPER = Hierarchy.from_nested({"moe": ["a", "b", "c"], "dense": ["d", "e"]})
UNEVEN = Hierarchy.from_nested(["a", {"only": ["b"], "deep": ["c", {"wide": list("defghijklm")}]}])
LAYOUT = lay_out(PAPER)


def coded(events):
    """Twice the leaf, plus one for a pass."""
    return Updates(np.array(events) // 2, np.array(events) % 2.0)


def by_fractions(hierarchy, events, eta=Fraction(1, 20)):
    """Algorithm 1's backward pass as the paper prints it, on logged picks."""
    weight = {node: Fraction(1, len(members)) for members in hierarchy.children.values() for node in members}

    def path(node):
        return [] if node < 0 else [*path(hierarchy.parent[node]), node]

    for event in events:
        for node in path(hierarchy.leaf_nodes[event // 2]):
            own, siblings = weight[node], set(hierarchy.children[hierarchy.parent[node]]) - {node}
            for sibling in siblings:
                weight[sibling] *= 1 - eta if event % 2 else (1 - own + eta * own) / (1 - own)
            weight[node] = (1 - eta) * own + eta * int(event % 2) if siblings else own
    return [float(np.prod([weight[node] for node in path(leaf)])) for leaf in hierarchy.leaf_nodes]


@given(st.lists(st.integers(0, 2 * len(UNEVEN.leaves) - 1), min_size=1, max_size=10))
def test_replay_in_order_equals_the_papers_algorithm_in_fractions(events):
    found = replay_in_order(lay_out(UNEVEN), coded(events), 0.05).final
    assert found == pytest.approx(by_fractions(UNEVEN, events), rel=1e-12)


@pytest.mark.parametrize("leaf", [0, 2, 7])
def test_a_score_moves_each_router_by_that_mix_of_a_pass_and_a_fail(leaf):
    def weights(score):
        shares = replay_in_order(lay_out(UNEVEN), Updates(np.array([5, leaf]), np.array([1.0, score])), 0.2).final
        totals = np.append(UNEVEN.totals(shares), 1)
        return totals[:-1] / totals[UNEVEN.parent]

    assert weights(0.3) == pytest.approx(0.3 * weights(1) + 0.7 * weights(0), rel=1e-12)


def test_shuffled_replay_approaches_the_mean_over_every_order():
    events = [1, 0, 3, 4, 9]
    exact = np.mean([by_fractions(PAPER, order, Fraction(1, 2)) for order in permutations(events)], axis=0)
    assert replay_shuffled(LAYOUT, coded(events), 0.5, 50_000).final == pytest.approx(exact, abs=0.003)


def test_one_seed_uses_each_route_exactly_once():
    events = [1, 0, 3, 4, 9]
    orders = np.array([by_fractions(PAPER, order) for order in permutations(events)])
    for batch in replay_shuffled(LAYOUT, coded(events), 0.05, 20).batches:
        assert np.abs(orders - batch).max(1).min() < 1e-14


def test_a_seed_gives_the_same_whichever_others_ran():
    events = np.arange(70) % 10
    few, more = (replay_shuffled(LAYOUT, coded(events), 0.05, seeds).batches for seeds in (3, 19))
    assert (few == more[:3]).all()


@pytest.mark.parametrize("rate", [0, 0.02, 0.98, 1])
def test_long_logs_keep_weights_positive_and_summing_to_one(rate):
    random = np.random.default_rng(0)
    events = 2 * random.choice(5, 100_000, p=[0.9, 0.1, 0, 0, 0]) + (random.random(100_000) < rate)
    for replayed in (
        replay_in_order(LAYOUT, coded(events), 0.05, 10),
        replay_shuffled(LAYOUT, coded(events), 0.05, 8, 10),
    ):
        assert (replayed.path > 0).all()
        assert replayed.path.sum(1) == pytest.approx(1, abs=1e-12)


def whole_replays(events, count):
    random = np.random.default_rng(1)
    return np.mean(
        [replay_in_order(LAYOUT, coded(random.permutation(events)), 0.05).final for _ in range(count)], axis=0
    )


def test_long_log_with_spread_picks_replays_only_its_end_to_the_same_result():
    events = np.repeat(np.arange(10), [600, 3000, 900, 1500, 500, 400, 800, 700, 900, 300])
    replayed = replay_shuffled(LAYOUT, coded(events), 0.05)
    assert replayed.marks[-1] < len(events) / 2
    assert replayed.final == pytest.approx(whole_replays(events, 1000), abs=0.012)


def test_rare_picks_still_count_at_the_end_of_a_long_log():
    # Nearly every route goes to a. The 60 that go to d and e alone decide how those two compare.
    events = np.repeat([0, 1, 7, 8], [12_000, 8_000, 30, 30])
    replayed = replay_shuffled(LAYOUT, coded(events), 0.05)
    assert replayed.final[3] / replayed.final[4] > 30
    assert replayed.final == pytest.approx(whole_replays(events, 300), abs=0.02)


@pytest.mark.parametrize("tree", SHAPES.values(), ids=SHAPES)
@pytest.mark.parametrize("eta", [0.05, 0.99])
def test_numpy_and_the_kernel_agree_in_every_bit(tree, eta):
    random = np.random.default_rng(0)
    leaf, score = random.zipf(1.5, 300) % len(tree.leaves), random.choice([0, 1, 1, 0.3], 300)
    orders = [engine.shuffle(np.arange(5, 30), 2010, 300, 250) for engine in (replay_arrays, replay_kernel)]
    assert (orders[0] == orders[1]).all()
    job = lay_out(tree), Updates(leaf, score), orders[1], np.array([0, 1, 90, 250]), eta
    for one, other in zip(replay_arrays.play(*job), replay_kernel.play(*job), strict=True):
        assert (one[:, WIDTH:] == other[:, WIDTH:]).all()  # the root's block is never read
        assert (leaf_shares(job[0], one).sum(0) == leaf_shares(job[0], other).sum(0)).all()


def test_the_kernel_takes_over_when_the_work_foreseen_or_done_repays_its_loading():
    def engines(rounds, foreseen, times):
        chooser = _Engines()
        return [chooser.choose(LAYOUT, rounds, rounds, SEEDS, foreseen) for _ in range(times)]

    assert set(engines(100, 30, 30)) == {replay_arrays}
    assert engines(100, 1000, 1) == engines(100_000, 1, 1) == engines(100, 1, 1000)[-1:] == [replay_kernel]


def test_a_small_study_is_replayed_without_numba_or_scipy(demo_db):
    code = f"import sys, bohm; bohm.replay({str(demo_db)!r}); print(*sys.modules)"
    assert not {"numba", "scipy"} & set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
