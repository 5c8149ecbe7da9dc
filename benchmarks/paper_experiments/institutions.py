"""Experiments on hierarchies that institutions drew. Counties stand in for PUMAs, and earnings yield for returns."""

from functools import partial

import numpy as np
import pandas as pd

from bohm.analysis.matrices.simulation import simulate
from paper_experiments.plots import listed

# The fewest and most children of a group. The paper states the first and the last; the two between are ours.
FILTERS = ((2, 10), (2, 20), (2, None), (1, None))


def experiments(data, plots, long_run):
    folder = data / "hierarchies"
    counties = partial(
        simulate, folder / "us_counties.csv", "region,division,state,fips", "median_household_income_2018"
    )
    companies = partial(simulate, folder / "sp500.csv", "sector,sub_industry,symbol", "earnings_yield")
    paper = "4 9 51 475", "0.333 0.722 0.533 0.686", "0.283 0.417 0.323 0.351"
    yield from by_level("5.3", "US counties", counties, paper, plots)
    yield from by_level("A.1", "S&P 500", companies, ("11 90 397", "0.600 0.619 0.590", "0.262 0.295 0.258"), plots)
    yield from by_filter("US counties", counties, long_run, "475 842 1136 2462", "0.404 0.360 0.297 0.194")
    yield from by_filter("S&P 500", companies, long_run, "397 474 501 501", "0.333 0.284 0.284 0.284")
    yield "A.10", "forest inventory (no stand-in)", "0.367 0.371 0.312 0.282", None


def schools(long_run):
    run = partial(simulate, school_table(), "continent,country,stratum,school", "score")
    yield from by_filter("schools", run, long_run, "1567 3703 11474 21629", "0.310 0.281 0.112 0.039")


def school_table(count=21_629):
    """As many schools as PISA, in 1,200 strata of uneven size, in 80 countries. Each level adds to the score."""
    random = np.random.default_rng(2)
    stratum = random.choice(1200, count, p=random.dirichlet(np.ones(1200)))
    country = random.integers(80, size=1200)[stratum]
    levels = {"continent": country % 6, "country": country, "stratum": stratum, "school": np.arange(count)}
    return pd.DataFrame(levels).assign(score=sum(random.normal(size=count)[level] for level in levels.values()))


def by_level(where, name, run, paper, plots):
    levels = run(rounds=50_000, seeds=20, min_children=2, max_children=10).levels
    yield where, f"{name}: nodes at each level", paper[0], listed((level.nodes for level in levels), 0)
    yield where, "τ", paper[1], listed(level.tau for level in levels)
    yield where, "τ per seed", paper[2], listed(level.final.tau_per_seed for level in levels)
    names = [level.name for level in levels]
    series = {
        "final": (names, [level.final.tau_per_seed for level in levels]),
        "averaged": (names, [level.averaged.tau_per_seed for level in levels]),
    }
    plots.lines(f"section_{where}", f"{name} (simulated outcomes)", "level", "τ per seed", series)


def by_filter(name, run, rounds, paper_sizes, paper_taus):
    leaves = [run(rounds=rounds, seeds=10, min_children=few, max_children=most).levels[-1] for few, most in FILTERS]
    yield "A.10", f"{name}: leaves as the filters loosen", paper_sizes, listed((level.nodes for level in leaves), 0)
    yield (
        "A.10",
        f"τ per seed after {rounds:,} rounds",
        paper_taus,
        listed(level.final.tau_per_seed for level in leaves),
    )
