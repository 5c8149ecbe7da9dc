"""A study's drivers and tools, connected to whatever they call."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from bohm.actors.actor import Actor
from bohm.actors.backends import Backend
from bohm.endpoints.address import secrets_of
from bohm.endpoints.budget import Budget
from bohm.endpoints.client import Endpoint
from bohm.errors import BohmError
from bohm.identity import digest
from bohm.study.settings import Study

_Actor = TypeVar("_Actor", bound=Actor, covariant=True)


@dataclass(frozen=True, eq=False)
class Member(Generic[_Actor]):
    name: str
    actor: _Actor
    backend: Backend | None
    identity: str  # changes whenever its replies could


class Cast:
    def __init__(
        self, study: Study, budget: Budget | None = None, announce: Callable[[str], None] = lambda reason: None
    ) -> None:
        self._study = study
        used = dict.fromkeys(model.endpoint for model in study.models.values())
        self.secrets = secrets_of(study.endpoints, study.models.values())
        self.endpoints = {
            name: Endpoint(name, study.endpoints[name], secrets=self.secrets, budget=budget, announce=announce)
            for name in used
        }
        self.drivers = [self._member("drivers", driver) for driver in study.drivers.values()]
        # By name, so that a menu's bit mask does not depend on the order of the file.
        self.tools = [self._member("tools", tool) for _, tool in sorted(study.tools.items())]

    def _member(self, section: str, actor: _Actor) -> Member[_Actor]:  # type: ignore[misc]
        try:
            backend = actor.backend(self.endpoints)
        except BohmError as error:
            raise BohmError(f"{section}.{actor.name}: {self.secrets.scrub_message(str(error))}") from None
        if backend and backend.endpoint:
            backend.price = self._study.prices[backend.endpoint, backend.model]
        return Member(actor.name, actor, backend, digest(actor.name, backend and backend.identity, actor.behaviour()))

    @property
    def missing_keys(self) -> list[str]:
        return [problem for endpoint in self.endpoints.values() for problem in endpoint.address.missing]

    def require_keys(self) -> None:
        if self.missing_keys:
            raise BohmError("\n".join(self.missing_keys))

    def stop(self, reason: str) -> None:
        for member in (*self.drivers, *self.tools):
            if member.backend:
                member.backend.stop(reason)

    async def close(self) -> None:
        for endpoint in self.endpoints.values():
            await endpoint.close()
