"""Tables that programs write, whose rows are records: JSON lines, JSON, Parquet and data frames."""

import gzip
from collections.abc import Iterator
from io import BufferedIOBase
from itertools import islice
from pathlib import Path

import duckdb
import orjson

from bohm.errors import BohmError
from bohm.tables.spelling import is_filled
from bohm.tables.sql import Connection, file_literal, literal
from bohm.tables.staging import Rows, stage

MAX_KEYS = 10_000


def stage_cells(connection: Connection, cells: str, width: int, condition: str = "true") -> Rows:
    """The rows of a query of text cells, but for blank ones."""
    is_kept = is_filled([f"c{place}" for place in range(width)])
    return stage(connection, f"FROM ({cells}) WHERE {is_kept} AND {condition}")


def load_query(connection: Connection, source: str, typed: bool) -> tuple[list[str], Rows]:
    """Typed columns as text. In a data frame NaN is a missing value, and one of those turns the id 7 into 7.0."""
    described = connection.execute(f"DESCRIBE FROM {source}").fetchall()
    cells = []
    for index, (_, kind, *_) in enumerate(described):
        cell = f"#{index + 1}"
        if kind.endswith("]") or kind.startswith(("STRUCT", "MAP")):
            cell = f"to_json({cell})"
        elif kind in ("FLOAT", "DOUBLE"):
            whole = f"abs({cell}) < 1e15 AND {cell} = round({cell})"
            cell = f"CASE WHEN {whole} THEN {cell}::BIGINT::VARCHAR WHEN NOT isnan({cell}) THEN {cell}::VARCHAR END"
        cells.append(f"{cell}::VARCHAR AS c{index}")
    if typed:
        cells.append(f"json_array({', '.join(f'#{index + 1}' for index in range(len(described)))}) AS typed")
    rows = stage_cells(connection, f"SELECT {', '.join(cells)} FROM {source}", len(described))
    return [name for name, *_ in described], rows


def open_bytes(path: Path) -> BufferedIOBase:
    return gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")


def file_bytes(path: Path) -> bytes:
    with open_bytes(path) as file:
        return file.read().removeprefix(b"\xef\xbb\xbf")


def _lines(path: Path) -> Iterator[tuple[int, bytes]]:
    return ((number, line) for number, line in enumerate(file_bytes(path).splitlines(), 1) if line.strip())


def locate_json(path: Path, row: int) -> str:
    if file_bytes(path).lstrip().startswith(b"["):
        return f"record {row + 1}"
    return f"line {next(islice(_lines(path), row, None))[0]}"


def _refuse_bad_json(path: Path) -> None:
    whole = file_bytes(path)
    for first, text in [(1, whole)] if whole.lstrip().startswith(b"[") else _lines(path):
        try:
            orjson.loads(text)
        except orjson.JSONDecodeError as error:
            raise BohmError(f"{path}, line {first + error.lineno - 1}: not valid JSON ({error.msg}).") from None


def pointer(*keys: str) -> str:
    """The SQL for a JSON pointer, in which a key may hold any character."""
    return literal("".join("/" + key.replace("~", "~0").replace("/", "~1") for key in keys))


def load_json(connection: Connection, path: Path, typed: bool) -> tuple[list[str], Rows]:
    """Keys come from every record, and values are never guessed into dates or numbers."""
    compression = "gzip" if path.suffix.lower() == ".gz" else "uncompressed"
    records = f"read_json_objects({file_literal(path)}, compression = '{compression}', hive_partitioning = false)"
    columns = _keys(connection, path, records)
    if len(columns) > MAX_KEYS:
        raise BohmError(f"{path} has more than {MAX_KEYS:,} different keys. Write one object for each row.")
    pointers = list(map(pointer, columns))
    # A bare NaN is a missing value, and the string "NaN" is text.
    cells = [
        f"if(found[{place}] = 'NaN' AND json_type(json, {key}) <> 'VARCHAR', NULL, found[{place}]) AS c{place - 1}"
        for place, key in enumerate(pointers, 1)
    ]
    if typed:
        cells.append(f"to_json(json_extract(json, [{', '.join(pointers)}])) AS typed")
    found = f"SELECT json, json_extract_string(json, [{', '.join(pointers)}]) AS found FROM {records}"
    return columns, stage_cells(connection, f"SELECT {', '.join(cells)} FROM ({found})", len(columns))


def _keys(connection: Connection, path: Path, records: str) -> list[str]:
    """Those of all records, in the order in which they first appear."""
    try:
        shapes = connection.execute(f"""SELECT json_keys(json), min(ordinality) - 1
            FROM {records} WITH ORDINALITY GROUP BY 1 ORDER BY 2""").fetchall()
    except duckdb.InvalidInputException:
        _refuse_bad_json(path)
        raise
    if not shapes:
        raise BohmError(f"{path} is empty.")
    for keys, row in shapes:
        if not keys or len(set(keys)) < len(keys):
            raise BohmError(f"{path}, {locate_json(path, row)}: a row must be an object that has each key once.")
    return list(dict.fromkeys(key for keys, _ in shapes for key in keys))
