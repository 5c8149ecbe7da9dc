"""The policy as it serves: where it started, and the newest feedback. Both are stored, so a kill loses neither."""

import asyncio
from collections import OrderedDict
from collections.abc import Collection, Iterable, Mapping
from hashlib import blake2b
from math import sqrt

from bohm.identity import digest
from bohm.policy.live import Policy, PolicyChoice
from bohm.proxy.tickets import Ticket

KEPT_OUTCOMES = 20_000  # a policy has all but forgotten what came before them
MOST_AT_RANDOM = 0.06
_RELEARN_SECONDS = 2


class Learner:
    def __init__(
        self, start: bytes | None, tool_ids: Mapping[str, str], explore: bool, at_random: float | None
    ) -> None:
        """Over the tools that the starting policy knows, or else over all."""
        self._start, self._names, self._explore = start, sorted(tool_ids), explore
        self._at_random = at_random
        self._policy = self._fresh()
        self.tools = [tool for tool in self._names if tool in self._policy.tools]
        self.absent = [tool for tool in self._policy.tools if tool not in tool_ids]
        # An outcome counts against what was expected, so it says nothing to another policy, or of another model.
        source = start and blake2b(start).hexdigest()
        self.arms = {tool: digest(source, tool_id)[:8] for tool, tool_id in tool_ids.items()}
        self._tool_of = {self.arms[tool]: tool for tool in self.tools}
        self._scores: OrderedDict[str, float] = OrderedDict()
        self._corrected = asyncio.Event()
        self._meanwhile: list[tuple[str, float]] | None = None

    def choose(self, text: str, among: Collection[str]) -> PolicyChoice:
        others = [tool for tool in self._policy.tools if tool not in among]
        return self._policy.choose(text, explore=self._explore, exclude=others, at_random=self._random_share())

    def _random_share(self) -> float:
        """A policy alone soon leaves the worse models so little chance that the log can no longer rate them."""
        if self._at_random is not None:
            return self._at_random
        # Until feedback comes, nothing is gained. The more there is of it, the smaller a share will do.
        return min(MOST_AT_RANDOM, 2.5 / sqrt(len(self._scores))) if self._scores else 0.002

    def learn(self, route_id: str, score: float) -> None:
        """A route counts once, with its newest score."""
        if (earlier := self._scores.get(route_id)) is None:
            self._teach(self._policy, [(route_id, score)])
            if self._meanwhile is not None:
                self._meanwhile.append((route_id, score))
        elif earlier != score:
            self._corrected.set()
        self._scores[route_id] = score
        if len(self._scores) > KEPT_OUTCOMES:
            self._scores.popitem(last=False)

    async def keep_correcting(self) -> None:
        """A policy cannot take an outcome back, so after a correction another is taught in its place."""
        while await self._corrected.wait():
            self._corrected.clear()
            scores, self._meanwhile = list(self._scores.items()), []
            policy = await asyncio.to_thread(self._taught, scores)
            self._teach(policy, self._meanwhile)
            self._policy, self._meanwhile = policy, None
            await asyncio.sleep(_RELEARN_SECONDS)

    def _fresh(self) -> Policy:
        return Policy.from_bytes(self._start) if self._start else Policy(self._names)

    def _taught(self, scores: Iterable[tuple[str, float]]) -> Policy:
        self._teach(policy := self._fresh(), scores)
        return policy

    def _teach(self, policy: Policy, scores: Iterable[tuple[str, float]]) -> None:
        for route_id, score in scores:
            if (ticket := Ticket.read(route_id)) and (tool := self._tool_of.get(ticket.arm)):
                policy.report(tool, score=score, expected=ticket.expected)
