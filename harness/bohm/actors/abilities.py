"""A study's tools as agents see them: a tree of functions, whose leaves or top groups are the players."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from bohm.actors.backends import Body, Member
from bohm.actors.tool import Signature, Tool
from bohm.errors import BohmError
from bohm.identity import digest

MAX_NAME = 64  # what OpenAI's API takes


@dataclass(frozen=True, eq=False)
class Ability:
    """One function that an agent can call. A sub-agent's has `members`."""

    path: tuple[str, ...]
    shown: str
    signature: Signature
    tool: Member[Tool]
    members: tuple["Ability", ...]

    @cached_property
    def schema(self) -> Body:
        function = {"name": self.shown, "description": self.signature.description}
        return {"type": "function", "function": function | {"parameters": self.signature.parameters}}

    @cached_property
    def leaves(self) -> tuple[tuple[str, ...], ...]:
        return tuple(leaf for member in self.members for leaf in member.leaves) or (self.path,)

    @property
    def identity(self) -> object:
        actor = self.tool.actor
        own = [self.schema, self.tool.identity, actor.max_result, actor.starts_afresh]
        return [own, [member.identity for member in self.members]]

    @property
    def has_state(self) -> bool:
        return any(inner.tool.actor.starts_afresh for inner in self.with_members())

    def with_members(self) -> Iterator["Ability"]:
        yield self
        for member in self.members:
            yield from member.with_members()


def abilities_of(tools: Mapping[str, Member[Tool]], signatures: Mapping[str, list[Signature]]) -> tuple[Ability, ...]:
    """What the study's agents are offered. A tool that a sub-agent holds is reached through that sub-agent alone."""

    def level(names: Sequence[str], above: tuple[str, ...], holders: tuple[str, ...]) -> tuple[Ability, ...]:
        found = []
        for name in names:
            if name in holders:
                raise BohmError(f"tools.{name}: it holds itself, through {' → '.join(holders)}. Take it out there.")
            actor = tools[name].actor
            path = (*above, *actor.path)
            members = level(actor.members, path, (*holders, name))
            for signature in (signature for signature in signatures[name] if not signature.withheld):
                own = (*path, signature.name) if signature.name else path
                found.append(Ability(own, signature.name or actor.shown_as or name, signature, tools[name], members))
        return _named_apart(found)

    held = {name for tool in tools.values() for name in tool.actor.members}
    level(sorted(held), (), ())  # tools that only hold each other would otherwise go unseen
    return level([name for name in tools if name not in held], (), ())


def _named_apart(abilities: list[Ability]) -> tuple[Ability, ...]:
    """With names that any server takes, and that no two of one agent's functions share."""

    def legal(name: str) -> str:
        return re.sub(r"[^A-Za-z0-9_-]", "_", name)[:MAX_NAME]

    def with_its_group(ability: Ability) -> str:
        return legal(f"{ability.tool.name}_{ability.shown}")

    def with_a_digest(ability: Ability) -> str:
        return f"{legal(ability.shown)[: MAX_NAME - 9]}_{digest(ability.path)[:8]}"

    names = [legal(ability.shown) for ability in abilities]
    for longer in (with_its_group, with_a_digest):
        uses = Counter(names)
        names = [name if uses[name] == 1 else longer(ability) for name, ability in zip(names, abilities, strict=True)]
    return tuple(replace(ability, shown=name) for name, ability in zip(names, abilities, strict=True))
