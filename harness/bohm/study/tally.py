"""What a run has paid for, and what its replies give cause to warn of."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from bohm.endpoints.prices import Tariff
from bohm.endpoints.replies import Reply
from bohm.records import Call

# No tokenizer packs this many bytes into a token, over a whole prompt.
MOST_BYTES_PER_TOKEN = 8
_ADVICE = {
    "cut": "had a prompt that the server seems to have cut. Raise its context length",
    "truncated": "hit the token cap. Raise max_tokens if that is not meant",
    "too_long": "did not fit the model's context with max_tokens, which counts as a fail",
    "refused": "met a refusal or a filter, which counts as a fail",
    "malformed": "gave a tool call that the server could not read",
}


@dataclass
class Tally:
    calls: int = 0
    tokens: int = 0
    cost: float = 0.0
    is_counted: bool = True
    is_priced: bool = True
    reused: set[str] = field(default_factory=set)  # those whose stored replies were used
    _doubts: Counter[tuple[str, str]] = field(default_factory=Counter)
    _backends: dict[tuple[str, str], set[str]] = field(default_factory=lambda: defaultdict(set))

    def bill(self, tariff: Tariff, reply: Reply) -> None:
        cost = tariff.cost(reply.bill)
        self.tokens += (reply.prompt_tokens or 0) + (reply.completion_tokens or 0)
        self.cost += cost or 0
        self.is_counted &= reply.bill is not None
        self.is_priced &= cost is not None

    def add(self, call: Call, tariff: Tariff, reply: Reply) -> None:
        if not call.endpoint:
            self.cost += reply.cost or 0
            return
        self.calls += 1
        self.bill(tariff, reply)
        name = call.actor
        if 1000 < (reply.prompt_tokens or 0) < len(call.request) / MOST_BYTES_PER_TOKEN:
            self._doubts[name, "cut"] += 1
        if reply.status != "ok":
            self._doubts[name, reply.status] += 1
        if reply.served_model and reply.fingerprint:
            self.note_backend(name, reply.served_model, reply.fingerprint)

    def note_backend(self, name: str, served_model: str, fingerprint: str) -> None:
        self._backends[name, served_model].add(fingerprint)

    def warnings(self) -> Iterator[str]:
        for (name, doubt), count in sorted(self._doubts.items()):
            yield f"{name}: {count:,} of its calls {_ADVICE[doubt]}."
        for (name, model), prints in sorted(self._backends.items()):
            if len(prints) > 1:
                yield f"{name}: {model} was served by more than one backend: {', '.join(sorted(prints)[:5])}."
