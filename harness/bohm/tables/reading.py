"""From a file or a data frame to an `InputTable`."""

import gzip
import json
import re
import zlib
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, Protocol

import duckdb

from bohm.errors import BohmError
from bohm.tables import grids, records, spelling
from bohm.tables.sql import Connection, file_literal, scratch
from bohm.tables.staging import Rows, WorkingFile
from bohm.tables.table import InputTable


class DataFrame(Protocol):
    """A table of pandas, Polars or Arrow."""

    def __arrow_c_stream__(self, requested_schema: object = None) -> object: ...


TableSource = str | PathLike[str] | DataFrame | list[dict[str, Any]]
_Loaded = tuple[list[str], Rows, Callable[[int], str]]


def file_type(path: Path) -> str:
    """The ending that says what a file holds: "csv" for both a.CSV and a.csv.gz."""
    return Path(path.name.lower().removesuffix(".gz")).suffix.lstrip(".")


def is_json(path: Path) -> bool:
    """By its ending, or else by how it opens."""
    if file_type(path) in ("json", "jsonl", "ndjson"):
        return True
    with suppress(gzip.BadGzipFile, zlib.error, EOFError), records.open_bytes(path) as file:
        return bool(re.match(rb'\s*(\[\s*)?\{\s*"', file.read(64)))
    return False


def read_table(source: TableSource, expect: Collection[str] = (), *, typed: bool = False) -> InputTable:
    """Read delimited text or JSON (either may be gzipped), Parquet, an xlsx workbook, a data frame or a list of dicts.

    `expect` holds names that the header may have. They tell it from title rows, and its sheet from other sheets.
    A name with dots, such as "result.ok", reaches into a column of objects. With `typed`, the table's `records`
    keep the types that the source had.
    """
    connection = scratch()
    name = str(source) if isinstance(source, str | PathLike) else "the data frame"
    try:
        if isinstance(source, str | PathLike):
            columns, rows, locate = _load_file(connection, Path(source).expanduser(), expect, typed)
        elif isinstance(source, list) and all(isinstance(row, dict) for row in source):
            columns, rows, locate = _load_dicts(connection, source, typed)
        elif hasattr(source, "__arrow_c_stream__") or hasattr(source, "with_format"):
            columns, rows, locate = _load_frame(connection, source, typed)
        else:
            raise BohmError(f"A table is a file's path or a data frame, and not a {type(source).__name__}.")
    except UnicodeDecodeError:
        raise BohmError(f"{name} is not UTF-8 text. Save it as CSV UTF-8, or as xlsx.") from None
    except (duckdb.Error, gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise BohmError(f"{name} cannot be read as a table: {str(error).splitlines()[0]}") from None
    table = InputTable(name, list(map(spelling.tidy, columns)), rows, locate, connection)
    if not len(table):
        raise BohmError(f"{name} has no rows below its header ({', '.join(table.columns)[:200]}).")
    return _with_nested(table, expect)


def _by_number(row: int) -> str:
    return f"row {row + 1}"


def _load_dicts(connection: Connection, rows: list[dict[str, Any]], typed: bool) -> _Loaded:
    if not rows:
        raise BohmError("The list has no rows.")
    with (file := WorkingFile("rows.json")).written() as path:
        path.write_text(json.dumps(rows, default=str))
    return *records.load_json(connection, file.path, typed), _by_number


def _load_frame(connection: Connection, frame: Any, typed: bool) -> _Loaded:
    if hasattr(frame, "with_format"):  # a Dataset of Hugging Face
        frame = frame.with_format("arrow")[:]
    if hasattr(frame, "reset_index"):
        # The labels of a pandas frame's rows are data too, unless they only count.
        only_count = frame.index.names == [None] and frame.index.dtype.kind == "i"
        frame = frame.reset_index(allow_duplicates=True, drop=only_count)
    connection.register("frame", frame)
    return *records.load_query(connection, "frame", typed), _by_number


def _load_file(connection: Connection, path: Path, expect: Collection[str], typed: bool) -> _Loaded:
    if not path.is_file():
        raise BohmError(f"{path} is a folder; name a file in it." if path.is_dir() else f"There is no file {path}.")
    match "json" if is_json(path) else file_type(path):
        case "parquet" | "pq":
            source = f"read_parquet({file_literal(path)}, hive_partitioning = false)"
            return *records.load_query(connection, source, typed), _by_number
        case "json":
            return *records.load_json(connection, path, typed), partial(records.locate_json, path)
        case "xls" | "ods" | "numbers" | "zip" | "duckdb":
            raise BohmError(f"{path} is not a table that bohm reads. Save it as CSV, xlsx, Parquet or JSON lines.")
        case "xlsx" | "xlsm":
            (grid, rows), unit = grids.load_workbook(connection, path, expect), "row"
        case _:
            (grid, rows), unit = grids.load_delimited(connection, path, expect), "line"
    return grid.header, rows, lambda row: f"{unit} {grid.locate(row)}"


def _with_nested(table: InputTable, expect: Collection[str]) -> InputTable:
    """An expected name such as "result.ok" becomes a column, if `result` holds objects with that key."""
    values = {}
    for name in expect:
        outer, _, inner = name.partition(".")
        if inner and outer in table.columns and name not in table.columns:
            value = f"try(json_extract_string(c{table.columns.index(outer)}, {records.pointer(*inner.split('.'))}))"
            if table.has_row(f"{value} NOTNULL"):
                values[name] = value
    cells = (f"{value} AS c{place}" for place, value in enumerate(values.values(), len(table.columns)))
    return table.rewritten(f"*, {', '.join(cells)}", list(values)) if values else table
