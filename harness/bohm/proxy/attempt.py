"""One model's try at a request."""

import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from functools import cached_property, partial

import httpx2
import orjson

from bohm.endpoints.budget import BYTES_PER_TOKEN, NOTHING, Budget, Spend
from bohm.endpoints.faults import Fault
from bohm.endpoints.replies import Reply, without_completion
from bohm.endpoints.secrets import Secrets
from bohm.proxy.chat import Chat
from bohm.proxy.ledger import BROKEN_OFF
from bohm.proxy.models import ServedModel
from bohm.proxy.streams import MAX_REPLY_BYTES, TOO_LARGE, EventReader
from bohm.records import Route, Step, now

ATTACHMENT_TOKENS = 50_000  # about the most that any model bills for an image


class Attempt:
    """`outcome` stays None if the client leaves before there is one."""

    def __init__(self, model: ServedModel, chat: Chat, secrets: Secrets, budget: Budget | None) -> None:
        self.model, self._chat, self._secrets, self._budget = model, chat, secrets, budget
        self._transport = model.upstream.transport
        capped = bool(budget and budget.limits.keys() & {"tokens", "money"})
        cap_field = model.upstream.settings.max_tokens_field
        body = chat.body_for(model.tool, cap_field, capped=capped, counted=model.counts_streams)
        self._body, self._service_tier = orjson.dumps(body), body.get("service_tier")
        self.added_stream_options = chat.streams and model.counts_streams and "stream_options" not in chat.body
        self._cap = (chat.cap or model.tool.max_tokens) * chat.replies
        self.events = EventReader(partial(secrets.scrub_reply, request=self._body), chat.wants_usage)
        self.outcome: Reply | Fault | None = None
        self.status = 0  # HTTP's
        self.was_sent = False
        self._time, self.latency = now(), 0.0
        self._began, self._received = 0.0, 0

    @cached_property
    def _most(self) -> Spend:
        size = len(self._body) + ATTACHMENT_TOKENS * self._chat.attachments
        return self.model.tariff.most(size, self._cap, self._service_tier)

    @asynccontextmanager
    async def made(self) -> AsyncIterator[AsyncIterator[bytes] | None]:
        """Gives the events of a stream that has begun, or else None with the outcome set. Leaving cancels the call."""
        async with AsyncExitStack() as stack:
            if gate := self.model.upstream.gate:
                await gate.enter(0, len(self._body) / BYTES_PER_TOKEN + self._cap, lambda: False)
                stack.callback(gate.leave)
            if self._budget:
                await self._budget.hold(self._most, self.model.tool.model)
            self.was_sent, self._began = True, time.monotonic()
            stack.callback(self._settle)
            events = None
            try:
                deadline = self._transport.deadline()
                response = await self._transport.by(deadline, self._transport.forward(self._body))
                stack.push_async_callback(response.aclose)
                events = await self._begin(response, deadline)
            except Fault as fault:
                self.outcome = fault
            yield events

    @property
    def _may_have_run_on(self) -> bool:
        """Such a call may have run to its end, and been billed."""
        return self.outcome is None or (isinstance(self.outcome, Fault) and self.outcome.is_unanswered)

    @cached_property
    def used(self) -> Reply:
        """The tokens, once the attempt is over."""
        if isinstance(self.outcome, Reply):
            return self.model.tariff.billed(self.outcome)
        if self.outcome is None or self._may_have_run_on or self.events.has_begun:
            return Reply("")
        used = without_completion(self.outcome.raw)
        used.prompt_tokens, used.completion_tokens = used.prompt_tokens or 0, used.completion_tokens or 0
        return self.model.tariff.billed(used)

    @property
    def cost(self) -> float | None:
        return 0.0 if self.used.prompt_tokens == 0 else self.model.tariff.cost(self.used.bill)

    @cached_property
    def charged(self) -> Spend:
        if self._may_have_run_on:
            return self._most
        return self.model.tariff.charge(self.used, len(self._body), min(self._cap, self._received))

    def as_step(self, route: Route, driver: str, place: int, with_text: bool) -> Step:
        tool, why = self.model.tool, None
        if isinstance(fault := self.outcome, Fault):
            why = BROKEN_OFF if self.events.has_begun else fault.kind
            # A server's message may quote the request.
            why += f": {fault.message}" if with_text else f" ({self.status or 'no response'})"
        return Step(
            route_id=route.route_id,
            config_id=route.config_id,
            step=place,
            agent=driver,
            tool=tool.name,
            player=tool.name,
            error=why is not None,
            result=why,
            endpoint=tool.endpoint,
            model=tool.model,
            prompt_tokens=self.used.prompt_tokens,
            completion_tokens=self.used.completion_tokens,
            cost=self.cost,
            latency=self.latency,
            time=self._time,
        )

    async def _begin(self, response: httpx2.Response, deadline: float) -> AsyncIterator[bytes] | None:
        self.status, pieces = response.status_code, response.aiter_bytes()
        if self._chat.streams and response.is_success and "/json" not in response.headers.get("content-type", ""):
            first = b""
            while not (first or self.events.error or self.outcome):
                first = await self._next_events(pieces, deadline)
            if self.events.has_begun:
                return self._rest(first, pieces)
            self.outcome = self._stream_outcome()
            return None
        content = await self._transport.by(deadline, _whole(pieces))
        self._received = len(content)
        self.outcome = self._transport.read(self.status, content, response.headers, self._body)
        return None

    async def _next_events(self, pieces: AsyncIterator[bytes], deadline: float) -> bytes:
        piece = await self._transport.by(deadline, anext(pieces, b""))
        self._received += len(piece)
        events = self.events.feed(piece)
        if not piece:
            self.outcome = self._stream_outcome()
        return events

    async def _rest(self, first: bytes, pieces: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
        yield first
        try:
            while not (self.events.error or self.outcome):
                if events := await self._next_events(pieces, self._transport.deadline()):
                    yield events
            self.outcome = self.outcome or self._stream_outcome()
        except Fault as fault:
            self.outcome = self._stream_outcome() if self.events.is_finished else fault

    def _stream_outcome(self) -> Reply | Fault:
        if isinstance(outcome := self.events.outcome(), Fault):
            outcome.message = self._secrets.scrub_message(outcome.message)
        return outcome

    def _settle(self) -> None:
        self.latency = time.monotonic() - self._began
        if self.outcome is None and self.events.is_finished:  # clients hang up as soon as they have it all
            self.outcome = self._stream_outcome()
        if self._budget:
            self._budget.settle(self._most, NOTHING, in_doubt=self.charged)  # until its route is stored


async def _whole(pieces: AsyncIterator[bytes]) -> bytes:
    content = bytearray()
    async for piece in pieces:
        content += piece
        if len(content) > MAX_REPLY_BYTES:
            raise Fault("junk", TOO_LARGE)
    return bytes(content)
