"""Exact Shapley values of the four games that appendix C.10 plays on a pass matrix, each in closed form.

Each function takes problems × models and gives a value per model. An empty coalition is worth 0.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Passes = NDArray[np.bool_]
Values = NDArray[np.float64]


def any_solves(passed: Passes) -> Values:
    """v(S) is the share of problems that some member solves. Each solved problem is split among its solvers."""
    return _by_solver_count(passed, lambda solvers, _: (1 / solvers, 0) if solvers else (0, 0))


def count_fraction(passed: Passes) -> Values:
    """v(S) is the members' mean pass rate. Joining t others moves it 1/(t + 1) of the way from theirs to one's own."""
    rates, models = passed.mean(0), passed.shape[1]
    others = (rates.sum() - rates) / max(models - 1, 1)
    return np.asarray((rates + (rates - others) * (1 / np.arange(2, models + 1)).sum()) / models)


def best_rate(passed: Passes) -> Values:
    """v(S) is the best member's pass rate. Each step up in rate is split among the models that reach it."""
    rates = passed.mean(0)
    order = np.argsort(rates)
    values = np.empty(len(rates))
    values[order] = (np.diff(rates[order], prepend=0) / np.arange(len(rates), 0, -1)).cumsum()
    return values


def majority_vote(passed: Passes) -> Values:
    """v(S) is the share of problems that more than half the members solve."""
    return _by_solver_count(passed, _majority_shares)


GAMES = {"or": any_solves, "count_fraction": count_fraction, "best_rate": best_rate, "majority_vote": majority_vote}


def _majority_shares(solvers: int, models: int) -> tuple[float, float]:
    """A solver turns the vote exactly when it joins a tie. The other models share what is left of v(all)."""
    if not solvers:
        return 0, 0
    failers = models - solvers
    each = np.arange(min(solvers - 1, failers), dtype=np.float64)
    # The hypergeometric chance of a tie at `each` + 1 a side, from that at `each` a side; a tie at 0 is certain.
    ratios = (solvers - 1 - each) * (failers - each) * (2 * each + 1) * (2 * each + 2)
    ratios /= (each + 1) ** 2 * (models - 1 - 2 * each) * (models - 2 - 2 * each)
    solver = float(1 + ratios.cumprod().sum()) / models
    return solver, ((solvers > failers) - solvers * solver) / max(failers, 1)


def _by_solver_count(passed: Passes, shares: Callable[[int, int], tuple[float, float]]) -> Values:
    """For games in which a problem pays a solver and any other model amounts that depend only on how many solve it."""
    problems, models = passed.shape
    solvers, values = passed.sum(1), np.zeros(models)
    for count in np.unique(solvers).tolist():
        alike = passed[solvers == count]
        solved, (to_solver, to_other) = alike.sum(0), shares(count, models)
        values += solved * to_solver + (len(alike) - solved) * to_other
    return np.asarray(values / problems)
