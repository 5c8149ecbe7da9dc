"""Intervals, tests and sample sizes, on simulated differences."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.stats import binomtest

from bohm.analysis.statistics.gaps import best_gap, best_of, contrast, each_gap, pooled
from bohm.analysis.statistics.paired import rate_interval
from bohm.analysis.statistics.resampling import Resamples

entries = st.one_of(st.sampled_from([-1, 0, 0, 0.5, 1, 1]), st.floats(-1, 1))
tables = arrays(np.float64, st.tuples(st.integers(1, 40), st.integers(1, 4)), elements=entries)


def resamples(count):
    return Resamples.of(np.arange(count), "test")


def agrees(gap):
    low, high = gap.interval
    assert -100 <= low <= gap.points + 1e-9 and gap.points - 1e-9 <= high <= 100
    assert gap.real == (gap.p <= 0.05) == (low > 0 or high < 0) == (gap.more_problems is None)


def outcomes(random, rates, problems, repeats=1, marks=1):
    """Tools fail together on hard problems, and the mean of each is its rate."""
    ease = random.choice([-1, 1], (problems, 1)) * 0.6 * np.minimum(rates, np.subtract(1, rates))
    return random.binomial(repeats * marks, rates + ease) / (repeats * marks)


@pytest.mark.parametrize("ties", [0, 1, 40])
def test_on_plain_passes_p_is_scipys_exact_test_and_the_interval_agrees(ties):
    for ahead in range(16):
        for behind in range(not ahead, 16):
            gap = contrast(np.repeat([1.0, -1, 0], [ahead, behind, ties])).judged()
            assert gap.p == pytest.approx(binomtest(ahead, ahead + behind).pvalue, rel=1e-9)
            agrees(gap)


@given(tables)
def test_every_interval_excludes_zero_exactly_when_its_gap_is_real(table):
    best = best_of(table, resamples(len(table)))[1]
    for gap in *each_gap(table), best.judged(), pooled([best, contrast(table[:, 0])], [0.3, 0.7]).judged():
        agrees(gap)


@pytest.mark.parametrize("differences", [[1, 1, 1], [0.3, 0.31, 0.3], [0, 0, 0], [1], [0] * 50])
def test_three_problems_or_all_ties_decide_nothing_and_claim_no_certainty(differences):
    gap = contrast(np.array(differences, float)).judged()
    assert not gap.real and gap.interval[1] - gap.interval[0] > 14 and gap.more_problems > 0


def test_a_rate_of_none_or_all_leaves_room_for_what_was_not_seen():
    assert rate_interval([np.zeros(30)]) == pytest.approx((0, 0.1135), abs=1e-4)
    assert rate_interval([np.r_[np.ones(29), 0.9]])[0] < 0.92


@pytest.mark.parametrize(("problems", "repeats", "marks"), [(30, 1, 1), (30, 5, 1), (30, 1, 4), (300, 5, 4)])
def test_intervals_cover_and_a_true_null_is_seldom_rejected(problems, repeats, marks):
    random, covered, rejected = np.random.default_rng(3), [], []
    for _ in range(600):
        a, b, c = outcomes(random, [0.7, 0.55, 0.55], problems, repeats, marks).T
        low, high = contrast(a - b).judged().interval
        covered.append(low <= 15 <= high)
        rejected.append(contrast(b - c).judged().real)
    assert 0.925 < np.mean(covered) < 0.975 and np.mean(rejected) < 0.065


def test_a_loss_of_20_points_is_marked_and_the_luck_of_equal_tools_is_not():
    random, drawn = np.random.default_rng(4), resamples(100)

    def loss(rates):
        tools = outcomes(random, rates, 100)
        return best_of(tools - tools[np.arange(100), random.integers(5, size=100), None], drawn)[1]

    assert np.mean([loss([0.7, 0.45, 0.45, 0.45, 0.45]).judged().real for _ in range(60)]) > 0.8
    equal = [loss([0.5] * 5) for _ in range(210)]
    assert np.mean([found.judged().real for found in equal]) < 0.07
    assert not any(found.judged(among=35).real for found in equal)


def test_copies_of_a_candidate_do_not_raise_the_bar_as_others_do():
    tools = outcomes(np.random.default_rng(5), [0.5] * 9, 200)
    differences = tools[:, 1:] - tools[:, :1] + 0.05
    best, among_others = best_gap(differences, resamples(200))
    alone, among_copies = (best_gap(differences[:, [best] * count], resamples(200))[1] for count in (1, 8))
    assert among_copies.p == pytest.approx(alone.p, rel=0.15) and among_others.p > 2 * alone.p


def test_the_problems_said_to_decide_a_gap_show_it_four_times_in_five():
    random = np.random.default_rng(6)
    gap = contrast(np.repeat([1.0, -1, 0], [20, 12, 68])).judged()
    assert (gap.real, gap.decidable) == (False, pytest.approx(8))
    studies = random.choice([1.0, -1, 0], (400, 100 + gap.more_problems), p=[0.2, 0.12, 0.68])
    assert np.mean([contrast(study).judged().real for study in studies]) == pytest.approx(0.8, abs=0.07)
