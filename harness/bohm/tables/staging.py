"""Rows on their way from a user's file to a result.

They wait in a private Parquet file. That takes no memory however wide they are, any connection can read it, and DuckDB
works out an expression only once for each value of a column that has few.
"""

import shutil
import tempfile
import weakref
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import duckdb
import orjson

from bohm.errors import BohmError
from bohm.tables.sql import Connection, file_literal, literal

_QUICK_TO_WRITE = "COMPRESSION uncompressed, WRITE_BLOOM_FILTER false, ROW_GROUP_SIZE 32768, DICTIONARY_SIZE_LIMIT 1000"


class WorkingFile:
    """A path that only this user can reach. The file goes when nothing refers to this object any more."""

    def __init__(self, name: str) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="bohm-"), name)
        weakref.finalize(self, shutil.rmtree, self.path.parent, ignore_errors=True)

    @contextmanager
    def written(self) -> Iterator[Path]:
        try:
            yield self.path
        except (OSError, duckdb.IOException) as error:
            is_ours = error.errno and not error.filename if isinstance(error, OSError) else str(self.path) in str(error)
            if not is_ours:
                raise
            advice = "Free some disk space, or name another folder in TMPDIR."
            raise BohmError(f"There is no room for a working copy in {tempfile.gettempdir()}. {advice}") from None


@dataclass(frozen=True)
class Rows:
    sql: str
    """A relation that any connection can read, whose column `row` gives the order."""
    file: WorkingFile

    def seen_as(self, query: str) -> "Rows":
        """What a query of these rows gives. It is worked out anew each time that it is read."""
        return replace(self, sql=f"({query})")


def stage(connection: Connection, query: str) -> Rows:
    """Work a query out once. Its rows are numbered from 0, unless it has a column `row` already."""
    with (file := WorkingFile("rows.parquet")).written() as path:
        connection.execute(f"COPY ({query}) TO {literal(path)} ({_QUICK_TO_WRITE})")
    stored = f"read_parquet({file_literal(path)}, hive_partitioning = false)"
    if "row" in connection.sql(f"FROM {stored}").columns:
        return Rows(stored, file)
    return Rows(f"(SELECT file_row_number AS row, * FROM {stored})", file)


def stage_values(connection: Connection, rows: Iterable[Sequence[object]], columns: Mapping[str, str]) -> Rows:
    """Tuples of JSON values and times, as columns of these SQL types. One of them is in memory at a time."""
    longest, names, lines = 0, list(columns), WorkingFile("rows.jsonl")
    try:
        with lines.written() as path, path.open("wb") as file:
            for row in rows:
                line = orjson.dumps(dict(zip(names, row, strict=True)), option=orjson.OPT_APPEND_NEWLINE)
                longest = max(longest, file.write(line))
        options = f"columns = {dict(columns)}, maximum_object_size = {longest}, hive_partitioning = false"
        return stage(connection, f"FROM read_ndjson({file_literal(path)}, {options})")
    except (orjson.JSONEncodeError, duckdb.InvalidInputException) as error:
        fault = str(error).splitlines()[0].rpartition(": ")[2][:200]
        raise BohmError(f"A log has a value of the wrong kind or size for its field: {fault}") from None
