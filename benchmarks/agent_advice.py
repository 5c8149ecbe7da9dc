"""How often the advice on a simulated agent is right, for studies of 100 problems with sampled menus.

python benchmarks/agent_advice.py [WORLD ...]

The truth is the pass rate of every menu over 4,000 problems, from which each study is a random sample.
"""

import sys
from pathlib import Path

import numpy as np
from agent_worlds import MISLEADING, STAND_IN, TOOLS, UNSEEN, WORLDS

from bohm.analysis.agents.facts import AS_WELL

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from made_up_agents import assessed, cell

PROBLEMS, STUDIES = 100, 40
NAMES = [str(tool) for tool in range(TOOLS)]


def mask(names):
    return sum(1 << int(name) for name in names)


def judged(needed, passed, rates, seed):
    def agent(problem, offered):
        used = needed[problem, mask(offered)]
        return [name for name in NAMES if used & mask(name)], passed[problem, mask(offered)]

    found = assessed(cell(agent, NAMES, PROBLEMS, "sampled", seed=seed)).findings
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


if __name__ == "__main__":
    print(f"Simulated: the share of {STUDIES} studies in which the result…")
    for name in sys.argv[1:] or WORLDS:
        needed, passed = WORLDS[name].play(PROBLEMS * STUDIES, np.random.default_rng([2028, list(WORLDS).index(name)]))
        parts = zip(np.split(needed, STUDIES), np.split(passed, STUDIES), strict=True)
        results = [judged(*part, passed.mean(0), seed) for seed, part in enumerate(parts)]
        shares = (f"{what} {np.mean([result[what] for result in results]):.0%}" for what in results[0])
        print(f"{name}: {'; '.join(shares)}", flush=True)
