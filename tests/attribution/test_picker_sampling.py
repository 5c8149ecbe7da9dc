from collections import Counter
from dataclasses import replace
from functools import cache
from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bohm.attribution import choice_model
from bohm.attribution.menus import members, reconciled
from bohm.attribution.picker_game import PickerGame
from bohm.attribution.picker_sampling import default_calls, draw_menus, menus_to_draw, open_menus
from bohm.attribution.shapley import shapley_values


@cache
def held(menu):
    return [tool for tool in range(menu.bit_length()) if menu >> tool & 1]


def steady(problem, menu):
    return max(held(menu), key=lambda tool: hash((problem, tool, 7)) % 100 + 10 * tool)


def contrary(problem, menu):
    return held(menu)[0 if menu.bit_count() % 2 else -1]


def often_invalid(problem, menu):
    return -1 if menu % 3 == 0 and menu.bit_count() > 1 else steady(problem, menu)


def scores_of(problems, tools, seed=0):
    random = np.random.default_rng(seed)
    hardness = random.random((problems, tools)) + random.normal(0, 0.3, (problems, 1))
    return np.where(hardness < np.linspace(0.2, 0.7, tools), 1.0, 0.0)


def game_of(driver, scores, calls=None, seed=0):
    (problems, tools), random = scores.shape, Random(seed)
    draws = [
        (problem, *draw)
        for problem, row in enumerate(scores.tolist())
        for draw in draw_menus(row, calls or default_calls(tools), random.getrandbits(60))
    ]
    case, menu, chance = ([draw[column] for draw in draws] for column in range(3))
    return PickerGame(
        problem=np.arange(problems),
        scores=scores,
        places=np.zeros_like(scores),
        deployed=np.array([driver(problem, (1 << tools) - 1) for problem in range(problems)]),
        case=np.array(case, np.int64),
        menu=np.array(menu, np.uint64),
        chance=np.array(chance),
        pick=np.array(list(map(driver, case, menu)), np.int64),
    )


def table_of(driver, scores):
    menus = range(1, 1 << scores.shape[1])
    return np.array([[0, *([*row, 0][driver(n, menu)] for menu in menus)] for n, row in enumerate(scores.tolist())])


SCORES = st.lists(st.sampled_from([0, 0, 1, 1, 0.5]), min_size=1, max_size=64)


@given(SCORES, st.integers(1, 30), st.integers(0, 2**64))
def test_draws_keep_to_the_budget_and_a_larger_one_keeps_them(scores, calls, seed):
    menus, more = ([draw.menu for draw in draw_menus(scores, budget, seed)] for budget in (calls, 3 * calls))
    assert len(set(menus)) == len(menus) == menus_to_draw(scores, calls) <= calls
    assert set(menus) <= set(more)
    assert all(1 < menu.bit_count() < len(scores) and any(scores[tool] for tool in held(menu)) for menu in more)


@pytest.mark.parametrize(("scores", "calls"), [([1, 1, 0, 0], 2), ([1, 1, 0.5, 0], 7), ([1, 1, 1, 1], 5)])
def test_each_menu_counts_once_on_average(scores, calls):
    counted = Counter()
    for seed in range(3000):
        counted.update({menu: 1 / chance / 3000 for menu, chance in draw_menus(scores, calls, seed)})
    assert list(counted.values()) == pytest.approx([1] * open_menus(scores), abs=0.2)
    assert counted.total() == pytest.approx(open_menus(scores), rel=0.02)


@pytest.mark.parametrize("driver", [steady, contrary, often_invalid])
@pytest.mark.parametrize("tools", [1, 2, 3, 5])
def test_a_budget_for_every_menu_gives_the_exact_game(driver, tools):
    scores = scores_of(12, tools) * np.linspace(0.5, 1, tools)
    game, table = game_of(driver, scores, 75), table_of(driver, scores)
    assert np.array(game.shapley()) == pytest.approx(np.array([shapley_values(table)] * 2))
    for menu in (0b101, 0b11100)[: tools // 2 if tools > 2 else 0]:
        assert np.hstack(game.at(menu)) == pytest.approx(table[:, [menu, menu]])


@pytest.mark.parametrize("tools", [5, 13, 64])
def test_each_problems_values_sum_to_its_deployed_score(tools):
    game = game_of(often_invalid if tools == 13 else steady, scores := scores_of(10, tools))
    deployed = np.where(game.deployed < 0, 0, scores[np.arange(10), game.deployed])
    assert np.array(game.shapley()).sum(2) == pytest.approx(np.array([deployed] * 2))


def test_a_steady_driver_is_estimated_to_well_within_a_standard_error():
    exact = shapley_values(table_of(steady, scores := scores_of(100, 5)))
    errors = [reconciled(*game_of(steady, scores, seed=seed).shapley())[0] - exact.mean(0) for seed in range(8)]
    assert np.sqrt(np.square(errors).mean() / (exact.var(0).mean() / 100)) < 0.5


@pytest.mark.parametrize("driver", [contrary, often_invalid])
def test_the_draws_correct_a_driver_that_the_model_cannot_describe(driver):
    table, game = table_of(driver, scores := scores_of(2000, 5)), game_of(driver, scores)
    exact, (modelled, unbiased) = shapley_values(table).mean(0), game.shapley()
    closest, by_problem = reconciled(modelled, unbiased)
    errors = by_problem.std(0) / np.sqrt(2000)
    assert np.abs((modelled.mean(0) - exact) / errors).max() > 4
    assert np.abs((np.array([closest, by_problem.mean(0)]) - exact) / errors).max() < 3
    _, without = game.at(0b01111)
    assert without.mean() == pytest.approx(table[:, 0b01111].mean(), abs=2.5 * without.std() / np.sqrt(2000))


@pytest.mark.parametrize(
    "is_invalid", [lambda problem, menu: hash((problem, menu)) % 5 == 0, lambda problem, menu: menu < 16]
)
def test_the_model_learns_whether_picks_are_invalid_by_chance_or_for_want_of_a_favourite(is_invalid):
    def driver(problem, menu):
        return -1 if menu.bit_count() > 1 and is_invalid(problem, menu) else held(menu)[-1]

    exact = shapley_values(table_of(driver, scores := scores_of(400, 5)))
    assert game_of(driver, scores).shapley()[0].mean(0) == pytest.approx(exact.mean(0), abs=0.02)


def test_the_interval_holds_for_the_one_tool_on_which_the_model_is_slightly_wrong():
    random, held_it = np.random.default_rng(0), []
    for _ in range(1000):
        exact = random.normal(size=(100, 10))
        _, figures = reconciled(exact + np.eye(10)[0] * 0.6, exact + random.normal(scale=2, size=exact.shape))
        held_it.append(abs(figures[:, 0].mean()) < 1.98 * figures[:, 0].std(ddof=1) / 10)
    assert np.mean(held_it) > 0.93


def test_the_model_learns_a_liking_for_the_first_place():
    places = np.argsort(np.random.default_rng(1).random((60, 5))) * 1.0

    def first(problem, menu):
        return min(held(menu), key=places[problem].__getitem__)

    exact, game = shapley_values(table_of(first, scores := scores_of(60, 5))), game_of(first, scores)
    blind, seeing = (np.square(one.shapley()[0] - exact).mean() for one in (game, replace(game, places=places)))
    assert seeing < blind / 2


def test_random_rankings_stand_for_the_model_where_menus_are_too_many_to_list(monkeypatch):
    random = np.random.default_rng(0)
    given = random.lognormal(size=(3, 7)), random.random((3, 6)), np.array([0, 0, 2]), members(np.array([3, 29, 56]), 6)
    listed = choice_model.predictions(*given)
    for name, value in ("_MOST_LISTED", 0), ("_RANKINGS", 20_000), ("_CHUNK", 1):
        monkeypatch.setattr(choice_model, name, value)
    for ranked, exact in zip(choice_model.predictions(*given), listed, strict=True):
        assert ranked == pytest.approx(exact, abs=0.01)
