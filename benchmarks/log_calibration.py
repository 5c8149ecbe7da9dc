"""How often a log's intervals hold the truth, and how often a change is found, on simulated logs.

python benchmarks/log_calibration.py coverage|changes [--logs 400] [--seed 2027]
"""

import argparse
from collections import defaultdict

import numpy as np
from made_up_logs import DAY, START, World, names, trace

from bohm.analysis.logs.changes import History
from bohm.analysis.logs.reading import LogReader
from bohm.analysis.whatif import forecast
from bohm.analysis.whatif.proposal import Proposal

# Routes, whether propensities are logged, and the world's settings.
CONFOUNDED = {
    "200 routes, 3 tools, 3 contexts": (200, False, {"tools": 3, "contexts": 3}),
    "2,000 routes, 3 tools, 4 contexts": (2000, False, {"tools": 3, "contexts": 4, "confounding": 1.5}),
    "the same, with propensities": (2000, True, {"tools": 3, "contexts": 4, "confounding": 1.5}),
    "5,000 routes, 4 tools, 200 contexts": (5000, False, {"tools": 4, "contexts": 200, "confounding": 0.5}),
    "5,000 routes that pass about 1%": (5000, False, {"tools": 3, "contexts": 3, "odds": -5}),
    "the same, with unlogged difficulty": (5000, True, {"tools": 3, "contexts": 2, "kinds": 3, "odds": -5}),
    "2,000 routes, 2 tools, unlogged difficulty": (2000, True, {"tools": 2, "contexts": 1, "kinds": 2}),
    "10,000 routes, 4 tools, unlogged difficulty": (10000, True, {"tools": 4, "contexts": 3, "kinds": 3}),
}


def coverage(random, logs, count, propensities, settings):
    """For each question, whether each interval that was given held the truth; None where none was given."""
    held, tools = defaultdict(list), settings["tools"]
    first, only = names(tools)[0], np.eye(tools)
    for _ in range(logs):
        world = World.random(random, **settings)
        log = trace(world.routes(random, count, propensities=propensities), tools)
        for standing in LogReader(log).contest.standings():
            held["adjusted"].append(holds(standing.interval, world.rate(only[log.tree.tools.index(standing.tool)])))
        others = world.picks * (1 - only[0]) / (1 - world.picks[..., :1])
        questions = {
            "uniform": (Proposal.of(None, None, True), 1 / tools),
            "without": (Proposal.of(first, None, False), others),
            "share": (Proposal.of(None, {first: 0.3}, False), 0.3 * only[0] + 0.7 * others),
        }
        for name, (proposal, picks) in questions.items():
            found = forecast(log, proposal)
            held[name].append(holds(found.interval, world.rate(picks)))
            held["change"].append(holds(found.points_interval, 100 * (world.rate(picks) - world.rate(world.picks))))
    return held


def holds(interval, truth):
    return interval and interval[0] <= truth <= interval[1]


def changes(random, tools, days, event):
    """The changes found in a log of 100 routes a day for each tool, and the time of the event, on the first tool."""
    ease = np.array([0.15, 0, -0.15])[:, None, None]
    passes = random.uniform(0.5, 0.8, tools) + ease
    world = World(np.full(3, 1 / 3), passes, np.full((3, 1, tools), 1 / tools))
    start = START + DAY * (random.uniform(0, days - 1) if event == "fall, from any hour" else random.integers(days))

    def on_the_day(time):
        return (time >= start) & (time < start + DAY)

    def hard_day(time):
        return np.where(on_the_day(time), 2, random.integers(3, size=len(time)))

    options = {
        "steady": {},
        "steady, rare passes": {
            "shift": lambda time, tool: 0.01 - passes[0, 0, tool],
            "context": lambda t: 0 * t.astype(int),
        },
        "a day of hard requests": {"context": hard_day},
        "a hard day that no context shows": {"shift": lambda time, tool: -0.3 * on_the_day(time)},
    }.get(event, {"shift": lambda time, tool: -0.3 * (on_the_day(time) & (tool == 0))})
    routes = world.routes(random, 100 * tools * days, days=days, **options)
    return History.of(routes, np.arange(len(routes)), routes.tool, names(tools)).changes(), start


def is_the_fall(change, start):
    middle = (change.start.timestamp() + change.end.timestamp()) / 2
    return change.tool == names(1)[0] and change.during < change.before and start <= middle < start + DAY


def print_coverage(random, logs):
    for title, design in CONFOUNDED.items():
        shares = [
            f"{name} {sum(map(bool, held)) / (given := len(held) - held.count(None)):.1%} of {given}"
            for name, held in coverage(random, logs, *design).items()
        ]
        print(f"{title} (simulated):", ", ".join(shares), flush=True)


def print_changes(random, logs):
    for tools, days in (1, 14), (3, 14):
        print(f"{tools} tools, {days} days (simulated):")
        for event in "fall", "fall, from any hour":
            runs = [changes(random, tools, days, event) for _ in range(logs)]
            print(f"  {event}: found in {np.mean([any(is_the_fall(c, at) for c in found) for found, at in runs]):.1%}")
        for event in "steady", "steady, rare passes", "a day of hard requests", "a hard day that no context shows":
            runs = [changes(random, tools, days, event)[0] for _ in range(logs)]
            blamed, told = np.mean([any(c.tool for c in found) for found in runs]), np.mean(list(map(bool, runs)))
            print(f"  {event}: a tool is named in {blamed:.1%}, any change in {told:.1%}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["coverage", "changes"])
    parser.add_argument("--logs", type=int, default=400)
    parser.add_argument("--seed", type=int, default=2027)
    given = parser.parse_args()
    {"coverage": print_coverage, "changes": print_changes}[given.what](np.random.default_rng(given.seed), given.logs)
