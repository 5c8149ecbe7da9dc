"""What drivers and tools have in common."""

import importlib
import pkgutil
from typing import ClassVar, TypeVar

from pydantic import Field

from bohm.actors.backends import Backend, ModelBackend, Wiring
from bohm.endpoints.secrets import Secrets
from bohm.endpoints.settings import ModelSettings
from bohm.settings import Settings, Text


class Actor(Settings):
    markers: ClassVar[tuple[str, ...]] = ()  # the settings which say that a table is of this kind

    name: str = Field(exclude=True)
    family: Text | None = None
    """The model's family, such as "qwen". `bohm replay` checks whether drivers favour tools of their own."""

    @property
    def turns(self) -> int:
        """The most calls of its own on one task, leaving aside a re-ask."""
        return 1

    def backend(self, wiring: Wiring) -> Backend | None:
        """What is called for it, if anything is."""
        return None

    def behaviour(self) -> object:
        """JSON values that change when its replies could, the backend aside. Stored work is matched by them."""
        return None

    def secrets(self) -> Secrets:
        """The keys in its settings, other than an endpoint's."""
        return Secrets()


class ModelActor(Actor, ModelSettings):
    def backend(self, wiring: Wiring) -> Backend:
        return ModelBackend(self, wiring)


class LoopingActor(Actor):
    steps: int = Field(ge=1, le=1000)
    """The most turns on one task; for a function, the most calls of tools. A route that needs more fails."""

    @property
    def turns(self) -> int:
        return self.steps


_Kind = TypeVar("_Kind", bound=Actor)


def kinds_in(package: str, base: type[_Kind]) -> list[type[_Kind]]:
    """The kinds that a package's modules define, in the order in which to try a table on them."""
    names = (module.name for module in pkgutil.iter_modules(importlib.import_module(package).__path__))
    defined = (value for name in names for value in vars(importlib.import_module(f"{package}.{name}")).values())
    kinds = {value: None for value in defined if isinstance(value, type) and issubclass(value, base) and value.markers}
    # Other kinds may have a `model` setting too, so a model is what is left.
    return sorted(kinds, key=lambda kind: (-len(kind.markers), "model" in kind.markers))
