"""Whatever a log holds, its results are in range and agree with each other."""

import json
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from bohm.analysis.logs.reading import read_log
from bohm.analysis.stored.evidence import gather
from bohm.analysis.stored.traces import Routes, Steps
from bohm.analysis.stored.trees import Tree
from bohm.analysis.whatif import forecast
from bohm.analysis.whatif.forecasts import WhatIf
from bohm.analysis.whatif.proposal import Proposal


def ragged(random, made_up):
    count, tools, contexts = (int(random.choice(sizes)) for sizes in ([1, 2, 9, 60, 700], [1, 2, 5], [1, 3, 300]))
    is_agent, names = random.random() < 0.3, made_up.names(tools)

    def gappy(values):
        return np.where(random.random(len(values)) < random.choice([0, 0, 0.3, 1]), np.nan, values)

    problem = np.sort(random.integers(max(count // random.choice([1, 4, 1000]), 1), size=count))
    scores = random.random(count), random.random(count) < random.choice([0, 0.02, 0.5, 1])
    routes = Routes.of(
        problem,
        route=np.arange(count),
        deployed=np.ones(count, bool),
        complete=np.ones(count, bool),
        context=random.integers(contexts, size=count),
        tool=np.full(count, -1) if is_agent else random.integers(random.choice([-1, 0]), tools, size=count),
        score=gappy(scores[random.integers(2)]),
        propensity=gappy(random.choice([1, 1 / tools, 1e-9, 0], count, p=random.dirichlet([1, 3, 0.1, 0.1]))),
        time=gappy(random.choice([0, 1.7e9]) + (random.random(count) * random.choice([0, 5, 1e6, 1e9])).round()),
        cost=gappy(random.random(count)),
    )
    row = np.sort(random.integers(count, size=3 * count * is_agent))
    error = gappy(random.random(len(row)) < 0.2)
    steps = Steps.of(problem[row], route=row, tool=random.integers(-1, tools, size=len(row)), error=error)
    tree = Tree({name: (*map(str, random.integers(2, size=random.integers(3))), name) for name in names})
    return replace(made_up.trace(routes, tools), is_agent=is_agent, steps=steps, tree=tree)


@pytest.mark.filterwarnings("error")
def test_any_log_gives_results_that_are_in_range_and_in_order(made_up):
    random, rated = np.random.default_rng(0), 0
    for _ in range(100):
        trace = ragged(random, made_up)
        if (log := read_log(gather(trace))) is None:
            continue
        assert "nan" not in repr(log).lower().split()
        assert json.dumps(log.to_json(), allow_nan=False)
        assert log.tables(detailed=True)
        for node in log.nodes:
            assert (node.adjusted is None) == (node.interval is None) == (node.reason is not None)
            assert node.adjusted is None or 0 <= node.interval[0] <= node.adjusted <= node.interval[1] <= 1
        if any(rate is not None for rate in log.adjusted.values()):
            rated += 1
            assert all(log.adjusted[a] >= log.adjusted[b] - 1e-9 for a, b in pairwise(log.ranking))
            assert sum(log.weights[tool] for tool in log.ranking) == pytest.approx(1)
        first = trace.tree.tools[0]
        for proposal in Proposal.of(first, None, False), Proposal.of(None, {first: 0.03}, True):
            cell = forecast(trace, proposal)
            assert (cell.reason is None) == (cell.pass_rate is not None)
            assert cell.reason or 0 <= cell.interval[0] <= cell.pass_rate <= cell.interval[1] <= 1
            assert repr(WhatIf(proposal, (cell,)))
    assert rated > 5


def test_an_outage_that_the_proxy_failed_over_is_an_error_of_its_model_and_no_outcome(made_up):
    rows = np.arange(30)
    known = {"deployed": rows >= 0, "complete": rows >= 0, "context": 0 * rows, "score": np.ones(30)}
    routes = Routes.of(rows, route=rows, tool=rows % 2, latency=np.where(rows == 1, 31.0, 1), **known)
    tries = {"tool": np.arange(2), "error": np.array([1.0, 0]), "latency": np.array([30.0, 1])}
    trace = replace(made_up.trace(routes, 2), origin="proxy", steps=Steps.of(rows[[1, 1]], route=rows[[1, 1]], **tries))
    down, rescuer = read_log(gather(trace)).uses
    assert (down.calls, down.errors, down.graded, rescuer.errors, rescuer.latency) == (16, 1, 15, 0, 1)
