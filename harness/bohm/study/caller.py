"""The one place where a call is made: looked up first, and journalled as soon as it returns."""

from dataclasses import dataclass
from functools import partial
from secrets import token_hex
from typing import Any, NamedTuple

from bohm.actors.backends import Backend, Body, Exchange, Member, PaidFailure
from bohm.endpoints.client import Request
from bohm.endpoints.faults import Fault, Stopped
from bohm.endpoints.prices import Tariff
from bohm.endpoints.replies import Reply, without_completion
from bohm.records import Call, FailedAttempt, Keep
from bohm.store.collected import ReplyCache, StoredReply
from bohm.study.design import Trial
from bohm.study.members import Members
from bohm.study.tally import Tally


class Place(NamedTuple):
    """What a call is for."""

    call_id: str
    role: str
    actor: str
    benchmark: str
    problem: str
    endpoint: str | None
    model: str
    batch: str | None = None


class Caller:
    """`failed_before` has the benchmarks and problems on which an earlier run met an outage."""

    def __init__(
        self, members: Members, replies: ReplyCache, keep: Keep, tally: Tally, failed_before: set[tuple[str, str]]
    ) -> None:
        self._study, self.secrets = members.study.name, members.wiring.secrets
        self.replies, self._keep, self._tally, self._failed_before = replies, keep, tally, failed_before
        self.fresh_batches: set[str] = set()  # those that this run collects

    async def ask(self, trial: Trial, member: Member[Any], role: str, purpose: object, body: Body) -> Exchange:
        call_id = trial.call_id(member, purpose, body)
        if call := self.stored(member, call_id, body):
            self._tally.reused.add(member.name)
            return call
        return Exchange(call_id, body, await self.make(trial, member, role, call_id, body), follows_up=True)

    def stored(self, member: Member[Any], call_id: str, body: Body) -> Exchange | None:
        assert member.backend
        if not ((row := self.replies.get(call_id)) and (reply := member.backend.read(row.raw, row.status))):
            return None
        reply.latency, reply.cost, reply.billed = row.latency, row.cost, row.billed
        return Exchange(call_id, body, reply, is_new=row.batch in self.fresh_batches, follows_up=bool(row.follows_up))

    async def make(self, trial: Trial, member: Member[Any], role: str, call_id: str, body: Body) -> Reply:
        backend = member.backend
        assert backend
        if trial.repeat and isinstance(seed := body.get("seed"), int):  # or each repeat would be the same
            body = body | {"seed": seed + trial.repeat}
        place = Place(call_id, role, member.name, trial.benchmark, trial.problem.id, backend.endpoint, backend.model)
        request = Request(
            backend.model,
            backend.encode(body),
            body.get("max_tokens", 0),
            backend.tariff,
            trial.priority,
            partial(self.store_fault, place, backend.tariff),
            (trial.benchmark, trial.problem.id) in self._failed_before,
            body.get("service_tier"),
        )
        try:
            reply = await self.send(backend, place, request)
        except PaidFailure as failure:
            # Under an id of its own, so that it counts as spent and is never taken for the reply.
            self.store(place._replace(call_id=token_hex(8)), request, failure.bill)
            raise failure.error from None
        self.store(place, request, reply)
        if role == "answer":  # a driver may yet read it back
            self.replies.put(call_id, StoredReply(reply.raw, reply.status, reply.latency, reply.cost, reply.billed))
        return reply

    async def send(self, backend: Backend, place: Place, request: Request) -> Reply:
        return await backend.send(request)

    def store(self, place: Place, request: Request, reply: Reply) -> None:
        call = Call(
            **place._asdict(),
            study=self._study,
            request=self.secrets.scrub(request.body.decode()),
            reply=reply.raw,
            status=reply.status,
            served_model=reply.served_model,
            fingerprint=reply.fingerprint,
            prompt_tokens=reply.prompt_tokens,
            completion_tokens=reply.completion_tokens,
            billed=reply.billed,
            cost=reply.cost,
            latency=reply.latency,
            attempts=reply.attempts,
            follows_up=True,
        )
        self._keep(call)
        self._tally.add(call, request.tariff, reply)

    def store_fault(self, place: Place, tariff: Tariff, fault: Fault) -> None:
        """At once, since it counts against a budget, and the server may have billed it."""
        used = without_completion(fault.raw)
        if used.prompt_tokens:
            used.completion_tokens = used.completion_tokens or 0
            self._tally.bill(tariff, tariff.billed(used, bool(place.batch)))
        fields = {name: value for name, value in place._asdict().items() if name not in ("benchmark", "problem")}
        fields |= {name: getattr(used, name) for name in ("prompt_tokens", "completion_tokens", "billed")}
        self._keep(FailedAttempt(**fields, study=self._study, reason=fault.message))


class OfflineCaller(Caller):
    async def send(self, backend: Backend, place: Place, request: Request) -> Reply:
        raise Stopped("no stored reply")


@dataclass(frozen=True, slots=True)
class TrialCalls:
    """The calls of one trial, as its drivers and tools are given them."""

    caller: Caller
    trial: Trial

    async def ask(self, member: Member[Any], role: str, purpose: object, body: Body) -> Exchange:
        return await self.caller.ask(self.trial, member, role, purpose, body)

    def is_stored(self, member: Member[Any], purpose: object, body: Body) -> bool:
        return bool(self.caller.stored(member, self.trial.call_id(member, purpose, body), body))

    async def make_again(self, member: Member[Any], body: Body) -> None:
        await self.caller.make(self.trial, member, "tool", token_hex(8), body)
