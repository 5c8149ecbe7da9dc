import numpy as np
import pytest

from attribution.algorithm_one import balanced
from bohm.attribution.equilibrium import equilibrium, equilibrium_weights
from bohm.attribution.rounds import play
from bohm.errors import BohmError


def test_a_slow_learner_that_never_explores_settles_where_the_lemma_says():
    tree, rates = balanced(2, 3), np.array([0.6, 0.5, 0.4, 0.3, 0.2, 0.35])
    settled = play(tree, rates, range(10), 400_000, eta=0.002, epsilon=0).averaged.mean(0)
    weights = equilibrium_weights(tree, rates)
    assert settled == pytest.approx((weights * weights[tree.parent])[tree.leaf_nodes], abs=0.005)


def test_the_closed_form_matches_a_case_worked_by_hand():
    assert equilibrium({"a": 0.8, "b": 0.4}) == pytest.approx({"a": 0.75, "b": 0.25})
    assert equilibrium({"only": 0.1}) == {"only": 1}


@pytest.mark.parametrize("rates", [(0.9, 0.8, 0.1), (1, 1), (1, 0.3), (0.9, 0.2, 0.1)])
def test_rates_outside_the_lemmas_condition_or_on_its_edge_are_refused(rates):
    with pytest.raises(BohmError, match="Lemma 1 does not apply"):
        equilibrium(dict(zip("abc", rates, strict=False)))


def test_a_router_above_one_that_fails_the_condition_has_no_closed_form():
    weights = equilibrium_weights(balanced(2, 2), np.array([1, 0.3, 0.8, 0.4]))
    assert weights == pytest.approx([np.nan, np.nan, np.nan, np.nan, 0.75, 0.25], nan_ok=True)
