"""What `decisive` saves, and how close `sampled` comes, for drivers that pick among real models' answers.

python benchmarks/coalition_costs.py MATRICES [--tools 5 10] [--problems 100] [--studies 60] [--calls N]

MATRICES is a folder of long-form pass matrices (problem, model, passed). Each study takes some of a matrix's models as
its tools, and draws its problems at random. The drivers are simulated, but for those of the SmolLM2 trace.

Error is the root mean square distance from the exact values of the same problems, in standard errors over problems.
"Covers" is how often a tool's 95% interval holds its value over all problems, and "width" is that of the intervals
against those from every menu. "Said" is the width that the result itself reports. Calls include the deployed one.
"Whatif covers" is for the change in pass rate without one tool, or without half of them.
"""

from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from timing import options

from bohm.analysis.sampled.picks import precision
from bohm.analysis.statistics.gaps import contrast
from bohm.analysis.statistics.resampling import Resamples, intervals
from bohm.attribution.menus import members, reconciled
from bohm.attribution.picker_game import PickerGame
from bohm.attribution.picker_sampling import decisive_menus, default_calls, draw_menus
from bohm.attribution.shapley import shapley_values

TRACE = Path(__file__).parent.parent / "traces" / "smollm2_mmlu.csv"
USUAL = ["fixed ranking", "noisy", "position-biased", "swayed by the menu", "uniform", "sometimes invalid"]
CONTRARY = ["contrary on odd menus", "follows a decoy", "wrong on short menus"]
FAVOURING = ["invalid without its favourite", "names its favourite"]
POPULATION = 4000  # simulated problems, from which the studies of one choice of tools draw theirs
POPULATIONS = 2  # for each matrix


def simulated_picks(kind, scores, places, random):
    """(problems, menus). The driver knows the tools' reputations, and has an inkling of who passed."""
    problems, tools = scores.shape
    held = members(np.arange(1 << tools, dtype=np.uint64), tools).astype(np.float32)
    rates, sizes = scores.mean(0), held.sum(1, keepdims=True)
    liking = 0.7 * (rates - rates.mean()) / rates.std() + 0.5 * scores + random.normal(size=scores.shape)
    liking = liking[:, None].astype(np.float32)
    if kind in ("noisy", "uniform"):
        noise = -np.log(random.standard_exponential((problems, *held.shape), np.float32) + 1e-30)
        liking = noise + liking if kind == "noisy" else noise
    elif kind == "position-biased":
        shown = np.where(held, places[:, None].astype(np.int8), tools)
        liking = np.where(shown == shown.min(2, keepdims=True), liking + 1.5, liking)
    elif kind == "swayed by the menu":
        liking = liking + held @ random.normal(scale=0.5, size=(problems, tools, tools)).astype(np.float32)
    elif kind == "contrary on odd menus":
        liking = np.where(sizes % 2, -liking, liking)
    elif kind == "follows a decoy":  # each tool lends its neighbour appeal
        liking = liking + 3 * np.roll(held, 1, axis=1) * (np.arange(tools) % 2).astype(np.float32)
    elif kind == "wrong on short menus":
        liking = np.where(sizes <= 3, liking - 5 * scores[:, None].astype(np.float32), liking)
    picks = np.where(held, liking, -np.inf).argmax(2)
    is_invalid, lacks_favourite = np.zeros(picks.shape, bool), held[:, rates.argmax()] == 0
    if kind == "sometimes invalid":
        is_invalid = random.random(picks.shape) < 0.1
    elif kind in FAVOURING:
        is_invalid = (random.random(picks.shape) < 0.5) & lacks_favourite
    if kind == "names its favourite":
        picks[:, ~lacks_favourite] = rates.argmax()
    picks[is_invalid & (sizes[:, 0] > 1)] = -1
    picks[:, 0] = -1
    return picks


def outcomes(scores, picks):
    return np.where(picks >= 0, np.take_along_axis(scores, picks, 1), 0)


def study(scores, places, picks, calls, random):
    """The game that a study of these problems would find."""
    draws = [draw_menus(row, calls, int(random.integers(1 << 62))) for row in scores.tolist()]
    case = np.repeat(np.arange(len(draws)), [*map(len, draws)])
    menu, chance = map(np.array, zip(*(draw for row in draws for draw in row), strict=True))
    problems = np.arange(len(scores))
    return PickerGame(problems, scores, places, picks[:, -1], case, menu.astype(np.uint64), chance, picks[case, menu])


def measured(game, exact, truth, dropped, resamples):
    modelled, unbiased = game.shapley()
    values, by_problem = reconciled(modelled, unbiased)
    low, high = np.transpose(intervals(values, resamples.means(by_problem), resamples.units))
    gaps = {menu: contrast(reconciled(*game.at(menu))[1][:, 0] - modelled.sum(1)).judged().interval for menu in dropped}
    return {
        "calls": 1 + len(game.case) / len(exact),
        "squared": np.square(values - exact.mean(0)).sum(),
        "variance": exact.var(0, ddof=1).sum() / len(exact),
        "covers": ((low <= truth) & (truth <= high)).mean(),
        "width": np.sqrt(by_problem.var(0).sum() / exact.var(0).sum()),
        "said": precision(game, modelled, unbiased).widening,
        "whatif ±": np.mean([np.ptp(span) / 2 for span in gaps.values()]),
        "whatif covers": np.mean([gaps[menu][0] <= points <= gaps[menu][1] for menu, points in dropped.items()]),
    }


def changes(table):
    """In points, by the menu that is left: without each tool, and without the first half of them."""
    full = table.shape[1] - 1
    menus = [full ^ 1 << tool for tool in range(full.bit_length())] + [full ^ (1 << full.bit_length() // 2) - 1]
    return {menu: 100 * (table[:, menu] - table[:, full]).mean() for menu in menus}


def table(rows):
    means = pd.DataFrame(rows).groupby(["problems", "driver"], sort=False).mean().sort_index(level=0, kind="stable")
    means.insert(1, "error", np.sqrt(means.pop("squared") / means.pop("variance")))
    return means.round(3).to_string()


def on_matrices(matrices, tools, given, random):
    resamples = {size: Resamples.of(np.arange(size)) for size in given.problems}
    for matrix in [*matrices.values()] * POPULATIONS:
        scores = random.choice(matrix, POPULATION)[:, random.choice(matrix.shape[1], tools, replace=False)]
        places = np.argsort(random.random(scores.shape)).astype(float)
        for kind in given.drivers:
            picks = simulated_picks(kind, scores, places, random)
            exact, dropped = shapley_values(every := outcomes(scores, picks)), changes(every)
            for size, _ in product(given.problems, range(given.studies // len(matrices) // POPULATIONS)):
                rows = random.choice(POPULATION, size)
                game = study(scores[rows], places[rows], picks[rows], given.calls or default_calls(tools), random)
                found = measured(game, exact[rows], exact.mean(0), dropped, resamples[size])
                yield {"problems": size, "driver": kind} | found


def on_the_trace(calls, random, studies=50):
    """Every menu of its 20 problems is known, so only the draws differ from study to study."""
    for driver, routes in pd.read_csv(TRACE).query("kind == 'subset'").groupby("driver"):
        names, problems = sorted(set(routes["tool"])), sorted(set(routes["problem"]))
        scores, places = np.zeros((2, len(problems), len(names)))
        picks = np.full((len(problems), 1 << len(names)), -1)
        for route in routes.itertuples():
            problem, shown = problems.index(route.problem), [names.index(name) for name in route.menu.split("|")]
            picks[problem, sum(1 << tool for tool in shown)] = pick = names.index(route.tool)
            scores[problem, pick] = route.passed
            if len(shown) == len(names):
                places[problem, shown] = range(len(names))
        exact, dropped = shapley_values(every := outcomes(scores, picks)), changes(every)
        resamples = Resamples.of(np.arange(len(problems)))
        for _ in range(studies):
            for name, order in (driver, places), (f"{driver}, order hidden", random.permuted(places, axis=1)):
                game = study(scores, order, picks, calls or default_calls(len(names)), random)
                found = measured(game, exact, exact.mean(0), dropped, resamples)
                yield {"problems": len(problems), "driver": name} | found


def savings(matrices, random, tools=5, menus=1000):
    """Driver calls a problem under `decisive`, the deployed route included, against the paper's 2**tools."""
    cost = np.array([1 + decisive_menus(row) for row in members(np.arange(1 << tools), tools).tolist()])
    rows = {}
    for name, matrix in matrices.items():
        chosen = (matrix[:, random.choice(matrix.shape[1], tools, replace=False)] for _ in range(menus))
        calls = np.array([cost[scores.astype(int) @ (1 << np.arange(tools))].mean() for scores in chosen])
        least, most = np.quantile(2**tools / calls, [0.05, 0.95])
        rows[name] = {"calls": calls.mean(), "saving": 2**tools / calls.mean(), "5% of menus": least, "95%": most}
    return pd.DataFrame(rows).T


def main():
    parser = options(__doc__)
    parser.add_argument("matrices", type=Path)
    parser.add_argument("--tools", type=int, nargs="*", default=[5, 10])
    parser.add_argument("--problems", type=int, nargs="+", default=[100])
    parser.add_argument("--drivers", nargs="+", default=USUAL + CONTRARY + FAVOURING)
    parser.add_argument("--studies", type=int, default=60, help="for each driver, size and number of tools")
    parser.add_argument("--calls", type=int, help="sampled_calls, if not the default")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    random = np.random.default_rng(given.seed)
    tables = {path.name: pd.read_csv(path, dtype={"problem": str}) for path in sorted(given.matrices.glob("*.csv*"))}
    matrices = {
        name: rows.pivot(index="problem", columns="model", values="passed").to_numpy(float)
        for name, rows in tables.items()
        if rows["model"].nunique() >= 10
    }
    print("decisive, over 1,000 random five-tool menus", savings(matrices, random).round(2), sep="\n")
    print("\nsampled, on the SmolLM2 trace", table(on_the_trace(given.calls, random)), sep="\n")
    for tools in given.tools:
        print(f"\nsampled, {tools} tools, simulated drivers")
        print(table(on_matrices(matrices, tools, given, random)), flush=True)


if __name__ == "__main__":
    main()
