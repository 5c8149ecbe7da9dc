"""What both kinds of experiment do with the substrate: run it, and read it out over the seeds."""

from dataclasses import dataclass

import numpy as np

from bohm.attribution.hierarchy import Hierarchy
from bohm.attribution.layout import Floats
from bohm.attribution.ranking import kendall_taus
from bohm.attribution.rounds import Runs
from bohm.attribution.tree import Attribution, Trajectory


@dataclass(frozen=True)
class Agreement:
    """Kendall's τ-b with a reference ranking. None where it is undefined, or where a method has no seeds."""

    tau: float | None  # of the mean over the seeds
    tau_per_seed: float | None = None  # the mean of each seed's own
    tau_sd: float | None = None

    def cells(self) -> list[str | None]:
        return [rounded(value) for value in (self.tau, self.tau_per_seed, self.tau_sd)]


def agreement(shares: Floats, reference: Floats) -> Agreement:
    """Compare positive shares, a row for each seed, with a reference. Logarithms keep the tiny ones from tying."""
    taus = kendall_taus(np.log(np.vstack([shares.mean(0), shares])), reference)
    own = taus[1:][~np.isnan(taus[1:])]
    return Agreement(
        None if np.isnan(taus[0]) else float(taus[0]),
        float(own.mean()) if len(own) else None,
        float(own.std(ddof=1)) if len(own) > 1 else None,
    )


def read_out(hierarchy: Hierarchy, runs: Runs, title: str) -> tuple[Attribution, Attribution, Trajectory]:
    """The final and the averaged attribution and the trajectory, as means over the seeds. Picks are summed."""
    picks = runs.outcomes.sum((0, 1))
    return (
        Attribution(hierarchy, runs.final.mean(0), picks, f"{title}, final"),
        Attribution(hierarchy, runs.averaged.mean(0), picks, f"{title}, averaged"),
        Trajectory(hierarchy, runs.checkpoints, runs.trajectory.mean(0)),
    )


def rounded(value: float | None) -> str | None:
    return None if value is None else f"{value:z.3f}"
