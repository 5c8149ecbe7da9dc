"""What `attribute` finds on a pass matrix."""

from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from bohm.analysis.matrices.baselines import PruningCurve
from bohm.analysis.matrices.readouts import TAU, Agreement, ReadOuts
from bohm.analysis.statistics.gaps import Gap
from bohm.attribution.ranking import kendall_tau
from bohm.attribution.tree import Share, omission, shown_nodes
from bohm.present import Dots, Finding, Label, Rate, Signed, Table, Term, counted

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
_SHAPLEY = Term("Shapley", "its fair share of what all the models achieve, taking the best answer to each problem")
_SHOWN_MODELS = 100


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class MatrixAttribution(ReadOuts):
    """BOHM, exact Shapley values and baselines for the models of a pass matrix. Values are keyed by model."""

    problems: int
    scored: bool  # some outcomes lie between a fail and a pass, so a pass rate is a mean score
    lead: Gap | None  # of the first model in pass rate over the second
    games: dict[str, dict[str, float]]  # Shapley values under each game
    baselines: dict[str, dict[str, float]]
    agreement: dict[str, Agreement]  # of each method with the pass rates
    pruning: dict[str, PruningCurve]
    contexts: dict[str, "MatrixAttribution"]

    @property
    def bohm(self) -> dict[str, float]:
        """The paper's read-out: each model's final attribution, as a mean over the seeds."""
        return self.final.leaves

    @property
    def shapley(self) -> dict[str, float]:
        """Shapley values where a coalition gets its best member's score on each problem."""
        return self.games["or"]

    @property
    def picks(self) -> dict[str, int]:
        """How often each model was picked, over all seeds."""
        return dict(zip(self.bohm, self.final.leaf_picks.tolist(), strict=True))

    @property
    def tau(self) -> float | None:
        """Kendall's τ-b between `bohm` and `shapley`."""
        return kendall_tau(np.log(self.final.shares), list(self.shapley.values()))

    def to_frame(self) -> "pandas.DataFrame":
        """A row for each model, and for each context if there are any."""
        import pandas

        table = self.main_table()
        return pandas.DataFrame(table.rows, columns=table.columns)

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {
            "problems": self.problems,
            "hierarchy": self.final.hierarchy.to_nested(),
            "shapley": self.shapley,
            "tau": self.tau,
            "picks": self.picks,
            "games": self.games,
            "baselines": self.baselines,
            "agreement": {method: asdict(found) for method, found in self.agreement.items()},
            "pruning": {order: asdict(curve) for order, curve in self.pruning.items()},
            "contexts": {name: found.to_json() for name, found in self.contexts.items()},
        }

    def main_table(self) -> Table:
        if self.contexts:
            parts = {name: found.main_table() for name, found in self.contexts.items()}
            rows = [(name, *row) for name, part in parts.items() for row in part.rows]
            return Table("", ("context", *next(iter(parts.values())).columns), rows)
        values: dict[str, dict[str, Any]] = {
            "group": {model: self._group(model) for model in self.bohm},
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
        return [replace(table, marks=self.final.marks) for table in tables if table.rows] + self._over_time()

    @property
    def _rate(self) -> str:
        return "mean score" if self.scored else "pass rate"

    def _node(self, model: str) -> int:
        return int(self.final.hierarchy.leaf_nodes[self.final.hierarchy.index(model)])

    def _group(self, model: str) -> str:
        return "/".join(self.final.hierarchy.paths[self._node(model)][:-1])

    def _answer(self, best: str, *others: str) -> Finding:
        said = f"{best} has the highest {self._rate}, {Rate(self.pass_rates[best])}"
        if self.lead is None:
            return Finding(f"{said}.")
        more = f" About {counted(count, 'more problem')} would decide." if (count := self.lead.more_problems) else ""
        ahead = "ahead of" if self.lead.real else "but is not clearly ahead of"
        together = f"The best answer to each problem, from any model, would reach {Rate(sum(self.shapley.values()))}."
        return Finding(f"{said}, {ahead} {others[0]}: {self.lead.size.in_words}.{more} {together}", size=self.lead.size)

    def _models(self) -> Table:
        ranked = sorted(self.bohm, key=lambda model: (-self.pass_rates[model], model))
        rows = [
            {"model": replace(self.final.label(key), name=model), "group": self._group(model) or None}
            | {self._rate: Rate(self.pass_rates[model]), _SHAPLEY: Share(self.shapley[model]), **self._row(key)}
            for model in ranked[:_SHOWN_MODELS]
            for key in [self.final.hierarchy.keys[self._node(model)]]
        ]
        title = f"{counted(len(ranked), 'model')} on {counted(self.problems, 'problem')}, {counted(self.seeds, 'seed')}"
        notes = [*self.notes, *omission(len(rows), len(ranked))]
        return Table.of(title, rows, notes, findings=[self._answer(*ranked)], chart=Dots([self._rate]))

    def _levels(self) -> Table:
        tree = self.final.hierarchy
        keys = [tree.keys[node] for node in shown_nodes(tree, self.final.shares) if node in tree.children]
        return Table.of("Groups", [{"group": self.final.label(key), **self._row(key)} for key in keys])

    def _agreement(self) -> Table:
        rows = [(_METHODS[method], *found.entries()) for method, found in self.agreement.items()]
        note = f"Between BOHM and Shapley, τ is {'undefined' if self.tau is None else Signed(self.tau)}."
        return Table(f"Agreement with the {self._rate}s", ("method", TAU, "τ per seed", "sd"), rows, [note])

    def _pruning(self) -> Table:
        kept = sorted({max(1, len(self.bohm) * sixths // 6) for sixths in (0, 1, 2, 4, 6)}, reverse=True)
        rows = [
            (_REMOVALS[order], *(Rate(curve.coverage[-count]) for count in kept), Rate(curve.area))
            for order, curve in self.pruning.items()
        ]
        columns = ("remove first", *(f"{count} left" for count in kept), "area")
        note = "Each order is judged on the problems that chose it, so expect less on new ones."
        return Table(f"The {self._rate} of the best answers, as models are removed", columns, rows, [note])

    def _contexts(self) -> Table:
        rows = [{"context": name, "problems": found.problems, **found._top()} for name, found in self.contexts.items()]
        return Table.of("By context", rows, ["JSON, CSV and data frames hold every model in every context."])

    def _top(self) -> dict[str, object]:
        tried = {model: self.bohm[model] for model, picks in self.picks.items() if picks}
        highest = max(tried.values())
        top, *tied = sorted(model for model in tried if tried[model] == highest)
        return {
            "highest BOHM": Label(f"{top} (tied with {len(tied):,} more)" if tied else top),
            "BOHM": Share(highest),
            f"its {self._rate}": Rate(self.pass_rates[top]),
            f"best {self._rate}": Rate(max(self.pass_rates.values())),
            TAU: Signed(self.agreement["bohm"].tau),
        }
