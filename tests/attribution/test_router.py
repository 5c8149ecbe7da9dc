import asyncio
import json
import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from attribution.algorithm_one import SHAPES, balanced
from bohm.attribution.router import Router
from bohm.errors import BohmError

MENU = {"moe": ["a", "b", "c"], "dense": ["d", "e"]}


def route(router, rounds):
    choices = []
    for _ in range(rounds):
        choices.append(choice := router.choose())
        router.report(choice, choice.leaf.endswith(("b", "1")))
    return [choice.path for choice in choices]


def test_a_router_comes_to_trust_the_leaf_that_passes():
    route(router := Router(MENU, seed=1), 1000)
    assert router.attribution().leaves["b"] > 0.8


def test_a_seed_fixes_the_choices_and_no_seed_does_not():
    assert route(Router(MENU, seed=1), 100) == route(Router(MENU, seed=1), 100) != route(Router(MENU, seed=2), 100)
    assert route(Router(MENU), 100) != route(Router(MENU), 100)


def test_late_outcomes_count_in_the_order_in_which_they_arrive():
    late, named = Router(MENU, seed=1), Router(MENU)
    for number, choice in enumerate(reversed([late.choose() for _ in range(50)])):
        late.report(choice, number % 3 == 0)
        named.report(choice.leaf, number % 3 == 0)
    assert late.attribution().nodes == named.attribution().nodes


def test_one_pass_gives_the_attribution_worked_out_by_hand_at_every_level():
    router = Router(MENU)
    before = router.attribution()
    router.report("d", True)
    found = router.attribution()
    assert found.level(1) == pytest.approx({"moe": 0.475, "dense": 0.525})
    assert found.nodes["dense/d"] == found.leaves["d"] == pytest.approx(0.525**2)
    assert found.weights["moe/a"] == pytest.approx(1 / 3)
    assert found.to_frame().loc["dense"].tolist() == pytest.approx([1, 0.525, 0.525, 1])
    assert before.leaves["d"] == 0.25


def test_an_unknown_outcome_changes_nothing_and_can_be_reported_later():
    router = Router(MENU)
    router.report(choice := router.choose(), None)
    assert router.attribution().nodes == Router(MENU).attribution().nodes
    router.report(choice, False)
    assert router.attribution().picks["/".join(choice.path)] == 1


def test_mistaken_reports_are_refused_and_change_nothing():
    router = Router({"g": ["small"], "h": ["small", "large"]})
    router.report(choice := router.choose(), True)
    saved = router.save()
    for what, passed, complaint in [
        (choice, True, "reported already"),
        ("lage", True, "Did you mean 'large'"),
        ("small", True, "no leaf 'small'"),
        ("large", 1.7, "from 0 to 1"),
        ("large", "false", "from 0 to 1"),
    ]:
        with pytest.raises(BohmError, match=complaint):
            router.report(what, passed)
    assert router.save() == saved


def test_untried_leaves_are_marked_and_names_stay_text():
    router = Router(["<b>", "used"])
    router.report("used", False)
    lines = [line.split() for line in repr(router.attribution()).splitlines()]
    assert ["<b>", "[untried]", "0.525", "0.525", "0"] in lines
    assert ["used", "0.475", "0.475", "1"] in lines
    assert "&lt;b&gt;" in router.attribution()._repr_html_()


def test_a_large_tree_shows_the_levels_that_fit_a_screen():
    assert "20 of 1,020 nodes are shown" in repr(Router(balanced(20, 50)).attribution())
    router = Router(balanced(5000))
    router.report("4321", True)
    assert repr(router.attribution()).splitlines()[3].split()[0] == "4321"


@pytest.mark.parametrize("tree", SHAPES.values(), ids=SHAPES)
def test_a_restored_router_carries_on_exactly(tree):
    route(router := Router(tree, eta=0.2, epsilon=0.1), 5000)
    copies = [Router.restore(router.save()), pickle.loads(pickle.dumps(router))]
    expected = route(router, 200)
    assert [(route(copy, 200), copy.save()) for copy in copies] == [(expected, router.save())] * 2


@given(st.data())
def test_a_damaged_save_is_refused(data):
    state = json.loads(Router(MENU, seed=1).save())
    junk = st.sampled_from([None, "junk", -1.5, [], [0.5] * 32, [-1] * 5, {"x": 1}])
    state[data.draw(st.sampled_from(sorted(state)))] = data.draw(junk)
    with pytest.raises(BohmError):
        Router.restore(json.dumps(state))


def test_threads_and_tasks_lose_no_outcome_and_share_no_draw():
    router = Router(MENU, epsilon=1, seed=1)

    async def task():
        choice = router.choose()
        await asyncio.sleep(0)
        router.report(choice, True)
        return sum(router.attribution().leaves.values())

    async def tasks():
        return await asyncio.gather(*(task() for _ in range(1000)))

    with ThreadPoolExecutor(4) as pool:
        sums = [total for totals in pool.map(lambda _: asyncio.run(tasks()), range(4)) for total in totals]
    assert sums == pytest.approx([1] * 4000)
    route(alone := Router(MENU, epsilon=1, seed=1), 4000)
    assert router.attribution().picks == alone.attribution().picks
