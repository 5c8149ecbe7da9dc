"""Leaves that only the luck of the seeds could tell apart, and making them tie."""

from collections.abc import Hashable, Iterable

import numpy as np

from bohm.attribution.arrays import Floats, Ints
from bohm.attribution.hierarchy import Hierarchy


def leaf_kinds(hierarchy: Hierarchy, records: Iterable[Hashable]) -> Ints:
    """A number for each leaf, shared by siblings with equal records, and by their like in groups that are alike."""
    numbers: dict[Hashable, int] = {}

    def number(*key: Hashable) -> int:
        return numbers.setdefault(key, len(numbers))

    leaves = hierarchy.leaf_nodes.tolist()
    shape = {leaf: number("leaf", record) for leaf, record in zip(leaves, records, strict=True)}
    for group, members in reversed(hierarchy.children.items()):
        shapes = sorted(shape[member] for member in members)
        shape[group] = number("group", *shapes) if len(members) > 1 else shapes[0]
    kind = {-1: -1}
    for group, members in hierarchy.children.items():
        for member in members:
            kind[member] = number("place", kind[group], shape[member]) if len(members) > 1 else kind[group]
    return np.unique([kind[leaf] for leaf in leaves], return_inverse=True)[1]


def evened(values: Floats, kinds: Ints) -> Floats:
    """Give each leaf, along the last axis, the mean of its kind."""
    if (sizes := np.bincount(kinds)).max() == 1:
        return values
    return np.apply_along_axis(lambda row: (np.bincount(kinds, row) / sizes)[kinds], -1, values)
