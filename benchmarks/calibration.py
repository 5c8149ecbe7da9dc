"""How often the intervals of BOHM, τ and Δ hold the truth, and how often Δ is found where it is not. All is simulated.

    python benchmarks/calibration.py [--studies 500]

Tools fail together on hard problems, and benchmarks differ in difficulty. The true coalition values are summed exactly
over the 32 patterns of outcomes; the true BOHM is the mean of 4,000 replays of fresh routes.
"""

import argparse
import sys
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from made_up_cells import MEMBERS, TOOLS, TREE, Driver, trace

from bohm.analysis import Cell, Replay
from bohm.analysis.measures import ReplaySettings
from bohm.analysis.replaying import replay_traces
from bohm.analysis.summary import permutation_p
from bohm.attribution.ranking import kendall_tau
from bohm.attribution.replay import Updates, replay_shuffled
from bohm.attribution.shapley import shapley_values
from bohm.present import Table, progress_bar

Events = Iterator[tuple[str, bool]]


def pattern_chances(strengths: np.ndarray) -> np.ndarray:
    rates = 1 / (1 + np.exp(np.array([-1.5, 0, 1.5])[:, None, None] - strengths))
    return np.where(MEMBERS, rates, 1 - rates).prod(-1).mean(0)


def simulate(drivers: dict, benchmarks: dict, problems: int, seeds: int | None, random: np.random.Generator) -> Replay:
    traces = []
    for benchmark, chances in benchmarks.items():
        outcomes = MEMBERS[random.choice(32, problems, p=chances)]
        traces += [trace(name, benchmark, outcomes, d.picks(outcomes, random), random) for name, d in drivers.items()]
    return replay_traces(sorted(traces, key=lambda trace: trace.benchmark), ReplaySettings(seeds=seeds))


def truth(driver: Driver, chances: np.ndarray, problems: int) -> dict:
    picks = chances[:, None, None] * driver.chances(MEMBERS)
    passed = (picks * MEMBERS[:, None]).sum(0)
    shares = np.column_stack([picks[:, 0].sum(0) - passed[0], passed[0]]).ravel()
    events = np.repeat(np.arange(10), (shares * 20_000).round().astype(int))
    bohm = replay_shuffled(
        TREE.layout, Updates(events // 2, events % 2.0), ReplaySettings.eta, 4000, rounds=problems
    ).final
    shapley, rates = shapley_values([0, *passed[1:].sum(1)]), chances @ MEMBERS
    return {
        "bohm": bohm,
        "shapley": shapley,
        "tau": kendall_tau(bohm, shapley),
        "lost": 100 * (rates.max() - passed[0].sum()),
        "top_is_best": picks[:, 0].sum(0).argmax() == rates.argmax(),
    }


def held(name: str, value: float | None, interval: tuple[float, float] | None) -> Events:
    if interval and value is not None:
        yield name, interval[0] - 1e-9 <= value <= interval[1] + 1e-9


def coverage(problems: int, random: np.random.Generator) -> Events:
    """Unequal tools, three drivers with likings and skill of their own, and two benchmarks."""
    drivers = {name: Driver(random.normal(0, 1.2, 5), random.uniform(0, 2)) for name in "xyz"}
    benchmarks = {name: pattern_chances(random.normal(ease, 1, 5)) for name, ease in (("easy", 1), ("hard", -1))}
    result = simulate(drivers, benchmarks, problems, None, random)
    truths = [truth(drivers[cell.driver], benchmarks[cell.benchmark], problems) for cell in result.cells]
    for cell, true in zip(result.cells, truths, strict=True):
        for number, tool in enumerate(TOOLS):
            yield from held("Shapley interval holds the truth", true["shapley"][number], cell.shapley_interval[tool])
            yield from held("BOHM interval holds the truth", true["bohm"][number], cell.bohm_interval[tool])
        yield from held("τ interval holds the truth", true["tau"], cell.tau_interval)
        yield from held("a cell's points lost: interval holds the truth", true["lost"], cell.routing.lost.interval)
    for driver in result.drivers:
        lost = np.mean([t["lost"] for c, t in zip(result.cells, truths, strict=True) if c.driver == driver.driver])
        yield from held("a driver's points lost: interval holds the truth", lost, driver.routing.lost.interval)
    sides = [[t["tau"] for t in truths if t["top_is_best"] == side and t["tau"] is not None] for side in (True, False)]
    if all(sides):
        yield from held(
            "Δ interval holds the truth", np.mean(sides[0]) - np.mean(sides[1]), result.summary.delta_interval
        )


def false_findings(problems: int, random: np.random.Generator) -> Events:
    """Five equal tools, five drivers from indifferent to fond of one tool, and seven benchmarks from hard to easy."""
    drivers = {f"d{n}": Driver(random.normal(0, fondness, 5)) for n, fondness in enumerate((0, 0.5, 1, 2, 4))}
    benchmarks = {f"b{n}": pattern_chances(np.full(5, ease)) for n, ease in enumerate(np.linspace(-2, 2, 7))}
    result = simulate(drivers, benchmarks, problems, 200, random)
    yield "Δ is called real", result.summary.real
    yield "the same, by its p alone", result.summary.p is not None and result.summary.p <= 0.05
    yield from unrelated_sides([cell for cell in result.cells if cell.tau is not None], random)


def unrelated_sides(cells: list[Cell], random: np.random.Generator) -> Events:
    """A null that is true by construction: the side depends on nothing but the benchmark, and so does mean τ."""
    ease = np.array([int(cell.benchmark[1:]) / 6 for cell in cells])
    taus = np.clip([cell.tau for cell in cells] + 0.6 * (ease - 0.5), -1, 1)
    sides = (random.random(len(cells)) < 0.1 + 0.6 * ease).astype(float)
    yield "Δ has p ≤ 0.05, with sides that follow difficulty alone", permutation_p(taus, sides, ease.tolist()) <= 0.05
    yield "the same, permuting across benchmarks", permutation_p(taus, sides, [0] * len(cells)) <= 0.05


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=500)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", default="", help="run the parts whose title holds this")
    options = parser.parse_args()
    parts = {
        "Unequal tools, 6 cells of 100 problems": (coverage, 100),
        "Unequal tools, 6 cells of 20 problems": (coverage, 20),
        "Equal tools, 35 cells of 100 problems": (false_findings, 100),
    }
    for title, (study, problems) in parts.items():
        if options.only in title:
            random, events = np.random.default_rng(options.seed), defaultdict(list)
            with progress_bar() as bar:
                for _ in bar.track(range(options.studies), description=title):
                    for name, happened in study(problems, random):
                        events[name].append(happened)
            rows = [(name, f"{np.mean(seen):.1%}", len(seen)) for name, seen in events.items()]
            Table(f"{title}: {options.studies} simulated studies", ("", "share", "of"), rows).print(sys.stdout)


if __name__ == "__main__":
    main()
