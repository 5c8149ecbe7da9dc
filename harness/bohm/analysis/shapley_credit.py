"""A cell's Shapley values, by tool and by group. They are linear in the game, so a cell's are its problems' mean."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from bohm.analysis.agents.assessing import Assessment
from bohm.analysis.evidence import Evidence
from bohm.analysis.resampling import Resamples, Values
from bohm.analysis.traces import Floats
from bohm.analysis.trees import Tree
from bohm.attribution.shapley import shapley_values


@dataclass(frozen=True)
class ShapleyCredit:
    kind: Literal["exact", "approximate", "estimate"]
    tools: Values
    groups: Mapping[str, Values]  # by path, with one column each


def shapley_credit(evidence: Evidence, resamples: Resamples, agent: Assessment | None) -> ShapleyCredit | None:
    if agent:
        return agent.shapley and ShapleyCredit("exact" if agent.exact else "estimate", agent.shapley, agent.groups)
    if (lattice := evidence.lattice) is not None:
        # Skipping a menu assumes that the pick would have been valid.
        assumed = evidence.routes.skipped.any() and evidence.routes.invalid.any()
        tools = Values(shapley_values(lattice.mean(0)), resamples.means(shapley_values(lattice)))
        groups = {path: resamples.values(own) for path, own in _groups(evidence.trace.tree, lattice)}
        return ShapleyCredit("approximate" if assumed else "exact", tools, groups)
    return None if evidence.estimates is None else ShapleyCredit("estimate", resamples.values(evidence.estimates), {})


def _groups(tree: Tree, lattice: Floats) -> Iterator[tuple[str, Floats]]:
    """Each level of the hierarchy is a game of its own, in which a group's tools join the menu together."""
    hierarchy = tree.hierarchy
    menus = hierarchy.totals(np.exp2(tree.tool, dtype=np.float64)).astype(np.int64)
    for depth in range(1, hierarchy.depth.max()):
        players = hierarchy.level(depth)
        coalitions = np.arange(1 << len(players))[:, None] >> np.arange(len(players)) & 1
        values = shapley_values(lattice[:, coalitions @ menus[players]])
        for place, node in enumerate(players):
            if node in hierarchy.children:
                yield hierarchy.keys[node], values[:, [place]]
