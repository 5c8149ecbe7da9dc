"""Small pieces of SQL that every reader needs."""

import glob
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import duckdb

Connection = duckdb.DuckDBPyConnection


def scratch() -> Connection:
    """An in-memory database that downloads nothing, draws nothing, and writes nothing in the working folder."""
    connection = duckdb.connect(config={"autoinstall_known_extensions": False, "temp_directory": ""})
    connection.execute("SET TimeZone = 'UTC'")
    # In a notebook without widgets the bar is off already, and touching the setting raises.
    with suppress(duckdb.InvalidInputException):
        connection.execute("SET enable_progress_bar = false")
    return connection


def exists(connection: Connection, rows: str) -> bool:
    """Whether there is any such row, as in `exists(connection, "routes WHERE passed")`."""
    return bool(connection.execute(f"SELECT 1 FROM {rows} LIMIT 1").fetchall())


def count(connection: Connection, rows: str) -> int:
    return int(connection.execute(f"SELECT count(*) FROM {rows}").fetchall()[0][0])


def stable_hash(text: str) -> str:
    """64 bits of MD5, for what is stored. DuckDB's own `hash` may change between its versions."""
    return f"(md5_number({text}) >> 64)::UBIGINT"


def literal(text: object) -> str:
    """Text as an SQL string, for the statements that take no parameters."""
    return "'" + str(text).replace("'", "''") + "'"


def literals(texts: Iterable[object]) -> str:
    """As an SQL list."""
    return f"[{', '.join(map(literal, texts))}]::VARCHAR[]"


def file_literal(path: Path) -> str:
    """Exactly this file: DuckDB would take brackets and stars in its name for a pattern."""
    return literal(glob.escape(str(path.absolute())))
