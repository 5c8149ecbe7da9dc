"""What `decisive` saves, and how close `sampled` comes, for simulated drivers choosing among real models' answers.

python benchmarks/coalition_costs.py MATRICES

MATRICES is a folder of long-form pass matrices (problem, model, passed). Those with too few models are left out.
"""

import argparse
import time
from collections import defaultdict
from math import comb
from pathlib import Path

import numpy as np
import pandas as pd

from bohm.analysis.resampling import RESAMPLES, intervals
from bohm.attribution.sampling import estimate_shapley, is_decisive

DRIVERS = ["fixed ranking", "noisy", "position-biased", "swayed by the menu", "uniform"]
STUDY_SIZE = 100
STARTING_CALLS = 30  # the simpler estimators get this many on average, with no cap on any one problem
REFERENCE_ORDERS = 1000  # stand in for the exact values past 10 tools; their own error counts against every estimator


def members(menus, tools):
    return np.asarray(menus)[:, None] >> np.arange(tools) & 1


def mask(passed):
    return int(passed @ (1 << np.arange(len(passed))))


def mean_gains(value, tools, count, random):
    """What each tool adds on arrival, over `count` random orders of the tools, and the menus that this takes."""
    orders = random.permuted(np.tile(np.arange(tools), (count, 1)), axis=1)
    menus = (1 << orders).cumsum(axis=1).ravel()
    gains = np.diff(value(menus).reshape(orders.shape), axis=1, prepend=0)
    return np.bincount(orders.ravel(), gains.ravel()) / count, menus


class Game:
    """One problem and a simulated driver, which knows the tools' reputations and has an inkling of who passed."""

    def __init__(self, kind, passed, reputation, noise, random):
        self.kind, self.passed, self.noise, self.tools = kind, passed, noise, len(passed)
        self.liking = 0.7 * reputation + 0.5 * passed + random.normal(size=self.tools)
        self.sway = random.normal(scale=0.5, size=(self.tools, self.tools))
        self.salt = random.integers(1 << 62) | 1

    def pick(self, menus):
        held = members(menus, self.tools)
        noise = self.noise[(np.asarray(menus) * self.salt >> 40) % len(self.noise)]  # the same for the same menu
        scores = np.where(held, self.liking, -np.inf)
        if self.kind == "noisy":
            scores += noise
        elif self.kind == "position-biased":  # each menu is shuffled, and its first tool gains
            scores[np.arange(len(held)), np.where(held, noise, -np.inf).argmax(axis=1)] += 1.5
        elif self.kind == "swayed by the menu":
            scores += held @ self.sway
        elif self.kind == "uniform":
            scores += noise - self.liking
        return scores.argmax(axis=1)

    def value(self, menus):
        return self.passed[self.pick(menus)]

    def exact(self, random):
        if self.tools > 10:
            return mean_gains(self.value, self.tools, REFERENCE_ORDERS, random)[0]
        menus = np.arange(1, 1 << self.tools)
        sizes = np.bitwise_count(menus)[:, None].astype(int)
        share = np.array([1 / (self.tools * comb(self.tools - 1, size)) for size in range(self.tools)] + [0])
        return self.value(menus) @ np.where(members(menus, self.tools), share[sizes - 1], -share[sizes])


def sampled(game, calls, random):
    estimate = estimate_shapley(game.passed.tolist(), calls, int(random.integers(1 << 62)))
    asked, picks = set(), None
    try:
        while True:
            batch = estimate.send(picks)
            asked.update(batch)
            picks = game.pick(batch).tolist()
    except StopIteration as done:
        return done.value, asked


def permutations(game, orders, random):
    values, menus = mean_gains(game.value, game.tools, orders, random)
    return values, decisive(game, menus)


def ranking(game, orders, random):
    """The values that the driver's ranking implies, corrected by `orders` random orders."""
    menu, order, asked = (1 << game.tools) - 1, [], []
    while menu:
        asked.append(menu)
        order.append(int(game.pick([menu])[0]))
        menu ^= 1 << order[-1]
    values = np.zeros(game.tools)
    for place in np.flatnonzero(game.passed[order]):
        values[order[place]] += 1 / (place + 1)
        values[order[:place]] -= 1 / (max(place, 1) * (place + 1))
    if not orders:
        return values, decisive(game, asked)

    def departure(menus):
        return game.value(menus) - game.passed[order][members(menus, game.tools)[:, order].argmax(axis=1)]

    correction, menus = mean_gains(departure, game.tools, orders, random)
    return values + correction, decisive(game, [*asked, *menus])


def decisive(game, menus):
    passing = game.passed.tolist()
    return {menu for menu in map(int, menus) if is_decisive(menu, passing)}


def affordable_orders(estimator, games, random):
    """The number of orders at which the estimator's mean calls come nearest to STARTING_CALLS."""
    costs = [np.mean([len(estimator(game, orders, random)[1]) for game in games[:50]]) for orders in range(1, 13)]
    return 1 + int(np.abs(np.array(costs) - STARTING_CALLS).argmin())


def score(estimates, exact, random, studies=200):
    """Error in standard errors over problems, and how often a 95% bootstrap interval holds the exact value."""
    resamples = random.multinomial(STUDY_SIZE, np.full(STUDY_SIZE, 1 / STUDY_SIZE), RESAMPLES) / STUDY_SIZE
    errors, population, same = [], [], []
    for _ in range(studies):
        errors.append((estimates - exact)[random.choice(len(exact), STUDY_SIZE, replace=False)].mean(axis=0))
        study = random.choice(len(exact), STUDY_SIZE)
        low, high = np.array(intervals(estimates[study].mean(axis=0), resamples @ estimates[study], STUDY_SIZE)).T
        population.append((low <= exact.mean(axis=0)) & (exact.mean(axis=0) <= high))
        same.append((low <= exact[study].mean(axis=0)) & (exact[study].mean(axis=0) <= high))
    squared, variance = np.mean(np.square(errors), axis=0), exact.var(axis=0) / STUDY_SIZE
    return {
        "error": np.sqrt(squared.sum() / variance.sum()),
        "worst tool": np.sqrt(squared / variance).max(),
        "covers population": np.mean(population),
        "covers same problems": np.mean(same),
    }


def compare(matrices, tools, budgets, problems, random):
    rows = []
    noise = random.gumbel(size=(1 << 16, tools))
    for matrix in (matrix for matrix in matrices.values() if matrix.shape[1] >= tools):
        outcomes = random.permutation(matrix[:, random.choice(matrix.shape[1], tools, replace=False)])[:problems]
        rates = outcomes.mean(axis=0)
        for kind in DRIVERS:
            games = [Game(kind, passed, (rates - rates.mean()) / rates.std(), noise, random) for passed in outcomes]
            exact = np.array([game.exact(random) for game in games])
            estimators = {f"sampled, {calls} calls": (sampled, calls) for calls in budgets} | {
                "permutations": (permutations, affordable_orders(permutations, games, random)),
                "ranking alone": (ranking, 0),
                "ranking + permutations": (ranking, affordable_orders(ranking, games, random)),
            }
            for name, (estimator, effort) in estimators.items():
                began = time.process_time()
                estimates, asked = zip(*(estimator(game, effort, random) for game in games), strict=True)
                cost = {"CPU ms": 1000 * (time.process_time() - began) / len(games)}
                cost |= {"mean calls": np.mean([*map(len, asked)]), "most calls": max(map(len, asked))}
                rows.append({"driver": kind, "estimator": name} | score(np.array(estimates), exact, random) | cost)
    combine = defaultdict(lambda: "mean", {"worst tool": "max", "most calls": "max"})
    table = pd.DataFrame(rows).set_index(["driver", "estimator"])
    return table.groupby(level=[0, 1], sort=False).agg({column: combine[column] for column in table})


def savings(matrices, random, tools=5, menus=1000):
    """Driver calls a problem under `decisive`, the deployed route included, against the paper's 2**tools."""
    every_pattern = [[passing >> tool & 1 for tool in range(tools)] for passing in range(1 << tools)]
    cost = np.array([1 + sum(is_decisive(menu, scores) for menu in range(1 << tools)) for scores in every_pattern])
    rows = {}
    for name, matrix in matrices.items():
        chosen = (matrix[:, random.choice(matrix.shape[1], tools, replace=False)] for _ in range(menus))
        calls = np.array([cost[outcomes @ (1 << np.arange(tools))].mean() for outcomes in chosen])
        least, most = np.quantile(2**tools / calls, [0.05, 0.95])
        rows[name] = {"calls": calls.mean(), "saving": 2**tools / calls.mean(), "5% of menus": least, "95%": most}
    return pd.DataFrame(rows).T


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("matrices", type=Path)
    parser.add_argument("--problems", type=int, default=900, help="the most to take from each matrix")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    random = np.random.default_rng(options.seed)
    tables = {path.name: pd.read_csv(path, dtype={"problem": str}) for path in sorted(options.matrices.glob("*.csv*"))}
    matrices = {
        name: table.pivot(index="problem", columns="model", values="passed").to_numpy()
        for name, table in tables.items()
        if table["model"].nunique() >= 10
    }
    print("decisive, over 1,000 random five-tool menus", savings(matrices, random).round(2), sep="\n")
    for tools, budgets in [(10, [31]), (20, [31, 124])]:
        print(
            f"\n{tools} tools, simulated drivers, studies of {STUDY_SIZE} problems; the deployed route is not counted"
        )
        print(compare(matrices, tools, budgets, options.problems, random).round(3).to_string(), flush=True)


if __name__ == "__main__":
    main()
