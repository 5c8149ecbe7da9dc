from collections import Counter

import numpy as np
import pytest

from bohm.attribution.agent_sampling import choose_menus, default_routes, regions
from bohm.errors import BohmError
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
            assert all(0 < chance <= 1 and menu in needed for menu, chance in draws)


def test_regions_hold_every_menu_once_even_for_an_erratic_agent():
    random = np.random.default_rng(0)
    for seed in range(30):
        needed, _ = run(6, 12, seed, lambda menu: menu & int(random.integers(64)))
        found = regions(6, needed)
        for menu in range(64):
            [region] = [r for r in found if menu & r.present == r.present and not menu & r.absent]
            assert region.source is None or not (menu & ~region.source or needed[region.source] & ~menu)


@pytest.mark.parametrize("routes", [6, 13])
def test_menus_are_drawn_as_often_as_their_chances_say(routes):
    drawn = Counter(draw for seed in range(1500) for draw in run(4, routes, seed, (0b1).__and__)[1])
    assert len(drawn) == 16 - 3
    assert all(count / 1500 == pytest.approx(draw.chance, abs=0.04) for draw, count in drawn.items())


def test_a_doubled_budget_keeps_the_menus_already_paid_for():
    for seed in range(20):
        assert run(10, 12, seed, (0b110).__and__)[0].keys() <= run(10, 24, seed, (0b110).__and__)[0].keys()


def test_too_few_routes_and_too_many_players_are_refused():
    with pytest.raises(BohmError, match="at least 4 routes"):
        next(choose_menus(10, 3, 0))
    with pytest.raises(BohmError, match="up to 64"):
        next(choose_menus(65, 100, 0))
