"""A run in waves, for endpoints with `batch = true`.

A call that is not stored joins a batch, and its job stops. Once every job has got that far, the batches are submitted
and waited for, and their replies are stored. The jobs that are left then start again, as they would after a kill.
"""

import asyncio
import logging
import time
from collections import defaultdict
from dataclasses import dataclass, field
from secrets import token_hex

from bohm.actors.backends import Backend
from bohm.endpoints import batches
from bohm.endpoints.budget import Spend
from bohm.endpoints.client import Endpoint, Request
from bohm.endpoints.faults import Fault, Stopped, UnknownOutcome
from bohm.endpoints.prices import Tariff
from bohm.endpoints.replies import Reply
from bohm.present import counted
from bohm.records import BatchLine, BatchState
from bohm.store.collected import Collected, ReplyCache
from bohm.store.journal import Journal
from bohm.study.caller import Caller, Place
from bohm.study.members import Members
from bohm.study.parcel import OpenLines, Parcel
from bohm.study.tally import Tally

log = logging.getLogger(__name__)


@dataclass
class _Queue:
    """One model's batches."""

    parcels: list[Parcel] = field(default_factory=list)  # those of the present wave
    room: int | None = None  # for calls in a wave, once the server has said that it cannot queue more
    fruitless_waves: int = 0

    @property
    def calls(self) -> int:
        return sum(parcel.calls for parcel in self.parcels)

    def end_wave(self) -> None:
        if ended := [parcel for parcel in self.parcels if parcel.state.is_over]:
            endpoint, model = ended[0].endpoint, ended[0].state.model
            replies, trouble = sum(parcel.replies for parcel in ended), max(parcel.trouble for parcel in ended)
            self.fruitless_waves = 0 if replies else self.fruitless_waves + 1
            if self.fruitless_waves > endpoint.settings.retries:
                endpoint.give_up(model, f"Its batches bring no replies. {trouble}")
            elif trouble and not endpoint.stopped(model):
                log.info(f"Some calls to {model} brought no reply: {trouble}")
            if any(parcel.was_over_the_queue for parcel in ended):
                self.room = replies or max(self.calls // 2, 1)
            elif self.room:
                self.room *= 2
        self.parcels = [parcel for parcel in self.parcels if not parcel.state.is_over]


class BatchCaller(Caller):
    """It also collects the batches of earlier runs, whatever their endpoint's `batch` says now."""

    def __init__(
        self, members: Members, replies: ReplyCache, journal: Journal, tally: Tally, stored: Collected
    ) -> None:
        super().__init__(members, replies, journal.add, tally, stored.failed_problems())
        self._wiring, self._journal = members.wiring, journal
        self._lines, self._turn = OpenLines(), asyncio.Lock()
        self._queues: dict[tuple[str, str], _Queue] = defaultdict(_Queue)  # by endpoint and model
        self._rejected: dict[str, str] = {}  # the reasons, by call id
        self._held_back: str | None = None  # why the budget lets no more into this wave
        for line in stored.lines_out():
            self._lines.add(line)
        for state in stored.batches_out():
            same = {name: e for name, e in self._wiring.endpoints.items() if e.address.identity == state.server}
            if endpoint := same.get(state.endpoint) or next(iter(same.values()), None):
                self._open(state, endpoint)
            else:
                log.warning(
                    f"A batch for {state.model} is still out at what was endpoint {state.endpoint!r}. To collect what "
                    "it has cost, run the study with that endpoint as it was."
                )

    @property
    def _parcels(self) -> list[Parcel]:
        return [parcel for queue in self._queues.values() for parcel in queue.parcels]

    def progress(self) -> tuple[str, int, int]:
        """What is being waited for, and how many of its calls are done, of how many."""
        models = ", ".join(dict.fromkeys(parcel.state.model for parcel in self._parcels))
        calls = sum(parcel.calls for parcel in self._parcels)
        return f"calls in batches for {models}", min(sum(parcel.done for parcel in self._parcels), calls), calls

    def close(self) -> None:
        self._lines.close()
        if out := sum(bool(parcel.state.file_id) and not parcel.state.is_over for parcel in self._parcels):
            log.warning(f"Batches still out: {out}. They go on at the server, and `bohm run` collects them.")

    async def send(self, backend: Backend, place: Place, request: Request) -> Reply:
        if backend.endpoint:
            endpoint = self._wiring.endpoints[backend.endpoint]
            if reason := self._rejected.get(place.call_id):
                raise UnknownOutcome(reason, 1)
            async with self._turn:
                if endpoint.settings.batch and place.call_id not in self._lines:
                    await self._enqueue(endpoint, place, request)
            if place.call_id in self._lines:
                raise Stopped("it is in a batch")
        return await backend.send(request)

    async def _enqueue(self, endpoint: Endpoint, place: Place, request: Request) -> None:
        text, most = batches.request_line(place.call_id, request.body), request.most(batch=True)
        queue = self._queues[endpoint.name, place.model]
        if len(text) > batches.MAX_BYTES:
            raise UnknownOutcome(f"a request of {len(text):,} bytes does not fit in a batch")
        if reason := endpoint.stopped(place.model) or self._held_back:
            raise Stopped(reason)
        if queue.room and queue.calls >= queue.room:
            raise Stopped("the server's queue is full")
        if self._wiring.budget:
            try:
                await self._wiring.budget.hold_for_batch(most, place.model)
            except Stopped as stop:
                self._held_back = str(stop)  # or cheaper calls of later problems would use up what is left
                raise
        if not (queue.parcels and queue.parcels[-1].has_room_for(text)):
            at, server = endpoint.name, endpoint.address.identity
            state = BatchState(batch=token_hex(8), study=self._study, endpoint=at, server=server, model=place.model)
            self._open(state, endpoint)
        line = BatchLine(
            batch=queue.parcels[-1].state.batch,
            call_id=place.call_id,
            role=place.role,
            actor=place.actor,
            benchmark=place.benchmark,
            problem=place.problem,
            request=self.secrets.scrub(request.body.decode()),
            max_tokens=request.max_tokens,
            tokens=most.tokens,
            money=most.money,
        )
        queue.parcels[-1].add(line, text)

    def _open(self, state: BatchState, endpoint: Endpoint) -> None:
        parcel = Parcel(state, batches.BatchApi(endpoint), self._lines, self._journal, self._wiring.budget)
        self._queues[endpoint.name, state.model].parcels.append(parcel)
        self.fresh_batches.add(state.batch)

    async def resume(self) -> None:
        until = time.time() + batches.CREATION_SECONDS
        for queue in self._queues.values():
            for parcel in (parcel for parcel in queue.parcels if not parcel.state.batch_id):
                log.info("Looking for a batch that was being submitted when the last run ended.")
                await parcel.look_for(until)
            queue.parcels = [parcel for parcel in queue.parcels if not parcel.state.is_over]

    async def exchange(self) -> bool:
        """Submit the wave, and store what comes of it and of earlier batches. Says whether any jobs may now go on."""
        if self._held_back and self._parcels:
            log.info(f"{self._held_back} The rest waits for these batches. A lower max_tokens lets more go at once.")
        for parcel in self._parcels:
            await parcel.submit()
        if out := [parcel for parcel in self._parcels if parcel.state.batch_id]:
            log.info(
                f"Waiting for {counted(sum(parcel.calls for parcel in out), 'call')} in batches, for up to a day: "
                f"{', '.join(f'{parcel.state.model} ({parcel.state.batch_id})' for parcel in out)}. "
                "You can stop now; the same command picks them up."
            )
        await asyncio.gather(*(parcel.follow(self._deliver) for parcel in out))
        has_moved, self._held_back = any(parcel.state.is_over for parcel in self._parcels), None
        for queue in self._queues.values():
            queue.end_wave()
        return has_moved

    def _deliver(self, parcel: Parcel, line: BatchLine, outcome: Reply | Fault) -> Spend:
        at, model = parcel.state.endpoint, parcel.state.model
        place = Place(line.call_id, line.role, line.actor, line.benchmark, line.problem, at, model, line.batch)
        tariff = self._wiring.tariffs.get((parcel.endpoint.name, model), Tariff())
        request = Request(model, line.request.encode(), line.max_tokens, tariff)
        if isinstance(outcome, Reply):
            self.store(place, request, tariff.billed(outcome, batch=True))
        else:
            self.store_fault(place, tariff, outcome)
            if outcome.kind == "rejected":
                self._rejected[line.call_id] = outcome.message
        return request.charge(outcome, batch=True)
