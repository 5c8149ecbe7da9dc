"""Experiments on drawn outcomes. Where the paper gives no qualities, they are evenly spaced from 0.1 to 0.9."""

from itertools import product

import numpy as np
import pandas as pd

from bohm.analysis.matrices.coalitions import shapley
from bohm.analysis.matrices.simulation import simulate
from bohm.attribution.hierarchy import Hierarchy
from bohm.attribution.ranking import kendall_taus
from bohm.attribution.rounds import play
from bohm.attribution.router import Router
from bohm.attribution.settings import first_primes
from paper_experiments.plots import listed, spread

NINE = (0.9, 0.5, 0.3, 0.6, 0.6, 0.4, 0.2, 0.3, 0.1)
# The pass rates of Table 15, in its order of tiers and subgroups.
TABLE_15 = (80, 72.8, 76.9, 74.4, 69.9, 69.9, 58.4, 44.5, 45.1, 40.3, 35.6, 31.4, 31.4, 30.3, 29.4, 23.8, 14.9, 6.8)
CONTEXTS = {"text": (0.9, 0.5, 0.3, 0.4), "code": (0.3, 0.4, 0.9, 0.5), "math": (0.4, 0.3, 0.5, 0.9)}


def paths(shape):
    return list(product(*([str(child) for child in range(width)] for width in shape)))


def evenly(leaves):
    return np.linspace(0.1, 0.9, leaves)


def run(shape, rates, rounds, seeds=20, **options):
    levels = [f"level {depth + 1}" for depth in range(len(shape))]
    table = pd.DataFrame(paths(shape), columns=levels).assign(rate=rates)
    return simulate(table, levels, "rate", rounds=rounds, seeds=seeds, normalise=False, **options)


def experiments(plots):
    found = run((3, 3, 2), np.array(TABLE_15) / 100, 880)
    yield "5.1", "τ per seed, drawn at Table 15's rates", "0.739 ± 0.079", spread(found.levels[-1].final)
    yield "5.1", "tier attribution, likewise", "0.667 0.205 0.128", listed(found.final.level(1).values())
    yield from validation()
    yield from opaque(plots)
    yield from trajectories(plots)
    yield from depth(plots)
    yield from noise(plots)
    yield from contexts(plots)


def validation():
    found = run((3, 3), evenly(9), 30_000)
    yield "A.2", "1, 5: τ per seed on [3,3]", "0.832 ± 0.086", spread(found.levels[-1].final)
    asked = []
    shapley(lambda coalition: asked.append(coalition) or len(coalition), map(str, range(32)))
    yield "A.2", "2: coalitions a round at N = 32 (ours: 500 permutations)", "950", f"{len(asked):,}"
    delay = np.median([tracking_delay(seed) for seed in first_primes(20)])
    yield "A.2", "3: median rounds to follow a swap of best and worst", "25", f"{delay:.0f}"
    close = run((4,), (0.49, 0.497, 0.503, 0.51), 30_000)
    yield "A.2", "4: τ per seed, qualities within 0.02", "about 0", spread(close.levels[-1].final)
    yield "A.2", "5: sum of attributions", "1.0", listed([found.final.shares.sum()], 12)
    # A hair apart, since leaves of exactly equal quality are reported as tied whatever the seeds gave.
    equal = run((3, 3), 0.5 + 1e-6 * np.arange(9), 30_000).final.shares
    yield "A.2", "5: most deviation from uniform, all at 0.5", "0.030", listed([abs(equal - 1 / 9).max()])
    yield "A.2", "5: attribution of the worst", "0.010", listed(found.final.shares[:1])


def tracking_delay(seed, rounds=15_000):
    """Halfway, the best and worst leaves swap. Count the rounds until the new best passes the old."""
    router, random = Router(Hierarchy.from_paths(paths((4, 2))), seed=seed), np.random.default_rng(seed)
    rates = evenly(8)
    for now in range(-rounds // 2, rounds // 2):
        if now == 0:
            rates[[0, -1]] = rates[[-1, 0]]
        if now >= 0 and (shares := router.attribution().shares)[0] > shares[-1]:
            return now
        choice = router.choose()
        router.report(choice, random.random() < rates[router.hierarchy.index(choice.leaf)])
    return np.inf


def opaque(plots):
    rates = np.random.default_rng(2).permutation(evenly(9))
    found = run((3, 3), rates, 30_000)
    leaves = found.levels[-1].final
    yield "A.5", "τ; per seed (qualities shuffled)", "1.000; 0.569 ± 0.167", f"{leaves.tau:.3f}; {spread(leaves)}"
    with plots.axes("figure_04", "Opaque components (simulated)", "hidden quality", "attribution") as axes:
        axes.scatter(rates, found.final.shares)


def trajectories(plots):
    found = run((3, 3), NINE, 20_000, points=200)
    yield "A.6", "root weights", "0.75 0.25 0.00", listed(found.final.level(1).values(), 2)
    plots.over_time("figure_05", "Groups of a [3,3] tree, mean of 20 seeds (simulated)", found.trajectory, "012")


def depth(plots):
    budgets = dict(enumerate((5_000, 20_000, 60_000, 120_000), 1))
    leaves = [run((3,) * deep, evenly(3**deep), rounds, 10).levels[-1] for deep, rounds in budgets.items()]
    yield (
        "A.7",
        "τ per seed at depths 1 to 4",
        "1.00 0.71 0.72 0.67",
        listed((at.final.tau_per_seed for at in leaves), 2),
    )
    yield "A.7", "the same, averaged read-out", None, listed((at.averaged.tau_per_seed for at in leaves), 2)
    series = {}
    for deep, rounds in budgets.items():
        runs = play(Hierarchy.from_paths(paths((3,) * deep)), evenly(3**deep), first_primes(10), rounds, points=100)
        series[f"depth {deep}"] = runs.checkpoints, kendall_taus(np.log(runs.trajectory), evenly(3**deep)).mean(0)
    plots.lines("figure_06", "Depth (simulated)", "round", "τ per seed", series)


def noise(plots):
    flips = (0, 0.1, 0.2, 0.3, 0.4, 0.45, 0.5)
    taus = {flip: run((3, 3), NINE, 30_000, 10, noise=flip).levels[-1].final.tau_per_seed for flip in flips}
    yield "A.8", "τ per seed at 0, 30, 45% noise", "0.78 0.49 0.07", listed((taus[0], taus[0.3], taus[0.45]), 2)
    plots.lines(
        "figure_07",
        "Outcome noise (simulated)",
        "chance of a flip",
        "τ per seed",
        {"final": (flips, list(taus.values()))},
    )


def contexts(plots):
    found = {name: run((4,), rates, 15_000, 10) for name, rates in CONTEXTS.items()}
    best = (found[name].final.shares[np.argmax(rates)] for name, rates in CONTEXTS.items())
    yield "A.9", "best service in text, code, math", "0.77 0.77 0.82", listed(best, 2)
    yield "A.9", "τ in each", "1.00 1.00 1.00", listed((one.levels[0].tau for one in found.values()), 2)
    series = {name: (["S0", "S1", "S2", "S3"], one.final.shares) for name, one in found.items()}
    plots.lines("figure_08", "Attribution by context (simulated)", "service", "attribution", series)
