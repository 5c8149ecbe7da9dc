"""How close `sampled` comes for simulated agents with ten tools, and how often its intervals hold the truth.

python benchmarks/agent_sampling.py [--shapiq PYTHON] [WORLD ...]

Error is the root mean square distance from the exact values of the same problems. Coverage is of the values over all
of a world's problems, from which each study is a random sample. PYTHON is that of an environment with shapiq.
"""

import argparse
import io
import subprocess
from pathlib import Path

import numpy as np
from agent_worlds import TOOLS, WORLDS

from bohm.analysis.gaps import each_gap
from bohm.analysis.resampling import Resamples, intervals
from bohm.attribution.agent_games import SampledGame, WholeGame
from bohm.attribution.agent_sampling import choose_menus, default_routes
from bohm.attribution.agent_survey import Survey

ROUTES, FULL = default_routes(TOOLS), (1 << TOOLS) - 1
PROBLEMS, BATCH, PEER_PROBLEMS = 24_000, 2000, 500
STUDIES = {100: 120, 2000: 24}  # by their size
GROUPS = [0b11, 0b1100, 0b1110000, 0b1110000000]


def routes_of(needed, seed):
    """The menus chosen for one problem, and each one's chance if it was drawn."""
    search, menus = choose_menus(TOOLS, ROUTES, seed), []
    try:
        batch = next(search)
        while True:
            menus += batch
            batch = search.send(needed[batch].tolist())
    except StopIteration as stop:
        return menus, [dict(stop.value).get(menu, np.nan) for menu in menus]


def one_permutation(passed, random):
    order = random.permuted(np.tile(np.arange(TOOLS), (len(passed), 1)), axis=1)
    along = np.take_along_axis(passed, np.pad((1 << order).cumsum(1), ((0, 0), (1, 0))), 1)
    return np.take_along_axis(np.diff(along), np.argsort(order), 1)


def dropped(game):
    return np.column_stack([(game.at(FULL ^ 1 << tool) - game.at(FULL))[:, 0] for tool in range(TOOLS)])


def by_group(game):
    return np.column_stack([game.group_value(one, [other for other in GROUPS if other != one]) for one in GROUPS])


def simulated(world, random):
    """Columns with a row for each problem."""
    batches = []
    for _ in range(PROBLEMS // BATCH):
        needed, passed = world.play(BATCH, random)
        whole = WholeGame(passed[..., None].astype(float), needed)
        menus, chance = map(
            np.array, zip(*map(routes_of, needed, random.integers(1 << 62, size=BATCH).tolist()), strict=True)
        )
        assert menus.shape == (BATCH, ROUTES)
        batches.append(
            {
                "menu": menus.astype(np.uint64),
                "chance": chance,
                "needed": np.take_along_axis(needed, menus, 1).astype(np.uint64),
                "score": np.take_along_axis(whole.outcomes[..., 0], menus, 1),
                "values": whole.shapley()[1],
                "groups": by_group(whole),
                "dropped": dropped(whole),
                "permutation": one_permutation(whole.outcomes[..., 0], random),
            }
        )
    return {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}, passed


def study(columns, rows, seed):
    """The squared error, and how many of the intervals of tools and groups, and whether all those of dropping, hold."""
    menu, needed, chance, score = (columns[name][rows].ravel() for name in ("menu", "needed", "chance", "score"))
    problems = np.arange(len(rows))
    game = SampledGame(Survey.of(TOOLS, problems.repeat(ROUTES), menu, needed, chance, score[:, None]), problems)
    resamples, (values, by_problem), groups = Resamples.of(problems, str(seed)), game.shapley(), by_group(game)

    def held(spans, truth):
        low, high = np.transpose(spans)
        return (low - 1e-9 <= truth.mean(0)) & (truth.mean(0) <= high + 1e-9)

    return (
        np.square(values - columns["values"][rows].mean(0)).mean(),
        held(intervals(values, resamples.means(by_problem), resamples.units), columns["values"]).mean(),
        held(intervals(groups.mean(0), resamples.means(groups), resamples.units), columns["groups"]).mean(),
        held([gap.interval for gap in each_gap(dropped(game))], 100 * columns["dropped"]).all(),
    )


def peer_errors(python, passed, exact):
    np.save(given := io.BytesIO(), passed[:PEER_PROBLEMS])
    command = [python, Path(__file__).with_name("agent_shapiq.py"), str(ROUTES)]
    found = np.load(
        io.BytesIO(subprocess.run(command, input=given.getvalue(), stdout=subprocess.PIPE, check=True).stdout)
    )
    return {name: values - exact[:PEER_PROBLEMS] for name, values in found.items()}


def error_of(errors, size):
    """Of a method that treats each problem apart, over this many problems: from its variance and its bias."""
    variance = errors.var(0, ddof=1).mean()
    return np.sqrt(variance / size + max(np.square(errors.mean(0)).mean() - variance / len(errors), 0))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("worlds", nargs="*", default=WORLDS)
    parser.add_argument("--shapiq", metavar="PYTHON")
    arguments = parser.parse_args()
    print(f"Simulated: {TOOLS} tools, {ROUTES} routes a problem. Errors are in points, then as a share of another's.")
    print("| world | problems | error | one permutation | shapiq's best | tools held | groups held | all drops held |")
    for name in arguments.worlds:
        random = np.random.default_rng([2027, list(WORLDS).index(name)])
        columns, last_batch = simulated(WORLDS[name], random)
        peers = peer_errors(arguments.shapiq, last_batch, columns["values"][-BATCH:]) if arguments.shapiq else {}
        for size, count in STUDIES.items():
            samples = np.concatenate([random.permutation(PROBLEMS).reshape(-1, size) for _ in range(2)])[:count]
            square, *held = np.mean([study(columns, rows, seed) for seed, rows in enumerate(samples)], axis=0)
            error, permutation = np.sqrt(square), error_of(columns["permutation"] - columns["values"], size)
            best = min(((error_of(errors, size), peer) for peer, errors in peers.items()), default=None)
            against = f"{error / best[0]:.2f} ({best[1]})" if best else ""
            figures = f"{100 * error:.2f}", f"{error / permutation:.2f}", against, *(f"{part:.1%}" for part in held)
            print(f"| {name} | {size} | {' | '.join(figures)} |", flush=True)


if __name__ == "__main__":
    main()
