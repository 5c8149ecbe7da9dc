"""One model's try at a request."""

import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial

import httpx2
import orjson

from bohm.endpoints.budget import BYTES_PER_TOKEN, Budget, Spend
from bohm.endpoints.client import TEMPLATE_TOKENS
from bohm.endpoints.faults import Fault
from bohm.endpoints.replies import Reply, TokenCounts, billed
from bohm.endpoints.secrets import Secrets
from bohm.proxy.chat import Chat
from bohm.proxy.ledger import BROKEN_OFF
from bohm.proxy.models import ServedModel
from bohm.proxy.streams import MAX_REPLY_BYTES, TOO_LARGE, EventReader
from bohm.records import Route, Step, now


class Attempt:
    """`outcome` stays None if the client leaves before there is one."""

    def __init__(self, model: ServedModel, chat: Chat, secrets: Secrets, budget: Budget | None) -> None:
        self.model, self._chat, self._secrets, self._budget = model, chat, secrets, budget
        self._transport = model.upstream.transport
        capped = bool(budget and budget.limits.keys() & {"tokens", "money"})
        cap_field = model.upstream.settings.max_tokens_field
        self._body = orjson.dumps(chat.body_for(model.tool, cap_field, capped=capped, counted=model.counts_streams))
        self.added_stream_options = chat.streams and model.counts_streams and "stream_options" not in chat.body
        self._cap = (chat.cap or model.tool.max_tokens) * chat.replies
        # No token is shorter than a byte, so bytes bound whatever the server has not counted.
        self._most = Spend.on_call(len(self._body) + TEMPLATE_TOKENS, self._cap, model.price)
        self.events = EventReader(partial(secrets.scrub_reply, request=self._body), chat.wants_usage)
        self.outcome: Reply | Fault | None = None
        self.status = 0  # HTTP's
        self.was_sent = False
        self._time, self.latency = now(), 0.0
        self._began, self._received = 0.0, 0

    @asynccontextmanager
    async def made(self) -> AsyncIterator[AsyncIterator[bytes] | None]:
        """Gives the events of a stream that has begun, or else None with the outcome set. Leaving cancels the call."""
        async with AsyncExitStack() as stack:
            await stack.enter_async_context(self.model.upstream.turn(len(self._body) / BYTES_PER_TOKEN + self._cap))
            if self._budget:
                await self._budget.hold(self._most)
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
    def _was_given_up(self) -> bool:
        """Such a call may have run to its end, and been billed."""
        return self.outcome is None or (isinstance(self.outcome, Fault) and self.outcome.kind == "stalled")

    @property
    def tokens(self) -> TokenCounts:
        match self.outcome:
            case Reply():
                return self.outcome.prompt_tokens, self.outcome.completion_tokens
            case Fault() if not (self.events.has_begun or self._was_given_up):
                sent, received = billed(self.outcome.raw)
                return sent or 0, received or 0
        return None, None

    @property
    def cost(self) -> float | None:
        sent, received = self.tokens
        if sent is None or received is None:
            return None
        return self.model.price.of(sent, received) if self.model.price else None if sent else 0.0

    @property
    def charged(self) -> Spend:
        if self._was_given_up:
            return self._most
        sent, received = self.tokens
        sent = len(self._body) if sent is None else sent
        return Spend.on_call(sent, min(self._cap, self._received) if received is None else received, self.model.price)

    def as_step(self, route: Route, driver: str, place: int, with_text: bool) -> Step:
        tool, (sent, received), why = self.model.tool, self.tokens, None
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
            prompt_tokens=sent,
            completion_tokens=received,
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
        content = bytearray()
        while piece := await self._transport.by(deadline, anext(pieces, b"")):
            content += piece
            if len(content) > MAX_REPLY_BYTES:
                raise Fault("junk", TOO_LARGE)
        self._received = len(content)
        self.outcome = self._transport.read(response, bytes(content), self._body)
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
            self._budget.settle(self._most, self.charged)
