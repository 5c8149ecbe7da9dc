"""Hierarchies from JSON, TOML, a table or nested data."""

import json
import logging
import re
import tomllib
from collections import Counter
from collections.abc import Sequence
from itertools import chain, pairwise
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from bohm.errors import BohmError
from bohm.tables.reading import TableSource, file_type, read_table
from bohm.tables.spelling import tidy
from bohm.tables.table import InputTable

if TYPE_CHECKING:
    from bohm.attribution.hierarchy import Hierarchy

_LEAF_NAMES = ("leaf", "tool", "model", "component", "name")

log = logging.getLogger(__name__)


def read_hierarchy(source: object, levels: Sequence[str] = ()) -> "Hierarchy":
    """From nested lists and tables of names (also as a JSON or TOML file), or from a table with a row for each leaf.

    A table has a column `path` ("moe/a"), or `tool` and `group` ("moe/large"), or a column for each level.
    `levels` names those columns, from the top down.
    """
    from bohm.attribution.hierarchy import Hierarchy, as_hierarchy

    path = Path(source).expanduser() if isinstance(source, str | PathLike) else None
    if path is None and not hasattr(source, "__arrow_c_stream__"):
        return as_hierarchy(source)
    if path and file_type(path) in ("yaml", "yml"):
        raise BohmError(f"{path} is YAML. Write the hierarchy as JSON or TOML, or as a table.")
    nested = _read_nested(path) if path and path.is_file() and file_type(path) in ("json", "toml") else None
    paths = None
    if nested is None or _is_records(nested):
        table = read_table(cast(TableSource, source), levels or (*_LEAF_NAMES, "path", "group"))
        paths = _leaf_paths(table, levels)
    try:
        return Hierarchy.from_nested(nested) if paths is None else Hierarchy.from_paths(paths)
    except BohmError as error:
        raise BohmError(f"{path or 'The data frame'}: {error}") from None


def _is_records(data: object) -> bool:
    """[{"group": "moe", "tool": "a"}, ...] is a table: every item has the same keys, and one name under each."""
    if not (isinstance(data, list) and len(data) > 1 and all(isinstance(row, dict) for row in data)):
        return False
    is_nested = any(isinstance(value, list | dict) for row in data for value in row.values())
    return not is_nested and all(row.keys() == data[0].keys() for row in data)


def _read_nested(path: Path) -> object:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        for name, count in Counter(name for name, _ in pairs).most_common(1):
            if count > 1:
                raise BohmError(f"{path} names the group {name!r} twice in one place. Join the two or rename one.")
        return dict(pairs)

    try:
        text = path.read_text("utf-8-sig")
        is_toml = file_type(path) == "toml"
        return _tidy_names(tomllib.loads(text) if is_toml else json.loads(text, object_pairs_hook=without_repeats))
    except ValueError as error:
        raise BohmError(f"{path} is not valid {file_type(path).upper()} in UTF-8: {error}") from None
    except RecursionError:
        raise BohmError(f"{path} is nested too deeply to be a hierarchy.") from None


def _tidy_names(data: object) -> object:
    """Names are matched with those in tables, so they are tidied the same way."""
    if isinstance(data, dict):
        groups = {tidy(name): _tidy_names(members) for name, members in data.items()}
        return groups if len(groups) == len(data) else [{tidy(name): _tidy_names(data[name])} for name in data]
    if isinstance(data, list):
        return list(map(_tidy_names, data))
    return tidy(data) if isinstance(data, str) else data


def _leaf_paths(table: InputTable, levels: Sequence[str]) -> list[tuple[str, ...]]:
    leaf, path, group = table.find(*_LEAF_NAMES), table.find("path"), table.find("group")
    if not levels and path and not leaf:
        return [_split(text) for text in table.names(path)]
    levels = levels or _levels(table, leaf or _last_name_column(table))
    levels = [table.require(level) for level in levels]
    columns = []
    for level in levels:
        names = list(table.names(level) if level == leaf else table.optional_names(level))
        if level != levels[-1]:
            _refuse_merged_cells(table, level, names)
            table.refuse_lookalikes(level)
        # A blank level is skipped, so that leaves can stand at different depths.
        columns.append([() if not name else _split(name) if level in (path, group) else (name,) for name in names])
    return [tuple(chain(*parts)) for parts in zip(*columns, strict=True)]


def _refuse_merged_cells(table: InputTable, level: str, names: Sequence[str | None]) -> None:
    """Where each group is named once, a blank below it may well mean "the same as above"."""
    named = [name for name in names if name]
    if names[0] and len(names) > len(named) == len(set(named)):
        doubt = f"{table.where(names.index(None))}: {level} is empty, which could mean no group or the one above."
        raise BohmError(f"{doubt} Repeat the group's name on each of its rows, or write the hierarchy as JSON.")


def _split(path: str) -> tuple[str, ...]:
    return tuple(filter(None, map(tidy, path.split("/"))))


def _last_name_column(table: InputTable) -> str:
    """Columns of numbers at the end are facts about the leaves, unless the rows differ only in those."""
    last = len(table.columns) - 1
    while last and table.select(f"""SELECT count(try_cast(c{last} AS DOUBLE)) = count(c{last})
        AND count(DISTINCT [{", ".join(f"c{place}" for place in range(last))}]) = count(*) FROM data""") == [(True,)]:
        last -= 1
    return table.columns[last]


def _levels(table: InputTable, leaf: str) -> list[str]:
    """The columns before the leaf's, with any after it that are named like levels; or else all those after it.

    They may run from the top down or from the bottom up.
    """
    columns = [column for column in table.columns if column]
    place = columns.index(leaf)
    named = [column for column in columns[place + 1 :] if re.search("group|tier|level|path", column, re.IGNORECASE)]
    levels = [*([*columns[:place], *named] or columns[place + 1 :]), leaf]
    if len(levels) > 1 and table.find(*_LEAF_NAMES) is None and _runs_upward(table, levels):
        levels.reverse()
    elif len(levels) > 2 and _runs_upward(table, levels[:-1]):
        levels = [*reversed(levels[:-1]), leaf]
    log.info("%s: the levels are %s.", table.name, " > ".join(levels))
    return levels


def _runs_upward(table: InputTable, levels: Sequence[str]) -> bool:
    """Whether each column only gathers the values of the one before it."""
    values = [list(table.optional_names(level)) for level in levels]
    return all(len(set(zip(a, b, strict=True))) == len(set(a)) > len(set(b)) for a, b in pairwise(values))
