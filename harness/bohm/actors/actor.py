"""What drivers and tools have in common."""

from typing import ClassVar

from pydantic import Field

from bohm.actors.backends import Backend, Endpoints
from bohm.settings import Settings, Text


class Actor(Settings):
    marker: ClassVar[str]  # the setting that says that a table is of this kind

    name: str = Field(exclude=True)
    family: Text | None = None

    def backend(self, endpoints: Endpoints) -> Backend | None:
        """What is called for it, if anything is."""
        return None

    def behaviour(self) -> object:
        """JSON values that change when its replies could, the backend aside. Stored work is matched by them."""
        return None
