"""One batch, from its first line to its stored results. A kill at any step submits nothing twice and loses nothing."""

import asyncio
import logging
import pickle
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import timedelta
from tempfile import TemporaryFile
from typing import IO, Any

from openai.types import Batch

from bohm.endpoints import batches
from bohm.endpoints.batches import BatchApi, ResultLine, batch_trouble, is_refusal, result_lines
from bohm.endpoints.budget import NOTHING, Budget, Spend
from bohm.endpoints.faults import Fault, Stopped, UnknownOutcome
from bohm.endpoints.replies import Reply
from bohm.records import BatchLine, BatchState, now
from bohm.store.journal import Journal

POLL_SECONDS = 0.2, 60.0  # the shortest and the longest pause; it grows with the wait
KEPT_FOR = timedelta(days=31)  # by when a provider has deleted a batch's results

log = logging.getLogger(__name__)


class OpenLines:
    """The calls that are in a batch and have no result yet. They are in a temporary file, so memory does not grow."""

    def __init__(self) -> None:
        self._file = sqlite3.connect("")
        self._file.executescript("CREATE TABLE lines (call_id, batch, line, PRIMARY KEY (call_id, batch))")

    def __contains__(self, call_id: str) -> bool:
        return bool(self._file.execute("SELECT 1 FROM lines WHERE call_id = ?", [call_id]).fetchone())

    def add(self, line: BatchLine) -> None:
        self._file.execute("REPLACE INTO lines VALUES (?, ?, ?)", [line.call_id, line.batch, pickle.dumps(line)])

    def of(self, batch: str) -> Iterator[BatchLine]:
        return (pickle.loads(line) for (line,) in self._file.execute("SELECT line FROM lines WHERE batch = ?", [batch]))

    def take(self, batch: str, call_id: str) -> BatchLine | None:
        rows = self._file.execute("DELETE FROM lines WHERE call_id = ? AND batch = ? RETURNING line", [call_id, batch])
        return next((pickle.loads(line) for (line,) in rows.fetchall()), None)

    def drop(self, batch: str) -> None:
        self._file.execute("DELETE FROM lines WHERE batch = ?", [batch])

    def close(self) -> None:
        self._file.close()


# Stores what a line came to, and gives what a budget counts for it.
Deliver = Callable[["Parcel", BatchLine, Reply | Fault], Spend]


class Parcel:
    """Where it cannot be sent or followed, its model is given up for the rest of the run."""

    def __init__(
        self, state: BatchState, api: BatchApi, lines: OpenLines, journal: Journal, budget: Budget | None
    ) -> None:
        self.state, self.endpoint = state, api.endpoint
        self._api, self._lines, self._journal, self._budget = api, lines, journal, budget
        self.file: IO[bytes] | None = None  # until it is submitted
        self.calls = sum(1 for _ in lines.of(state.batch)) if state.file_id else 0
        self.done = self.replies = 0
        self.trouble = ""  # why some calls brought no reply
        self.was_over_the_queue = False

    def add(self, line: BatchLine, text: bytes) -> None:
        self.file = self.file or TemporaryFile()  # noqa: SIM115
        self.file.write(text)
        self._lines.add(line)
        self.calls += 1

    def has_room_for(self, text: bytes) -> bool:
        return bool(self.file and self.calls < batches.MAX_LINES and self.file.tell() + len(text) <= batches.MAX_BYTES)

    async def submit(self) -> None:
        if not (file := self.file):
            return
        with self._giving_up():
            try:
                await self._upload(file)
            except (Fault, Stopped):
                self._finish()
                raise
            try:
                self._record(batch_id=await self._api.create(self.state.batch, self.state.file_id))
            except Fault as fault:
                if is_refusal(fault):
                    self._finish()
                raise

    async def _upload(self, file: IO[bytes]) -> None:
        with file:
            self.file = None
            self._check_that_it_may_go()
            file_id = await self._api.upload(self.state.batch, file)
        for line in self._lines.of(self.state.batch):
            self._journal.add(line)
        self._record(file_id=file_id)
        self._journal.sync()  # the server may soon have a batch that only this record leads to
        self._check_that_it_may_go()

    def _check_that_it_may_go(self) -> None:
        if reason := self._journal.fault or self.endpoint.stopped(self.state.model):
            raise Stopped(reason)

    async def look_for(self, until: float) -> None:
        """Find out whether it was created, where a run ended before the server had said so."""
        with self._giving_up():
            if found := await self._api.find(self.state.file_id, until):
                self._record(batch_id=found)
            else:
                self._finish()

    async def follow(self, deliver: Deliver) -> None:
        with self._giving_up():
            try:
                batch = await self._ended()
            except Fault as fault:
                if fault.status != 404:
                    raise
                if now() < self.state.time + KEPT_FOR:
                    raise UnknownOutcome("The server does not know it. Use the key that it was sent with.") from None
                self._finish(may_be_billed=True)
            else:
                await self._collect(batch, deliver)

    async def _ended(self) -> Batch:
        began, (shortest, longest) = time.monotonic(), POLL_SECONDS
        while (batch := await self._api.retrieve(self.state.batch_id or "")).status not in batches.ENDED:
            if counts := batch.request_counts:
                self.done = (counts.completed or 0) + (counts.failed or 0)
            await self.endpoint.pause(min(max(shortest, (time.monotonic() - began) / 10), longest))
        return batch

    async def _collect(self, batch: Batch, deliver: Deliver) -> None:
        may_be_billed = batch.status == "completed"  # the lines that have no result
        for file_id in filter(None, (batch.output_file_id, batch.error_file_id)):
            with TemporaryFile() as file:
                if not await self._api.download(file_id, file):
                    log.warning(f"The server has deleted results of batch {batch.id}, so they are asked for again.")
                    may_be_billed = True
                for result in result_lines(file):
                    self._take(result, deliver)
                    await asyncio.sleep(0)  # a moment at which to be interrupted
        for error in (batch.errors.data or ()) if batch.errors else ():
            self.was_over_the_queue |= error.code == "token_limit_exceeded"
            self._read(ResultLine("", 0, error.to_json().encode()))
        self.done = self.calls
        self._finish(may_be_billed)

    def _take(self, result: ResultLine, deliver: Deliver) -> None:
        if line := self._lines.take(self.state.batch, result.call_id):
            outcome = self._read(result, line.request.encode(), line.max_tokens)
            if isinstance(outcome, Reply):
                self.replies += 1
            real = deliver(self, line, outcome) if result.status or isinstance(outcome, Reply) else NOTHING
            if self._budget:
                self._budget.settle_for_batch(_most(line), real)

    def _read(self, result: ResultLine, request: bytes = b"", cap: int = 0) -> Reply | Fault:
        outcome = self.endpoint.transport.read(result.status or 400, result.body, {}, request, cap)
        if isinstance(outcome, Fault):
            self.trouble = outcome.message if result.status else outcome.message.removeprefix("HTTP 400: ")
            if outcome.kind == "fatal":
                self.endpoint.give_up(self.state.model, self.trouble)
        return outcome

    def _record(self, **news: Any) -> None:
        self.state = replace(self.state, **news, time=now())
        if self.state.file_id:
            self._journal.add(self.state)

    def _finish(self, may_be_billed: bool = False) -> None:
        """The calls that have no result are free to be asked again."""
        if self._budget:
            most = sum(map(_most, self._lines.of(self.state.batch)), NOTHING)
            self._budget.settle_for_batch(most, in_doubt=most if may_be_billed else NOTHING)
        self._lines.drop(self.state.batch)
        self._record(is_over=True)

    @contextmanager
    def _giving_up(self) -> Iterator[None]:
        try:
            yield
        except Stopped:
            pass
        except (Fault, UnknownOutcome) as error:
            cause = batch_trouble(error) if isinstance(error, Fault) else str(error)
            self.endpoint.give_up(self.state.model, f"Batch {self.state.batch_id or 'not sent'}: {cause}")


def _most(line: BatchLine) -> Spend:
    return Spend(1, line.tokens, line.money)
