from fractions import Fraction
from itertools import permutations
from math import factorial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from bohm.attribution.games import GAMES
from bohm.attribution.shapley import shapley_values
from bohm.errors import BohmError

tables = (
    st.integers(1, 5)
    .flatmap(lambda players: arrays(float, 2**players, elements=st.integers(-100, 100)))
    .map(lambda t: t / 100)
)


@given(tables)
def test_values_equal_the_mean_gain_over_all_orders_in_fractions(table):
    players = len(table).bit_length() - 1
    gains = [Fraction()] * players
    for order in permutations(range(players)):
        mask = 0
        for player in order:
            gains[player] += Fraction(table[mask | 1 << player]) - Fraction(table[mask])
            mask |= 1 << player
    assert shapley_values(table) == pytest.approx([float(gain / factorial(players)) for gain in gains], abs=1e-14)


@given(tables)
def test_values_sum_to_what_everyone_adds(table):
    assert shapley_values(table).sum() == pytest.approx(table[-1] - table[0], abs=1e-13)


@given(tables)
def test_a_player_who_changes_nothing_gets_exactly_zero_and_moves_no_one(table):
    *others, null = shapley_values(np.tile(table, 2))
    assert null == 0
    assert others == pytest.approx(shapley_values(table), abs=1e-14)


@given(tables, tables, tables)
def test_two_players_who_can_stand_in_for_each_other_get_the_same(neither, one, both):
    one, both = np.resize(one, len(neither)), np.resize(both, len(neither))
    values = shapley_values(np.concatenate([neither, one, one, both]))
    assert values[-1] == pytest.approx(values[-2], abs=1e-14)


@given(tables, tables)
def test_the_values_of_two_games_add_up(one, other):
    other = np.resize(other, len(one))
    assert shapley_values(one + other) == pytest.approx(shapley_values(np.stack([one, other])).sum(0), abs=1e-13)


def test_a_large_game_with_a_large_baseline_keeps_its_precision():
    worth = np.arange(1, 17) / 64
    members = np.arange(2**16)[:, None] >> np.arange(16) & 1
    assert shapley_values(1e9 + members @ worth) == pytest.approx(worth, abs=1e-13)


@pytest.mark.parametrize("table", [[], [0, 1, 2], [0, np.nan]])
def test_a_table_with_gaps_is_refused(table):
    with pytest.raises(BohmError):
        shapley_values(table)


DEFINITIONS = {
    "or": lambda scores: scores.max(1).mean(),
    "count_fraction": lambda scores: scores.mean(),
    "best_rate": lambda scores: scores.mean(0).max(),
    "majority_vote": lambda scores: np.quantile(scores, 0.5, axis=1, method="lower").mean(),
}


@pytest.mark.parametrize("game", GAMES)
@given(
    arrays(
        float,
        array_shapes(min_dims=2, max_dims=2, max_side=8),
        elements=st.sampled_from([0, 1, 0.25, 0.6]),
        fill=st.nothing(),
    )
)
def test_each_closed_form_equals_the_values_of_its_games_whole_table(game, passed):
    coalitions = (np.arange(1, 2 ** passed.shape[1])[:, None] >> np.arange(passed.shape[1]) & 1).astype(bool)
    table = [0, *(DEFINITIONS[game](passed[:, members]) for members in coalitions)]
    assert GAMES[game](passed) == pytest.approx(shapley_values(table), abs=1e-14)


@pytest.mark.parametrize("game", GAMES)
def test_closed_forms_hold_up_for_thousands_of_models(game):
    random = np.random.default_rng(0)
    passed = (random.random((40, 3000)) < random.random((40, 1))).astype(float)
    passed[:, 1] = passed[:, 0]
    values = GAMES[game](passed)
    assert values.sum() == pytest.approx(DEFINITIONS[game](passed))
    assert values[0] == values[1]
