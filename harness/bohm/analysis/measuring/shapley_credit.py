"""A cell's Shapley values, by tool and by group. They are linear in the game, so a cell's are its problems' mean."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from bohm.analysis.agents.assessing import Assessment
from bohm.analysis.agents.games import group_values
from bohm.analysis.sampled.cases import whole_cases
from bohm.analysis.sampled.picks import SamplingPrecision, estimated_shapley
from bohm.analysis.statistics.resampling import Resamples, Values
from bohm.analysis.stored.evidence import Evidence
from bohm.attribution.agent_games import WholeGame
from bohm.attribution.shapley import shapley_values


@dataclass(frozen=True)
class ShapleyCredit:
    kind: Literal["exact", "approximate", "estimate"]
    tools: Values
    groups: Mapping[str, Values]  # by path, with one column each
    precision: SamplingPrecision | None = None


def shapley_credit(evidence: Evidence, resamples: Resamples, agent: Assessment | None) -> ShapleyCredit | None:
    if agent:
        if agent.shapley is None:
            return None
        return ShapleyCredit("exact" if agent.findings.exact else "estimate", agent.shapley, agent.groups)
    if (lattice := evidence.lattice) is not None:
        # Skipping a menu assumes that the pick would have been valid.
        assumed = evidence.routes.skipped.any() and evidence.routes.invalid.any()
        tools = Values(shapley_values(lattice.mean(0)), resamples.means(shapley_values(lattice)))
        game = WholeGame(lattice[..., None], np.broadcast_to(np.uint64(0), lattice.shape))
        groups = {path: resamples.values(own) for path, own in group_values(game, evidence.trace.tree)}
        return ShapleyCredit("approximate" if assumed else "exact", tools, groups)
    if (cases := whole_cases(evidence)) is None:
        return None
    estimates, by_problem, precision = estimated_shapley(cases)
    tools = Values(estimates, resamples.only(cases.evidence.problems).means(by_problem))
    return ShapleyCredit("estimate", tools, {}, precision)
