"""Reading and writing a trace database while a study may be running on it."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from bohm.errors import BohmError
from bohm.store.files import BusyError, create, opened
from bohm.store.segments import fold, pending
from bohm.tables.sql import Connection

PATIENCE_SECONDS = 30
_COPY = "import shutil, sys; [shutil.copyfile(*pair) for pair in zip(sys.argv[1::2], sys.argv[2::2])]"


@contextmanager
def reading(path: str | Path) -> Iterator[Connection]:
    """A read-only connection that sees everything collected so far, also during a run."""
    path = Path(path).expanduser()
    if not path.is_file():
        raise BohmError(f"There is no trace database at {path}. `bohm run`, `bohm import` or `bohm demo` makes one.")
    with ExitStack() as stack:
        connection = None
        if not pending(path) and not _is_open_here(path):
            with suppress(BusyError):
                connection = stack.enter_context(opened(path, write=False))
        if connection is None:
            copy = _snapshot(path, Path(stack.enter_context(TemporaryDirectory(prefix="bohm-"))))
            connection = stack.enter_context(opened(copy, write=False))
        yield connection


@contextmanager
def writing(path: str | Path) -> Iterator[Connection]:
    """One transaction on the database, which is made if need be. An exception leaves it as it was."""
    path = Path(path).expanduser()
    if not path.exists():
        create(path)
    with opened(path, write=True, patience=10) as connection:
        connection.begin()
        yield connection
        connection.commit()


def _is_open_here(path: Path) -> bool:
    """Closing a file drops every lock that the process holds on it, such as that of a notebook's own connection."""
    target = path.stat()
    for descriptor in Path("/dev/fd").glob("*"):
        with suppress(OSError):
            if os.path.samestat(os.fstat(int(descriptor.name)), target):
                return True
    return False


def _snapshot(path: Path, folder: Path) -> Path:
    """A private copy of the database with its journal folded in."""
    # Segments first: one that has gone by then is in the database.
    segments = []
    for segment in pending(path):
        with suppress(FileNotFoundError):
            segments.append(shutil.copyfile(segment, folder / segment.name))
    _copy_when_still(path.resolve(), copy := folder / path.name)
    with opened(copy, write=True) as connection:
        for segment in segments:
            fold(connection, segment)
    return copy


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
