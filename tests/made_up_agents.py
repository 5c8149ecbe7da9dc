"""Cells of scripted agents, as they would be read from a database.

An agent is a function of a problem's number and the set of tools offered. It gives the tools called and the score.
"""

import numpy as np

from bohm.analysis.agents.assessing import assess
from bohm.analysis.statistics.resampling import Resamples
from bohm.analysis.stored.evidence import gather
from bohm.analysis.stored.traces import NO_ROWS, Answers, Draws, Estimates, Routes, Steps, Trace
from bohm.analysis.stored.trees import Tree
from bohm.attribution.agent_sampling import choose_menus, default_routes
from bohm.attribution.hierarchy import Hierarchy

TOKENS_PER_TOOL, TOKENS_PER_CALL, PRICE = 50, 200, 1e-6


def searched(players, routes, seed, play):
    """What `play` gave for each menu that was chosen, and the draws. Its first item is the mask of players needed."""
    search, results = choose_menus(players, routes, seed), {}
    try:
        batch = next(search)
        while True:
            assert len(set(batch) - results.keys()) == len(batch) > 0
            results |= {menu: play(menu) for menu in batch}
            batch = search.send([results[menu][0] for menu in batch])
    except StopIteration as stop:
        return results, stop.value


def cell(agent, tools, problems, coalitions="all", repeats=1, routes=None, seed=0):
    hierarchy = Hierarchy.from_nested(tools)
    tree = Tree(dict(zip(hierarchy.leaves, hierarchy.leaf_paths, strict=True)))
    bit = {name: 1 << place for place, name in enumerate(tree.tools)}
    full, rows, draws, codes = sum(bit.values()), [], [], {}

    def code(menu):
        return codes.setdefault(menu, len(codes))

    for problem, repeat in np.ndindex(problems, repeats):

        def play(menu, problem=problem):
            called, score = agent(problem, {name for name in bit if bit[name] & menu})
            return sum(bit[name] for name in called), score

        if coalitions == "sampled":
            case = (seed * problems + problem) * repeats + repeat
            results, drawn = searched(len(bit), routes or default_routes(len(bit)), case, play)
            draws += [(problem, repeat, code(menu), chance) for menu, chance in drawn] or [(problem, repeat, -1, 0)]
            played = [(menu, menu == full, *result) for menu, result in results.items()]
        else:
            played = [(menu, False, *play(menu)) for menu in range(full + 1 if coalitions == "all" else 0)]
            played.append((full, True, *play(full)))
        rows += [
            (problem, repeat, code(menu), is_deployed, code(used), score) for menu, is_deployed, used, score in played
        ]
    problem, repeat, menu, deployed, needed, score = map(np.array, zip(*rows, strict=True))
    menus = np.array([[bool(mask & one) for one in bit.values()] for mask in codes])
    tokens = TOKENS_PER_TOOL * menus[menu].sum(1) + TOKENS_PER_CALL * menus[needed].sum(1) + 100.0
    route, tool = np.nonzero(menus[needed])
    drawn = [np.array(column) for column in zip(*draws, strict=True)] or [NO_ROWS] * 4
    return Trace(
        study="made up",
        driver="agent",
        benchmark="tasks",
        config_id="",
        origin="study",
        is_agent=True,
        repeats=repeats,
        simulated=True,
        coalitions=coalitions,
        in_order=False,
        family=None,
        copies=0,
        sample={"": problems},
        families={},
        left_out={},
        model_doubts=(),
        context_names=("",),
        tree=tree,
        menus=menus,
        routes=Routes.of(
            problem,
            route=np.arange(len(rows)),
            repeat=repeat,
            menu=menu,
            needed=needed,
            deployed=deployed,
            score=score.astype(float),
            tokens=tokens,
            cost=tokens * PRICE,
            complete=problem >= 0,
            has_shapley=np.full(len(rows), coalitions != "none"),
        ),
        steps=Steps.of(problem[route], route=route, tool=tool, error=np.zeros(len(route))),
        answers=Answers.of(NO_ROWS),
        estimates=Estimates.of(NO_ROWS),
        draws=Draws.of(drawn[0], repeat=drawn[1], menu=drawn[2], chance=drawn[3]),
    )


def assessed(trace):
    evidence = gather(trace)
    return assess(evidence, Resamples.of(evidence.problems, trace.benchmark))
