"""The fair ranking: every tool and group on the common mix."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bohm.analysis.logs.facts import Standing
from bohm.analysis.logs.rates import WeightedRates, each_known
from bohm.analysis.logs.standardising import MOST_UNTRIED, Standardised, Traffic, standardise
from bohm.analysis.logs.usage import levels, tool_names
from bohm.analysis.stored.trees import Tree
from bohm.attribution.arrays import Ints
from bohm.attribution.equilibrium import settled_attribution
from bohm.present import Count, Rate


@dataclass(frozen=True)
class Contest:
    """The tools of a log that picks one for each request. Arrays are by tool."""

    tree: Tree
    traffic: Traffic
    context_names: Sequence[str]
    is_of_a_context: bool  # the log was split by context, and this is one part

    @property
    def is_adjusted(self) -> bool:
        return self.is_of_a_context or self.traffic.propensity is not None or bool((self.traffic.mix > 0).sum() > 1)

    @cached_property
    def tools(self) -> Standardised:
        return standardise(self.traffic, np.arange(len(self.tree.tools) + 1))

    @cached_property
    def logged(self) -> WeightedRates:
        """On the requests that each got."""
        return _logged(self.traffic, self.tools)

    @cached_property
    def ranked(self) -> Ints:
        """Those with a fair rate, the best first; of equals, the better known."""
        rated = np.flatnonzero(self.tools.sound[:-1])
        return rated[np.lexsort([-self.tools.effective[rated], -self.tools.rates.mean[rated]])]

    def standings(self) -> list[Standing]:
        """The best first, and then those with no fair rate, by their routes."""
        tree, names = self.tree, tool_names(self.tree)
        found: dict[int, Standing] = {}
        fair = np.where(self.tools.sound, self.tools.rates.mean, np.nan)
        weights = each_known(settled_attribution(tree.hierarchy, fair[tree.tool]))
        for depth, held in enumerate(levels(tree)):
            nodes, side = (held, None) if depth == 0 else np.unique(held, return_inverse=True)
            sides = self.tools if side is None else standardise(self.traffic, np.append(side, len(nodes)))
            graded = np.bincount(sides.side, minlength=len(nodes)).tolist()
            raw = each_known(_logged(self.traffic, sides).mean)
            means, (low, high), sound = sides.rates.mean.tolist(), sides.rates.bounds().tolist(), sides.sound
            for place, node in enumerate(nodes.tolist()):
                found[node] = found.get(node) or Standing(
                    node=tree.hierarchy.keys[node],
                    tool=names.get(node),
                    group="/".join(tree.hierarchy.paths[node][:-1]) or None,
                    graded=graded[place],
                    raw=raw[place],
                    adjusted=means[place] if sound[place] else None,
                    interval=(low[place], high[place]) if sound[place] else None,
                    effective_sample=float(sides.effective[place]),
                    weight=weights[node],
                    reason=None if sound[place] else why_not(self.traffic, sides, place, self.context_names),
                )
        return sorted(found.values(), key=_order)


def _order(standing: Standing) -> tuple[float, float]:
    if standing.adjusted is None:
        return 1, -standing.graded
    return -standing.adjusted, -standing.effective_sample


def _logged(traffic: Traffic, sides: Standardised) -> WeightedRates:
    return WeightedRates.plain(traffic.problem, sides.side, traffic.score, len(sides.effective))


def why_not(traffic: Traffic, sides: Standardised, side: int, context_names: Sequence[str]) -> str:
    """Why a side has no fair rate, in words that follow its name."""
    if np.isnan(sides.rates.mean[side]):
        return "has no route with a known outcome"
    if sides.untried[side] > MOST_UNTRIED:
        share, missed = Rate(sides.untried[side]), int(sides.missed[side])
        if missed in (-1, traffic.pooled):
            return f"had no real chance on at least {share} of the requests"
        return f"was never tried on {share} of the requests, such as those of {context_names[missed]!r}"
    return f"has too few routes (an effective sample of {Count(np.floor(sides.effective[side] * 10 + 1e-6) / 10)})"
