"""The protocol of every tool."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any, ClassVar, NamedTuple

from pydantic import Field

from bohm.actors.actor import Actor
from bohm.actors.backends import Ask, Backend, Body, Exchange
from bohm.problems import Problem
from bohm.settings import Text


class Signature(NamedTuple):
    """One function as an agent is shown it. `name` is given where the tool is a group of them."""

    description: str
    parameters: Body  # a JSON schema
    name: str | None = None
    withheld: str | None = None  # why it is not offered


class Visit(NamedTuple):
    """An agent's call of a tool, and the means to serve it."""

    function: str | None
    arguments: Body
    ask: Ask
    converse: Callable[[Body, int], Awaitable[Exchange | None]]  # loops so many turns over the tool's `members`


class ToolResult(NamedTuple):
    text: str
    is_error: bool = False


class Tool(Actor):
    """For a driver that picks, it has a `request` or its outcomes are `known`. For an agent, it can `serve` calls."""

    can_be_picked: ClassVar[bool] = True
    can_be_called: ClassVar[bool] = True

    description: str = ""
    """What drivers are told about it."""
    shown_as: Text | None = None
    """The name that drivers see, in place of its own."""
    group: str = ""
    """Its path in the hierarchy, such as "moe/large"."""
    max_result: int = Field(default=20_000, ge=100, le=1_000_000)
    """Characters of a result that an agent gets. It is told of a cut."""

    @property
    def path(self) -> tuple[str, ...]:
        """Its place in the hierarchy."""
        return (*filter(None, map(str.strip, self.group.split("/"))), self.name)

    @property
    def members(self) -> Sequence[str]:
        """The study's tools that it calls in turn."""
        return ()

    @property
    def starts_afresh(self) -> bool:
        return False

    def request(self, problem: Problem) -> Body:
        raise NotImplementedError

    def known(self, benchmark: str, benchmarks: Sequence[str]) -> dict[str, float] | None:
        """Scores by problem id, on one of the study's benchmarks. None if it has to be asked."""
        return None

    async def signatures(self, backend: Backend) -> list[Signature]:
        raise NotImplementedError

    def afresh(self, backend: Backend, shared: dict[Any, Any]) -> Backend:
        """If it `starts_afresh`: a backend with its state as at the start. One route's tools have one `shared`."""
        raise NotImplementedError

    async def serve(self, visit: Visit) -> ToolResult:
        reply = (await visit.ask({"function": visit.function, "keywords": visit.arguments})).reply
        return ToolResult(reply.text, reply.status == "error")
