"""What `attribute` finds on a pass matrix."""

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from bohm.analysis.matrices.pruning import PruningCurve
from bohm.analysis.matrices.readouts import Agreement, rounded
from bohm.attribution.ranking import kendall_tau
from bohm.attribution.tree import UNTRIED, Attribution, Trajectory, omission, shown_nodes
from bohm.present import Result, Table

if TYPE_CHECKING:
    import pandas

_METHODS = {
    "bohm": "BOHM, final",
    "bohm_averaged": "BOHM, averaged",
    "or": "Shapley, any member solves",
    "count_fraction": "Shapley, share that solves",
    "best_rate": "Shapley, best member's rate",
    "majority_vote": "Shapley, majority vote",
    "flat_win_rate": "flat win rate",
    "hierarchical_win_rate": "hierarchical win rate",
    "uniform_within_tier": "uniform within tier",
    "online_win_rate": "online win rate, on BOHM's picks",
}
_REMOVALS = {
    "bohm": "lowest BOHM",
    "shapley": "lowest Shapley",
    "oracle": "lowest pass rate",
    "random": "any, at random",
    "inverse_bohm": "highest BOHM",
}
_SHOWN_MODELS = 100


@dataclass(frozen=True, repr=False, eq=False)
class MatrixAttribution(Result):
    """BOHM, exact Shapley values and baselines for the models of a pass matrix. Values are keyed by model."""

    problems: int
    seeds: int
    final: Attribution
    averaged: Attribution
    trajectory: Trajectory
    pass_rates: dict[str, float]
    games: dict[str, dict[str, float]]  # Shapley values under each game
    baselines: dict[str, dict[str, float]]
    agreement: dict[str, Agreement]  # of each method with the pass rates
    pruning: dict[str, PruningCurve]
    contexts: dict[str, "MatrixAttribution"]
    notes: list[str]
    simulated: bool  # whether the outcomes come from a simulated study

    @property
    def bohm(self) -> dict[str, float]:
        """The paper's read-out: each model's final attribution, as a mean over the seeds."""
        return self.final.leaves

    @property
    def shapley(self) -> dict[str, float]:
        """Shapley values where a coalition solves what any member solves."""
        return self.games["or"]

    @property
    def nodes(self) -> dict[str, float]:
        return self.final.nodes

    @property
    def picks(self) -> dict[str, int]:
        """How often each model was picked, over all seeds."""
        return dict(zip(self.bohm, self.final.leaf_picks.tolist(), strict=True))

    @property
    def tau(self) -> float | None:
        """Kendall's τ-b between `bohm` and `shapley`."""
        return kendall_tau(self.final.shares, list(self.shapley.values()))

    def to_frame(self) -> "pandas.DataFrame":
        """A row for each model, and for each context if there are any."""
        import pandas

        table = self.main_table()
        return pandas.DataFrame(table.rows, columns=table.columns)

    def to_json(self) -> dict[str, Any]:
        return {
            "simulated": self.simulated,
            "problems": self.problems,
            "seeds": self.seeds,
            "hierarchy": self.final.hierarchy.to_nested(),
            "bohm": self.bohm,
            "shapley": self.shapley,
            "tau": self.tau,
            "nodes": self.nodes,
            "averaged": {"bohm": self.averaged.leaves, "nodes": self.averaged.nodes},
            "pass_rates": self.pass_rates,
            "picks": self.picks,
            "games": self.games,
            "baselines": self.baselines,
            "agreement": {method: asdict(found) for method, found in self.agreement.items()},
            "pruning": {order: asdict(curve) for order, curve in self.pruning.items()},
            "trajectory": self.trajectory.to_json() if len(self.trajectory.rounds) > 1 else None,
            "contexts": {name: found.to_json() for name, found in self.contexts.items()},
            "notes": self.notes,
        }

    def main_table(self) -> Table:
        if self.contexts:
            parts = {name: found.main_table() for name, found in self.contexts.items()}
            rows = [(name, *row) for name, part in parts.items() for row in part.rows]
            return Table("", ("context", *next(iter(parts.values())).columns), rows)
        values: dict[str, dict[str, Any]] = {
            "group": self._groups(),
            "pass_rate": self.pass_rates,
            "picks": self.picks,
            "bohm": self.bohm,
            "bohm_averaged": self.averaged.leaves,
            "shapley": self.shapley,
            **{f"shapley_{game}": found for game, found in self.games.items() if game != "or"},
            **self.baselines,
            "simulated": dict.fromkeys(self.bohm, self.simulated),
        }
        return Table("", ("model", *values), [(m, *(column[m] for column in values.values())) for m in self.bohm])

    def tables(self) -> list[Table]:
        tables = [self._models(), self._levels(), self._agreement(), self._pruning(), self._contexts()]
        over_time = self.trajectory.tables() if len(self.trajectory.rounds) > 1 else []
        return [table for table in tables if table.rows] + over_time

    def _groups(self) -> dict[str, str]:
        return {m: "/".join(path[:-1]) for m, path in zip(self.bohm, self.final.hierarchy.leaf_paths, strict=True)}

    def _ranked(self) -> list[str]:
        picks = self.picks
        return sorted(self.bohm, key=lambda model: (not picks[model], -self.bohm[model], model))

    def _models(self) -> Table:
        groups, picks = self._groups(), self.picks
        numbers = (self.pass_rates, self.bohm, self.averaged.leaves, self.shapley)
        rows = [
            (m, groups[m], *(rounded(n[m]) for n in numbers), f"{picks[m] / self.seeds:.1f}" if picks[m] else "untried")
            for m in self._ranked()[:_SHOWN_MODELS]
        ]
        notes = [*self.notes, *[UNTRIED] * (0 in picks.values()), *omission(len(rows), len(picks))]
        title = f"{len(picks):,} models on {self.problems:,} problems, {self.seeds:,} seeds"
        title += " (simulated)" * self.simulated
        return Table(title, ("model", "group", "pass rate", "BOHM", "averaged", "Shapley", "picks a seed"), rows, notes)

    def _levels(self) -> Table:
        hierarchy = self.final.hierarchy
        keys = [
            hierarchy.keys[node] for node in shown_nodes(hierarchy, self.final.shares) if node in hierarchy.children
        ]
        rows = [(key, rounded(self.nodes[key]), rounded(self.averaged.nodes[key])) for key in keys]
        return Table("Groups", ("group", "BOHM", "averaged"), rows)

    def _agreement(self) -> Table:
        rows = [(_METHODS[method], *found.cells()) for method, found in self.agreement.items()]
        note = f"Between BOHM and Shapley, τ is {rounded(self.tau) or 'undefined'}."
        return Table("Agreement with the pass rates", ("method", "τ", "τ per seed", "sd"), rows, [note])

    def _pruning(self) -> Table:
        models = len(self.bohm)
        kept = sorted({max(1, models * sixths // 6) for sixths in (0, 1, 2, 4, 6)}, reverse=True)
        rows = [
            (_REMOVALS[order], *(rounded(curve.coverage[-count]) for count in kept), rounded(curve.area))
            for order, curve in self.pruning.items()
        ]
        columns = ("remove first", *(f"{count} left" for count in kept), "area")
        note = "Each order is judged on the problems that chose it, so expect less on new ones."
        return Table("Problems still solved by some model, as models are removed", columns, rows, [note])

    def _contexts(self) -> Table:
        rows = []
        for name, found in self.contexts.items():
            top = found._ranked()[0]
            ties = sum(share == found.bohm[top] for share in found.bohm.values()) - 1
            numbers = (
                found.bohm[top],
                found.pass_rates[top],
                max(found.pass_rates.values()),
                found.agreement["bohm"].tau,
            )
            rows.append(
                (name, found.problems, top + f" (tied with {ties:,} more)" * bool(ties), *map(rounded, numbers))
            )
        columns = (
            "context",
            "problems",
            "highest BOHM",
            "BOHM",
            "its pass rate",
            "best pass rate",
            "τ with pass rates",
        )
        return Table("By context", columns, rows, ["JSON, CSV and data frames hold every model in every context."])
