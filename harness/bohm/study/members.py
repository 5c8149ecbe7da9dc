"""A study's drivers, tools and judges, connected to whatever they call; and the players on its menus."""

from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from bohm.actors.abilities import Ability, abilities_of
from bohm.actors.actor import Actor
from bohm.actors.backends import Member, ModelBackend, Wiring
from bohm.actors.driver import Driver
from bohm.actors.episode import each
from bohm.actors.tool import Signature, Tool
from bohm.attribution.hierarchy import Hierarchy
from bohm.endpoints.address import Address, secrets_of
from bohm.endpoints.budget import Budget
from bohm.endpoints.client import Endpoint
from bohm.endpoints.prices import Tariffs
from bohm.endpoints.secrets import Secrets
from bohm.endpoints.settings import ModelSettings
from bohm.errors import BohmError
from bohm.identity import digest
from bohm.study.settings import Study


@dataclass(frozen=True)
class Members:
    """A player is its place in `players`, and a menu a bit mask of those."""

    study: Study
    wiring: Wiring
    drivers: Sequence[Member[Driver]]
    tools: dict[str, Member[Tool]]
    judges: Mapping[str, Member[ModelSettings]]  # by benchmark
    abilities: Sequence[Ability]  # none unless a driver is an agent
    withheld: dict[str, str]  # the tools that an MCP server has and no agent is offered, with the reasons

    def __iter__(self) -> Iterator[Member[Any]]:
        return iter((*self.drivers, *self.tools.values(), *self.judges.values()))

    @cached_property
    def _leaves(self) -> list[tuple[str, ...]]:
        return [leaf for ability in self.abilities for leaf in ability.leaves]

    @cached_property
    def hierarchy(self) -> Hierarchy:
        if self.study.players == "groups":
            return Hierarchy.flat(dict.fromkeys(leaf[0] for leaf in self._leaves))
        return Hierarchy.from_paths(self._leaves) if self.abilities else self.study.hierarchy

    @cached_property
    def players(self) -> list[str]:
        """By name, so that a menu's bit mask does not depend on the order of the file."""
        return sorted(self.hierarchy.leaves)

    @cached_property
    def player_at(self) -> dict[tuple[str, ...], str]:
        """The player that each function counts for. A sub-agent that is split into its tools is none."""
        if self.study.players == "groups":
            return {inner.path: inner.path[0] for ability in self.abilities for inner in ability.with_members()}
        return dict(zip(self.hierarchy.leaf_paths, self.hierarchy.leaves, strict=True))

    def offered(self, menu: Sequence[str]) -> list[Ability]:
        """What an agent can call with these players, in their order. A sub-agent goes with the last of its tools."""
        rank = {player: place for place, player in enumerate(menu)}

        def kept(abilities: Sequence[Ability]) -> list[Ability]:
            places = {
                ability: min(ranks)
                for ability in abilities
                if (ranks := [rank[self.player_at[leaf]] for leaf in ability.leaves if self.player_at[leaf] in rank])
            }
            ordered = sorted(places, key=places.__getitem__)
            return [replace(a, members=tuple(kept(a.members))) if a.members else a for a in ordered]

        return kept(self.abilities)

    def stop(self, reason: str) -> None:
        for member in self:
            if member.backend:
                member.backend.stop(reason)


def missing_keys(study: Study) -> list[str]:
    used = dict.fromkeys(model.endpoint for model in study.models.values())
    return [fault for name in used for fault in Address(name, study.endpoints[name]).missing]


@asynccontextmanager
async def connected(
    study: Study,
    tariffs: Tariffs,
    budget: Budget | None,
    announce: Callable[[str], None],
    dearest: dict[str, float] | None = None,
) -> AsyncIterator[Members]:
    secrets = secrets_of(study.endpoints, study.models.values())
    for tool in study.tools.values():
        secrets |= tool.secrets()
    async with AsyncExitStack() as stack:
        endpoints = {
            name: Endpoint(name, study.endpoints[name], secrets=secrets, budget=budget, announce=announce)
            for name in dict.fromkeys(model.endpoint for model in study.models.values())
        }
        for endpoint in endpoints.values():
            stack.push_async_callback(endpoint.close)
        wiring = Wiring(endpoints, secrets, tariffs, budget, dearest or {})

        def member(section: str, actor: Actor) -> Member[Any]:
            with _named(f"{section}.{actor.name}", secrets):
                backend = actor.backend(wiring)
            if backend:
                stack.push_async_callback(backend.close)
            return Member(
                actor.name, actor, backend, digest(actor.name, backend and backend.identity, actor.behaviour())
            )

        async def signatures(tool: Member[Tool]) -> list[Signature]:
            assert tool.backend
            with _named(f"tools.{tool.name}", secrets):
                return await tool.actor.signatures(tool.backend)

        drivers = [member("drivers", driver) for driver in study.drivers.values()]
        tools = {name: member("tools", tool) for name, tool in study.tools.items()}
        judges = {
            name: Member(f"judge of {name}", judge, ModelBackend(judge, wiring), "")
            for name, benchmark in study.benchmarks.items()
            if (judge := benchmark.judge)
        }
        abilities: Sequence[Ability] = ()
        withheld: dict[str, str] = {}
        if any(driver.actor.is_agent for driver in drivers):
            listed = dict(zip(tools, await each(map(signatures, tools.values())), strict=True))
            withheld = {f"{name}/{s.name}": s.withheld for name in listed for s in listed[name] if s.withheld}
            if not (abilities := abilities_of(tools, listed)):
                raise BohmError(f"The agent would have no tool. {withheld_note(withheld)}")
            _refuse_batches_inside_functions(drivers, tools.values(), study)
        members = Members(study, wiring, drivers, tools, judges, abilities, withheld)
        if fault := study.size_fault(len(members.players)):
            raise BohmError(fault)
        yield members


def _refuse_batches_inside_functions(
    drivers: Sequence[Member[Driver]], tools: Iterable[Member[Tool]], study: Study
) -> None:
    own = [
        driver.name for driver in drivers if driver.actor.is_agent and not (driver.backend and driver.backend.endpoint)
    ]
    for tool in tools:
        if own and tool.backend and tool.backend.endpoint and study.endpoints[tool.backend.endpoint].batch:
            raise BohmError(
                f"tools.{tool.name}: {own[0]} is your own function, which cannot be paused for a day until a batch "
                "is back. Give the tool an endpoint without batch = true."
            )


def withheld_note(withheld: dict[str, str]) -> str:
    reasons = {reason: [tool for tool in withheld if withheld[tool] == reason] for reason in withheld.values()}
    listed = "; ".join(f"{', '.join(tools)}, as {reason}" for reason, tools in reasons.items())
    return f"Left out: {listed}. To offer one, name all that are wanted in its server's `tools`." if withheld else ""


@contextmanager
def _named(field: str, secrets: Secrets) -> Iterator[None]:
    try:
        yield
    except BohmError as error:
        raise BohmError(f"{field}: {secrets.scrub_message(str(error))}") from None
