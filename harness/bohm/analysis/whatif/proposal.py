"""Another way to route, as the user asks for it and as it applies to one cell."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Self

import numpy as np

from bohm.analysis.stored.trees import Tree
from bohm.attribution.arrays import Flags, Floats
from bohm.errors import BohmError
from bohm.present import Rate, listed

_ROUNDING = 1e-9


class CannotSay(Exception):
    """A cell's data does not answer the question, for this reason."""


@dataclass(frozen=True)
class Allotment:
    """By tool: the share of requests that it gets at random, and whether the router may give it any of the rest."""

    shares: Floats
    routed: Flags

    @property
    def rest(self) -> float:
        left = 1 - float(self.shares.sum())
        return left if left > _ROUNDING else 0.0


@dataclass(frozen=True)
class Proposal:
    without: tuple[str, ...]  # tools, or groups by their paths
    share: Mapping[str, float]
    uniform: bool

    @classmethod
    def of(cls, without: str | Iterable[str] | None, share: Mapping[str, float] | None, uniform: bool) -> Self:
        names, share = (without,) if isinstance(without, str) else tuple(without or ()), share or {}
        if not (names or share or uniform):
            raise BohmError("Say what would change: give --without TOOL, --share TOOL=0.2 or --uniform.")
        for name, part in share.items():
            if not (isinstance(part, Real) and 0 <= part <= 1):
                raise BohmError(f"The share of {name!r} is {part!r}. Give one from 0 to 1, such as 0.2.")
            if name in names:
                raise BohmError(f"{name!r} is both left out and given a share. Ask for one or the other.")
        if (total := sum(share.values())) > 1 + _ROUNDING:
            raise BohmError(f"The shares add up to {total:g}. They can add up to 1 at most.")
        shares = {str(name): float(part) for name, part in share.items()}
        return cls(tuple(dict.fromkeys(map(str, names))), shares, uniform)

    def split(self, tree: Tree) -> Allotment:
        groups = members(tree)
        if absent := [n for n in self.without if n not in groups] + [n for n in self.share if n not in tree.paths]:
            raise CannotSay(f"It has no tool {absent[0]!r}.")
        named = {*self.share, *(tool for name in self.without for tool in groups[name])}
        shares = np.array([self.share.get(tool, 0.0) for tool in tree.tools])
        split = Allotment(shares, np.array([tool not in named for tool in tree.tools], np.bool_))
        if self.uniform and split.routed.any():
            return Allotment(
                np.where(split.routed, split.rest / split.routed.sum(), shares), np.zeros_like(split.routed)
            )
        return split

    def __str__(self) -> str:
        parts = [f"without {listed(self.without)}"] if self.without else []
        if self.share:
            parts.append("with " + listed([f"{Rate(part)} of requests to {name}" for name, part in self.share.items()]))
        if self.uniform:
            parts.append("with the rest shared evenly" if parts else "with every tool picked equally often")
        return ", ".join(parts)


def members(tree: Tree) -> dict[str, list[str]]:
    """The tools that each name stands for: a tool's own, or a group's path."""
    groups: dict[str, list[str]] = {}
    for tool, path in tree.paths.items():
        for depth in range(1, len(path)):
            groups.setdefault("/".join(path[:depth]), []).append(tool)
    return groups | {tool: [tool] for tool in tree.tools}
