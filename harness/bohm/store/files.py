"""Opening one DuckDB file as a trace database."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import resources
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from bohm.errors import BohmError
from bohm.tables.sql import Connection, literal, scratch

FORMAT_VERSION = 1


class BusyError(BohmError):
    """Another program has the file open, and DuckDB admits one writer or only readers."""


def _attach(path: Path, options: str) -> Connection:
    connection = scratch()
    try:
        connection.execute(f"ATTACH {literal(path.absolute())} AS trace (TYPE duckdb, {options}); USE trace")
    except duckdb.Error as error:
        connection.close()
        if any(
            sign in str(error) for sign in ("Could not set lock", "file handle conflict", "used by another process")
        ):
            raise BusyError(f"{path} is open in another program. Close it there and try again.") from None
        raise BohmError(f"{path} cannot be opened as a trace database: {error}") from None
    return connection


def _check_format(connection: Connection, path: Path) -> None:
    try:
        [(version,)] = connection.execute("SELECT max(version) FROM trace_format").fetchall()
    except duckdb.CatalogException:
        raise BohmError(f"{path} is a DuckDB file, but not a bohm trace database. Name another file.") from None
    if version > FORMAT_VERSION:
        raise BohmError(f"{path} has trace format {version}, and this bohm reads up to {FORMAT_VERSION}. Upgrade bohm.")


def create(path: Path) -> None:
    """Make an empty trace database. It appears whole or not at all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=path.parent, prefix=".bohm-") as folder:
        # This storage version has zstd, and DuckDB 1.x can read it.
        with _attach(draft := Path(folder, "draft"), "STORAGE_VERSION 'v1.2.0'") as connection:
            scripts = sorted((resources.files(__package__) / "sql").iterdir(), key=lambda script: script.name)
            schema = "\n".join(script.read_text("utf-8") for script in scripts)
            connection.execute(f"BEGIN; {schema}; INSERT INTO trace_format VALUES ({FORMAT_VERSION}); COMMIT")
        draft.replace(path)


@contextmanager
def opened(path: Path, *, write: bool, patience: float = 0) -> Iterator[Connection]:
    """The file itself, without its journal. Waits `patience` seconds for another program to let go of it."""
    deadline = time.monotonic() + patience
    while True:
        try:
            # A checkpoint rewrites the last row group, so small groups keep frequent small writes cheap.
            connection = _attach(path, "ROW_GROUP_SIZE 8192" if write else "READ_ONLY")
            break
        except BusyError:
            if time.monotonic() >= deadline:
                raise
            time.sleep(0.05)
    with connection:
        _check_format(connection, path)
        yield connection
