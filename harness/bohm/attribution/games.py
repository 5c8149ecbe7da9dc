"""Exact Shapley values of the four games that appendix C.10 plays on a pass matrix, each in closed form.

Each function takes scores, problems × models, and gives a value per model. An empty coalition is worth 0. A score is
a stack of steps, each of which a model passes or fails, so a game of scores is a sum of games of passes.
"""

from collections.abc import Callable

import numpy as np

from bohm.attribution.arrays import Floats

_SCORES_AT_ONCE = 2**20


def any_solves(scores: Floats) -> Floats:
    """v(S) is the best member's score on each problem. Each step up is split among the models that reach it."""
    return _by_solver_count(scores, lambda solvers, _: (1 / solvers, 0))


def count_fraction(scores: Floats) -> Floats:
    """v(S) is the members' mean pass rate. Joining t others moves it 1/(t + 1) of the way from theirs to one's own."""
    rates, models = scores.mean(0), scores.shape[1]
    others = (rates.sum() - rates) / max(models - 1, 1)
    return np.asarray((rates + (rates - others) * (1 / np.arange(2, models + 1)).sum()) / models)


def best_rate(scores: Floats) -> Floats:
    """v(S) is the best member's pass rate."""
    return any_solves(scores.mean(0, keepdims=True))


def majority_vote(scores: Floats) -> Floats:
    """v(S) is the score that more than half the members reach on each problem."""
    return _by_solver_count(scores, _majority_shares)


GAMES = {"or": any_solves, "count_fraction": count_fraction, "best_rate": best_rate, "majority_vote": majority_vote}


def mean_steps(scores: Floats) -> Floats:
    """Entry n is the mean height of the step that all but the n lowest models reach."""
    return np.asarray(np.diff(np.sort(scores).mean(0), prepend=0))


def _majority_shares(solvers: int, models: int) -> tuple[float, float]:
    """A solver turns the vote exactly when it joins a tie. The other models share what is left of v(all)."""
    failers = models - solvers
    each = np.arange(min(solvers - 1, failers), dtype=np.float64)
    # The hypergeometric chance of a tie at `each` + 1 a side, from that at `each` a side; a tie at 0 is certain.
    ratios = (solvers - 1 - each) * (failers - each) * (2 * each + 1) * (2 * each + 2)
    ratios /= (each + 1) ** 2 * (models - 1 - 2 * each) * (models - 2 - 2 * each)
    solver = float(1 + ratios.cumprod().sum()) / models
    return solver, (int(solvers > failers) - solvers * solver) / max(failers, 1)


def _by_solver_count(scores: Floats, shares: Callable[[int, int], tuple[float, float]]) -> Floats:
    """For games in which a step pays a solver and any other model amounts that depend only on how many reach it."""
    problems, models = scores.shape
    heights, paid, values = mean_steps(scores), np.zeros((models, 2)), np.zeros(models)
    for below in np.flatnonzero(heights).tolist():
        paid[below] = shares(models - below, models)
    to_solver, to_other = paid.T
    for part in np.array_split(scores, 1 + scores.size // _SCORES_AT_ONCE):
        order = np.argsort(part)
        steps = np.diff(np.take_along_axis(part, order, 1), prepend=0)
        values += np.bincount(order.ravel(), (steps * (to_solver - to_other)).cumsum(1).ravel(), models)
    return np.asarray(values / problems + heights @ to_other)
