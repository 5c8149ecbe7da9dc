"""Recorded outcomes, from a pass matrix or from the answers in a trace database."""

from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path

from bohm.errors import BohmError, suggest
from bohm.store.access import reading
from bohm.tables import PassMatrix, TableSource, matrix
from bohm.tables.sql import Connection, literal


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

    `columns` maps those names, `context` and `benchmark` to a table's own. A score passes at `threshold` or above.
    With several benchmarks and none chosen, a problem is named "benchmark/problem".
    """
    if not (isinstance(source, str | PathLike) and is_database(Path(source))):
        return matrix.read_matrix(source, columns=columns, threshold=threshold, benchmark=benchmark)
    context = (columns or {}).get("context", "context")
    if (columns or {}).keys() - {"context"} or context not in ("context", "benchmark"):
        raise BohmError(
            f"{source} is a trace database. Its columns are fixed, and its context is context or benchmark."
        )
    with reading(Path(source)) as connection:
        chosen = literal(_study(connection, Path(source), study))
        answers = f"""(SELECT benchmark, problem, {context} AS context, tool AS model, passed FROM answers
                       WHERE study = {chosen} ORDER BY benchmark, length(problem), problem, tool)"""
        simulated = connection.execute(f"FROM cell_settings WHERE study = {chosen} AND simulated LIMIT 1").fetchall()
        return replace(matrix.pivot(connection, answers, str(source), benchmark), simulated=bool(simulated))


def _study(connection: Connection, path: Path, study: str | None) -> str:
    studies: list[str] = [name for (name,) in connection.execute("SELECT DISTINCT study FROM answers").fetchall()]
    if not studies:
        raise BohmError(f"{path} holds no answers. Run a study, or import a pass matrix or another harness's logs.")
    if study is None and len(studies) > 1:
        raise BohmError(f"{path} holds answers of several studies. Name one of: {', '.join(sorted(studies))}.")
    if study is not None and study not in studies:
        raise BohmError(f"{path} holds no answers of a study {study!r}. {suggest(study, sorted(studies))}")
    return study or studies[0]
