"""Whether intervals, comparisons, findings and sample sizes keep their promises. All data is simulated.

    python benchmarks/findings.py coverage|bohm|null|losses|power [--studies N] [--seed N]

Each study draws a world of its own: a population of problems with a difficulty and a topic, tools that are strong on
different topics, and drivers with likings and skill. Its truths are exact sums over that population.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas
from made_up_cells import TOOLS, TREE, Driver, trace
from scipy.optimize import brentq
from timing import options, print_table

from bohm.analysis import Replay
from bohm.analysis.measures import ReplaySettings
from bohm.analysis.replaying import replay_traces
from bohm.analysis.sizes import detectable
from bohm.analysis.statistics.gaps import contrast
from bohm.analysis.stored.traces import Trace
from bohm.attribution.ranking import kendall_tau
from bohm.attribution.replay import replay_shuffled
from bohm.attribution.rule import Updates
from bohm.attribution.shapley import shapley_values
from bohm.ingest.importing import import_files

POPULATION = 600
MARKS = 4  # a score is the share of so many marks
DESIGNS = [(n, repeats, scored) for scored in (False, True) for n in (30, 300) for repeats in (1, 5)]

Random = np.random.Generator
Events = Iterator[tuple[str, str, bool]]  # a row, a column, and whether it happened


def chances(random: Random, rates: np.ndarray) -> np.ndarray:
    """(population, tools): each tool's chance on each problem, with exactly these means."""
    topics = random.normal(0, random.uniform(0, 1.2), (6, len(rates)))[random.integers(6, size=POPULATION)]
    ease = random.uniform(0.3, 1.5) * random.laplace(size=(POPULATION, 1)) + topics

    def column(own: np.ndarray, rate: float) -> np.ndarray:
        return 1 / (1 + np.exp(-own - brentq(lambda level: (1 / (1 + np.exp(-own - level))).mean() - rate, -30, 30)))

    return np.column_stack([column(own, rate) for own, rate in zip(ease.T, rates, strict=True)])


def drawn(random: Random, chance: np.ndarray, scored: bool) -> np.ndarray:
    marks = MARKS if scored else 1
    return random.binomial(marks, chance) / marks


@dataclass(frozen=True)
class Sample:
    """Some problems of a population, each tried `repeats` times."""

    chance: np.ndarray
    outcomes: np.ndarray
    repeats: int

    @classmethod
    def of(cls, random: Random, population: np.ndarray, problems: int, repeats: int = 1, scored: bool = False):
        chance = population[random.integers(POPULATION, size=problems)].repeat(repeats, 0)
        return cls(chance, drawn(random, chance, scored), repeats)

    def cell(self, name: str, benchmark: str, driver: Driver, random: Random) -> Trace:
        return trace(name, benchmark, self.outcomes, driver.picks(self.chance, random), random, self.repeats)


def replayed(traces: list[Trace], seeds: int | None = 1) -> Replay:
    return replay_traces([traces], ReplaySettings(seeds=seeds))


def design_name(problems: int, repeats: int, scored: bool) -> str:
    return f"{'scores' if scored else 'passes'}, {problems} × {repeats}"


def holds(interval: tuple[float, float], truth: float) -> bool:
    return interval[0] - 1e-9 <= truth <= interval[1] + 1e-9


def coverage(random: Random) -> Events:
    population = chances(random, random.uniform(0.2, 0.85, 5))
    drivers = {name: Driver(random.normal(0, 1, 5), random.uniform(0, 4)) for name in "xy"}
    values = {name: (d.chances(population) * population[:, None]).sum(-1).mean(0) for name, d in drivers.items()}
    for problems, repeats, scored in DESIGNS:
        sample, row = Sample.of(random, population, problems, repeats, scored), design_name(problems, repeats, scored)
        result = replayed([sample.cell(name, "b", driver, random) for name, driver in drivers.items()])
        for cell in result.cells:
            rate, *menus = values[cell.driver]
            yield row, "pass rate", holds(cell.pass_rate_interval, rate)
            for tool, truth in zip(TOOLS, shapley_values([0, *menus]), strict=True):
                yield row, "Shapley", holds(cell.shapley_interval[tool], truth)
            yield row, "vs best tool", holds(cell.routing.lost.interval, 100 * (population.mean(0).max() - rate))
            yield row, "vs random", holds(cell.routing.over_uniform.interval, 100 * (rate - population.mean()))
        [decision] = result.decisions.values()
        [(other, lead)] = decision.leads.items()
        yield row, "A less B", holds(lead.interval, 100 * (values[decision.leader][0] - values[other][0]))


def true_credit(driver: Driver, population: np.ndarray, problems: int) -> tuple[np.ndarray, float | None, bool]:
    """BOHM as the mean of 4,000 replays of fresh routes, its τ, and whether the top pick is the best tool."""
    picks = driver.chances(population)
    picked, passed = picks[:, 0].mean(0), (picks * population[:, None]).mean(0)
    times = (20_000 * np.column_stack([picked - passed[0], passed[0]])).round().astype(int)
    tool, score = np.divmod(np.arange(times.size).repeat(times.ravel()), 2)
    bohm = replay_shuffled(TREE.layout, Updates(tool, score * 1.0), ReplaySettings.eta, 4000, rounds=problems).final
    tau = kendall_tau(bohm, shapley_values([0, *passed[1:].sum(1)]))
    return bohm, tau, picked.argmax() == population.mean(0).argmax()


def bohm(random: Random) -> Events:
    """Three drivers on an easy and a hard benchmark."""
    drivers = {name: Driver(random.normal(0, 1.2, 5), random.uniform(0, 4)) for name in "xyz"}
    worlds = {name: chances(random, random.uniform(low, low + 0.5, 5)) for name, low in (("easy", 0.4), ("hard", 0.1))}
    for problems in 20, 100:
        row, sides = f"{problems} problems", {True: [], False: []}
        samples = {name: Sample.of(random, population, problems) for name, population in worlds.items()}
        traces = [s.cell(name, b, driver, random) for b, s in samples.items() for name, driver in drivers.items()]
        result = replayed(traces, seeds=None)
        for cell in result.cells:
            weights, tau, top_is_best = true_credit(drivers[cell.driver], worlds[cell.benchmark], problems)
            for tool, truth in zip(TOOLS, weights, strict=True):
                yield row, "BOHM", holds(cell.bohm_interval[tool], truth)
            if tau is not None and cell.tau_interval:
                yield row, "τ", holds(cell.tau_interval, tau)
                sides[top_is_best].append(tau)
        if all(sides.values()) and result.summary.delta_interval:
            yield row, "Δ", holds(result.summary.delta_interval, np.mean(sides[True]) - np.mean(sides[False]))


def differences(random: Random, pair: np.ndarray, problems: int, repeats: int, scored: bool) -> np.ndarray:
    outcomes = Sample.of(random, pair, problems, repeats, scored).outcomes.reshape(problems, repeats, 2).mean(1)
    return outcomes[:, 0] - outcomes[:, 1]


def null(random: Random) -> Events:
    """Two drivers with the same pass rate, which are good at different problems."""
    for name, rate in ("rate 20–80%", random.uniform(0.2, 0.8)), ("rate 97%", 0.97):
        pair = chances(random, np.full(2, rate))
        for design in [(3, 1, False), (10, 5, True), *DESIGNS]:
            for _ in range(10):
                yield design_name(*design), name, contrast(differences(random, pair, *design)).judged().real


def losses(random: Random) -> Events:
    """Five drivers on seven benchmarks of 100 problems. With equal tools and no skill, no driver loses anything."""
    drivers = {f"d{n}": Driver(random.normal(0, fondness, 5)) for n, fondness in enumerate((0, 0.5, 1, 2, 4))}
    samples = [Sample.of(random, chances(random, np.full(5, rate)), 100) for rate in random.uniform(0.15, 0.85, 7)]
    result = replayed([s.cell(name, f"b{n}", d, random) for n, s in enumerate(samples) for name, d in drivers.items()])
    [decision] = result.decisions.values()
    claims = {finding.kind for finding in decision.findings} & {"use", "change", "worst", "keep"}
    yield "no loss: any false headline", "share", bool(claims)
    yield "no loss: Δ is called real", "share", result.summary.real
    for cell in result.cells:
        yield "no loss: a given cell is marked", "share", cell.routing.lost.real
    # A cell is judged by itself, so the other 34 need not be replayed beside this one.
    for name, liking in ("picks at random", np.zeros(5)), ("is stuck on one tool", np.array([0, 30, 0, 0, 0])):
        for _ in range(3):
            rates, share_of_best = np.full(5, random.uniform(0.15, 0.65)), 1 / np.exp(liking).sum()
            rates[0] += 0.2 / (1 - share_of_best)
            [cell] = replayed(
                [Sample.of(random, chances(random, rates), 100).cell("d", "b", Driver(liking), random)]
            ).cells
            yield f"a 20-point loss is marked, where the driver {name}", "share", cell.routing.lost.real


def power(random: Random) -> Events:
    """Store a pilot of 60 problems, ask what a study can detect, and run studies with exactly that difference."""
    rate, world = random.uniform(0.35, 0.65), int(random.integers(2**32))

    def pair(points: float) -> np.ndarray:
        return chances(np.random.default_rng(world), rate + np.array([points, -points]) / 200)

    for scored in False, True:
        with TemporaryDirectory() as folder:
            outcomes = Sample.of(random, pair(5), 60, 3, scored).outcomes
            pilot = pandas.DataFrame(outcomes, np.arange(60).repeat(3), ["x", "y"]).rename_axis("problem")
            log = pilot.melt(var_name="driver", value_name="score", ignore_index=False).reset_index()
            import_files(log.assign(tool="t", benchmark="b"), db := Path(folder, "pilot.duckdb"), study="pilot")
            for problems, repeats in (30, 1), (30, 5), (300, 1), (300, 5):
                for basis, stored in ("from a pilot", db), ("from nothing", None):
                    population = pair(detectable({"b": problems}, repeats, stored, "pilot").points)
                    for _ in range(100):
                        gap = contrast(differences(random, population, problems, repeats, scored)).judged()
                        yield design_name(problems, repeats, scored), basis, gap.real and gap.points > 0


PARTS = {
    "coverage": (coverage, 250, "95% intervals that hold the truth"),
    "bohm": (bohm, 100, "95% intervals that hold the truth"),
    "null": (null, 300, "Comparisons that reject a true null"),
    "losses": (losses, 100, "Findings among 35 cells of 100 problems"),
    "power": (power, 20, "Studies that show the difference which `plan` names for 80%"),
}


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("part", choices=PARTS)
    parser.add_argument("--studies", type=int)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    (part, usual, title), random = PARTS[given.part], np.random.default_rng(given.seed)
    seen = defaultdict(lambda: defaultdict(list))
    for _ in range(given.studies or usual):
        for row, column, happened in part(random):
            seen[row][column].append(happened)
    print(f"{title}, in {given.studies or usual} simulated worlds:\n")
    columns = list(dict.fromkeys(column for found in seen.values() for column in found))
    rows = ([row, *(f"{np.mean(own[name]):.1%}" if own[name] else "" for name in columns)] for row, own in seen.items())
    print_table(["", *columns], rows)


if __name__ == "__main__":
    main()
