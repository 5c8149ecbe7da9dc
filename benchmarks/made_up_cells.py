"""Simulated drivers on a table of outcomes, for findings.py.

A driver picks each tool on its menu with odds of exp(appeal + skill). The skill counts only for a tool that passes.
"""

from dataclasses import dataclass

import numpy as np

from bohm.analysis.stored.traces import NO_ROWS, Answers, Draws, Estimates, Routes, Steps, Trace
from bohm.analysis.stored.trees import Tree

TOOLS = ("a", "b", "c", "d", "e")
GROUPS = {"moe": ["a", "b", "c"], "dense": ["d", "e"]}
TREE = Tree({tool: (group, tool) for group, tools in GROUPS.items() for tool in tools})
# Each problem's deployed route, then its 31 subset routes.
COALITIONS = np.array([31, *range(1, 32)])
MEMBERS = (np.arange(32)[:, None] >> np.arange(5) & 1).astype(bool)


@dataclass(frozen=True)
class Driver:
    appeal: np.ndarray
    skill: float = 0

    def chances(self, outcomes: np.ndarray) -> np.ndarray:
        """(problems, routes, tools)."""
        odds = np.exp(self.appeal + self.skill * outcomes)[:, None] * MEMBERS[COALITIONS]
        return odds / odds.sum(-1, keepdims=True)

    def picks(self, outcomes: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """(problems, routes)."""
        return (self.chances(outcomes).cumsum(-1) > random.random((len(outcomes), 32, 1))).argmax(-1)


def trace(
    driver: str, benchmark: str, outcomes: np.ndarray, picks: np.ndarray, random: np.random.Generator, repeats: int = 1
) -> Trace:
    """A cell as it would be read from a database, with shuffled menus. A problem's repeats are rows in a run."""
    problem, deployed = np.arange(len(picks)).repeat(32), np.tile(np.arange(32) == 0, len(picks))
    coalition, tool = np.tile(COALITIONS, len(picks)), picks.ravel()
    places = np.where(MEMBERS[coalition], random.random(outcomes.shape)[problem], np.inf)
    routes = Routes.of(
        problem // repeats,
        route=np.arange(len(tool)),
        repeat=problem % repeats,
        complete=np.ones_like(deployed),
        has_shapley=np.ones_like(deployed),
        tool=tool,
        context=np.zeros_like(tool),
        deployed=deployed,
        menu=coalition,
        menu_size=MEMBERS[coalition].sum(1),
        leader=places.argmin(1),
        position=(places < places[np.arange(len(tool)), tool, None]).sum(1),
        score=outcomes[problem, tool].astype(float),
        sequence=problem,
    )
    return Trace(
        study="made up",
        driver=driver,
        benchmark=benchmark,
        config_id="",
        origin="import",
        is_agent=False,
        repeats=repeats,
        copies=0,
        model_doubts=(),
        menus=MEMBERS,
        simulated=True,
        coalitions="all",
        in_order=False,
        family=None,
        sample=None,
        families={},
        left_out={},
        tree=TREE,
        context_names=("",),
        routes=routes,
        answers=Answers.of(NO_ROWS),
        estimates=Estimates.of(NO_ROWS),
        steps=Steps.of(NO_ROWS),
        draws=Draws.of(NO_ROWS),
    )
