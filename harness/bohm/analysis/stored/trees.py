"""Matching a cell's tools with the leaves of a hierarchy."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from bohm.attribution.hierarchy import Hierarchy, NodePath
from bohm.attribution.layout import Layout, lay_out
from bohm.errors import BohmError, suggest


@dataclass(frozen=True)
class Tree:
    """Arrays are indexed by the sorted `tools`, so that no result depends on how a hierarchy was written down."""

    paths: dict[str, NodePath]  # by tool, in the hierarchy's order
    notes: tuple[str, ...] = ()

    @classmethod
    def flat(cls, tools: Collection[str]) -> Self:
        return cls({tool: (tool,) for tool in sorted(tools)})

    @classmethod
    def fitted(cls, tools: Collection[str], hierarchy: Hierarchy, *, strict: bool, keep_unused: bool) -> Self:
        """Leaves that are no tool stay as untried tools, or go. A tool that is no leaf is refused if `strict`."""
        logged, paths = set(tools), {}
        for name, path in zip(hierarchy.leaves, hierarchy.leaf_paths, strict=True):
            paths["/".join(path) if name not in logged and "/".join(path) in logged else name] = path
        notes = []
        if missing := sorted(logged - paths.keys()):
            if strict:
                unused = paths.keys() - logged
                advice = f" Or is it misspelt? {suggest(missing[0], sorted(unused))}" if unused else ""
                raise BohmError(f"The hierarchy has no leaf for {_some(missing)}. Give every tool a place.{advice}")
            notes.append(f"The stored hierarchy has no leaf for {_some(missing)}: placed at the top level.")
            paths |= {tool: (tool,) for tool in missing}
        if not keep_unused and (unused_leaves := [name for name in paths if name not in logged]):
            notes.append(f"Left out of the hierarchy, as on no menu: {_some(unused_leaves)}.")
            paths = {tool: path for tool, path in paths.items() if tool in logged}
        return cls(paths, tuple(notes))

    @cached_property
    def tools(self) -> tuple[str, ...]:
        return tuple(sorted(self.paths))

    @cached_property
    def hierarchy(self) -> Hierarchy:
        return Hierarchy.from_paths(self.paths.values())

    @cached_property
    def layout(self) -> Layout:
        return lay_out(self.hierarchy)

    @cached_property
    def leaf(self) -> NDArray[np.int64]:
        """Each tool's position among the hierarchy's leaves."""
        positions = {path: leaf for leaf, path in enumerate(self.hierarchy.leaf_paths)}
        return np.array([positions[self.paths[tool]] for tool in self.tools])

    @cached_property
    def tool(self) -> NDArray[np.int64]:
        """Each leaf's position among the tools."""
        return np.argsort(self.leaf)

    @cached_property
    def flattened(self) -> "Tree":
        return Tree.flat(self.tools)


def _some(names: list[str]) -> str:
    return ", ".join(map(repr, names[:5])) + (f" and {len(names) - 5:,} more" if len(names) > 5 else "")
