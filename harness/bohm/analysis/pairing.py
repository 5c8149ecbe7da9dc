"""Two drivers on the problems that they share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from bohm.analysis.measures import Amounts, Outlay, Paired
from bohm.analysis.measuring.spending import mean_outlay, outlay, route_totals
from bohm.analysis.statistics.gaps import contrast
from bohm.analysis.statistics.paired import ALPHA, PairedMean
from bohm.analysis.stored.evidence import Evidence
from bohm.attribution.arrays import Floats, Ints
from bohm.present import Mark


@dataclass(frozen=True)
class ProblemResults:
    """What one cell's deployed routes came to on each problem, as a mean over its repeats."""

    study: str
    keys: NDArray[Any]  # the same for the same problem in another cell
    score: Floats
    cost: Floats
    latency: Floats
    marks: tuple[Mark, ...]
    outlay: Outlay
    own_outlay: Outlay  # less the tools' answers, which the drivers of a study share

    @classmethod
    def of(cls, evidence: Evidence, keys: NDArray[Any], marks: tuple[Mark, ...]) -> Self:
        deployed = evidence.deployed
        cost, latency = (evidence.per_problem(deployed, values) for values in route_totals(evidence, deployed))
        outlays = outlay(evidence), outlay(evidence, with_answers=False)
        return cls(evidence.trace.study, keys, evidence.scores, cost, latency, marks, *outlays)


@dataclass(frozen=True)
class Pair:
    """Two cells, and the places in each of the problems that both have."""

    a: ProblemResults
    b: ProblemResults
    in_a: Ints
    in_b: Ints

    def __len__(self) -> int:
        return len(self.in_a)

    def both(self, measure: str) -> Floats:
        """A row for each side."""
        return np.array([getattr(self.a, measure)[self.in_a], getattr(self.b, measure)[self.in_b]])

    @property
    def differences(self) -> Floats:
        return np.asarray(self.a.score[self.in_a] - self.b.score[self.in_b])


def pairs_of(a: Mapping[str, ProblemResults], b: Mapping[str, ProblemResults]) -> dict[str, Pair]:
    """By benchmark, for those in which the two share a problem."""
    pairs = {
        name: Pair(a[name], b[name], *np.intersect1d(a[name].keys, b[name].keys, return_indices=True)[1:])
        for name in sorted(a.keys() & b.keys())
    }
    return {name: pair for name, pair in pairs.items() if len(pair)}


def pair_outlay(pairs: Sequence[Pair]) -> Outlay:
    outlays = [p.a.outlay + (p.b.own_outlay if p.a.study == p.b.study else p.b.outlay) for p in pairs]
    return mean_outlay(outlays, [len(pair) for pair in pairs])


def paired(pairs: Sequence[Pair], benchmark: str | None = None) -> Paired:
    """Over all their problems, each of which counts the same."""
    score, cost, latency = (np.hstack([pair.both(name) for pair in pairs]) for name in ("score", "cost", "latency"))
    differences = np.round(score[0] - score[1], 12)
    return Paired(
        **vars(contrast(differences).judged()),
        benchmark=benchmark,
        problems=len(differences),
        pass_rate_a=float(score[0].mean()),
        pass_rate_b=float(score[1].mean()),
        a_ahead=int((differences > 0).sum()),
        b_ahead=int((differences < 0).sum()),
        cost=_amounts(cost),
        latency=_amounts(latency),
        outlay=pair_outlay(pairs),
    )


def _amounts(both: Floats) -> Amounts | None:
    """On the problems where both are known."""
    if not (both := both[:, np.isfinite(both).all(0)]).size:
        return None
    differences = both[0] - both[1]
    scale = float(np.abs(differences).max()) if not np.allclose(both[0], both[1], rtol=1e-9, atol=0) else 0.0
    [mean] = PairedMean.each(differences[:, None] / (scale or np.inf))
    low, high, p = mean.bound(-1), mean.bound(1), min(2 * mean.tail(), 1.0)
    if p > ALPHA:
        low, high = min(low, 0.0), max(high, 0.0)
    interval = (scale * low, scale * high) if np.isfinite([low, high]).all() else None
    return Amounts(float(both[0].mean()), float(both[1].mean()), scale * mean.mean, interval, p, both.shape[1])
