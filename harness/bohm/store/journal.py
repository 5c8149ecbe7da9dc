"""The writer of a run or a proxy. Records reach a journal within a moment, and the database whenever it is free."""

import logging
import os
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from secrets import token_hex
from threading import Event, Thread

import duckdb

from bohm.errors import BohmError
from bohm.records import Record
from bohm.store.access import finish_journal, updated
from bohm.store.database import BusyError, create, explained
from bohm.store.segments import encode, fold, holding_journal, journal_folder, pending

FLUSH_SECONDS = 0.1
SEGMENT_SECONDS = 20
SEGMENT_BYTES = 8 << 20
RESERVE_BYTES = 8 << 20
PATIENCE_SECONDS = 3

log = logging.getLogger(__name__)


@contextmanager
def journalling(database: Path) -> Iterator["Journal"]:
    """The database's journal, which has one writer at a time. The database is made if need be."""
    create(database)
    with holding_journal(database, PATIENCE_SECONDS) as is_ours:
        if not is_ours:
            raise BohmError(
                f"Another `bohm run` or `bohm serve` is writing to {database}. Wait for it, or name another with --db."
            )
        with suppress(BusyError), updated(database, patience=1) as connection:
            connection.execute("UPDATE trace_format SET journal_open = true")
            fold(connection, database, pending(database))
        journal = Journal(database)
        try:
            yield journal
        finally:
            journal.close()


class Journal:
    """`add` never blocks. Once `fault` is set, nothing more can be stored, and the work should stop."""

    def __init__(self, database: Path) -> None:
        self.fault: str | None = None
        self._database, self._folder = database, journal_folder(database)
        self._lines: deque[bytes] = deque()
        self._closing, self._hurry = Event(), Event()
        self._start_segment()
        # Given up when the disk fills, to make room for the replies that are still on their way.
        with suppress(OSError):
            (self._folder / "reserve").write_bytes(bytes(RESERVE_BYTES))
        self._threads = [Thread(target=work, daemon=True) for work in (self._keep_flushing, self._keep_folding)]
        for thread in self._threads:
            thread.start()

    def add(self, record: Record) -> None:
        self._lines.append(encode(record))

    def publish(self) -> None:
        """Have what was added so far reach the database file soon, and not only with the next full segment."""
        self._hurry.set()

    def close(self) -> None:
        self._closing.set()
        for thread in self._threads:
            thread.join()
        (self._folder / "reserve").unlink(missing_ok=True)
        while self._lines and self._flush():
            self._start_segment()
        with self._noting_faults(), updated(self._database, PATIENCE_SECONDS) as connection:
            finish_journal(connection, self._database)
        if pending(self._database):
            cause = "has no room" if self.fault else "is open in another program"
            log.warning(
                f"{self._database} {cause}, so the newest results wait in {self._folder}. Keep the two together: "
                "every bohm command sees them, and the first that can makes them one file."
            )

    def _start_segment(self) -> None:
        self._segment = self._folder / f"{time.time_ns()}-{token_hex(4)}.rows"
        self._size, self._started = 0, time.monotonic()

    def _flush(self) -> bool:
        """Write the waiting lines, keeping any that did not fit. Says whether a whole line was written."""
        lines = [self._lines.popleft() for _ in range(len(self._lines))]
        data, written = b"".join(lines), 0
        with self._noting_faults(), self._segment.open("ab", buffering=0) as file:
            while written < len(data):
                written += file.write(data[written:])
            os.fsync(file.fileno())
        self._size += written
        if written < len(data):
            self._lines.extendleft(reversed(lines[data.count(b"\n", 0, written) :]))
            self._start_segment()  # nothing may follow a torn line
        return data.find(b"\n", 0, written) >= 0

    @contextmanager
    def _noting_faults(self) -> Iterator[None]:
        try:
            with suppress(BusyError), explained(self._database):
                yield
        except (BohmError, OSError, duckdb.Error) as error:
            (self._folder / "reserve").unlink(missing_ok=True)
            cause = f"Cannot write to {self._database}: {str(error).splitlines()[0]}"
            self.fault = self.fault or (str(error) if isinstance(error, BohmError) else cause)

    def _keep_flushing(self) -> None:
        while not self._closing.wait(FLUSH_SECONDS):
            is_due = self._hurry.is_set() or time.monotonic() > self._started + SEGMENT_SECONDS
            self._hurry.clear()
            if self._lines:
                self._flush()
            if is_due or self._size > SEGMENT_BYTES:
                self._start_segment()

    def _keep_folding(self) -> None:
        while not self._closing.wait(0.25) and not self.fault:
            # Listed before the open segment is looked up, so one that starts in between is not on the list.
            listed, open_segment = pending(self._database), self._segment
            if finished := [segment for segment in listed if segment != open_segment]:
                with self._noting_faults(), updated(self._database, patience=0) as connection:
                    connection.execute("SET threads = 1; UPDATE trace_format SET journal_open = true")
                    fold(connection, self._database, finished)
