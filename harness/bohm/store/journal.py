"""A run's writer. Rows reach a journal within a moment, and the database whenever no one else has it open."""

import logging
import os
import time
from collections import deque
from contextlib import suppress
from pathlib import Path
from secrets import token_hex
from threading import Event, Thread
from typing import Self

import duckdb
from filelock import FileLock, Timeout

from bohm.errors import BohmError
from bohm.store.files import BusyError, create, opened
from bohm.store.segments import encode, fold, journal_folder, pending

FLUSH_SECONDS = 0.1
SEGMENT_SECONDS = 20
SEGMENT_BYTES = 8 << 20
RESERVE_BYTES = 8 << 20

log = logging.getLogger(__name__)


class Journal:
    """Takes rows from one run at a time. `add` never blocks; once `fault` is set, the run should stop."""

    def __init__(self, database: Path) -> None:
        self.database = database
        self.fault: str | None = None
        self._folder = journal_folder(database)
        self._lock = FileLock(self._folder / "run.lock", thread_local=False)
        self._reserve = self._folder / "reserve"
        self._lines: deque[bytes] = deque()
        self._closing = Event()
        self._threads = [Thread(target=work, daemon=True) for work in (self._keep_flushing, self._keep_folding)]
        self._start_segment()

    def __enter__(self) -> Self:
        try:
            self._lock.acquire(blocking=False)
        except Timeout:
            raise BohmError(
                f"Another `bohm run` is writing to {self.database}. Wait for it, or name another file with --db."
            ) from None
        try:
            if not self.database.exists():
                create(self.database.resolve())
            self._fold()
        except BaseException:
            self._release()
            raise
        # Given up when the disk fills, to make room for the replies that are still on their way.
        with suppress(OSError):
            self._reserve.write_bytes(bytes(RESERVE_BYTES))
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        for thread in self._threads:
            thread.join()
        self._reserve.unlink(missing_ok=True)
        while self._lines and self._flush():
            self._start_segment()
        self._start_segment()
        self._fold(patience=3)
        if pending(self.database) and not self.fault:
            log.warning(
                f"{self.database} is open in another program, so the newest results wait in {self._folder}. "
                "Every bohm command sees them. Close that program and run again to make it one file."
            )
        self._release()

    def add(self, table: str, row: dict[str, object]) -> None:
        self._lines.append(encode(table, row))

    def _release(self) -> None:
        if not pending(self.database):
            with suppress(OSError):
                Path(self._lock.lock_file).unlink()
                self._folder.rmdir()
        self._lock.release()

    def _start_segment(self) -> None:
        self._segment = self._folder / f"{time.time_ns()}-{token_hex(4)}.rows"
        self._size, self._started = 0, time.monotonic()

    def _flush(self) -> bool:
        """Write the waiting lines, keeping any that did not fit. Says whether a whole line was written."""
        lines = [self._lines.popleft() for _ in range(len(self._lines))]
        data, written = b"".join(lines), 0
        try:
            with self._segment.open("ab", buffering=0) as file:
                while written < len(data):
                    written += file.write(data[written:])
                os.fsync(file.fileno())
        except OSError as error:
            self._fail(error)
            self._lines.extendleft(reversed(lines[data.count(b"\n", 0, written) :]))
            self._start_segment()  # nothing may follow a torn line
        self._size += written
        return data.find(b"\n", 0, written) >= 0

    def _fail(self, error: Exception) -> None:
        self._reserve.unlink(missing_ok=True)
        cause = error.strerror if isinstance(error, OSError) else str(error).splitlines()[0]
        self.fault = self.fault or f"Cannot write to {self.database} ({cause}). Free some disk space."

    def _keep_flushing(self) -> None:
        while not self._closing.wait(FLUSH_SECONDS):
            if self._lines:
                self._flush()
            if self._size > SEGMENT_BYTES or time.monotonic() > self._started + SEGMENT_SECONDS:
                self._start_segment()

    def _keep_folding(self) -> None:
        while not self._closing.wait(1) and not self.fault:
            self._fold()

    def _fold(self, patience: float = 0) -> None:
        # Listed before the open segment is looked up, so one that starts in between is not on the list.
        finished = pending(self.database)
        with suppress(ValueError):
            finished.remove(self._segment)
        if not finished:
            return
        try:
            with suppress(BusyError), opened(self.database, write=True, patience=patience) as connection:
                connection.execute("SET threads = 1")
                for segment in finished:
                    fold(connection, segment)
                    segment.unlink()
                connection.execute("CHECKPOINT")  # closing does this too, but keeps quiet about a full disk
        except (OSError, duckdb.Error) as error:
            self._fail(error)
