import pytest

from bohm.analysis.matrices.coalitions import shapley
from bohm.errors import BohmError


def squared(coalition):
    """Each player's exact value is its own number times the sum of all numbers."""
    return sum(map(int, coalition)) ** 2


def test_a_table_and_a_function_give_the_same_exact_values():
    table = {frozenset("1"): 1, frozenset("2"): 4, frozenset("12"): 9}
    assert shapley(table) == shapley(squared, "12")
    assert (shapley(table).values, shapley(table).exact) == ({"1": 3, "2": 6}, True)
    assert shapley(table).to_frame()["shapley"].to_dict() == {"1": 3, "2": 6}


def test_a_large_game_is_estimated_says_so_and_has_honest_errors():
    found = shapley(squared, map(str, range(1, 31)))
    misses = [(value - int(name) * 465) / found.standard_errors[name] for name, value in found.values.items()]
    assert 0.4 < sum(miss**2 for miss in misses) / 30 < 2
    assert sum(found.values.values()) == pytest.approx(465**2)
    assert "estimated" in repr(found)


def test_a_gap_is_named_rather_than_read_as_zero():
    with pytest.raises(BohmError, match=r"no value for \['b'\]"):
        shapley({frozenset("a"): 1, frozenset("ab"): 2})
    with pytest.raises(BohmError, match="gives nan"):
        shapley(lambda _: float("nan"), "ab")
