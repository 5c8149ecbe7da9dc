"""The user's own agent, in any framework: a function that is handed the problem and the allowed tools."""

import asyncio
import inspect
from collections import Counter
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from dataclasses import replace
from inspect import Parameter
from keyword import iskeyword
from threading import get_ident
from typing import Annotated, Any, ClassVar

import orjson
import pydantic_core
from pydantic import WithJsonSchema

from bohm.actors.abilities import Ability
from bohm.actors.backends import Body
from bohm.actors.driver import OUT_OF_TURNS, Agent, Conduct, Offer
from bohm.actors.episode import Episode, ToolUse, each
from bohm.actors.python import FunctionSettings
from bohm.endpoints.faults import UnknownOutcome
from bohm.endpoints.replies import ReplyStatus
from bohm.identity import digest

_TYPES = {"string": str, "integer": int, "number": float, "boolean": bool, "array": list, "object": dict}


class OutOfSteps(Exception):
    """Raised in the user's agent when it calls a tool once too often."""


class OwnAgent(Agent, FunctionSettings):
    """`function(problem: str, tools: list[Callable]) -> str`. It may call tools `steps` times."""

    markers: ClassVar = ("function", "steps")

    def behaviour(self) -> object:
        return self.prompt, self.steps

    async def drive(self, offer: Offer) -> Conduct:
        async with offer.episode() as episode:
            # The reply depends on all that the tools could return, so they are part of the request.
            tools = [digest(ability.identity) for ability in episode.abilities]
            body = {"arguments": [self.task(offer)], "tools": tools, "steps": self.steps}
            desk = _Desk(self, episode, digest(offer.driver.identity, offer.purpose, body))
            assert offer.driver.backend
            at_desk = replace(offer.driver, backend=offer.driver.backend.invoking(desk.run))
            call = await replace(offer, driver=at_desk).ask(body)
            stored = orjson.loads(call.reply.raw)
            uses = desk.uses if call.is_new else [await desk.use(*wanted) for wanted in stored["calls"]]
        if stored["answer"] is None:
            return Conduct([call], uses=uses, status=OUT_OF_TURNS)
        return Conduct([call], answer=call._replace(reply=replace(call.reply, text=stored["answer"])), uses=uses)


class _Desk:
    """Serves one run of the function. Its reply is stored with its calls, so that it need not run again."""

    def __init__(self, agent: OwnAgent, episode: Episode, stem: str) -> None:
        self._agent, self._episode, self._stem = agent, episode, stem
        self._offered = {ability.shown: ability for ability in episode.abilities}
        self._asked: list[tuple[str, str]] = []
        self._serving: list[asyncio.Future[ToolUse]] = []
        self._times: Counter[tuple[str, str]] = Counter()
        self._is_over = self._ran_out = False
        self.uses: list[ToolUse] = []

    def use(self, name: str, arguments: str) -> Awaitable[ToolUse]:
        # By what was asked and not by its place, since a run after a kill need not ask in the same order.
        # What a tool with a state returns depends on all that went before.
        self._times[name, arguments] += 1
        purpose = [self._stem, self._asked.copy() if self._offered[name].has_state else self._times[name, arguments]]
        self._asked.append((name, arguments))
        return self._episode.use(self._agent.name, name, self._offered[name], arguments, purpose)

    async def run(self, body: Body) -> tuple[str, ReplyStatus]:
        function = self._agent.callable
        is_async = any(map(inspect.iscoroutinefunction, (function, inspect.unwrap(function), type(function).__call__)))
        tools = [self._callable(ability, is_async) for ability in self._offered.values()]
        failure, answer = None, None
        try:
            answer = await self._agent.call(*body["arguments"], tools)
        except UnknownOutcome as error:
            failure = error
        self._is_over = True
        self.uses = await each(self._serving)  # a framework may have passed an outage on to its model, and carried on
        if failure and not self._ran_out:
            raise failure
        text = None if self._ran_out else str("" if answer is None else answer).encode(errors="replace").decode()
        return orjson.dumps({"answer": text, "calls": self._asked}).decode(), "ok"

    async def _serve(self, name: str, keywords: Body) -> str:
        if self._is_over or len(self._asked) >= self._agent.steps:
            self._ran_out = True
            raise OutOfSteps(f"The agent may call tools {self._agent.steps} times.")
        arguments = pydantic_core.to_json(keywords, fallback=str).decode()
        self._serving.append(use := asyncio.ensure_future(self.use(name, arguments)))
        return (await asyncio.shield(use)).result.text

    def _callable(self, ability: Ability, is_async: bool) -> Callable[..., Any]:
        """A function with the name, docstring and typed signature from which frameworks make their own tools."""
        loop, our_thread = asyncio.get_running_loop(), get_ident()
        signature = _signature(ability.signature.parameters)

        def plain(*arguments: Any, **keywords: Any) -> str:
            if get_ident() == our_thread:
                raise RuntimeError("A plain tool would block the study here. Make the agent's function `async def`.")
            return started(arguments, keywords).result()

        async def awaited(*arguments: Any, **keywords: Any) -> str:
            return await asyncio.wrap_future(started(arguments, keywords))

        def started(arguments: tuple[Any, ...], keywords: Body) -> Future[str]:
            """On the study's loop, from whichever thread or loop the framework calls."""
            named = dict(zip(signature.parameters, arguments, strict=False)) | keywords
            # Frameworks fill in the defaults of the signature, where None stands for "not given".
            unset = {name for name, p in signature.parameters.items() if p.default is None and named.get(name) is None}
            given = {name: value for name, value in named.items() if name not in unset}
            return asyncio.run_coroutine_threadsafe(self._serve(ability.shown, given), loop)

        tool: Any = awaited if is_async else plain
        tool.__name__ = tool.__qualname__ = ability.shown
        tool.__doc__, tool.__signature__, tool.schema = ability.signature.description, signature, ability.schema
        tool.__annotations__ = {p.name: p.annotation for p in signature.parameters.values()} | {"return": str}
        return tool  # type: ignore[no-any-return]


def _spelt_out(part: Any, definitions: Body) -> Any:
    """A schema with no references, which a signature could not hold. One that leads back to itself takes anything."""
    match part:
        case {"$ref": str(reference), **rest}:
            name = reference.rpartition("/")[2]
            return _spelt_out(definitions.get(name, {}) | rest, definitions | {name: {}})
        case dict():
            return {key: _spelt_out(value, definitions) for key, value in part.items()}
        case list():
            return [_spelt_out(value, definitions) for value in part]
    return part


def _signature(schema: Body) -> inspect.Signature:
    parameters = []
    for name, wanted in schema.get("properties", {}).items():
        if not name.isidentifier() or iskeyword(name):
            return inspect.Signature([Parameter("keywords", Parameter.VAR_KEYWORD, annotation=Any)])
        wanted = _spelt_out(wanted, schema.get("$defs", {})) if isinstance(wanted, dict) else {}
        kind: Any = _TYPES.get(str(wanted.get("type")), Any)
        kind = Annotated[kind, WithJsonSchema(wanted)]
        default = Parameter.empty if name in schema.get("required", ()) else wanted.get("default")
        parameters.append(Parameter(name, Parameter.POSITIONAL_OR_KEYWORD, default=default, annotation=kind))
    return inspect.Signature(sorted(parameters, key=lambda p: p.default is not p.empty), return_annotation=str)
