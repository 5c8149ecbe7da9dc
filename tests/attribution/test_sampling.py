from functools import cache
from math import comb
from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bohm.attribution.sampling import estimate_shapley, is_decisive, least_calls
from bohm.errors import BohmError


def held(menu):
    return [tool for tool in range(menu.bit_length()) if menu >> tool & 1]


def ranked(menu):
    return max(held(menu), key=lambda tool: tool * 37 % 67)


@cache
def uniform(menu):
    return Random(menu).choice(held(menu))


def swayed(menu):
    """Keeps to a ranking on long menus, which is where the estimator looks for one, and defies it on short ones."""
    return ranked(menu) if menu.bit_count() > 4 else min(held(menu), key=lambda tool: tool * 37 % 67)


def often_invalid(menu):
    return None if menu % 3 == 0 else uniform(menu)


DRIVERS = [ranked, uniform, swayed, often_invalid]


def scores(passing, tools=64):
    return [passing >> tool & 1 for tool in range(tools)]


def run(driver, tools, passing, calls, seed=0):
    estimate = estimate_shapley(scores(passing, tools), calls, seed)
    batches, picks = [], None
    try:
        while True:
            batches.append(estimate.send(picks))
            picks = [driver(menu) for menu in batches[-1]]
    except StopIteration as done:
        return done.value, batches


def value(driver, menu, passing):
    if not is_decisive(menu, scores(passing)):
        return int(bool(menu & passing))
    return int(driver(menu) in held(passing))


def exact(driver, tools, passing):
    """Shapley's own formula."""
    values = [value(driver, menu, passing) for menu in range(1 << tools)]
    return [
        sum(
            (values[menu | 1 << tool] - values[menu]) / (tools * comb(tools - 1, menu.bit_count()))
            for menu in range(1 << tools)
            if not menu >> tool & 1
        )
        for tool in range(tools)
    ]


def problems(most_tools):
    return st.integers(1, most_tools).flatmap(lambda tools: st.tuples(st.just(tools), st.integers(0, 2**tools - 1)))


def test_only_a_menu_with_both_a_pass_and_a_fail_is_decisive():
    assert [menu for menu in range(8) if is_decisive(menu, [1, 1, 0])] == [0b101, 0b110, 0b111]


@pytest.mark.parametrize(("passing", "expected"), [(0, 0.0), (0b1111, 0.25)])
def test_problem_on_which_all_tools_agree_costs_no_call(passing, expected):
    assert run(uniform, 4, passing, 31) == ([expected] * 4, [])


@given(problems(64), st.sampled_from(DRIVERS), st.integers(2, 80), st.integers(0, 2**64))
def test_menus_are_distinct_decisive_within_budget_and_repeatable(problem, driver, calls, seed):
    tools, passing = problem
    values, batches = run(driver, tools, passing, calls, seed)
    asked = [menu for batch in batches for menu in batch]
    assert all(batches)
    assert len(asked) == len(set(asked)) <= calls
    assert all(type(menu) is int and menu < 2**tools and is_decisive(menu, scores(passing)) for menu in asked)
    assert sum(values) == pytest.approx(value(driver, 2**tools - 1, passing), abs=1e-9)
    assert run(driver, tools, passing, calls, seed) == (values, batches)


@given(problems(9), st.sampled_from(DRIVERS))
def test_values_are_exact_when_the_decisive_menus_just_fit(problem, driver):
    tools, passing = problem
    calls = max(least_calls(tools), sum(is_decisive(menu, scores(passing)) for menu in range(1 << tools)))
    assert run(driver, tools, passing, calls)[0] == pytest.approx(exact(driver, tools, passing), abs=1e-12)


@given(problems(10), st.integers(0, 1000))
def test_driver_with_a_fixed_ranking_gets_exact_values_from_31_calls(problem, seed):
    assert run(ranked, *problem, 31, seed)[0] == pytest.approx(exact(ranked, *problem), abs=1e-12)


@pytest.mark.parametrize("driver", [uniform, swayed, often_invalid])
@pytest.mark.parametrize(
    ("tools", "passing", "calls"),
    [(4, 0b0110, 2), (6, 0b010110, 12), (6, 0b010110, 40), (13, 0b1001000110101, 31)],
)
def test_estimates_average_to_the_exact_values(driver, tools, passing, calls):
    estimates = np.array([run(driver, tools, passing, calls, seed)[0] for seed in range(600)])
    standard_error = estimates.std(axis=0) / np.sqrt(len(estimates))
    assert np.all(np.abs(estimates.mean(axis=0) - exact(driver, tools, passing)) <= 4 * standard_error + 1e-12)


def test_error_at_ten_tools_is_below_the_spread_over_problems_even_for_random_picks():
    random = np.random.default_rng(0)
    passed = random.random((80, 10)) < random.random((80, 1))
    passings = (passed @ (1 << np.arange(10))).tolist()
    truth = np.array([exact(uniform, 10, passing) for passing in passings])
    estimates = np.array([run(uniform, 10, passing, 31, seed)[0] for seed, passing in enumerate(passings)])
    assert np.mean((estimates - truth) ** 2) < truth.var(axis=0).mean()


def test_budget_too_small_for_an_unbiased_estimate_is_refused():
    with pytest.raises(BohmError, match="at least 2 calls"):
        run(uniform, 5, 0b00110, 1)
