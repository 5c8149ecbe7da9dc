"""The attribution tree (Definitions 1 to 3 of the paper), keyed by name."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from bohm.attribution.arrays import Floats, Ints
from bohm.attribution.hierarchy import Hierarchy
from bohm.errors import BohmError
from bohm.present import UNTRIED, Label, Mark, Quantity, Result, Table

if TYPE_CHECKING:
    import pandas

SHOWN_NODES = 60


class Share(Quantity):
    """One of many parts of 1, which takes a decimal more."""

    @classmethod
    def spell(cls, number: float, extra: int = 0) -> str:
        return super().spell(number, extra + 1)


@dataclass(frozen=True, repr=False, eq=False)
class Attribution(Result):
    """How trust is shared out over a hierarchy. Each level sums to 1."""

    hierarchy: Hierarchy
    shares: Floats  # one a leaf
    leaf_picks: Ints
    title: str = "BOHM attribution"
    marks: tuple[Mark, ...] = ()

    @cached_property
    def leaves(self) -> dict[str, float]:
        """Each leaf's attribution, by name."""
        return dict(zip(self.hierarchy.leaves, self.shares.tolist(), strict=True))

    @cached_property
    def nodes(self) -> dict[str, float]:
        """Every group's and leaf's attribution, by path."""
        return dict(zip(self.hierarchy.keys, self.hierarchy.totals(self.shares).tolist(), strict=True))

    @cached_property
    def weights(self) -> dict[str, float]:
        """Every node's share of its parent's attribution, by path."""
        totals = np.append(self.hierarchy.totals(self.shares), self.shares.sum())  # the root is node -1
        return dict(zip(self.hierarchy.keys, (totals[:-1] / totals[self.hierarchy.parent]).tolist(), strict=True))

    @cached_property
    def picks(self) -> dict[str, int]:
        """How many outcomes each node has learnt from, by path. One with none is untried."""
        totals = self.hierarchy.totals(self.leaf_picks.astype(np.float64))
        return dict(zip(self.hierarchy.keys, map(int, totals), strict=True))

    def level(self, depth: int) -> dict[str, float]:
        """The attribution at one depth, by path; 1 is the top. A leaf that ends higher up is carried down."""
        if not 1 <= depth <= self.hierarchy.depth.max():
            raise BohmError(f"This hierarchy has levels 1 to {self.hierarchy.depth.max()}, and no level {depth}.")
        keys = (self.hierarchy.keys[node] for node in self.hierarchy.level(depth))
        return {key: self.nodes[key] for key in keys}

    def label(self, key: str) -> Label:
        return Label(key, marks=() if self.picks[key] else (UNTRIED,))

    def to_frame(self) -> "pandas.DataFrame":
        """A row for each node."""
        import pandas

        table = self.main_table()
        return pandas.DataFrame(table.rows, columns=table.columns).set_index("node")

    def to_json(self) -> dict[str, Any]:
        return {"bohm": self.leaves, "nodes": self.nodes, "picks": self.picks}

    def main_table(self) -> Table:
        rows = [
            (key, len(path), self.nodes[key], self.weights[key], self.picks[key])
            for key, path in zip(self.hierarchy.keys, self.hierarchy.paths, strict=True)
        ]
        return Table(self.title, ("node", "depth", "attribution", "weight", "picks"), rows, marks=self.marks)

    def tables(self) -> list[Table]:
        keys = [self.hierarchy.keys[node] for node in shown_nodes(self.hierarchy, self.shares)]
        rows = [(self.label(key), Share(self.nodes[key]), Share(self.weights[key]), self.picks[key]) for key in keys]
        notes = omission(len(keys), len(self.nodes))
        return [Table(self.title, ("node", "attribution", "weight", "picks"), rows, notes, marks=self.marks)]


@dataclass(frozen=True, repr=False, eq=False)
class Trajectory(Result):
    """Attribution over time, as a mean over seeds."""

    hierarchy: Hierarchy
    rounds: list[int]
    shares: Floats  # a row for each of `rounds`, a column for each leaf
    marks: tuple[Mark, ...] = ()

    @cached_property
    def nodes(self) -> dict[str, list[float]]:
        """Each node's attribution after each of `rounds`, by path."""
        return dict(zip(self.hierarchy.keys, self.hierarchy.totals(self.shares).T.tolist(), strict=True))

    def to_frame(self) -> "pandas.DataFrame":
        """A row for each round that was read, and a column for each node."""
        import pandas

        index = pandas.Index(self.rounds, name="round")
        return pandas.DataFrame(self.hierarchy.totals(self.shares), index, self.hierarchy.keys)

    def to_json(self) -> dict[str, Any]:
        return {"rounds": self.rounds, "nodes": self.nodes}

    def tables(self) -> list[Table]:
        points = np.unique(np.linspace(0, len(self.rounds) - 1, 10).round().astype(int))
        top = self.hierarchy.level(1)
        shares = self.hierarchy.totals(self.shares[points]).T
        rows = [(self.hierarchy.keys[node], *(Share(share) for share in shares[node])) for node in top[:SHOWN_NODES]]
        columns = ("after round", *(f"{self.rounds[point]:,}" for point in points))
        notes = omission(len(rows), len(top))
        return [Table("Attribution over time, at the top level", columns, rows, notes, marks=self.marks)]


def shown_nodes(hierarchy: Hierarchy, shares: Floats) -> list[int]:
    """As many whole levels as fit a screen, in the tree's order; of a longer top level, the largest."""
    if depth := np.searchsorted(np.bincount(hierarchy.depth)[1:].cumsum(), SHOWN_NODES, "right"):
        return [int(node) for node in np.flatnonzero(hierarchy.depth <= depth)]
    top = hierarchy.level(1)
    return [int(node) for node in top[np.argsort(-hierarchy.totals(shares)[top], kind="stable")[:SHOWN_NODES]]]


def omission(shown: int, count: int) -> list[str]:
    return [f"{shown:,} of {count:,} nodes are shown; JSON and data frames hold all."] if shown < count else []
