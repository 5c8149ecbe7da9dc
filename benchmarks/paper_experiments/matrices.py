"""Experiments on pass matrices. LiveCodeBench has the paper's 880 problems, but 19 other models."""

from dataclasses import replace
from functools import partial
from itertools import combinations

import numpy as np
from scipy.stats import spearmanr

from bohm import read_matrix
from bohm.analysis.matrices import matrix
from bohm.attribution.hierarchy import Hierarchy
from bohm.attribution.ranking import kendall_tau
from paper_experiments.plots import listed, spread

attribute = partial(matrix.attribute, seeds=20)
# Five subjects of MMLU-Pro stand in for the five coding benchmarks of A.13. The first gives the fixed tiers.
SUBJECTS = ("computer science", "math", "law", "engineering", "history")


def experiments(data, plots):
    code, math, knowledge = (
        read_matrix(data / "matrices" / f"{name}.csv.gz") for name in ("livecodebench_v5", "math_level5", "mmlu_pro")
    )
    found = attribute(code, points=88)
    yield from headline(found, plots)
    yield from external_tiers(knowledge)
    yield from pruning(found, plots)
    yield from random_groups(code, found, plots)
    yield from domains(knowledge, plots)
    yield from alternatives(found)
    each = [attribute(one, seeds=2000).agreement for one in (code, math, knowledge)]
    for name, method in (("final", "bohm"), ("averaged", "bohm_averaged")):
        taus = [agreement[method].tau_per_seed for agreement in each]
        figure = f"{name} τ per seed: LiveCodeBench, MATH, MMLU-Pro; mean"
        yield "new", figure, None, f"{listed(taus)}; {np.mean(taus):.3f}"


def headline(found, plots):
    rates, agreement = list(found.pass_rates.values()), found.agreement
    methods = {"BOHM": list(found.bohm.values()), "Shapley": list(found.shapley.values())}
    yield "5.1", "τ per seed", "0.739 ± 0.079", spread(agreement["bohm"])
    yield "5.1", "tier attribution", "0.667 0.205 0.128", listed(found.final.level(1).values())
    yield "5.2", "τ of BOHM, Shapley", "0.928 0.980", listed((agreement["bohm"].tau, agreement["or"].tau))
    yield "5.2", "Spearman's ρ of each", "0.986 0.988", listed(spearmanr(v, rates).statistic for v in methods.values())
    plots.over_time("figure_01", "Tiers on LiveCodeBench", found.trajectory, found.final.level(1))
    with plots.axes("figure_02", "Models on LiveCodeBench", "pass rate", "attribution") as axes:
        for method, values in methods.items():
            axes.scatter(rates, values, label=method)


def subject(knowledge, wanted):
    rows = np.flatnonzero([wanted(name) for name in knowledge.context])
    problems = tuple(knowledge.problems[row] for row in rows)
    return replace(knowledge, problems=problems, scores=knowledge.scores[rows], context=None)


def external_tiers(knowledge):
    own, others = subject(knowledge, SUBJECTS[0].__eq__), subject(knowledge, SUBJECTS[0].__ne__)
    for figure, paper, tiers in (
        ("MMLU-Pro computer science, own tiers: τ; per seed", "0.873; 0.637 ± 0.192", None),
        ("the same, tiers from the other subjects", "0.930; 0.656 ± 0.142", attribute(others).final.hierarchy),
    ):
        agreement = attribute(own, tiers).agreement["bohm"]
        yield "A.4", figure, paper, f"{agreement.tau:.3f}; {spread(agreement)}"


def pruning(found, plots):
    curves = [found.pruning[order] for order in ("bohm", "oracle", "random", "inverse_bohm")]
    yield "A.11", "area: BOHM, oracle, random, inverse", "0.867 0.867 0.804 0.563", listed(c.area for c in curves)
    yield "A.11", "coverage with 6 models left", "0.873 0.873 0.800 0.465", listed(c.coverage[-6] for c in curves)
    series = {order: (range(len(curve.coverage)), curve.coverage) for order, curve in found.pruning.items()}
    plots.lines("table_10", "Pruning on LiveCodeBench", "models removed", "problems solved", series)


def random_groups(code, natural, plots):
    def tau(one):
        return one.agreement["bohm"].tau_per_seed

    def tier_spread(one):
        return np.std(list(one.final.level(1).values()), ddof=1)

    scores = np.random.default_rng(2).random((10, len(code.models)))
    shuffled = [attribute(code, Hierarchy.tiers(dict(zip(code.models, row, strict=True)))) for row in scores]
    for figure, paper, measure in (("τ per seed", "0.739 0.507", tau), ("sd of the tiers", "0.279 0.142", tier_spread)):
        ours = measure(natural), np.mean([measure(one) for one in shuffled])
        yield "A.12", f"{figure}: quality tiers, random groups", paper, listed(ours)
    with plots.axes("figure_03", "Grouping on LiveCodeBench", "sd of the tiers", "τ per seed") as axes:
        for label, runs in (("quality tiers", [natural]), ("random groups", shuffled)):
            axes.scatter(list(map(tier_spread, runs)), list(map(tau, runs)), label=label)


def domains(knowledge, plots):
    own = attribute(knowledge, context="context").contexts
    fixed = attribute(knowledge, own[SUBJECTS[0]].final.hierarchy, context="context").contexts
    series = {}
    for name, paper, found in (
        ("fixed", "0.739 0.289 0.319 0.105 0.418", fixed),
        ("own", "0.715 0.370 0.385 0.476 0.561", own),
    ):
        taus = [found[domain].agreement["bohm"].tau_per_seed for domain in SUBJECTS]
        series[f"{name} tiers"] = SUBJECTS, taus
        yield "A.13", f"τ per seed in five domains (ours: of MMLU-Pro), {name} tiers", paper, listed(taus)
    plots.lines("figure_10", "Tiers by domain, on MMLU-Pro", "", "τ per seed", series)
    with plots.axes("figure_09", "Models by domain, on MMLU-Pro", "pass rate", "attribution") as axes:
        for domain in SUBJECTS:
            axes.scatter(list(own[domain].pass_rates.values()), own[domain].final.shares, label=domain)


def alternatives(found):
    taus, online = {method: one.tau for method, one in found.agreement.items()}, found.agreement["online_win_rate"]
    informed = map(taus.get, ("flat_win_rate", "hierarchical_win_rate", "uniform_within_tier"))
    yield "C.9", "τ: flat, hierarchical, uniform within tier", "1.000 0.997 0.838", listed(informed)
    yield "C.9", "online win rate: τ; per seed", "0.941; 0.789 ± 0.046", f"{online.tau:.3f}; {spread(online)}"
    yield "C.10", "τ: OR, count, best rate, majority", "0.980 0.993 0.993 0.993", listed(map(taus.get, found.games))
    between = [kendall_tau(list(a.values()), list(b.values())) for a, b in combinations(found.games.values(), 2)]
    yield "C.10", "least and most τ between games", "0.961 1.000", listed((min(between), max(between)))
