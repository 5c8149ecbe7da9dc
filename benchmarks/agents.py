"""How close `sampled` comes for simulated agents with ten tools, and how often its intervals and its advice are right.

    python benchmarks/agents.py sampling|advice [WORLD ...] [--shapiq VENV/bin/python]

Error is the root mean square distance from the exact values of the same problems. Intervals and advice are judged
against all of a world's problems, from which each study is a random sample.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from agent_worlds import MISLEADING, STAND_IN, TOOLS, UNSEEN, WORLDS
from timing import HERE, options, print_table, timed

from bohm.analysis.agents.facts import AS_WELL
from bohm.analysis.statistics.gaps import each_gap
from bohm.analysis.statistics.resampling import Resamples, intervals
from bohm.attribution.agent_games import SampledGame, WholeGame
from bohm.attribution.agent_sampling import choose_menus, default_routes
from bohm.attribution.agent_survey import Survey

sys.path.append(str(HERE.parent / "tests"))
from made_up_agents import assessed, cell

ROUTES, FULL = default_routes(TOOLS), (1 << TOOLS) - 1
PROBLEMS, BATCH, PEER_PROBLEMS = 24_000, 2000, 500
STUDIES = {100: 120, 2000: 24}  # by their size
ADVISED_PROBLEMS, ADVISED_STUDIES = 100, 40
NAMES = [str(tool) for tool in range(TOOLS)]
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
    with TemporaryDirectory() as folder:
        np.save(Path(folder, "outcomes.npy"), passed[:PEER_PROBLEMS])
        timed(folder, HERE / "peers" / "sampled_shapley.py", ROUTES, python=python)
        with np.load(Path(folder, "values.npz")) as found:
            return {name: values - exact[:PEER_PROBLEMS] for name, values in found.items()}


def error_of(errors, size):
    """Of a method that treats each problem apart, over this many problems: from its variance and its bias."""
    variance = errors.var(0, ddof=1).mean()
    return np.sqrt(variance / size + max(np.square(errors.mean(0)).mean() - variance / len(errors), 0))


def sampling(name, shapiq):
    """Errors are in points, then as a share of another method's."""
    random = np.random.default_rng([2027, list(WORLDS).index(name)])
    columns, last_batch = simulated(WORLDS[name], random)
    peers = peer_errors(shapiq, last_batch, columns["values"][-BATCH:]) if shapiq else {}
    for size, count in STUDIES.items():
        samples = np.concatenate([random.permutation(PROBLEMS).reshape(-1, size) for _ in range(2)])[:count]
        square, *held = np.mean([study(columns, rows, seed) for seed, rows in enumerate(samples)], axis=0)
        error, permutation = np.sqrt(square), error_of(columns["permutation"] - columns["values"], size)
        best = min(((error_of(errors, size), peer) for peer, errors in peers.items()), default=None)
        yield {
            "problems": size,
            "error": f"{100 * error:.2f}",
            "one permutation": f"{error / permutation:.2f}",
            "shapiq's best": f"{error / best[0]:.2f} ({best[1]})" if best else "",
        } | {f"{what} held": f"{part:.1%}" for what, part in zip(("tools", "groups", "all drops"), held, strict=True)}


def mask(names):
    return sum(1 << int(name) for name in names)


def judged(needed, passed, rates, seed):
    def agent(problem, offered):
        used = needed[problem, mask(offered)]
        return [name for name in NAMES if used & mask(name)], passed[problem, mask(offered)]

    found = assessed(cell(agent, NAMES, ADVISED_PROBLEMS, "sampled", seed=seed)).findings
    menu, worst, full = found.smallest_menu, found.most_harmful, mask(NAMES)
    advised, pairs = bool(menu.drop) and menu.does_as_well, {mask(pair.tools) for pair in found.stand_ins}
    gain, true_pair = 100 * (rates[mask(menu.keep)] - rates[full]), 1 | 1 << STAND_IN
    low, high = menu.held_out.passes.interval if menu.drop else (0, 0)
    return {
        "names a harmful tool": any(found.tools[str(tool)].hurts for tool in (MISLEADING, UNSEEN)),
        "wrongly says drop": worst is not None
        and int(worst.name) not in (MISLEADING, UNSEEN)
        and rates[full ^ mask(worst.name)] <= rates[full],
        "finds the stand-ins": true_pair in pairs,
        "false stand-ins": bool(pairs - {true_pair}),
        "advises a menu": advised,
        "which loses": advised and gain < -AS_WELL,
        "menu's interval holds": low <= gain <= high,
    }


def advice(name, _):
    random = np.random.default_rng([2028, list(WORLDS).index(name)])
    needed, passed = WORLDS[name].play(ADVISED_PROBLEMS * ADVISED_STUDIES, random)
    parts = zip(np.split(needed, ADVISED_STUDIES), np.split(passed, ADVISED_STUDIES), strict=True)
    results = [judged(*part, passed.mean(0), seed) for seed, part in enumerate(parts)]
    yield {what: f"{np.mean([result[what] for result in results]):.0%}" for what in results[0]}


def main():
    parts = {part.__name__: part for part in (sampling, advice)}
    parser = options(__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("worlds", nargs="*", default=WORLDS)
    parser.add_argument("--shapiq", metavar="PYTHON")
    given = parser.parse_args()
    rows = [{"world": name} | row for name in given.worlds for row in parts[given.part](name, given.shapiq)]
    print(f"Simulated agents with {TOOLS} tools, and {ROUTES} routes a problem:\n")
    print_table(rows[0], (row.values() for row in rows))


if __name__ == "__main__":
    main()
