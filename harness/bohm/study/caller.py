"""The one place where a call is made: looked up first, and journalled as soon as it returns."""

from dataclasses import dataclass
from functools import partial
from secrets import token_hex
from typing import Any

from bohm.actors.backends import Backend, Body, Exchange, Member, PaidFailure
from bohm.endpoints.client import Request
from bohm.endpoints.faults import Fault, Stopped
from bohm.endpoints.replies import Reply, billed
from bohm.records import Call, FailedAttempt, Keep
from bohm.store.collected import ReplyCache
from bohm.study.design import Trial
from bohm.study.members import Members
from bohm.study.tally import Tally


class Caller:
    """`failed_before` has the benchmarks and problems on which an earlier run met an outage."""

    def __init__(
        self, members: Members, replies: ReplyCache, keep: Keep, tally: Tally, failed_before: set[tuple[str, str]]
    ) -> None:
        self._study, self.secrets = members.study.name, members.wiring.secrets
        self._replies, self._keep, self._tally, self._failed_before = replies, keep, tally, failed_before

    async def ask(self, trial: Trial, member: Member[Any], role: str, purpose: object, body: Body) -> Exchange:
        call_id = trial.call_id(member, purpose, body)
        if call := self.stored(member, call_id, body):
            self._tally.reused.add(member.name)
            return call
        return Exchange(call_id, body, await self.make(trial, member, role, call_id, body), follows_up=True)

    def stored(self, member: Member[Any], call_id: str, body: Body) -> Exchange | None:
        assert member.backend
        if not ((row := self._replies.get(call_id)) and (reply := member.backend.read(row.raw, row.status))):
            return None
        reply.latency, reply.cost = row.latency, row.cost
        return Exchange(call_id, body, reply, is_new=False, follows_up=bool(row.follows_up))

    async def make(self, trial: Trial, member: Member[Any], role: str, call_id: str, body: Body) -> Reply:
        backend = member.backend
        assert backend
        if trial.repeat and isinstance(seed := body.get("seed"), int):  # or each repeat would be the same
            body = body | {"seed": seed + trial.repeat}
        place: dict[str, Any] = {"call_id": call_id, "study": self._study, "role": role, "actor": member.name}
        place |= {"endpoint": backend.endpoint, "model": backend.model}
        request = self.request(trial, backend, body, partial(self._failed_attempt, backend, place))
        try:
            reply = await self.send(backend, request)
        except PaidFailure as failure:
            # Under an id of its own, so that it counts as spent and is never taken for the reply.
            self._store(trial, backend, place | {"call_id": token_hex(8)}, request, failure.bill)
            raise failure.error from None
        self._store(trial, backend, place, request, reply)
        if role == "answer":  # a driver may yet read it back
            self._replies.add([(call_id, reply.raw, reply.status, reply.latency, reply.cost, True)])
        return reply

    def _store(self, trial: Trial, backend: Backend, place: dict[str, Any], request: Request, reply: Reply) -> None:
        self._tally.add(place["actor"], backend, len(request.body), reply)
        self._keep(
            Call(
                **place,
                benchmark=trial.benchmark,
                problem=trial.problem.id,
                request=self.secrets.scrub(request.body.decode()),
                reply=reply.raw,
                status=reply.status,
                served_model=reply.served_model,
                fingerprint=reply.fingerprint,
                prompt_tokens=reply.prompt_tokens,
                completion_tokens=reply.completion_tokens,
                cost=reply.cost,
                latency=reply.latency,
                attempts=reply.attempts,
                follows_up=True,
            )
        )

    def request(self, trial: Trial, backend: Backend, body: Body, on_fault: Any) -> Request:
        failed_before = (trial.benchmark, trial.problem.id) in self._failed_before
        encoded, cap = backend.encode(body), body.get("max_tokens", 0)
        return Request(backend.model, encoded, cap, backend.price, trial.priority, on_fault, failed_before)

    async def send(self, backend: Backend, request: Request) -> Reply:
        return await backend.send(request)

    def _failed_attempt(self, backend: Backend, place: dict[str, Any], fault: Fault) -> None:
        """Stored at once, since it counts against a budget, and the server may have billed it."""
        sent, received = billed(fault.raw)
        if sent:
            self._tally.bill(backend, sent, received := received or 0)
        self._keep(FailedAttempt(**place, reason=fault.message, prompt_tokens=sent, completion_tokens=received))


class OfflineCaller(Caller):
    async def send(self, backend: Backend, request: Request) -> Reply:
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
