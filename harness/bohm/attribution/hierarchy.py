"""Trees of named components."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np

from bohm.attribution.arrays import Floats, Ints
from bohm.errors import BohmError, suggest

MAX_DEPTH = 64

NodePath = tuple[str, ...]


class Hierarchy:
    """A tree whose leaves are components and whose other nodes are routers.

    Nodes are numbered depth first, so a group comes just before its members. The root has no name and no number.

    >>> Hierarchy.from_nested({"moe": ["a", "b"], "dense": ["c"]}).keys
    ('moe', 'moe/a', 'moe/b', 'dense', 'dense/c')
    """

    paths: tuple[NodePath, ...]  # each node's names, from the top down
    keys: tuple[str, ...]  # the same, joined by "/"
    parent: Ints  # each node's parent; -1 is the root
    depth: Ints  # 1 for the root's children
    leaf_nodes: Ints  # each leaf's node
    leaves: tuple[str, ...]  # each leaf's name, or its key if another leaf has the same name

    def __init__(self, leaf_paths: Iterable[Sequence[str]]) -> None:
        nodes = list(_depth_first(_branches(leaf_paths), ()))
        if not nodes:
            raise BohmError("The hierarchy is empty. Name at least one component.")
        self.paths = tuple(path for path, _ in nodes)
        self.keys = tuple(map("/".join, self.paths))
        number = {path: node for node, path in enumerate(self.paths)}
        self.parent = np.array([number.get(path[:-1], -1) for path in self.paths], np.int64)
        self.depth = np.array([len(path) for path in self.paths], np.int64)
        self.leaf_nodes = np.flatnonzero([is_leaf for _, is_leaf in nodes])
        uses = Counter(path[-1] for path in self.leaf_paths)
        self.leaves = tuple(path[-1] if uses[path[-1]] == 1 else "/".join(path) for path in self.leaf_paths)
        for names in (self.keys, self.leaves):
            if twice := [name for name, count in Counter(names).items() if count > 1]:
                raise BohmError(f"Two nodes of the hierarchy read as {twice[0]!r}. Rename one.")

    @classmethod
    def from_paths(cls, paths: Iterable[Sequence[str]]) -> Self:
        """From a path per leaf: its groups from the top down, then its name. Members of a group end up together."""
        return cls(paths)

    @classmethod
    def from_nested(cls, data: object) -> Self:
        """From tables and lists of names. A list inside a list is a group named by its place, such as "group2"."""
        return cls(_nested_paths(data, ()))

    @classmethod
    def flat(cls, names: Iterable[str]) -> Self:
        """One router over all the names."""
        return cls((name,) for name in names)

    @classmethod
    def tiers(cls, quality: Mapping[str, float]) -> Self:
        """Up to three tiers, best first, of up to three subgroups each: the paper's [3, 3, 2] for 18 components.

        Components of equal quality stay together.
        """
        ranked = sorted(quality, key=lambda name: (-quality[name], name))
        return cls(
            (*tier, *subgroup, name)
            for tier, members in _split(ranked, quality, ("tier A", "tier B", "tier C"))
            for subgroup, names in _split(members, quality, ("1", "2", "3"))
            for name in names
        )

    def to_nested(self) -> Any:
        """Lists and dicts that `from_nested` turns back into this hierarchy."""
        return _nested(_branches(self.leaf_paths))

    @cached_property
    def leaf_paths(self) -> tuple[NodePath, ...]:
        return tuple(self.paths[node] for node in self.leaf_nodes.tolist())

    @cached_property
    def children(self) -> dict[int, list[int]]:
        """The members of each group, and of the root (-1)."""
        members: dict[int, list[int]] = {}
        for node, parent in enumerate(self.parent.tolist()):
            members.setdefault(parent, []).append(node)
        return members

    @cached_property
    def _positions(self) -> dict[str, int]:
        by_key = {"/".join(path): leaf for leaf, path in enumerate(self.leaf_paths)}
        return by_key | {name: leaf for leaf, name in enumerate(self.leaves)}

    def index(self, leaf: str) -> int:
        """The position in `leaves` of the leaf with this name or key."""
        if leaf not in self._positions:
            raise BohmError(f"The hierarchy has no leaf {leaf!r}. {suggest(str(leaf), self.leaves)}")
        return self._positions[leaf]

    def level(self, depth: int) -> Ints:
        """The nodes at this depth, with the leaves that end above it, so that their attributions sum to 1."""
        at_level = self.depth == depth
        at_level[self.leaf_nodes] |= self.depth[self.leaf_nodes] < depth
        return np.flatnonzero(at_level)

    def totals(self, leaf_values: Floats) -> Floats:
        """Sum values over the leaves under each node: shape (..., leaves) gives (..., nodes)."""
        totals = np.zeros((len(self.paths), *leaf_values.shape[:-1]))
        totals[self.leaf_nodes] = np.moveaxis(leaf_values, -1, 0)
        for depth in range(self.depth.max(), 1, -1):
            nodes = self.depth == depth
            np.add.at(totals, self.parent[nodes], totals[nodes])
        return np.moveaxis(totals, 0, -1)

    def products(self, weights: Floats) -> Floats:
        """Multiply each node's weight by those of the groups above it, along the first axis."""
        products = weights.copy()
        for depth in range(2, self.depth.max() + 1):
            nodes = self.depth == depth
            products[nodes] *= products[self.parent[nodes]]
        return products

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Hierarchy) and self.paths == other.paths

    def __hash__(self) -> int:
        return hash(self.paths)

    def __repr__(self) -> str:
        if len(self.paths) > 60:
            return f"<Hierarchy of {len(self.leaves):,} leaves, {self.depth.max()} deep>"
        return f"Hierarchy.from_nested({self.to_nested()!r})"


def as_hierarchy(given: object) -> Hierarchy:
    """Let callers pass nested data wherever a hierarchy is wanted."""
    return given if isinstance(given, Hierarchy) else Hierarchy.from_nested(given)


_Branches = dict[str, "_Branches | None"]  # None marks a leaf


def _where(path: Sequence[object]) -> str:
    return repr("/".join(map(str, path))) if path else "the top level"


def _check_depth(path: Sequence[object]) -> None:
    if len(path) > MAX_DEPTH:
        raise BohmError(f"The hierarchy is more than {MAX_DEPTH} levels deep under {path[0]!r}. Flatten it.")


def _branches(leaf_paths: Iterable[Sequence[str]]) -> _Branches:
    root: _Branches = {}
    for path in leaf_paths:
        if isinstance(path, str) or not len(path) or not all(isinstance(name, str) and name for name in path):
            raise BohmError(f"The hierarchy has the path {path!r}. A path is a list of names, none of them empty.")
        _check_depth(path)
        group: _Branches | None = root
        for name in path[:-1]:
            group = None if group is None else group.setdefault(name, {})
        if group is None or group.get(path[-1]):
            raise BohmError(f"A name in {_where(path)} is both a group and a leaf of the hierarchy. Rename one.")
        if path[-1] in group:
            raise BohmError(f"{_where(path)} is in the hierarchy twice. Leaves of one group need different names.")
        group[path[-1]] = None
    return root


def _depth_first(group: _Branches, above: NodePath) -> Iterator[tuple[NodePath, bool]]:
    for name, members in group.items():
        yield (path := (*above, name)), members is None
        if members:
            yield from _depth_first(members, path)


def _nested(group: _Branches) -> Any:
    groups = {name: _nested(members) for name, members in group.items() if members}
    if len(groups) == len(group):
        return groups
    return [{name: groups[name]} if name in groups else name for name in group]


def _nested_paths(data: object, above: NodePath) -> Iterator[NodePath]:
    _check_depth(above)
    if not isinstance(data, Mapping | list | tuple) and not (above and isinstance(data, str)):
        raise BohmError(
            f"The hierarchy has {data!r} at {_where(above)}. "
            'Use tables and lists of quoted names, such as {"moe": ["a", "b"], "dense": ["c"]}.'
        )
    if isinstance(data, str):
        yield (*above, data)
    elif not data:
        raise BohmError(f"The hierarchy is empty at {_where(above)}. Name at least one component there.")
    elif isinstance(data, Mapping):
        for name, members in data.items():
            yield from _nested_paths(members, (*above, name))
    else:
        for place, member in enumerate(data, 1):
            if isinstance(member, str):
                yield (*above, member)
            else:
                group = (*above, f"group{place}") if isinstance(member, list | tuple) else above
                yield from _nested_paths(member, group)


def _split(ranked: list[str], quality: Mapping[str, float], labels: Sequence[str]) -> list[tuple[NodePath, list[str]]]:
    """Cut into labelled runs of at least two. Later runs are the longer ones, so that size never lifts the weaker.

    A cut that would part equals moves to the nearest place that does not.
    """
    parts, cuts = min(len(labels), len(ranked) // 2), [0]
    steps = [place for place in range(2, len(ranked) - 1) if quality[ranked[place - 1]] != quality[ranked[place]]]
    for even in np.cumsum([(len(ranked) + part) // parts for part in range(parts - 1)]):
        cuts += sorted((step for step in steps if step >= cuts[-1] + 2), key=lambda step: abs(step - even))[:1]
    if len(cuts) == 1:
        return [((), ranked)]
    return [((labels[run],), ranked[start:stop]) for run, (start, stop) in enumerate(pairwise([*cuts, len(ranked)]))]
