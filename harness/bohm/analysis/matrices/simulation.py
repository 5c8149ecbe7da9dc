"""The substrate on any hierarchy whose leaves have a known quality (section 5.3 of the paper)."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import partial
from math import isnan
from typing import TYPE_CHECKING, Any

import numpy as np

from bohm.analysis.matrices.leaves import HIGHEST_RATE, LOWEST_RATE, limit_branching, rank_normalised, read_leaves
from bohm.analysis.matrices.readouts import TAU, Agreement, ReadOuts, agreement, read_out
from bohm.attribution.arrays import Floats
from bohm.attribution.equilibrium import equilibrium_weights
from bohm.attribution.hierarchy import Hierarchy, NodePath
from bohm.attribution.rounds import play
from bohm.attribution.settings import EPSILON, ETA, first_primes
from bohm.attribution.symmetry import leaf_kinds
from bohm.attribution.tree import Attribution, Share, omission, shown_nodes
from bohm.errors import BohmError
from bohm.present import SIMULATED, Finding, Rate, Table, Term, counted, progress_bar
from bohm.tables import TableSource

if TYPE_CHECKING:
    import pandas

_WEIGHT = Term("averaged weight", "the node's share of its parent, in the averaged read-out")
_LEMMA = Term("Lemma 1", "the weight at which the paper says it settles with no exploration, where that applies")


@dataclass(frozen=True)
class LevelAgreement:
    """How well one level's attribution ranks its nodes by the mean pass rate of their leaves."""

    name: str
    nodes: int
    final: Agreement
    averaged: Agreement

    @property
    def tau(self) -> float | None:
        """The paper's figure: τ of the final attribution, averaged over the seeds first."""
        return self.final.tau


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Simulation(ReadOuts):
    """A simulated run of the substrate. Values are keyed by path; a group's pass rate is the mean of its leaves'."""

    rounds: int
    levels: list[LevelAgreement]
    equilibrium: dict[str, float | None]  # Lemma 1's weight under the parent, or None where the lemma does not apply

    def to_frame(self) -> "pandas.DataFrame":
        """A row for each node."""
        frame = self.final.to_frame().rename(columns={"attribution": "bohm"})
        frame = frame.assign(bohm_averaged=self.averaged.nodes, pass_rate=self.pass_rates, equilibrium=self.equilibrium)
        return frame.astype({"equilibrium": float})

    def to_json(self) -> dict[str, Any]:
        levels = [
            {"name": level.name, "nodes": level.nodes, **asdict(level.final), "averaged": asdict(level.averaged)}
            for level in self.levels
        ]
        return super().to_json() | {"rounds": self.rounds, "levels": levels, "equilibrium": self.equilibrium}

    def main_table(self) -> Table:
        names = list(asdict(self.levels[0].final))
        rows = [(at.name, at.nodes, *asdict(at.final).values(), *asdict(at.averaged).values()) for at in self.levels]
        return Table("", ("level", "nodes", *names, *(f"averaged_{name}" for name in names)), rows, marks=[SIMULATED])

    def tables(self) -> list[Table]:
        rows = [(level.name, level.nodes, *level.final.entries(), *level.averaged.entries()) for level in self.levels]
        columns = ("level", "nodes", TAU, "per seed", "sd", "averaged τ", "averaged per seed", "averaged sd")
        title = f"How well attribution finds quality: {counted(self.rounds, 'round')}, {counted(self.seeds, 'seed')}"
        levels = Table(title, columns, rows, self.notes, marks=[SIMULATED], findings=[self._answer()])
        return [levels, self._nodes(), *self._over_time()]

    def _answer(self) -> Finding:
        if (tau := (last := self.levels[-1]).tau) is None:
            return Finding(f"There is no ranking by {last.name} to recover: the qualities, or BOHM's weights, all tie.")
        right = Rate((1 + tau) / 2)
        return Finding(f"By {last.name}, BOHM puts about {right} of pairs in their order of quality; chance gives 50%.")

    def _nodes(self) -> Table:
        keys = [self.final.hierarchy.keys[node] for node in shown_nodes(self.final.hierarchy, self.final.shares)]
        rows = [
            {"node": self.final.label(key), "pass rate": Rate(self.pass_rates[key]), **self._row(key)}
            | {_WEIGHT: Share(self.averaged.weights[key]), _LEMMA: Share(self.equilibrium[key])}
            for key in keys
        ]
        notes = omission(len(keys), len(self.nodes))
        if untried := np.count_nonzero(self.final.leaf_picks == 0):
            notes.append(f"{untried:,} leaves are untried; run more rounds.")
        return Table.of("Each node", rows, notes, marks=[SIMULATED])


def simulate(
    table: TableSource,
    levels: Sequence[str] | str,
    quality: str,
    *,
    rounds: int | None = None,
    seeds: int = 20,
    normalise: bool = True,
    noise: float = 0.0,
    min_records: int = 1,
    min_children: int = 1,
    max_children: int | None = None,
    eta: float = ETA,
    epsilon: float = EPSILON,
    points: int = 1,
    threads: int | None = None,
    progress: bool = True,
) -> Simulation:
    """Route over the hierarchy in a table's columns, with outcomes drawn at random from each leaf's quality.

    `levels` names the columns from the top down; the last is the leaf's, and rows of one leaf are averaged.
    Qualities become pass rates by rank, or are taken as they are if `normalise` is off. `noise` flips outcomes.
    `rounds` is by default 100 a leaf, and at least 50,000. The paper's filters are `min_records=50` (rows a leaf),
    `min_children=2` and `max_children=10`. `points` is how many times the trajectory is read.
    """
    if not 0 <= noise <= 1:
        raise BohmError(f"noise, the chance that an outcome is flipped, must be from 0 to 1, not {noise}.")
    levels = [name.strip() for name in levels.split(",")] if isinstance(levels, str) else levels
    qualities, notes = read_leaves(table, levels, quality, min_records)
    if not (paths := limit_branching(list(qualities), min_children, max_children)):
        raise BohmError("The filters leave no leaf. Ask for fewer records a leaf, or fewer children a group.")
    if len(paths) < len(qualities):
        notes.append(f"The limits on children keep {len(paths):,} of {len(qualities):,} leaves.")
    hierarchy = Hierarchy.from_paths(paths)
    rates = _pass_rates({path: qualities[path] for path in hierarchy.leaf_paths}, normalise)
    if normalise:
        notes.append(f"Leaves pass at rates from {LOWEST_RATE} to {HIGHEST_RATE}, by their rank in {quality}.")
    if noise:
        notes.append(f"Each outcome is flipped with chance {noise}.")
    chance = rates * (1 - noise) + (1 - rates) * noise
    rounds = max(50_000, 100 * len(rates)) if rounds is None else int(rounds)
    with progress_bar(progress) as bar:
        advance = partial(bar.advance, bar.add_task("Rounds", total=rounds * seeds))
        route = partial(play, eta=eta, epsilon=epsilon, points=points, threads=threads, progress=advance)
        runs = route(hierarchy, chance, first_primes(seeds), rounds)
    means = hierarchy.totals(rates) / hierarchy.totals(np.ones(len(rates)))
    weights = [None if isnan(weight) else weight for weight in equilibrium_weights(hierarchy, chance).tolist()]
    final, averaged, trajectory = read_out(hierarchy, runs, leaf_kinds(hierarchy, chance), (SIMULATED,))
    return Simulation(
        rounds=rounds,
        seeds=seeds,
        levels=_levels(levels, [(final, runs.final), (averaged, runs.averaged)], means),
        final=final,
        averaged=averaged,
        trajectory=trajectory,
        simulated=True,
        pass_rates=dict(zip(hierarchy.keys, means.tolist(), strict=True)),
        equilibrium=dict(zip(hierarchy.keys, weights, strict=True)),
        notes=notes,
    )


def _pass_rates(qualities: dict[NodePath, float], normalise: bool) -> Floats:
    values = np.array(list(qualities.values()))
    if normalise:
        return rank_normalised(values)
    for path, value in qualities.items():
        if not 0 <= value <= 1:
            raise BohmError(f"{'/'.join(path)!r} has the quality {value:g}, which is no pass rate. Normalise by rank.")
    return values


def _levels(
    names: Sequence[str], read_outs: Sequence[tuple[Attribution, Floats]], rates: Floats
) -> list[LevelAgreement]:
    """Each read-out comes with its shares by seed."""
    hierarchy = read_outs[0][0].hierarchy
    totals = [(hierarchy.totals(mean.shares), hierarchy.totals(by_seed)) for mean, by_seed in read_outs]
    return [
        LevelAgreement(
            name, len(nodes), *(agreement(mean[nodes], by_seed[:, nodes], rates[nodes]) for mean, by_seed in totals)
        )
        for name, nodes in zip(names, map(hierarchy.level, range(1, len(names) + 1)), strict=True)
    ]
