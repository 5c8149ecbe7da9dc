from collections import Counter

import numpy as np
import pytest

from bohm.attribution.agent_sampling import default_routes, regions
from made_up_agents import searched


def run(players, routes, seed, uses):
    results, draws = searched(players, routes, seed, lambda menu: [uses(menu)])
    return {menu: needed for menu, [needed] in results.items()}, draws


@pytest.mark.parametrize("players", [1, 2, 3, 4, 5, 10, 64])
def test_the_budget_is_spent_on_distinct_menus_whatever_the_agent_uses(players):
    random = np.random.default_rng(players)
    for routes in {4, 7, 15, 31, default_routes(players)}:
        for wanted in 0, 0b101, (1 << players) - 1, int(random.integers(1 << 62)):
            needed, draws = run(players, routes, routes, wanted.__and__)
            assert len(needed) == min(routes, 1 << players)
            assert {0, (1 << players) - 1} <= needed.keys()
            assert all(chance > 0 and menu in needed for menu, chance in draws)


def test_regions_hold_every_menu_once_even_for_an_erratic_agent():
    random = np.random.default_rng(0)
    for seed in range(30):
        needed, _ = run(6, 12, seed, lambda menu: menu & int(random.integers(64)))
        found = regions(6, needed)
        for menu in range(64):
            [region] = [r for r in found if menu & r.present == r.present and not menu & r.absent]
            assert region.source is None or not (menu & ~region.source or needed[region.source] & ~menu)


@pytest.mark.parametrize("routes", [6, 13])
def test_each_menu_that_the_search_left_counts_once_on_average(routes):
    counted = Counter()
    for seed in range(1500):
        counted.update({menu: 1 / chance / 1500 for menu, chance in run(4, routes, seed, (0b1).__and__)[1]})
    assert list(counted.values()) == pytest.approx([1] * (16 - 3), abs=0.2)


def test_an_agent_that_calls_every_tool_gets_no_search():
    assert len(run(10, 12, 0, lambda menu: menu)[1]) == 10


def test_a_doubled_budget_keeps_the_menus_already_paid_for():
    for seed in range(20):
        assert run(10, 12, seed, (0b110).__and__)[0].keys() <= run(10, 24, seed, (0b110).__and__)[0].keys()
