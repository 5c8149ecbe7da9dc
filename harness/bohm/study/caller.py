"""The one place where a call is made: looked up first, and journalled as soon as it returns."""

import logging
from collections import Counter, defaultdict
from collections.abc import Container
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial

from bohm.actors.actor import Actor
from bohm.actors.backends import Backend, Body, Call
from bohm.endpoints.faults import Fault, Stopped
from bohm.endpoints.replies import Reply, billed
from bohm.store.collected import ReplyCache
from bohm.study.cast import Cast, Member
from bohm.study.design import Purpose, Task
from bohm.study.sample import Record

ROLES = {"deployed": "pick", "subset": "pick", "answer": "answer", "read_back": "read_back"}
# No tokenizer packs this many bytes into a token, over a whole prompt.
MOST_BYTES_PER_TOKEN = 8

log = logging.getLogger(__name__)


def now() -> datetime:
    return datetime.now(UTC).replace(tzinfo=None)


@dataclass
class Tally:
    """What this run has paid for, and what its replies give cause to warn of."""

    calls: int = 0
    tokens: int = 0
    cost: float = 0.0
    uncounted: int = 0
    unpriced: int = 0
    doubts: Counter[tuple[str, str]] = field(default_factory=Counter)
    served_by: dict[tuple[str, str], set[str]] = field(default_factory=lambda: defaultdict(set))

    def bill(self, backend: Backend, prompt_tokens: int, completion_tokens: int) -> None:
        self.tokens += prompt_tokens + completion_tokens
        self.cost += backend.price.of(prompt_tokens, completion_tokens) if backend.price else 0
        self.unpriced += backend.price is None

    def add(self, name: str, backend: Backend, sent: int, reply: Reply) -> None:
        self.calls += 1
        if reply.prompt_tokens is None or reply.completion_tokens is None:
            self.uncounted += 1
            self.unpriced += 1
        else:
            self.bill(backend, reply.prompt_tokens, reply.completion_tokens)
            if reply.prompt_tokens > 1000 and sent > MOST_BYTES_PER_TOKEN * reply.prompt_tokens:
                self.doubts[name, "cut"] += 1
        if reply.status != "ok":
            self.doubts[name, reply.status] += 1
        if reply.served_model:
            self.served_by[name, backend.model].add(served_by(reply.served_model, reply.fingerprint))

    def warn(self) -> None:
        advice = {
            "cut": "had a prompt that the server seems to have cut. Raise its context length",
            "truncated": "hit the token cap. Raise max_tokens if that is not meant",
            "too_long": "did not fit the model's context with max_tokens, which counts as a fail",
            "malformed": "held a tool call that the server could not read",
            "refused": "met a refusal or a filter, which counts as a fail",
        }
        for (name, doubt), count in sorted(self.doubts.items()):
            log.warning(f"{name}: {count:,} of its calls {advice[doubt]}.")
        for (name, model), served in sorted(self.served_by.items()):
            if len(served) > 1:
                log.warning(f"{name}: {model} was served by more than one backend: {', '.join(sorted(served)[:5])}.")


def served_by(model: str, fingerprint: str | None) -> str:
    return f"{model} ({fingerprint})" if fingerprint else model


def stored_call(replies: ReplyCache, member: Member[Actor], call_id: str) -> Call | None:
    if not (member.backend and (row := replies.get(call_id))):
        return None
    raw, status, latency = row
    if not (reply := member.backend.read(raw, status)):
        return None
    reply.latency = latency
    return Call(call_id, reply)


class Caller:
    def __init__(
        self,
        study: str,
        cast: Cast,
        replies: ReplyCache,
        record: Record,
        offline: bool,
        failed: Container[tuple[str, str]],
    ) -> None:
        self._study, self._scrub, self._replies, self._record = study, cast.secrets.scrub, replies, record
        self._offline, self._failed = offline, failed
        self.tally = Tally()

    async def ask(self, member: Member[Actor], task: Task, purpose: Purpose, body: Body) -> Call:
        call_id, backend = task.call_id(member, purpose, body), member.backend
        if call := stored_call(self._replies, member, call_id):
            return call
        if backend is None or self._offline:
            raise Stopped("no stored reply")
        encoded = backend.encode(body)
        place: dict[str, object] = {
            "call_id": call_id,
            "study": self._study,
            "role": ROLES[purpose],
            "actor": member.name,
            "endpoint": backend.endpoint,
            "model": backend.model,
        }
        reply = await backend.send(
            body,
            encoded,
            task.priority,
            partial(self._failed_attempt, backend, place),
            (task.benchmark, task.problem.id) in self._failed,
        )
        if backend.endpoint:
            self.tally.add(member.name, backend, len(encoded), reply)
        else:
            reply.raw = reply.text = self._scrub(reply.raw)
        self._record(
            "call_log",
            {
                **place,
                "benchmark": task.benchmark,
                "problem": task.problem.id,
                "time": now(),
                "request": self._scrub(encoded.decode()),
                "reply": reply.raw,
                "status": reply.status,
                "served_model": reply.served_model,
                "fingerprint": reply.fingerprint,
                "prompt_tokens": reply.prompt_tokens,
                "completion_tokens": reply.completion_tokens,
                "latency": reply.latency,
                "attempts": reply.attempts,
            },
        )
        if purpose == "answer":  # a driver may yet read it back
            self._replies.add([(call_id, reply.raw, reply.status, reply.latency)])
        return Call(call_id, reply)

    def _failed_attempt(self, backend: Backend, place: dict[str, object], fault: Fault) -> None:
        """Stored at once, since it counts against a budget, and the server may have billed it."""
        sent, received = billed(fault.raw)
        if sent:
            self.tally.bill(backend, sent, received or 0)
        tokens = {"prompt_tokens": sent, "completion_tokens": sent and (received or 0)}
        self._record("attempt_log", place | tokens | {"time": now(), "reason": fault.message})
