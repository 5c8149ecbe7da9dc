"""What can be called, and has its replies kept: a model at an endpoint, or something on this side of one."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, Self, TypeVar

import orjson

from bohm.endpoints.budget import Budget, Spend
from bohm.endpoints.client import Endpoint, Request
from bohm.endpoints.faults import Stopped
from bohm.endpoints.replies import Reply, Status
from bohm.endpoints.responses import read_stored
from bohm.endpoints.secrets import Secrets
from bohm.endpoints.settings import ModelSettings, Price
from bohm.functions import reported_costs
from bohm.identity import digest

Body = dict[str, Any]
_Settings = TypeVar("_Settings", covariant=True)


class Exchange(NamedTuple):
    """A call and its reply."""

    id: str
    body: Body
    reply: Reply
    is_new: bool = True  # made just now, and not found in the store
    follows_up: bool = False  # whether a model's conversation may be taken up again

    @property
    def stem(self) -> str:
        """Its id in every repeat, to build the ids of the calls that follow from it."""
        return self.id.partition(".")[0]


# Gives the stored call for a request body, making it first if there is none.
Ask = Callable[[Body], Awaitable[Exchange]]


def totals(calls: Sequence[Exchange], *fields: str) -> dict[str, Any]:
    """What some calls took together. A field that is unknown for one of them is unknown."""
    columns = {field: [getattr(call.reply, field) for call in calls] for field in fields}
    return {field: None if None in values else sum(values) for field, values in columns.items()}


class Wiring(NamedTuple):
    endpoints: Mapping[str, Endpoint]
    secrets: Secrets
    prices: Mapping[tuple[str, str], Price | None]  # by endpoint and model
    budget: Budget | None


class Backend:
    endpoint: str | None = None
    price: Price | None = None
    model: str
    identity: str  # changes whenever its replies could
    concurrency: int

    def encode(self, body: Body) -> bytes:
        return orjson.dumps(body)

    async def send(self, request: Request) -> Reply:
        """Raises UnknownOutcome where there is no reply to keep."""
        raise NotImplementedError

    def read(self, raw: str, status: Status) -> Reply | None:
        """The reply again, from what was stored of it. None if it should never have been stored."""
        return Reply(raw, status, raw)

    def stop(self, reason: str) -> None:
        """Start no more calls."""
        raise NotImplementedError

    def invoking(self, invoke: "Invoke") -> Self:
        """The same backend, with its limits, for a call that needs more than its body. A model has no use for it."""
        raise NotImplementedError

    async def close(self) -> None:
        pass


@dataclass(frozen=True, eq=False)
class Member(Generic[_Settings]):
    """A driver, tool or judge of a study, connected to whatever it calls."""

    name: str
    actor: _Settings
    backend: Backend | None
    identity: str  # changes whenever its replies could


class ModelBackend(Backend):
    def __init__(self, settings: ModelSettings, wiring: Wiring) -> None:
        self._server = wiring.endpoints[settings.endpoint]
        self.endpoint, self.model = settings.endpoint, settings.model
        self.price = wiring.prices[settings.endpoint, settings.model]
        self.identity = self._server.address.identity
        # The cap's name matters too: a server may ignore the one that it does not know.
        if (cap := self._server.settings.max_tokens_field) != "max_tokens":
            self.identity = digest(self.identity, cap)
        self.concurrency = self._server.settings.concurrency

    def encode(self, body: Body) -> bytes:
        return self._server.encode(body)

    async def send(self, request: Request) -> Reply:
        return await self._server.complete(request)

    def read(self, raw: str, status: Status) -> Reply | None:
        return read_stored(raw, status)

    def stop(self, reason: str) -> None:
        self._server.stop(reason)


Invoke = Callable[[Body], Awaitable[tuple[str, Status]]]


class LocalBackend(Backend):
    """Calls `invoke`, a few at a time, and keeps what it gives free of keys and within the budget."""

    def __init__(self, model: str, identity: str, concurrency: int, wiring: Wiring, invoke: Invoke) -> None:
        self.model, self.identity, self.concurrency = model, identity, concurrency
        self._wiring, self._invoke = wiring, invoke
        self._slots = asyncio.Semaphore(concurrency)
        # Lists, so that the copies made by `invoking` share them.
        self._stops: list[str] = []
        self._dearest = [0.0]

    def invoking(self, invoke: Invoke) -> Self:
        other = copy(self)
        other._invoke = invoke
        return other

    def stop(self, reason: str) -> None:
        self._stops.append(reason)

    async def send(self, request: Request) -> Reply:
        budget, secrets = self._wiring.budget, self._wiring.secrets
        async with self._slots:
            if self._stops:
                raise Stopped(self._stops[0])
            # What a function costs is known only afterwards, so its dearest call so far stands in.
            most = Spend(money=self._dearest[0])
            if budget:
                await budget.hold(most)
            began = time.monotonic()
            with reported_costs() as costs:
                try:
                    # Decoded afresh, so that a function may change its arguments.
                    text, status = await self._invoke(orjson.loads(request.body))
                finally:
                    self._dearest[0] = max(self._dearest[0], sum(costs))
                    if budget:
                        budget.settle(most, Spend(money=sum(costs)))
        text = text.encode(errors="replace").decode()
        text = secrets.scrub_message(text) if status == "error" else secrets.scrub(text)
        return Reply(text, status, text, latency=time.monotonic() - began, cost=sum(costs) if costs else None)
