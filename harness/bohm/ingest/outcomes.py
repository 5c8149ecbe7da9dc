"""Recorded outcomes, from a pass matrix or from the answers in a trace database."""

from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import orjson

from bohm.errors import BohmError, choose
from bohm.store.access import reading
from bohm.tables import PassMatrix, TableSource, matrix, read_table
from bohm.tables.sql import Connection, exists, literal, literals

if TYPE_CHECKING:
    from bohm.attribution.hierarchy import Hierarchy


def is_database(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(12)[8:] == b"DUCK"


def read_matrix(
    source: TableSource,
    *,
    columns: Mapping[str, str] | None = None,
    threshold: float | None = None,
    benchmark: str | None = None,
    study: str | None = None,
) -> PassMatrix:
    """Read a long table (`problem`, `model`, `passed`), a wide one (a column for each model) or a trace database.

    `columns` maps those names, `context` and `benchmark` to a table's own. A `threshold` makes scores passes.
    With several benchmarks and none chosen, a problem is named "benchmark/problem".
    """
    columns = columns or {}
    if not (isinstance(source, str | PathLike) and is_database(Path(source).expanduser())):
        table = read_table(source, [*matrix.NAMES, *columns.values()])
        notes = tuple(f"{table.name}: {note}." for note in matrix.load_outcomes(table, columns, threshold))
        return replace(matrix.pivot(table.connection, "outcomes", table.name, benchmark), notes=notes)
    context = columns.get("context", "context")
    if columns.keys() - {"context"} or context not in ("context", "benchmark"):
        raise BohmError(f"{source} is a trace database, whose one --column is context=context or context=benchmark.")
    with reading(Path(source)) as connection:
        chosen = literal(_study(connection, Path(source), study))
        score = "score" if threshold is None else f"(score >= {float(threshold)!r}::DOUBLE)::DOUBLE"
        answers = f"""(SELECT benchmark, problem, {context} AS context, repeat, tool AS model, {score} AS score
                       FROM answers WHERE study = {chosen} ORDER BY benchmark, length(problem), problem, tool)"""
        simulated = exists(connection, f"cell_settings WHERE study = {chosen} AND simulated")
        found = matrix.pivot(connection, answers, str(source), benchmark)
        return replace(found, simulated=simulated, hierarchy=_groups(connection, chosen, found))


def _groups(connection: Connection, study: str, found: PassMatrix) -> "Hierarchy | None":
    """The hierarchy of the study's cells, if they agree on one that has groups and holds just these models."""
    from bohm.attribution.hierarchy import Hierarchy

    stored = connection.execute(f"""SELECT DISTINCT hierarchy FROM cell_settings
        WHERE study = {study} AND hierarchy NOTNULL AND benchmark IN {literals(found.benchmarks)}""").fetchall()
    if len(stored) != 1:
        return None
    hierarchy = Hierarchy.from_nested(orjson.loads(stored[0][0]))
    return hierarchy if hierarchy.depth.max() > 1 and set(hierarchy.leaves) == set(found.models) else None


def _study(connection: Connection, path: Path, study: str | None) -> str:
    studies: list[str] = [name for (name,) in connection.execute("SELECT DISTINCT study FROM answers").fetchall()]
    if not studies and exists(connection, "routes"):
        raise BohmError(f"{path} holds no answers, only routes. For those, use `bohm replay {path}`.")
    if not studies:
        raise BohmError(f"{path} holds no answers. Run a study, or import a pass matrix or another harness's logs.")
    return choose(study, sorted(studies), "study", path, '--study NAME, or in a recorded tool with study = "NAME"')
