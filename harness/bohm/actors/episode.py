"""One route of an agent: the tool-calling loop, and the calls of tools in it.

Every call is found by an id that follows from the calls before it. So after a kill the loop simply starts again, and
goes through the stored steps at no cost.
"""

import asyncio
from collections.abc import Awaitable, Iterable, Mapping, Sequence
from contextlib import AsyncExitStack
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Protocol, TypeVar

from bohm.actors.abilities import Ability
from bohm.actors.backends import Ask, Body, Exchange, Member, totals
from bohm.actors.tool import Tool, ToolResult, Visit
from bohm.endpoints.faults import Stopped, UnknownOutcome
from bohm.endpoints.replies import parse

MAX_CALLS_A_TURN = 64
_UNREADABLE = "Your tool call could not be read. Try again, with the arguments as valid JSON."
_Value = TypeVar("_Value")


class StudyCalls(Protocol):
    """A study's calls on one problem. The purpose keeps apart those that are otherwise alike."""

    async def ask(self, member: Member[Any], role: str, purpose: object, body: Body) -> Exchange: ...

    def is_stored(self, member: Member[Any], purpose: object, body: Body) -> bool: ...

    async def make_again(self, member: Member[Any], body: Body) -> None: ...


@dataclass(frozen=True)
class ToolUse:
    """A call of a tool, with all that came of it. `ability` is None if there is no such tool."""

    agent: str
    tool: str
    ability: Ability | None
    arguments: str
    result: ToolResult
    work: "Work"


@dataclass
class Work:
    """What an agent or a tool has done so far."""

    calls: list[Exchange] = field(default_factory=list)
    uses: list[ToolUse] = field(default_factory=list)
    waited: float = 0.0  # for its tools

    @property
    def latency(self) -> float | None:
        own = totals(self.calls, "latency")["latency"]
        return None if own is None else float(own + self.waited)


async def each(work: Iterable[Awaitable[_Value]]) -> list[_Value]:
    """Like gather, but every part is seen to its end before a failure is raised: it is paid for all the same."""
    values = []
    for outcome in await asyncio.gather(*work, return_exceptions=True):
        if isinstance(outcome, BaseException):
            raise outcome
        values.append(outcome)
    return values


def offering(abilities: Sequence[Ability], body: Body) -> Body:
    # Some servers refuse an empty list.
    return body | {"tools": [ability.schema for ability in abilities]} if abilities else body


class Episode(AsyncExitStack):
    """`rooms` bounds the routes that hold tools with a state of their own, each of which may be a process."""

    def __init__(self, abilities: Sequence[Ability], calls: StudyCalls, rooms: asyncio.Semaphore) -> None:
        super().__init__()
        self.abilities, self._calls, self._rooms = abilities, calls, rooms
        self._fresh: dict[str, Member[Tool]] = {}
        self._shared: dict[Any, Any] = {}
        self._missed: list[tuple[Member[Tool], Body]] = []
        self._state = asyncio.Lock()

    async def converse(
        self, agent: str, ask: Ask, abilities: Sequence[Ability], work: Work, body: Body, turns: int
    ) -> Exchange | None:
        """The turn in which the agent stops calling tools, or None if it runs out of turns first."""
        offered = {ability.shown: ability for ability in abilities}
        body = offering(abilities, body)
        for _ in range(turns):
            try:
                turn = await ask(body)
            except UnknownOutcome as error:
                # Some servers refuse to be sent the broken arguments that they handed out.
                if isinstance(error, Stopped) or body == (body := _mended(body)):
                    raise
                turn = await ask(body)
            work.calls.append(turn)
            reply = turn.reply.with_written_calls(offered)
            if reply.status == "malformed":
                results: list[Body] = [{"role": "user", "content": _UNREADABLE}]
            elif reply.status != "ok" or not reply.tool_calls:
                return turn
            else:
                uses = await self._use_all(agent, offered, turn.stem, [(c.name, c.arguments) for c in reply.tool_calls])
                work.uses += uses
                work.waited += max(use.work.latency or 0 for use in uses)
                results = [
                    {"role": "tool", "tool_call_id": call.id, "content": use.result.text}
                    for call, use in zip(reply.tool_calls, uses, strict=True)
                ]
            body = body | {"messages": [*body["messages"], reply.message, *results]}
        return None

    async def _use_all(
        self, agent: str, offered: Mapping[str, Ability], turn: str, wanted: list[tuple[str, str]]
    ) -> list[ToolUse]:
        uses = [
            partial(self.use, agent, name, offered.get(name), arguments, [turn, place], place < MAX_CALLS_A_TURN)
            for place, (name, arguments) in enumerate(wanted)
        ]
        # Calls that share a state keep their order, or the route could not be followed again.
        if len(uses) == 1 or any(offered[name].has_state for name, _ in wanted if name in offered):
            return [await use() for use in uses]
        return await each(use() for use in uses)

    async def use(
        self, agent: str, name: str, ability: Ability | None, arguments: str, purpose: object, allowed: bool = True
    ) -> ToolUse:
        """Serve one call. Whatever the agent got wrong goes back to it as the result."""
        work, given = Work(), parse(arguments) if arguments.strip() else {}
        if ability is None:
            result = ToolResult(f"There is no tool {name[:100]!r}.", True)
            return ToolUse(agent, name[:100], None, arguments, _fit(result, 1000), work)
        if not allowed:
            result = ToolResult(f"Not run: at most {MAX_CALLS_A_TURN} calls can be made at once.", True)
        elif not isinstance(given, dict):
            result = ToolResult("Invalid arguments. They must be one JSON object.", True)
        else:
            ask = partial(self._ask, ability.tool, purpose)

            async def ask_once(body: Body) -> Exchange:
                work.calls.append(call := await ask(body))
                return call

            converse = partial(self.converse, ability.tool.name, ask, ability.members, work)
            result = await ability.tool.actor.serve(Visit(ability.signature.name, given, ask_once, converse))
        return ToolUse(agent, ability.path[-1], ability, arguments, _fit(result, ability.tool.actor.max_result), work)

    async def _ask(self, tool: Member[Tool], purpose: object, body: Body) -> Exchange:
        if not tool.actor.starts_afresh:
            return await self._calls.ask(tool, "tool", purpose, body)
        async with self._state:
            if self._calls.is_stored(tool, purpose, body):
                self._missed.append((tool, body))
                return await self._calls.ask(tool, "tool", purpose, body)
            # The state that the stored calls built went with the run that made them.
            while self._missed:
                earlier, its_body = self._missed.pop(0)
                await self._calls.make_again(await self._own(earlier), its_body)
            return await self._calls.ask(await self._own(tool), "tool", purpose, body)

    async def _own(self, tool: Member[Tool]) -> Member[Tool]:
        if not self._fresh:
            await self.enter_async_context(self._rooms)
        if tool.name not in self._fresh:
            assert tool.backend
            try:
                backend = tool.actor.afresh(tool.backend, self._shared)
            except Exception as error:
                raise UnknownOutcome(f"{tool.name} cannot start afresh: {type(error).__name__}: {error}") from None
            self._fresh[tool.name] = replace(tool, backend=backend)
            self.push_async_callback(backend.close)
        return self._fresh[tool.name]


def _mended(body: Body) -> Body:
    """The request with an empty object in place of any arguments in it that are none."""
    mended = deepcopy(body)
    for call in (call for message in mended["messages"] for call in message.get("tool_calls") or ()):
        match call.get("function"):
            case {"arguments": str(given)} as function if not isinstance(parse(given), dict):
                function["arguments"] = "{}"
    return mended


def _fit(result: ToolResult, limit: int) -> ToolResult:
    text = result.text or "(no output)"  # some servers refuse an empty message
    if len(text) > limit:
        text = f"{text[:limit]}\n[Cut: these are the first {limit:,} of {len(text):,} characters.]"
    return ToolResult(f"Error: {text}" if result.is_error else text, result.is_error)
