"""A user's Python function as a driver or a tool."""

import asyncio
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from pydantic import Field, PositiveFloat, model_validator

from bohm.actors.actor import Actor
from bohm.actors.backends import Backend, Body, LocalBackend, Wiring
from bohm.endpoints.faults import UnknownOutcome
from bohm.endpoints.replies import ReplyStatus
from bohm.functions import call_function, load_function
from bohm.identity import digest


class FunctionSettings(Actor):
    function: str | Callable[..., Any]
    """As "file.py:name" or "package.module:name"; plain or async. It is your code, and runs outside the sandbox."""
    version: str | None = None
    """Change it when the function, or a file that it reads, has changed. Without one, any edit of its file counts."""
    concurrency: int = Field(default=1, ge=1, le=256)
    """Calls at a time."""
    timeout: PositiveFloat = 600
    """Seconds for one call. A plain function is then stopped as by Ctrl-C, once any blocking call returns."""

    @model_validator(mode="after")
    def _can_be_told_apart(self) -> Self:
        if not isinstance(self.function, str):
            if self.version is None:
                raise ValueError('a function given directly needs version = "1". Change it whenever the function does.')
        elif not self.function.rpartition(":")[2].isidentifier() or ":" not in self.function:
            raise ValueError('write the function as "file.py:name" or "package.module:name".')
        return self

    @cached_property
    def _loaded(self) -> tuple[Callable[..., Any], bytes]:
        return load_function(self.function) if isinstance(self.function, str) else (self.function, b"")

    @property
    def callable(self) -> Callable[..., Any]:
        return self._loaded[0]

    @property
    def label(self) -> str:
        return Path(f).name if isinstance(f := self.function, str) else getattr(f, "__name__", "function")

    def backend(self, wiring: Wiring) -> Backend:
        """Unless the function has a version, any edit of its file is a change."""
        identity = digest(self.label, self.version or self._loaded[1].hex())
        return LocalBackend(f"python:{self.label}", identity, self.concurrency, wiring, self.invoke)

    async def invoke(self, body: Body) -> tuple[str, ReplyStatus]:
        value = await self.call(*body["arguments"], **body.get("keywords", {}))
        return "" if value is None else str(value), "ok"

    async def call(self, /, *arguments: Any, **keywords: Any) -> Any:
        """The function's value, if it gives one in time."""
        try:
            async with asyncio.timeout(self.timeout) as limit:
                return await call_function(self.callable, *arguments, **keywords)
        except (Exception, SystemExit) as error:
            if limit.expired():
                raise UnknownOutcome(f"python:{self.label} took over {self.timeout:g} s → Raise its timeout.") from None
            raise self._unknown(error) from None

    def _unknown(self, error: BaseException) -> UnknownOutcome:
        return UnknownOutcome(f"python:{self.label} raised {type(error).__name__}: {error}")
