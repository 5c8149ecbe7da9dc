"""The substrate on any hierarchy whose leaves have a known quality (section 5.3 of the paper)."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import partial
from math import isnan
from typing import TYPE_CHECKING, Any

import numpy as np

from bohm.analysis.matrices.leaves import HIGHEST_RATE, LOWEST_RATE, limit_branching, rank_normalised, read_leaves
from bohm.analysis.matrices.readouts import Agreement, agreement, read_out, rounded
from bohm.attribution.equilibrium import equilibrium_weights
from bohm.attribution.hierarchy import Hierarchy, NodePath
from bohm.attribution.layout import Floats
from bohm.attribution.rounds import play
from bohm.attribution.settings import EPSILON, ETA, first_primes
from bohm.attribution.symmetry import leaf_kinds
from bohm.attribution.tree import UNTRIED, Attribution, Trajectory, omission, shown_nodes
from bohm.errors import BohmError
from bohm.present import Result, Table, progress_bar
from bohm.tables import TableSource

if TYPE_CHECKING:
    import pandas


@dataclass(frozen=True)
class Level:
    """How well one level's attribution ranks its nodes by the mean pass rate of their leaves."""

    name: str
    nodes: int
    final: Agreement
    averaged: Agreement

    @property
    def tau(self) -> float | None:
        """The paper's figure: τ of the final attribution, averaged over the seeds first."""
        return self.final.tau


@dataclass(frozen=True, repr=False, eq=False)
class Simulation(Result):
    """A simulated run of the substrate. Values are keyed by path."""

    rounds: int
    seeds: int
    levels: list[Level]
    final: Attribution
    averaged: Attribution
    trajectory: Trajectory
    pass_rates: dict[str, float]  # before noise; a group has the mean of its leaves
    equilibrium: dict[str, float | None]  # Lemma 1's weight under the parent, or None where the lemma does not apply
    notes: list[str]

    @property
    def nodes(self) -> dict[str, float]:
        return self.final.nodes

    def to_frame(self) -> "pandas.DataFrame":
        """A row for each node."""
        frame = self.final.to_frame().rename(columns={"attribution": "bohm"})
        frame = frame.assign(bohm_averaged=self.averaged.nodes, pass_rate=self.pass_rates, equilibrium=self.equilibrium)
        return frame.astype({"equilibrium": float})

    def to_json(self) -> dict[str, Any]:
        return {
            "simulated": True,
            "rounds": self.rounds,
            "seeds": self.seeds,
            "levels": [
                {"name": level.name, "nodes": level.nodes, **asdict(level.final), "averaged": asdict(level.averaged)}
                for level in self.levels
            ],
            **self.final.to_json(),
            "averaged": {"bohm": self.averaged.leaves, "nodes": self.averaged.nodes},
            "pass_rates": self.pass_rates,
            "equilibrium": self.equilibrium,
            "trajectory": self.trajectory.to_json() if len(self.trajectory.rounds) > 1 else None,
            "notes": self.notes,
        }

    def main_table(self) -> Table:
        names = list(asdict(self.levels[0].final))
        rows = [(at.name, at.nodes, *asdict(at.final).values(), *asdict(at.averaged).values()) for at in self.levels]
        return Table("", ("level", "nodes", *names, *(f"averaged_{name}" for name in names)), rows)

    def tables(self) -> list[Table]:
        rows = [(level.name, level.nodes, *level.final.cells(), *level.averaged.cells()) for level in self.levels]
        columns = ("level", "nodes", "final: τ", "per seed", "sd", "averaged: τ", "per seed", "sd")
        title = f"Simulated agreement of attribution with quality: {self.rounds:,} rounds, {self.seeds:,} seeds"
        over_time = self.trajectory.tables() if len(self.trajectory.rounds) > 1 else []
        return [Table(title, columns, rows, self.notes), self._nodes(), *over_time]

    def _nodes(self) -> Table:
        hierarchy, picks = self.final.hierarchy, self.final.picks
        keys = [hierarchy.keys[node] for node in shown_nodes(hierarchy, self.final.shares)]
        numbers = (self.pass_rates, self.nodes, self.averaged.nodes, self.averaged.weights, self.equilibrium)
        rows = [
            (key, *(rounded(n[key]) for n in numbers), f"{picks[key] / self.seeds:.1f}" if picks[key] else "untried")
            for key in keys
        ]
        firsts = [hierarchy.keys[members[0]] for members in hierarchy.children.values() if len(members) > 1]
        settled = sum(self.equilibrium[key] is not None for key in firsts)
        notes = [
            "BOHM is the final read-out. A weight is a node's share of its parent, here in the averaged read-out.",
            f"Lemma 1 gives the weight with no exploration. It applies at {settled:,} of {len(firsts):,} routers.",
        ]
        if untried := np.count_nonzero(self.final.leaf_picks == 0):
            notes.append(f"{untried:,} leaves are untried; run more rounds. {UNTRIED}")
        columns = ("node", "pass rate", "BOHM", "averaged", "averaged weight", "Lemma 1", "picks a seed")
        return Table("Simulated attribution", columns, rows, notes + omission(len(keys), len(picks)))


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
    notes += [f"Leaves pass at rates from {LOWEST_RATE} to {HIGHEST_RATE}, by their rank in {quality}."] * normalise
    notes += [f"Each outcome is flipped with chance {noise}."] * (noise > 0)
    chance = rates * (1 - noise) + (1 - rates) * noise
    rounds = max(50_000, 100 * len(rates)) if rounds is None else int(rounds)
    with progress_bar(progress) as bar:
        advance = partial(bar.advance, bar.add_task("Rounds", total=rounds * seeds))
        runs = play(
            hierarchy,
            chance,
            first_primes(seeds),
            rounds,
            eta=eta,
            epsilon=epsilon,
            points=points,
            threads=threads,
            progress=advance,
        )
    means = hierarchy.totals(rates) / hierarchy.totals(np.ones(len(rates)))
    weights = [None if isnan(weight) else weight for weight in equilibrium_weights(hierarchy, chance).tolist()]
    final, averaged, trajectory = read_out(hierarchy, runs, leaf_kinds(hierarchy, chance), "Simulated attribution")
    return Simulation(
        rounds,
        seeds,
        _levels(levels, [(final, runs.final), (averaged, runs.averaged)], means),
        final,
        averaged,
        trajectory,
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


def _levels(names: Sequence[str], read_outs: Sequence[tuple[Attribution, Floats]], rates: Floats) -> list[Level]:
    """Each read-out comes with its shares by seed."""
    hierarchy = read_outs[0][0].hierarchy
    totals = [(hierarchy.totals(mean.shares), hierarchy.totals(by_seed)) for mean, by_seed in read_outs]
    return [
        Level(name, len(nodes), *(agreement(mean[nodes], by_seed[:, nodes], rates[nodes]) for mean, by_seed in totals))
        for name, nodes in zip(names, map(hierarchy.level, range(1, len(names) + 1)), strict=True)
    ]
