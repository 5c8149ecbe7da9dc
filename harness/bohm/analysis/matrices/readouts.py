"""What both kinds of experiment do with the substrate: run it, and read it out over the seeds."""

from dataclasses import dataclass

import numpy as np

from bohm.attribution.hierarchy import Hierarchy
from bohm.attribution.layout import Floats
from bohm.attribution.ranking import kendall_taus
from bohm.attribution.rounds import Runs
from bohm.attribution.symmetry import Kinds, evened
from bohm.attribution.tree import Attribution, Trajectory


@dataclass(frozen=True)
class Agreement:
    """Kendall's τ-b with a reference ranking. None where it is undefined, or where a method has no seeds."""

    tau: float | None  # of the mean over the seeds
    tau_per_seed: float | None = None  # the mean of each seed's own
    tau_sd: float | None = None

    def cells(self) -> list[str | None]:
        return [rounded(value) for value in (self.tau, self.tau_per_seed, self.tau_sd)]


def agreement(mean: Floats, shares: Floats, reference: Floats) -> Agreement:
    """Compare positive shares, their mean and each seed's, with a reference. Logarithms keep tiny ones apart."""
    taus = kendall_taus(np.log(np.vstack([mean, shares])), reference)
    own = taus[1:][~np.isnan(taus[1:])]
    return Agreement(
        None if np.isnan(taus[0]) else float(taus[0]),
        float(own.mean()) if len(own) else None,
        float(own.std(ddof=1)) if len(own) > 1 else None,
    )


def read_out(hierarchy: Hierarchy, runs: Runs, kinds: Kinds, title: str) -> tuple[Attribution, Attribution, Trajectory]:
    """The final and the averaged attribution and the trajectory, as means over seeds and kinds. Picks are summed."""
    picks = runs.outcomes.sum((0, 1))
    return (
        Attribution(hierarchy, evened(runs.final.mean(0), kinds), picks, f"{title}, final"),
        Attribution(hierarchy, evened(runs.averaged.mean(0), kinds), picks, f"{title}, averaged"),
        Trajectory(hierarchy, runs.checkpoints, evened(runs.trajectory.mean(0), kinds)),
    )


def rounded(value: float | None) -> str | None:
    return None if value is None else f"{value:z.3f}"
