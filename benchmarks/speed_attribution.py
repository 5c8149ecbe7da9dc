"""Time the substrate and Shapley values, beside their peers.

    python benchmarks/speed_attribution.py [--baseline substrate_baseline.py] [--long]

The baseline is Algorithm 1 written plainly in Numba. shap and shapiq are timed if they are installed. All outcomes
are simulated.
"""

import argparse
import os
import runpy
import subprocess
import sys
import time
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from paper_experiments.institutions import school_table
from paper_experiments.synthetic import paths

from bohm.analysis.matrices.matrix import attribute
from bohm.analysis.matrices.simulation import simulate
from bohm.attribution.hierarchy import Hierarchy
from bohm.attribution.rounds import play
from bohm.attribution.router import Router
from bohm.attribution.shapley import shapley_values
from bohm.tables import read_matrix

SHAPE, SEEDS, ROUNDS = (4, 3, 5, 8), 10, 10_000_000


def least(work, repeats=3, clock=time.process_time):
    """The shortest of several timings, in seconds. The first may include compiling."""

    def once():
        start = clock()
        work()
        return clock() - start

    return min(once() for _ in range(repeats))


def rates(leaves):
    return np.random.default_rng(0).permutation(np.linspace(0.05, 0.95, leaves))


def substrate(baseline_file, folder):
    pd.DataFrame(paths(SHAPE), columns=list("abcd")).assign(q=rates(480)).to_csv(file := folder / "tree.csv")
    run = partial(simulate, file, "a,b,c,d", "q", rounds=ROUNDS, seeds=SEEDS, progress=False)
    command = [sys.executable, "-m", "bohm", "simulate", file, "--levels=a,b,c,d", "--quality=q", f"--seeds={SEEDS}"]
    command += [f"--rounds={ROUNDS}", "--threads=2"]
    seconds = {
        "simulate(), CPU on one core": least(partial(run, threads=1)),
        "simulate(), wall on two cores": least(partial(run, threads=2), clock=time.perf_counter),
        "bohm simulate, wall on two cores, with start-up": least(
            partial(subprocess.check_output, command), clock=time.perf_counter
        ),
    }
    plain = baseline_seconds(baseline_file) if baseline_file else None
    print(f"480 leaves in four levels, {SEEDS} seeds of {ROUNDS:,} rounds")
    for name, taken in ({"baseline, CPU on one core": plain} | seconds if plain else seconds).items():
        print(f"  {name}: {taken / SEEDS / ROUNDS * 1e9:.1f} ns a round" + (f", {plain / taken:.1f}×" if plain else ""))


def baseline_seconds(file):
    baseline = runpy.run_path(str(file))
    first, count = baseline["balanced_tree"](SHAPE)
    quality = np.zeros(len(first))
    quality[count == 0] = rates(480)
    return SEEDS * least(lambda: baseline["simulate"](first, count, quality, ROUNDS, 0))


def widths():
    print("One router, CPU on one core")
    for width in (8, 64, 512, 4096, 32768):
        tree = Hierarchy.flat(map(str, range(width)))
        taken = least(partial(play, tree, rates(width), range(SEEDS), 10**6, threads=1))
        print(f"  {width:,} children: {taken / SEEDS * 1e3:.0f} ns a round")
    router = Router(Hierarchy.from_paths(paths(SHAPE)))
    taken = least(lambda: [router.report(router.choose(), True) for _ in range(10**5)])
    print(f"A live Router on 480 leaves: {taken * 10:.1f} µs to choose and report")


def by_shapiq(table, players):
    import shapiq

    computer = shapiq.ExactComputer(n_players=players, game=lambda members: table[members @ 2 ** np.arange(players)])
    values = computer("SV", order=1)
    return np.array([values[(player,)] for player in range(players)])


def by_shap(table, players):
    import shap

    def game(members):
        return table[members.astype(int) @ 2 ** np.arange(players)]

    return shap.explainers.Exact(game, np.zeros((1, players)))(np.ones((1, players)), silent=True).values[0]


def shapley(players=16):
    table = np.random.default_rng(0).random(2**players)
    ours = least(partial(shapley_values, table), 50)
    print(f"Exact Shapley values from a table, K = {players}, CPU\n  bohm: {ours * 1e3:.2f} ms")
    for name, peer in (("shap", by_shap), ("shapiq", by_shapiq)):
        if not find_spec(name):
            print(f"  {name}: not installed")
            continue
        gap = abs(peer(table, players) - shapley_values(table)).max()
        taken = least(partial(peer, table, players))
        print(f"  {name}: {taken * 1e3:.0f} ms, {taken / ours:.0f}× as long; values differ by at most {gap:.0e}")


def comparison(folder):
    passed = np.random.default_rng(0).random((880, 18)) < rates(18)
    pd.DataFrame(passed).add_prefix("model ").to_csv(file := folder / "matrix.csv")
    matrix = read_matrix(file)
    print("attribute() on 880 × 18, wall in a warm process")
    for seeds in (20, 2000):
        taken = least(partial(attribute, matrix, seeds=seeds, progress=False), 10, time.perf_counter)
        print(f"  {seeds:,} seeds: {taken * 1e3:.1f} ms")
    print(f"  reading the file first: {least(partial(read_matrix, file), 10, time.perf_counter) * 1e3:.1f} ms more")


def long_runs():
    tree = Hierarchy.from_paths(paths((2, 3, 9)))
    print("After 10^8 rounds on a [2,3,9] tree")
    for some in ([0], [1], [0, 1], [0.02, 0.2]):
        final = play(tree, np.resize(some, 54), [2], 10**8).final
        print(f"  rates {some}: least attribution {final.min():.0e}, sum off by {abs(final.sum() - 1):.0e}")
    run = partial(simulate, school_table(), "continent,country,stratum,school", "score", rounds=150_000_000, seeds=10)
    print(f"21,629 leaves, 10 seeds of 1.5e8 rounds, {os.cpu_count()} cores: {least(run, 1, time.perf_counter):.0f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--baseline", type=Path, help="a module with balanced_tree() and simulate()")
    parser.add_argument("--long", action="store_true", help="also run 10^8 rounds, and the paper's largest tree")
    options = parser.parse_args()
    with TemporaryDirectory() as folder:
        substrate(options.baseline, Path(folder))
        widths()
        shapley()
        comparison(Path(folder))
    if options.long:
        long_runs()


if __name__ == "__main__":
    main()
