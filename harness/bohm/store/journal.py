"""The writer of a run or a proxy. Records reach a journal at once, and the database whenever it is free."""

import logging
import os
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from io import FileIO
from pathlib import Path
from secrets import token_hex
from threading import Event, Lock, Thread

import duckdb

from bohm.errors import BohmError
from bohm.records import Record
from bohm.store.access import finish_journal, updated
from bohm.store.database import BusyError, create, explained
from bohm.store.segments import encode, fold, holding_journal, journal_folder, pending

SYNC_SECONDS = 0.1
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
        with suppress(BusyError), updated(database, PATIENCE_SECONDS / 3) as connection:
            connection.execute("UPDATE trace_format SET journal_open = true")
            fold(connection, database, pending(database))
        journal = Journal(database)
        try:
            yield journal
        finally:
            journal.close()


class Journal:
    """Once `fault` is set, nothing more can be stored, and the work should stop."""

    def __init__(self, database: Path) -> None:
        self.fault: str | None = None
        self._database, self._folder = database, journal_folder(database)
        self._unwritten: deque[bytes] = deque()
        self._segment: Path | None = None  # the one being written to
        self._file: FileIO | None = None
        self._turn, self._syncing, self._folding = Lock(), Lock(), Lock()
        self._closing, self._hurry = Event(), Event()
        # Given up when the disk fills, to make room for the replies that are still on their way.
        with suppress(OSError):
            (self._folder / "reserve").write_bytes(bytes(RESERVE_BYTES))
        self._threads = [Thread(target=work, daemon=True) for work in (self._keep_syncing, self._keep_folding)]
        for thread in self._threads:
            thread.start()

    def add(self, record: Record) -> None:
        """The system has the record at once, so that a kill cannot lose it. The disk has it within a moment."""
        with self._turn:
            self._unwritten.append(encode(record))
            self._write()

    def publish(self) -> None:
        """Have what was added so far reach the database file soon, and not only with the next full segment."""
        self._hurry.set()

    def sync(self, *, ending: bool = False) -> None:
        """Have what was added so far on the disk now. A segment that is full, or `ending`, is then ready to fold."""
        with self._syncing:
            with self._turn:
                if file := self._file:
                    ending |= file.tell() > SEGMENT_BYTES
                if ending:
                    self._file = self._segment = None
            if file:
                with self._noting_faults(), file if ending else nullcontext():
                    os.fsync(file.fileno())

    def catch_up(self) -> None:
        """Move what was added so far into the database now, unless another program has it open."""
        self.sync(ending=True)
        self._fold()

    def close(self) -> None:
        self._closing.set()
        for thread in self._threads:
            thread.join()
        (self._folder / "reserve").unlink(missing_ok=True)
        with self._turn:
            while self._write():
                pass
        self.sync(ending=True)
        with self._noting_faults(), updated(self._database, PATIENCE_SECONDS) as connection:
            finish_journal(connection, self._database)
        if pending(self._database):
            cause = "has no room" if self.fault else "is open in another program"
            log.warning(
                f"{self._database} {cause}, so the newest results wait in {self._folder}. Keep the two together: "
                "every bohm command sees them, and the first that can makes them one file."
            )

    def _write(self) -> bool:
        """Write the waiting lines, keeping any that did not fit. Says whether one was written."""
        waiting = len(self._unwritten)
        try:
            while self._unwritten:
                if self._file is None:
                    self._segment = self._folder / f"{time.time_ns()}-{token_hex(4)}.rows"
                    self._file = FileIO(self._segment, "a")
                rest = self._unwritten[0]
                while rest:
                    rest = rest[self._file.write(rest) :]
                self._unwritten.popleft()
        except OSError as error:
            self._file = None  # nothing may follow a torn line
            with self._noting_faults():
                raise error
        return len(self._unwritten) < waiting

    @contextmanager
    def _noting_faults(self) -> Iterator[None]:
        try:
            with suppress(BusyError), explained(self._database):
                yield
        except (BohmError, OSError, duckdb.Error) as error:
            (self._folder / "reserve").unlink(missing_ok=True)
            cause = f"Cannot write to {self._database}: {str(error).splitlines()[0]}"
            self.fault = self.fault or (str(error) if isinstance(error, BohmError) else cause)

    def _keep_syncing(self) -> None:
        started = time.monotonic()
        while not self._closing.wait(SYNC_SECONDS):
            if ending := self._hurry.is_set() or time.monotonic() > started + SEGMENT_SECONDS:
                started = time.monotonic()
                self._hurry.clear()
            self.sync(ending=ending)

    def _keep_folding(self) -> None:
        while not self._closing.wait(0.25) and not self.fault:
            self._fold()

    def _fold(self) -> None:
        with self._folding:
            # Listed before the open segment is looked up, so one that starts in between is not on the list.
            listed, open_segment = pending(self._database), self._segment
            if finished := [segment for segment in listed if segment != open_segment]:
                with self._noting_faults(), updated(self._database, patience=0) as connection:
                    connection.execute("SET threads = 1; UPDATE trace_format SET journal_open = true")
                    fold(connection, self._database, finished)
