"""A table of leaves with their qualities, and the paper's ways of preparing one (appendices C.5 to C.8)."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from math import fsum

import numpy as np

from bohm.attribution.arrays import Floats
from bohm.attribution.hierarchy import NodePath
from bohm.errors import BohmError
from bohm.identity import digest
from bohm.tables import InputTable, TableSource, read_table
from bohm.tables.spelling import folded

LOWEST_RATE, HIGHEST_RATE = 0.05, 0.95


def read_leaves(
    source: TableSource, levels: Sequence[str], quality: str, min_records: int
) -> tuple[dict[NodePath, float], list[str]]:
    """Each leaf's mean quality, sorted so that the order of the rows plays no part, and notes on what was done."""
    table = read_table(source, [*levels, quality])
    records: dict[NodePath, list[float]] = {}
    for path, value in zip(_row_paths(table, levels), table.numbers(quality), strict=True):
        if value is not None:
            records.setdefault(path, []).append(value)
    if not records:
        raise BohmError(f"{table.name} has no value in the column {quality!r}.")
    notes = _lookalikes(records)
    if unknown := len(table) - sum(map(len, records.values())):
        notes.append(f"Left out {unknown:,} row(s) with no {quality}.")
    if repeated := [path for path, values in records.items() if len(values) > 1]:
        notes.append(
            f"{len(repeated):,} of the leaves, such as {'/'.join(repeated[0])!r}, have several rows, and take their "
            "mean. If those rows are different things, end the levels with a column that tells them apart."
        )
    means = {path: fsum(values) / len(values) for path, values in sorted(records.items()) if len(values) >= min_records}
    if len(means) < len(records):
        notes.append(f"Left out {len(records) - len(means):,} leaves with fewer than {min_records:,} rows.")
    return means, notes


def _row_paths(table: InputTable, levels: Sequence[str]) -> Iterator[NodePath]:
    if not levels or len(set(map(table.require, levels))) < len(levels):
        raise BohmError("Name the columns of the levels once each, from the top down, ending with the leaf's.")
    for row, cells in enumerate(zip(table.names(levels[0]), *map(table.optional_names, levels[1:]), strict=True)):
        path = tuple(filter(None, cells))  # a leaf may end above the last level
        if None in cells[: len(path)]:
            raise BohmError(f"{table.where(row)}: {levels[cells.index(None)]} is empty, but a level below it is not.")
        if len(path) == 1 and folded(path[0]) in ("total", "grandtotal"):
            raise BohmError(f"{table.where(row)} looks like a total, not a leaf. Remove the row, or rename the leaf.")
        yield path


def _lookalikes(paths: Iterable[NodePath]) -> list[str]:
    """A note on groups whose names differ only in case, spacing or a full stop, which is most often a typo."""
    seen: dict[str, str] = {}
    for key in sorted({"/".join(path[:depth]) for path in paths for depth in range(1, len(path))}):
        if (other := seen.setdefault(folded(key).rstrip("."), key)) != key:
            return [f"{other!r} and {key!r} are taken as two groups. If they are one, spell them alike."]
    return []


def limit_branching(paths: list[NodePath], fewest: int, most: int | None) -> list[NodePath]:
    """From the bottom up, drop groups with too few members, and cut those with too many to a fixed random sample."""
    if fewest < 1 or (most is not None and most < fewest):
        raise BohmError("The fewest children must be at least 1, and no more than the most.")
    for depth in range(max(map(len, paths), default=0), 0, -1):
        nodes = {path[:depth] for path in paths if len(path) >= depth}
        sizes, taken, dropped = Counter(node[:-1] for node in nodes), Counter[NodePath](), set()
        for node in sorted(nodes, key=digest) if most else nodes:
            taken[group := node[:-1]] += 1
            if (group and sizes[group] < fewest) or (most and taken[group] > most):
                dropped.add(node)
        paths = [path for path in paths if path[:depth] not in dropped]
    return paths


def rank_normalised(qualities: Floats) -> Floats:
    """Pass rates evenly spaced by rank. Equal qualities get equal rates."""
    if len(qualities) == 1:
        return np.array([0.5])
    _, kind, counts = np.unique(qualities, return_inverse=True, return_counts=True)
    ranks = (counts.cumsum() - (counts + 1) / 2)[kind]
    return np.asarray(LOWEST_RATE + (HIGHEST_RATE - LOWEST_RATE) * (ranks / (len(qualities) - 1)))
