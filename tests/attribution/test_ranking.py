import numpy as np
import pytest
from scipy.stats import kendalltau

from bohm.attribution.ranking import kendall_tau, kendall_taus


@pytest.mark.parametrize("length", [2, 5, 300, 1024, 1025])
def test_batches_of_tied_rankings_agree_with_scipy(length):
    x, y = np.random.default_rng(length).integers(0, length, (2, 6, length))
    expected = [[kendalltau(a, b).statistic for b in y[:2]] for a in x]
    assert kendall_taus(x[:, None], y[:2]) == pytest.approx(np.array(expected), nan_ok=True)


@pytest.mark.parametrize("scale", [1e-30, 1, 1e30])
def test_values_that_differ_only_by_rounding_tie(scale):
    assert kendall_tau(np.array([0.1 + 0.2, 0.3, 0.1 + 0.2 - 0.3, 0]) * scale, [1, 1, 0, 0]) == 1
    assert kendall_tau(np.array([0.3 + 1e-9, 0.3]) * scale, [0, 1]) == -1


@pytest.mark.parametrize("x", [[], [1], [0.3, 0.1 + 0.2], [1, np.nan, 3], [0] * 2000])
def test_tau_is_undefined_rather_than_zero_without_a_ranking(x):
    assert kendall_tau(x, range(len(x))) is None
