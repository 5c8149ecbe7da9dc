"""Small pieces of SQL that every reader needs."""

import glob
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


def literal(text: object) -> str:
    """Text as an SQL string, for the statements that take no parameters."""
    return "'" + str(text).replace("'", "''") + "'"


def file_literal(path: Path) -> str:
    """Exactly this file: DuckDB would take brackets and stars in its name for a pattern."""
    return literal(glob.escape(str(path.absolute())))
