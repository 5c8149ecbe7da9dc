"""One DuckDB file as a trace database: making it, waiting for it, and saying what is wrong with it."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from threading import Lock

import duckdb

from bohm.errors import BohmError
from bohm.files import cache_folder, creating
from bohm.identity import digest
from bohm.store import schema
from bohm.tables.sql import Connection, literal, scratch
from bohm.tables.staging import WorkingFile

_BUSY = ("Could not set lock", "file handle conflict", "used by another process")
_NO_ROOM = ("No space left", "File too large", "quota exceeded", "not enough space")
_DAMAGED = ("Could not read enough bytes", "Corrupt database", "checksum", "Failed to deserialize")

# Any other error may quote a user's query or data, and so hold any words.
_FILE_ERRORS = (duckdb.IOException, duckdb.FatalException, duckdb.TransactionException, duckdb.SerializationException)

_attaching = Lock()


class BusyError(BohmError):
    """Another program has the file open, and DuckDB admits one writer or only readers."""


class NoRoomError(BohmError):
    """The disk, or the user's share of it, is full."""

    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(f"Cannot write to {path} ({cause}). Free some disk space, and try again.")


def create(path: Path) -> None:
    """Make an empty trace database, unless there is a file already."""
    if not path.exists():
        with suppress(FileExistsError), explained(path), creating(path.resolve()) as draft:
            draft.write_bytes(_empty_database())


@cache
def _empty_database() -> bytes:
    """DuckDB takes longer to check the views than a small command takes for all else, so the result is kept."""
    name = digest(schema.scripts("migrations"), schema.scripts("views"), duckdb.__version__)
    with suppress(OSError):
        return (cache_folder("empty") / name).read_bytes()
    file = WorkingFile("empty")
    # This storage version has zstd, and DuckDB 1.x can read it.
    with _attach(file.path, "STORAGE_VERSION 'v1.2.0'") as connection:
        schema.migrate(connection, [])
        connection.execute("CHECKPOINT")  # closing does this too, but keeps quiet about a full disk
    with suppress(OSError), creating(cache_folder("empty") / name) as draft:
        draft.write_bytes(file.path.read_bytes())
    return file.path.read_bytes()


@contextmanager
def opened(path: Path, *, write: bool, patience: float = 0) -> Iterator[Connection]:
    """The file itself, without its journal. Waits `patience` seconds for another program to let go of it."""
    if write and sys.platform != "win32":
        import resource

        # DuckDB rewrites some blocks in place, and such a limit would tear the one that it falls in.
        if 0 <= resource.getrlimit(resource.RLIMIT_FSIZE)[0] < path.stat().st_size:
            raise NoRoomError(path, "it is over the limit on a file's size, `ulimit -f`")
    with explained(path, write=write), _attach_when_free(path, write, patience) as connection:
        try:
            is_newer = schema.is_newer(connection)
        except duckdb.CatalogException:
            raise BohmError(f"{path} is a DuckDB file, but not a bohm trace database. Name another file.") from None
        if is_newer:
            raise BohmError(f"{path} has a newer trace format than this bohm reads. Upgrade bohm.")
        yield connection


@contextmanager
def explained(path: Path, *, write: bool = True) -> Iterator[None]:
    """Turn a full disk or a damaged file into its cause and the next step."""
    try:
        yield
    except (*_FILE_ERRORS, OSError) as error:
        if write and (sign := next((sign for sign in _NO_ROOM if sign in str(error)), None)):
            raise NoRoomError(path, sign) from None
        if any(sign in str(error) for sign in _DAMAGED):
            raise BohmError(
                f"{path} is damaged, as by a copy or download that was cut short. It was left as it is; fetch it "
                f"again or restore a backup. DuckDB says: {str(error).splitlines()[0]}"
            ) from None
        raise


def _attach_when_free(path: Path, write: bool, patience: float) -> Connection:
    # A checkpoint rewrites the last row group, so small groups keep frequent small writes cheap.
    options = "ROW_GROUP_SIZE 8192" if write else "READ_ONLY"
    deadline = time.monotonic() + patience
    while True:
        with _attaching, suppress(BusyError):
            if not _is_open_here(path):
                return _attach(path, options)
        if time.monotonic() >= deadline:
            raise BusyError(f"{path} is open in another program. Close it there, or wait for it, and try again.")
        time.sleep(0.05)


def _attach(path: Path, options: str) -> Connection:
    connection = scratch()
    try:
        connection.execute(f"ATTACH {literal(path.absolute())} AS trace (TYPE duckdb, {options}); USE trace")
    except duckdb.Error as error:
        connection.close()
        if any(sign in str(error) for sign in _BUSY):
            raise BusyError from None
        if isinstance(error, _FILE_ERRORS) and any(sign in str(error) for sign in (*_NO_ROOM, *_DAMAGED)):
            raise
        if "not a valid DuckDB" in str(error):
            advice = f"If it is a log, import it first: bohm import {path} --db log.duckdb"
            raise BohmError(f"{path} cannot be opened, as it is no trace database. {advice}") from None
        raise BohmError(f"{path} cannot be opened as a trace database: {error}") from None
    return connection


def _is_open_here(path: Path) -> bool:
    """A process's locks do not hold against itself, and closing the file would drop a notebook's own."""
    target = path.stat()
    for descriptor in Path("/dev/fd").glob("*"):
        with suppress(OSError):
            if os.path.samestat(os.fstat(int(descriptor.name)), target):
                return True
    return False
