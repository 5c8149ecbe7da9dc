"""The tables, which named migrations build in order, and the views, which follow the code.

A migration only adds tables and columns. So a file of any earlier format can be read as it lies, and its journal's
rows still fit.
"""

import re
from functools import cache
from importlib import resources

from bohm.identity import digest
from bohm.tables.sql import Connection, literal

FORMAT_VERSION = 2
_FORMAT_1 = "001_format_1"
# What a file says of itself, and so is never merged into another.
OWN_TABLES = ("trace_format", "migrations", "folded_segments")


@cache
def scripts(folder: str) -> dict[str, str]:
    files = sorted((resources.files(__package__) / folder).iterdir(), key=lambda file: file.name)
    return {file.name.removesuffix(".sql"): file.read_text("utf-8") for file in files if file.name.endswith(".sql")}


def _views() -> str:
    return re.sub("^CREATE ", "CREATE OR REPLACE ", "\n".join(scripts("views").values()), flags=re.MULTILINE)


@cache
def log_tables() -> list[str]:
    """The tables that hold what was collected."""
    made = re.findall(r"^CREATE TABLE (\w+)", "\n".join(scripts("migrations").values()), re.MULTILINE)
    return [table for table in made if table not in OWN_TABLES]


def stored_format(connection: Connection) -> int:
    [(version,)] = connection.execute("SELECT max(version) FROM trace_format").fetchall()
    return int(version)


def applied(connection: Connection) -> list[str]:
    if stored_format(connection) == 1:
        return [_FORMAT_1]
    return [name for (name,) in connection.execute("FROM migrations").fetchall()]


def is_newer(connection: Connection) -> bool:
    return stored_format(connection) > FORMAT_VERSION or not scripts("migrations").keys() >= set(applied(connection))


def is_current(connection: Connection) -> bool:
    has_tables = scripts("migrations").keys() == set(applied(connection))
    return has_tables and connection.execute("SELECT views FROM trace_format").fetchall() == [(digest(_views()),)]


def add_tables(connection: Connection, done: list[str]) -> None:
    connection.execute("\n".join(script for name, script in scripts("migrations").items() if name not in done))
    names = ", ".join(f"({literal(name)})" for name in scripts("migrations"))
    connection.execute(f"DELETE FROM migrations; INSERT INTO migrations VALUES {names}")


def add_views(connection: Connection) -> None:
    """For a database in memory. Each view is checked only when it is read, which DuckDB 1.x could not follow."""
    connection.execute(re.sub(r"(VIEW \w+) AS", r"\1 WITH (defer_binding) AS", _views()))


def migrate(connection: Connection, done: list[str]) -> None:
    """Bring a file up to date, in one transaction."""
    connection.begin()
    add_tables(connection, done)
    connection.execute(_views())
    connection.execute(f"UPDATE trace_format SET version = {FORMAT_VERSION}, views = {literal(digest(_views()))}")
    connection.commit()
