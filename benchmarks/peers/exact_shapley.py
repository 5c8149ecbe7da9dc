"""Exact Shapley values of table.npy by shap or shapiq, so many times. They must equal those of values.npy.

python exact_shapley.py shap|shapiq TIMES
"""

import sys

import numpy as np

TABLE, EXPECTED = np.load("table.npy"), np.load("values.npy")
PLAYERS = len(EXPECTED)


def game(members):
    return TABLE[members.astype(int) @ 2 ** np.arange(PLAYERS)]


def by_shap():
    import shap

    return shap.explainers.Exact(game, np.zeros((1, PLAYERS)))(np.ones((1, PLAYERS)), silent=True).values[0]


def by_shapiq():
    import shapiq

    values = shapiq.ExactComputer(n_players=PLAYERS, game=game)("SV", order=1)
    return [values[player,] for player in range(PLAYERS)]


for _ in range(int(sys.argv[2])):
    np.testing.assert_allclose({"shap": by_shap, "shapiq": by_shapiq}[sys.argv[1]](), EXPECTED, rtol=0, atol=1e-13)
