import numpy as np
import pytest

from bohm.attribution.agent_games import SampledGame, WholeGame
from bohm.attribution.agent_pooling import cut_by_sway, pooled_shapley
from bohm.attribution.agent_survey import Survey
from made_up_agents import searched


def games(needed, scores, routes):
    """The whole game of these tables, (problems, menus), and a sample of it."""
    players, rows = needed.shape[1].bit_length() - 1, []
    for problem, used in enumerate(needed.tolist()):
        results, draws = searched(players, routes, problem, lambda menu, used=used: [used[menu]])
        rows += [(problem, menu, dict(draws).get(menu, np.nan)) for menu in results]
    case, menu, chance = map(np.array, zip(*rows, strict=True))
    masks = menu.astype(np.uint64), needed[case, menu].astype(np.uint64)
    survey = Survey.of(players, case, *masks, chance, scores[case, menu, None])
    return WholeGame(scores[..., None], needed.astype(np.uint64)), SampledGame(survey, np.arange(len(needed)))


def test_an_agent_that_its_calls_explain_is_known_exactly_from_a_few_routes():
    menus = np.arange(1 << 10)
    engine = np.where(menus & 1, 1, menus & 2)
    needed = np.array([engine | menus & 4, menus & 8, 0 * menus])
    scores = np.array([(engine > 0) & (menus & 4 > 0), menus & 8 == 0, menus >= 0], float)
    whole, sampled = games(needed, scores, 12)
    others = [0b1, 0b1000, 0b1111110000]
    assert sampled.shapley()[0] == pytest.approx(whole.shapley()[0])
    assert sampled.shapley()[1] == pytest.approx(whole.shapley()[1])
    assert sampled.group_value(0b110, others) == pytest.approx(whole.group_value(0b110, others))
    assert sampled.interactions(0) == pytest.approx(whole.interactions(0))
    assert whole.interactions(0)[0, :3] == pytest.approx([-0.5, 0.5, 0])
    assert all(sampled.at(menu) == pytest.approx(whole.at(menu)) for menu in range(0, 1024, 37))


def test_the_figures_behind_the_intervals_are_unbiased_when_calls_explain_nothing():
    random, repeats = np.random.default_rng(0), 3000
    needed, scores = np.arange(32) & random.integers(32, size=32), random.random(32)
    whole, sampled = games(np.tile(needed, (repeats, 1)), np.tile(scores, (repeats, 1)), 8)
    _, unbiased = pooled_shapley(sampled.survey, cut_by_sway(sampled.survey))
    for exact, drawn in (whole.shapley()[1], unbiased), (whole.interactions(1), sampled.interactions(1)):
        assert (np.abs(drawn.mean(0) - exact[0]) < 3.5 * drawn.std(0) / repeats**0.5).all()
    assert sampled.shapley()[0] == pytest.approx(whole.shapley()[0], abs=0.02)


def test_pooling_removes_most_of_the_noise_of_the_draws():
    random, menus = np.random.default_rng(0), np.arange(1 << 8)
    wanted = 1 << random.integers(4, size=(400, 1))
    scores = (menus & wanted > 0) ^ (random.random((400, 256)) < 0.1)
    whole, sampled = games(menus & wanted, scores.astype(float), 10)
    truth, (_, unbiased) = whole.shapley()[0], pooled_shapley(sampled.survey, cut_by_sway(sampled.survey))
    assert np.linalg.norm(sampled.shapley()[0] - truth) < 0.6 * np.linalg.norm(unbiased.mean(0) - truth)
