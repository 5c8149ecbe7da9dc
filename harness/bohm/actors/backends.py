"""What can be called, and has its replies kept: a model at an endpoint, or something on this side of one."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from copy import copy
from dataclasses import astuple, dataclass
from typing import Any, Generic, NamedTuple, Self, TypeVar

import orjson

from bohm.endpoints.budget import Budget, Spend
from bohm.endpoints.client import Endpoint, Request
from bohm.endpoints.faults import Stopped, UnknownOutcome
from bohm.endpoints.prices import Tariff, Tariffs
from bohm.endpoints.replies import Reply, ReplyStatus
from bohm.endpoints.responses import read_stored
from bohm.endpoints.secrets import Secrets
from bohm.endpoints.settings import ModelSettings, Price
from bohm.functions import reported_costs
from bohm.identity import digest
from bohm.records import Billed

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


def bill(calls: Sequence[Exchange]) -> dict[str, Any]:
    """The fields of a record from which the cost of its calls follows."""
    fields = totals(calls, "prompt_tokens", "completion_tokens", "cost")
    if any(call.reply.billed for call in calls) and None not in (fields["prompt_tokens"], fields["completion_tokens"]):
        parts = zip(
            *(astuple(own) for call in calls if call.reply.prompt_tokens and (own := call.reply.bill)), strict=True
        )
        sums: list[Any] = [None if None in part else sum(part) for part in parts]
        fields["billed"] = Billed(*sums)
    return fields


class Wiring(NamedTuple):
    endpoints: Mapping[str, Endpoint]
    secrets: Secrets
    tariffs: Tariffs
    budget: Budget | None
    dearest: dict[str, float]  # by function, the most that a call has cost: what the next one holds of the budget


class Backend:
    endpoint: str | None = None
    tariff = Tariff()
    model: str
    identity: str  # changes whenever its replies could
    concurrency: int

    @property
    def price(self) -> Price | None:
        return self.tariff.in_a_run

    def encode(self, body: Body) -> bytes:
        return orjson.dumps(body)

    async def send(self, request: Request) -> Reply:
        """Raises UnknownOutcome where there is no reply to keep."""
        raise NotImplementedError

    def read(self, raw: str, status: ReplyStatus) -> Reply | None:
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
        self.tariff = wiring.tariffs[settings.endpoint, settings.model]
        self.identity = self._server.address.identity
        # The cap's name matters too: a server may ignore the one that it does not know.
        if (cap := self._server.settings.max_tokens_field) != "max_tokens":
            self.identity = digest(self.identity, cap)
        self.concurrency = self._server.settings.concurrency

    def encode(self, body: Body) -> bytes:
        return self._server.encode(body)

    async def send(self, request: Request) -> Reply:
        return await self._server.complete(request)

    def read(self, raw: str, status: ReplyStatus) -> Reply | None:
        return read_stored(raw, status)

    def stop(self, reason: str) -> None:
        self._server.stop(reason)


Invoke = Callable[[Body], Awaitable[tuple[str, ReplyStatus]]]


class PaidFailure(Exception):
    """A function failed after it had reported a cost. `bill` is to be stored, and `error` raised."""

    def __init__(self, error: UnknownOutcome, bill: Reply) -> None:
        self.error, self.bill = error, bill


class LocalBackend(Backend):
    """Calls `invoke`, a few at a time, and keeps what it gives free of keys and within the budget."""

    def __init__(self, model: str, identity: str, concurrency: int, wiring: Wiring, invoke: Invoke) -> None:
        self.model, self.identity, self.concurrency = model, identity, concurrency
        self._wiring, self._invoke = wiring, invoke
        self._slots, self._first = asyncio.Semaphore(concurrency), asyncio.Lock()
        self._stops: list[str] = []  # a list, so that the copies made by `invoking` share it

    def invoking(self, invoke: Invoke) -> Self:
        other = copy(self)
        other._invoke = invoke
        return other

    def stop(self, reason: str) -> None:
        self._stops.append(reason)

    async def send(self, request: Request) -> Reply:
        async with self._slots:
            # What a function costs is known only afterwards. Under a budget its first call goes alone, to show that.
            if self._wiring.budget and self.model not in self._wiring.dearest:
                async with self._first:
                    if self.model not in self._wiring.dearest:
                        return await self._call(request)
            return await self._call(request)

    async def _call(self, request: Request) -> Reply:
        if self._stops:
            raise Stopped(self._stops[0])
        budget, dearest = self._wiring.budget, self._wiring.dearest
        most = Spend(money=dearest.get(self.model, 0))
        if budget:
            await budget.hold(most, self.model)
        began = time.monotonic()
        with reported_costs() as costs:
            try:
                # Decoded afresh, so that a function may change its arguments.
                return self._reply(*await self._invoke(orjson.loads(request.body)), began, costs)
            except UnknownOutcome as error:
                if costs:
                    raise PaidFailure(error, self._reply(str(error), "error", began, costs)) from None
                raise
            finally:
                dearest[self.model] = max(dearest.get(self.model, 0), sum(costs))
                if budget:
                    budget.settle(most, Spend(money=sum(costs)))

    def _reply(self, text: str, status: ReplyStatus, began: float, costs: list[float]) -> Reply:
        text, secrets = text.encode(errors="replace").decode(), self._wiring.secrets
        text = secrets.scrub_message(text) if status == "error" else secrets.scrub(text)
        return Reply(text, status, text, latency=time.monotonic() - began, cost=sum(costs) if costs else None)
