"""What a pass matrix and a simulation share: the substrate's runs, read out over the seeds."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bohm.attribution.arrays import Floats, Ints
from bohm.attribution.hierarchy import Hierarchy
from bohm.attribution.ranking import kendall_taus
from bohm.attribution.rounds import Runs
from bohm.attribution.symmetry import evened
from bohm.attribution.tree import Attribution, Share, Trajectory
from bohm.present import Count, Mark, Quantity, Result, Signed, Table, Term, terms

AVERAGED = Term("averaged", "BOHM as a mean over the rounds after the first quarter, which is less noisy")
TAU = Term("τ", "+1 if it ranks them as their quality does, −1 if in reverse")


@dataclass(frozen=True)
class Agreement:
    """Kendall's τ-b with a reference ranking. None where it is undefined, or where a method has no seeds."""

    tau: float | None  # of the mean over the seeds
    tau_per_seed: float | None = None  # the mean of each seed's own
    tau_sd: float | None = None

    def entries(self) -> list[Quantity]:
        return [Signed(self.tau), Signed(self.tau_per_seed), Quantity(self.tau_sd)]


def agreement(mean: Floats, shares: Floats, reference: Floats) -> Agreement:
    """Compare positive shares, their mean and each seed's, with a reference. Logarithms keep tiny ones apart."""
    taus = kendall_taus(np.log(np.vstack([mean, shares])), reference)
    own = taus[1:][~np.isnan(taus[1:])]
    return Agreement(
        None if np.isnan(taus[0]) else float(taus[0]),
        float(own.mean()) if len(own) else None,
        float(own.std(ddof=1)) if len(own) > 1 else None,
    )


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class ReadOuts(Result):
    seeds: int
    final: Attribution
    averaged: Attribution
    trajectory: Trajectory
    pass_rates: dict[str, float]
    notes: list[str]
    simulated: bool

    @property
    def nodes(self) -> dict[str, float]:
        return self.final.nodes

    def to_json(self) -> dict[str, Any]:
        return {
            "simulated": self.simulated,
            "seeds": self.seeds,
            **self.final.to_json(),
            "averaged": {"bohm": self.averaged.leaves, "nodes": self.averaged.nodes},
            "pass_rates": self.pass_rates,
            "trajectory": self.trajectory.to_json() if len(self.trajectory.rounds) > 1 else None,
            "notes": self.notes,
        }

    def _row(self, key: str) -> dict[str, object]:
        return {
            terms.BOHM: Share(self.nodes[key]),
            AVERAGED: Share(self.averaged.nodes[key]),
            "picks a seed": Count(self.final.picks[key] / self.seeds),
        }

    def _over_time(self) -> list[Table]:
        return self.trajectory.tables() if len(self.trajectory.rounds) > 1 else []


def read_out(
    hierarchy: Hierarchy, runs: Runs, kinds: Ints, marks: tuple[Mark, ...]
) -> tuple[Attribution, Attribution, Trajectory]:
    """The final and the averaged attribution and the trajectory, as means over seeds and kinds. Picks are summed."""
    picks = runs.outcomes.sum((0, 1)).round().astype(np.int64)
    return (
        Attribution(hierarchy, evened(runs.final.mean(0), kinds), picks, "BOHM attribution, final", marks),
        Attribution(hierarchy, evened(runs.averaged.mean(0), kinds), picks, "BOHM attribution, averaged", marks),
        Trajectory(hierarchy, runs.checkpoints, evened(runs.trajectory.mean(0), kinds), marks),
    )
