"""An endpoint as a study uses it: calls that wait their turn, are retried, and stop when that is pointless."""

import asyncio
import random
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, TypeVar

import orjson
import tenacity

from bohm.endpoints.address import Address
from bohm.endpoints.budget import BYTES_PER_TOKEN, NOTHING, Budget, Spend
from bohm.endpoints.faults import RETRIED, Fault, Stopped, UnknownOutcome
from bohm.endpoints.gate import Gate
from bohm.endpoints.prices import Tariff
from bohm.endpoints.replies import Reply, without_completion
from bohm.endpoints.secrets import Secrets
from bohm.endpoints.settings import EndpointSettings

if TYPE_CHECKING:
    from bohm.endpoints.transport import Transport

FIRST_WAIT, LONGEST_BACKOFF = 0.25, 15.0
# A model that has never answered is more likely misspelt or switched off than having a bad minute.
RETRIES_BEFORE_ANY_ANSWER = 5
# One bad problem should not stop a model, so it must fail on several.
PROBLEMS_TO_STOP = 3

_WORTH_RETRYING = tenacity.retry_if_exception(lambda error: isinstance(error, Fault) and error.kind in RETRIED)
_Value = TypeVar("_Value")


@dataclass(slots=True)
class Request:
    model: str
    body: bytes
    max_tokens: int
    tariff: Tariff
    priority: int = 0  # which is also what tells one problem from another
    on_fault: Callable[[Fault], None] = lambda fault: None
    # Problems that failed in earlier runs come up first, and must not stop a model that can answer the rest.
    failed_before: bool = False
    service_tier: object = None
    attempts: int = 0

    def most(self, batch: bool = False) -> Spend:
        return self.tariff.most(len(self.body), self.max_tokens, self.service_tier, batch)

    def charge(self, outcome: Reply | Fault, batch: bool = False) -> Spend:
        """What a budget counts for an attempt."""
        if isinstance(outcome, Fault):
            return self.tariff.charge(self.tariff.billed(without_completion(outcome.raw), batch), 0, 0)
        # An error in the place of a reply need not hold what was generated.
        bound = self.max_tokens if outcome.status in ("truncated", "malformed") else len(outcome.raw.encode())
        return self.tariff.charge(outcome, len(self.body), bound)


@dataclass
class _Health:
    answered_at: float = 0.0
    failing: set[int] = field(default_factory=set)
    stopped: str | None = None


class Endpoint:
    def __init__(
        self,
        name: str,
        settings: EndpointSettings,
        *,
        secrets: Secrets | None = None,
        budget: Budget | None = None,
        announce: Callable[[str], None] = lambda reason: None,
    ) -> None:
        self.name, self.settings = name, settings
        self.address = Address(name, settings)
        self.secrets = self.address.secrets | (secrets or Secrets())
        self._budget, self._announce = budget, announce
        self._gate = Gate(settings)
        self._health: dict[str, _Health] = defaultdict(_Health)
        self._stopped: str | None = None
        self._halt = asyncio.Event()

    @cached_property
    def transport(self) -> "Transport":
        from bohm.endpoints.transport import Transport

        return Transport(self.address, self.secrets, self.settings.timeout)

    def encode(self, body: dict[str, Any]) -> bytes:
        if (name := self.settings.max_tokens_field) != "max_tokens":
            body = {name if key == "max_tokens" else key: value for key, value in body.items()}
        return orjson.dumps(body)

    def stopped(self, model: str) -> str | None:
        """Why calls to this model are no longer made."""
        return self._stopped or self._health[model].stopped

    def stop(self, reason: str) -> None:
        """Start no more calls. Those on their way may finish, as they are paid for."""
        self._stopped = self._stopped or reason
        self._halt.set()
        self._gate.admit()

    def give_up(self, model: str, cause: str) -> None:
        if not self.stopped(model):
            self._health[model].stopped = reason = f"Stopped calling {model} at endpoint {self.name!r}. {cause}"
            self._announce(reason)
            self._gate.admit()

    async def close(self) -> None:
        if "transport" in vars(self):
            await self.transport.client.close()

    async def complete(self, request: Request) -> Reply:
        """The call's final outcome. Raises UnknownOutcome where there is none."""
        health, began = self._health[request.model], time.monotonic()
        try:
            return await self.retried(partial(self._attempt, request), lambda: bool(health.answered_at))
        except Fault as fault:
            if health.answered_at < began and len(health.failing) >= PROBLEMS_TO_STOP:
                self.give_up(request.model, fault.message)
            raise UnknownOutcome(fault.message, request.attempts) from None

    async def retried(
        self, attempt: Callable[[], Awaitable[_Value]], has_answered: Callable[[], bool] = lambda: True
    ) -> _Value:
        try:
            return await attempt()  # apart, since setting tenacity up takes a tenth of a call's CPU
        except Fault as fault:
            first = [fault]

        async def again() -> _Value:
            if first:
                raise first.pop()
            return await attempt()

        def enough(state: tenacity.RetryCallState) -> bool:
            unheard = not has_answered() and _fault_of(state).kind != "busy"
            return state.attempt_number > min(self.settings.retries, RETRIES_BEFORE_ANY_ANSWER if unheard else 10**6)

        retrying = tenacity.AsyncRetrying(self.pause, stop=enough, wait=_backoff, retry=_WORTH_RETRYING, reraise=True)
        return await retrying(again)

    async def pause(self, seconds: float) -> None:
        """Raises Stopped as soon as the endpoint is."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self._halt.wait(), seconds)
        if self._stopped:
            raise Stopped(self._stopped)

    async def _attempt(self, request: Request) -> Reply:
        health = self._health[request.model]
        estimate = len(request.body) / BYTES_PER_TOKEN + request.max_tokens
        await self._gate.enter(request.priority, estimate, lambda: self.stopped(request.model))
        try:
            reply = await (self._send_within(self._budget, request) if self._budget else self._send(request))
            health.answered_at = time.monotonic()
            health.failing.clear()
            self._gate.speed_up((reply.prompt_tokens or 0) + (reply.completion_tokens or 0) - estimate)
            return reply
        except Fault as fault:
            request.on_fault(fault)
            if not request.failed_before:
                health.failing.add(request.priority)
            if fault.kind in ("busy", "stalled"):
                self._gate.slow_down(fault.wait)
            elif fault.kind == "fatal" and not self._stopped:
                self.stop(reason := f"Stopped endpoint {self.name!r} at a call to {request.model}. {fault.message}")
                self._announce(reason)
            raise
        finally:
            self._gate.leave()

    async def _send_within(self, budget: Budget, request: Request) -> Reply:
        await budget.hold(most := request.most(), request.model)
        real, in_doubt = NOTHING, most  # if it is cancelled on its way
        try:
            reply = await self._send(request)
            real, in_doubt = request.charge(reply), NOTHING
            return reply
        except Fault as fault:
            real, in_doubt = request.charge(fault), replace(most, calls=0) if fault.is_unanswered else NOTHING
            raise
        except Stopped:
            in_doubt = NOTHING
            raise
        finally:
            budget.settle(most, real, in_doubt)

    async def _send(self, request: Request) -> Reply:
        if reason := self.stopped(request.model):
            raise Stopped(reason)
        transport = self.transport
        request.attempts += 1
        began = time.monotonic()
        reply = await transport.exchange(request.body, request.max_tokens)
        reply.latency, reply.attempts = time.monotonic() - began, request.attempts
        return request.tariff.billed(reply)


def _fault_of(state: tenacity.RetryCallState) -> Fault:
    fault = state.outcome.exception() if state.outcome else None
    assert isinstance(fault, Fault)
    return fault


def _backoff(state: tenacity.RetryCallState) -> float:
    fault = _fault_of(state)
    # A server that sends junk is up, so waiting long gains nothing.
    longest = 1.0 if fault.kind == "junk" else LONGEST_BACKOFF
    doubled = min(FIRST_WAIT * 2.0 ** min(state.attempt_number - 1, 30), longest)
    return (fault.wait or 0) + doubled * random.uniform(0.5, 1)
