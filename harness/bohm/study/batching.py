"""A run in waves, for endpoints with `batch = true`.

A call that is not stored joins a batch, and its job stops. Once every job has got that far, the batches are submitted
and waited for, and their replies are stored. The jobs that are left then start again, as they would after a kill.
"""

import asyncio
import logging
import pickle
import sqlite3
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import timedelta
from secrets import token_hex
from tempfile import TemporaryFile
from typing import IO, Any

from openai.types import Batch

from bohm.actors.backends import Backend
from bohm.endpoints import batches
from bohm.endpoints.batches import BatchApi, ResultLine, batch_trouble, is_refusal, request_line, result_lines
from bohm.endpoints.budget import NOTHING, Spend
from bohm.endpoints.client import Request
from bohm.endpoints.faults import Fault, Stopped, UnknownOutcome
from bohm.endpoints.prices import Tariff
from bohm.endpoints.replies import Reply
from bohm.present import counted
from bohm.records import BatchLine, BatchState, now
from bohm.store.collected import Collected, ReplyCache
from bohm.store.journal import Journal
from bohm.study.caller import Caller, Place
from bohm.study.members import Members
from bohm.study.tally import Tally

POLL_SECONDS = 0.2, 60.0  # the shortest and the longest pause; it grows with the wait
KEPT_FOR = timedelta(days=31)  # by when a provider has deleted a batch's results
_QUEUE_IS_FULL = "token_limit_exceeded"

log = logging.getLogger(__name__)


class _Lines:
    """The calls that are in a batch or about to be. They are kept in a temporary file, so memory does not grow."""

    def __init__(self) -> None:
        self.file = sqlite3.connect("")
        self.file.executescript("CREATE TABLE lines (call_id, batch, line, PRIMARY KEY (call_id, batch))")

    def __contains__(self, call_id: str) -> bool:
        return bool(self.file.execute("SELECT 1 FROM lines WHERE call_id = ?", [call_id]).fetchone())

    def add(self, line: BatchLine) -> None:
        self.file.execute("REPLACE INTO lines VALUES (?, ?, ?)", [line.call_id, line.batch, pickle.dumps(line)])

    def of(self, batch: str) -> Iterator[BatchLine]:
        return (pickle.loads(line) for (line,) in self.file.execute("SELECT line FROM lines WHERE batch = ?", [batch]))

    def take(self, batch: str, call_id: str) -> BatchLine | None:
        taking = "DELETE FROM lines WHERE call_id = ? AND batch = ? RETURNING line"
        return next((pickle.loads(line) for (line,) in self.file.execute(taking, [call_id, batch]).fetchall()), None)

    def drop(self, batch: str) -> None:
        self.file.execute("DELETE FROM lines WHERE batch = ?", [batch])


@dataclass
class _Parcel:
    """One batch. It has a `file` until it is submitted."""

    state: BatchState
    api: BatchApi
    file: IO[bytes] | None = None
    calls: int = 0
    done: int = 0  # by the server's count


@dataclass
class _Queue:
    """One model's batches."""

    filling: _Parcel | None = None
    room: int | None = None  # for calls in a wave, once the server has said that it cannot queue more
    fruitless_waves: int = 0
    # Of the present wave:
    calls: int = 0
    replies: int = 0
    was_full: bool = False
    trouble: str = ""


class BatchCaller(Caller):
    """It also collects the batches of earlier runs, whatever their endpoint's `batch` says now."""

    def __init__(
        self, members: Members, replies: ReplyCache, journal: Journal, tally: Tally, stored: Collected
    ) -> None:
        super().__init__(members, replies, journal.add, tally, stored.failed_problems(members.study.name))
        self._wiring, self._journal = members.wiring, journal
        self._apis = {name: BatchApi(endpoint) for name, endpoint in members.wiring.endpoints.items()}
        self._lines, self._turn = _Lines(), asyncio.Lock()
        self._parcels: list[_Parcel] = []
        self._queues: dict[tuple[str, str], _Queue] = defaultdict(_Queue)
        self._rejected: dict[str, str] = {}  # the reasons, by call id
        self._held_back: str | None = None  # why the budget lets no more into this wave
        for line in stored.lines_out(self._study):
            self._lines.add(line)
        for state in stored.batches_out(self._study):
            self._take_up(state)

    def _take_up(self, state: BatchState) -> None:
        same = [name for name, api in self._apis.items() if api.endpoint.address.identity == state.server]
        if same:
            api = self._apis[state.endpoint if state.endpoint in same else same[0]]
            self._parcels.append(_Parcel(state, api, calls=sum(1 for _ in self._lines.of(state.batch))))
        else:
            log.warning(
                f"A batch for {state.model} is still out at what was endpoint {state.endpoint!r}. To collect what it "
                "has cost, run the study with that endpoint as it was."
            )

    def progress(self) -> tuple[str, int, int]:
        """What is being waited for, and how many of its calls are done, of how many."""
        done, calls = (sum(getattr(parcel, count) for parcel in self._parcels) for count in ("done", "calls"))
        models = ", ".join(dict.fromkeys(parcel.state.model for parcel in self._parcels))
        return f"calls in batches for {models}", min(done, calls), calls

    def close(self) -> None:
        self._lines.file.close()
        for parcel in self._parcels:
            if parcel.file:
                parcel.file.close()
        if out := sum(not (parcel.file or parcel.state.is_over) for parcel in self._parcels):
            log.warning(f"Batches still out: {out}. They go on at the server, and `bohm run` collects them.")

    async def send(self, backend: Backend, place: Place, request: Request) -> Reply:
        if not backend.endpoint:
            return await backend.send(request)
        api, queue = self._apis[backend.endpoint], self._queues[backend.endpoint, backend.model]
        async with self._turn:
            if reason := self._rejected.get(place.call_id):
                raise UnknownOutcome(reason, 1)
            if place.call_id in self._lines:
                raise Stopped("it is in a batch")
            if api.endpoint.settings.batch:
                await self._enqueue(api, queue, place, request)
                raise Stopped("it is in a batch")
        return await backend.send(request)

    async def _enqueue(self, api: BatchApi, queue: _Queue, place: Place, request: Request) -> None:
        text, most = request_line(place.call_id, request.body), request.most(batch=True)
        if len(text) > batches.MAX_BYTES:
            raise UnknownOutcome(f"a request of {len(text):,} bytes does not fit in a batch")
        if reason := api.endpoint.stopped(place.model) or self._held_back:
            raise Stopped(reason)
        if queue.calls == queue.room:
            raise Stopped("the server's queue is full")
        if self._wiring.budget:
            try:
                await self._wiring.budget.hold_for_batch(most)
            except Stopped as stop:
                self._held_back = str(stop)  # or cheaper calls of later problems would use up what is left
                raise
        parcel = self._with_room_for(len(text), api, queue, place.model)
        assert parcel.file
        parcel.file.write(text)
        parcel.calls, queue.calls = parcel.calls + 1, queue.calls + 1
        self._lines.add(
            BatchLine(
                **{name: getattr(place, name) for name in ("call_id", "role", "actor", "benchmark", "problem")},
                batch=parcel.state.batch,
                request=self.secrets.scrub(request.body.decode()),
                max_tokens=request.max_tokens,
                tokens=most.tokens,
                money=most.money,
            )
        )

    def _with_room_for(self, size: int, api: BatchApi, queue: _Queue, model: str) -> _Parcel:
        last = queue.filling
        if last and last.file and last.calls < batches.MAX_LINES and last.file.tell() + size <= batches.MAX_BYTES:
            return last
        at, server = api.endpoint.name, api.endpoint.address.identity
        state = BatchState(batch=token_hex(8), study=self._study, endpoint=at, server=server, model=model, file_id="")
        queue.filling = _Parcel(state, api, TemporaryFile())  # noqa: SIM115  (closed when it is submitted)
        self._parcels.append(queue.filling)
        return queue.filling

    async def resume(self) -> None:
        """Find out whether a batch was created, where a kill came before the server's answer."""
        until = time.time() + batches.CREATION_SECONDS
        for parcel in (parcel for parcel in self._parcels if not parcel.state.batch_id):
            log.info("Looking for a batch that was being submitted when the last run ended.")
            with self._giving_up(parcel):
                found = await parcel.api.find(parcel.state.file_id, until)
                if found:
                    self._record(parcel, batch_id=found)
                else:
                    self._finish(parcel)
        self._parcels = [parcel for parcel in self._parcels if not parcel.state.is_over]

    async def exchange(self) -> bool:
        """Submit the wave, and store what comes of it and of earlier batches. Says whether any jobs may now go on."""
        if not self._parcels:
            return False
        if self._held_back:
            log.info(f"{self._held_back} The rest waits for these batches. A lower max_tokens lets more go at once.")
        for parcel in self._parcels:
            if parcel.file:
                with self._giving_up(parcel):
                    await self._submit(parcel, parcel.file)
        if out := [parcel for parcel in self._parcels if parcel.state.batch_id]:
            log.info(
                f"Waiting for {counted(sum(parcel.calls for parcel in out), 'call')} in batches, for up to a day: "
                f"{', '.join(f'{parcel.state.model} ({parcel.state.batch_id})' for parcel in out)}. "
                "You can stop now; the same command picks them up."
            )
        await asyncio.gather(*map(self._follow, out))
        has_moved = any(parcel.state.is_over for parcel in self._parcels)
        self._parcels = [parcel for parcel in self._parcels if not parcel.state.is_over]
        self._held_back = None
        self._queues.update({at: self._next_wave(*at, queue) for at, queue in self._queues.items()})
        return has_moved

    async def _submit(self, parcel: _Parcel, file: IO[bytes]) -> None:
        api, name = parcel.api, parcel.state.batch
        try:
            with file:
                self._go_on_with(parcel)
                file_id = await api.upload(name, file)
        except (Fault, Stopped):
            self._release(parcel)
            raise
        finally:
            parcel.file = None
        for line in self._lines.of(name):
            self._keep(line)
        self._record(parcel, file_id=file_id)
        self._journal.sync()  # from here on, the server may have a batch that only this record leads to
        try:
            self._go_on_with(parcel)
        except Stopped:
            self._finish(parcel)
            raise
        try:
            self._record(parcel, batch_id=await api.create(name, file_id))
        except Fault as fault:
            if is_refusal(fault):
                self._finish(parcel)
            raise

    def _go_on_with(self, parcel: _Parcel) -> None:
        if reason := self._journal.fault or parcel.api.endpoint.stopped(parcel.state.model):
            raise Stopped(reason)

    async def _follow(self, parcel: _Parcel) -> None:
        api, began, (shortest, longest) = parcel.api, time.monotonic(), POLL_SECONDS
        with self._giving_up(parcel):
            try:
                while (batch := await api.retrieve(parcel.state.batch_id or "")).status not in batches.ENDED:
                    counts = batch.request_counts
                    parcel.done = (counts.completed or 0) + (counts.failed or 0) if counts else 0
                    await api.endpoint.pause(min(max(shortest, (time.monotonic() - began) / 10), longest))
            except Fault as fault:
                if fault.status != 404:
                    raise
                if now() < parcel.state.time + KEPT_FOR:
                    raise UnknownOutcome("The server does not know it. Use the key that it was sent with.") from None
                self._finish(parcel, may_be_billed=True)
            else:
                await self._collect(parcel, batch)

    async def _collect(self, parcel: _Parcel, batch: Batch) -> None:
        self.fresh_batches.add(parcel.state.batch)
        queue, may_be_billed = self._queue_of(parcel), batch.status == "completed"
        for file_id in filter(None, (batch.output_file_id, batch.error_file_id)):
            with TemporaryFile() as file:
                try:
                    await parcel.api.download(file_id, file)
                except Fault as fault:
                    if fault.status != 404:
                        raise
                    log.warning(f"The server has deleted results of batch {batch.id}, so they are asked for again.")
                    may_be_billed = True
                    continue
                for result in result_lines(file):
                    self._take(parcel, result)
                    await asyncio.sleep(0)  # a moment at which to be interrupted
        for error in (batch.errors.data or ()) if batch.errors else ():
            queue.was_full |= error.code == _QUEUE_IS_FULL
            self._read(parcel, ResultLine("", 0, error.to_json().encode()))
        parcel.done = parcel.calls
        self._finish(parcel, may_be_billed)

    def _take(self, parcel: _Parcel, result: ResultLine) -> None:
        state, budget = parcel.state, self._wiring.budget
        if not (line := self._lines.take(state.batch, result.call_id)):
            return
        place = Place(line.call_id, line.role, line.actor, line.benchmark, line.problem, state.endpoint, state.model)
        place = place._replace(batch=state.batch)
        tariff = self._wiring.tariffs.get((parcel.api.endpoint.name, state.model), Tariff())
        request = Request(state.model, line.request.encode(), line.max_tokens, tariff)
        outcome = self._read(parcel, result, request.body, request.max_tokens)
        if isinstance(outcome, Reply):
            self.store(place, request, tariff.billed(outcome, batch=True))
            self._queue_of(parcel).replies += 1
        elif result.status:
            self.store_fault(place, tariff, outcome)
            if outcome.kind == "rejected":
                self._rejected[line.call_id] = outcome.message
        if budget:
            was_run = result.status or isinstance(outcome, Reply)
            budget.settle_for_batch(_most(line), request.charge(outcome, batch=True) if was_run else NOTHING)

    def _read(self, parcel: _Parcel, result: ResultLine, request: bytes = b"", cap: int = 0) -> Reply | Fault:
        endpoint = parcel.api.endpoint
        outcome = endpoint.transport.read(result.status or 400, result.body, {}, request, cap)
        if isinstance(outcome, Fault):
            message = outcome.message if result.status else outcome.message.removeprefix("HTTP 400: ")
            self._queue_of(parcel).trouble = message
            if outcome.kind == "fatal":
                endpoint.give_up(parcel.state.model, message)
        return outcome

    def _next_wave(self, endpoint: str, model: str, last: _Queue) -> _Queue:
        server = self._apis[endpoint].endpoint
        fruitless = 0 if last.replies else last.fruitless_waves + bool(last.calls)
        if fruitless > server.settings.retries:
            server.give_up(model, f"Its batches bring no replies. {last.trouble}")
        elif last.trouble and not server.stopped(model):
            log.info(f"Some calls to {model} brought no reply: {last.trouble}")
        if last.was_full:
            return _Queue(room=last.replies or max(last.calls // 2, 1), fruitless_waves=fruitless)
        return _Queue(room=last.room and 2 * last.room, fruitless_waves=fruitless)

    def _queue_of(self, parcel: _Parcel) -> _Queue:
        return self._queues[parcel.api.endpoint.name, parcel.state.model]

    def _record(self, parcel: _Parcel, **news: Any) -> None:
        parcel.state = replace(parcel.state, **news, time=now())
        self._keep(parcel.state)

    def _finish(self, parcel: _Parcel, may_be_billed: bool = False) -> None:
        self._release(parcel, may_be_billed)
        self._record(parcel)

    def _release(self, parcel: _Parcel, may_be_billed: bool = False) -> None:
        """The calls that have no result are free to be asked again."""
        if budget := self._wiring.budget:
            most = sum(map(_most, self._lines.of(parcel.state.batch)), NOTHING)
            budget.settle_for_batch(most, in_doubt=most if may_be_billed else NOTHING)
        self._lines.drop(parcel.state.batch)
        parcel.state = replace(parcel.state, is_over=True)

    @contextmanager
    def _giving_up(self, parcel: _Parcel) -> Iterator[None]:
        """Where a batch cannot be sent or followed, its model is left alone for the rest of the run."""
        try:
            yield
        except Stopped:
            pass
        except (Fault, UnknownOutcome) as error:
            cause = batch_trouble(error) if isinstance(error, Fault) else str(error)
            parcel.api.endpoint.give_up(parcel.state.model, f"Batch {parcel.state.batch_id or 'not sent'}: {cause}")


def _most(line: BatchLine) -> Spend:
    return Spend(1, line.tokens, line.money)
