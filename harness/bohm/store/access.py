"""How every command reads and writes a trace database, also while a study or a proxy is running on it."""

import logging
import os
import stat
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from bohm.errors import BohmError
from bohm.store import schema
from bohm.store.database import BusyError, NoRoomError, create, explained, opened
from bohm.store.segments import fold, holding_journal, journal_folder, load, pending, unfolded
from bohm.tables.sql import Connection, exists, scratch

PATIENCE_SECONDS = 30
_COPIED_BYTES_A_SECOND = 50e6
_COPY = "import shutil, sys; [shutil.copyfile(*pair) for pair in zip(sys.argv[1::2], sys.argv[2::2])]"

log = logging.getLogger(__name__)


@contextmanager
def reading(path: str | Path) -> Iterator[Connection]:
    """A read-only connection that sees everything collected so far. A file of an earlier format stays as it is."""
    path = Path(path).expanduser()
    if not path.is_file():
        raise BohmError(f"There is no trace database at {path}. `bohm run`, `bohm import` or `bohm demo` makes one.")
    _fold_if_possible(path)
    with ExitStack() as stack:
        try:
            # bohm's own writers let go in a moment. Wait about as long as the only other way would take.
            patience = 1 + path.stat().st_size / _COPIED_BYTES_A_SECOND
            connection = stack.enter_context(opened(path, write=False, patience=patience))
            segments = pending(path)  # no one can fold them while the file is open here
        except BusyError:
            copy, segments = _snapshot(path, Path(stack.enter_context(TemporaryDirectory(prefix="bohm-"))))
            connection = stack.enter_context(opened(copy, write=False))
        _warn_if_behind(connection, path)
        if (segments := unfolded(connection, segments)) or not schema.is_current(connection):
            _overlay(connection, segments)
        yield connection


@contextmanager
def reading_or_empty(path: Path) -> Iterator[Connection]:
    """As `reading`, but a database that is not there yet holds nothing."""
    is_there = path.exists()
    with reading(path) if is_there else scratch() as connection:
        if not is_there:
            schema.add_tables(connection, [])
            schema.add_views(connection)
        yield connection


@contextmanager
def writing(path: str | Path) -> Iterator[Connection]:
    """One transaction on the database, which is made if need be. An exception leaves its rows as they were."""
    create(path := Path(path).expanduser())
    with updated(path, PATIENCE_SECONDS) as connection:
        if journal_folder(path).is_dir():
            with holding_journal(path) as is_abandoned:
                if is_abandoned:
                    finish_journal(connection, path)
        connection.begin()
        yield connection
        connection.commit()
        try:
            with explained(path):
                connection.execute("CHECKPOINT")
        except NoRoomError:
            log.warning(
                f"There is no room in {path}, so the new rows wait in {path}.wal, where every command sees them. "
                "Keep the two files together, and free some disk space; the next command that writes joins them."
            )


@contextmanager
def updated(path: Path, patience: float) -> Iterator[Connection]:
    """The file, open for writing and in the current format."""
    if not _is_writable(path):
        raise BohmError(f"{path} is read-only. Make it writable, or name a copy of it.")
    with opened(path, write=True, patience=patience) as connection:
        if not schema.is_current(connection):
            schema.migrate(connection, schema.applied(connection))
        yield connection


def _is_writable(path: Path) -> bool:
    # The mode counts too, since root may write to anything.
    return os.access(path, os.W_OK) and bool(path.stat().st_mode & stat.S_IWUSR)


def _fold_if_possible(path: Path) -> None:
    if not (journal_folder(path).is_dir() and _is_writable(path)):
        return
    with suppress(BusyError, NoRoomError, OSError), holding_journal(path) as is_abandoned:
        if is_abandoned:
            with opened(path, write=True) as connection:
                if schema.is_current(connection):
                    finish_journal(connection, path)


def finish_journal(connection: Connection, path: Path) -> None:
    """Fold in the whole of a journal that is ours and has ended."""
    fold(connection, path, pending(path))
    connection.execute("UPDATE trace_format SET journal_open = false; CHECKPOINT")


def _warn_if_behind(connection: Connection, path: Path) -> None:
    if schema.stored_format(connection) == 1 or journal_folder(path).is_dir():
        return
    if exists(connection, "trace_format WHERE journal_open"):
        log.warning(
            f"{path} may be behind: it was being written to, and its journal {journal_folder(path).name} is not beside "
            "it. Copy that folder too, or `bohm run` the study to fill in what is missing."
        )


def _overlay(connection: Connection, segments: list[Path]) -> None:
    """Put the current views, in memory, over the file's tables and the journal's rows."""
    stored = {name for (name,) in connection.execute("SHOW TABLES").fetchall()}
    connection.execute("ATTACH ':memory:' AS journal; USE journal")
    schema.add_tables(connection, [])
    if damaged := sum(len(load(connection, segment)) for segment in segments):
        log.warning(f"{damaged:,} lines of the journal are damaged, and are left out. `bohm run` makes up for them.")
    connection.execute("SET search_path = 'memory.main,trace.main'")
    for table in schema.log_tables():
        in_file = f"UNION ALL BY NAME FROM trace.{table}" if table in stored else ""
        connection.execute(f"CREATE VIEW {table} AS FROM journal.{table} {in_file}")
    schema.add_views(connection)


def _snapshot(path: Path, folder: Path) -> tuple[Path, list[Path]]:
    """A private copy of a database that another program keeps open, and of its journal."""
    # Segments first: one that has gone by then is in the database.
    segments = []
    for segment in pending(path):
        with suppress(FileNotFoundError):
            (folder / segment.name).write_bytes(segment.read_bytes())
            segments.append(folder / segment.name)
    _copy_when_still(path.resolve(), copy := folder / path.name)
    return copy, segments


def _copy_when_still(path: Path, copy: Path) -> None:
    """Copy the file and DuckDB's own log at a moment when no one writes to either."""
    targets = {path: copy, Path(f"{path}.wal"): Path(f"{copy}.wal")}

    def state() -> dict[Path, tuple[int, int]]:
        found = {}
        for source in targets:
            with suppress(FileNotFoundError):
                status = source.stat()
                found[source] = (status.st_mtime_ns, status.st_size)
        return found

    deadline = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < deadline:
        for target in targets.values():
            target.unlink(missing_ok=True)
        before = state()
        # In a child, which leaves this process's locks on the file alone.
        pairs = [name for source in before for name in (source, targets[source])]
        child = subprocess.run([sys.executable, "-IS", "-c", _COPY, *pairs], capture_output=True, text=True)
        if state() == before:
            if child.returncode:
                raise BohmError(f"Cannot copy {path} to read it: {child.stderr.splitlines()[-1]}. Check TMPDIR.")
            return
    raise BusyError(f"Another program keeps writing to {path}. Try again when it is done.")
