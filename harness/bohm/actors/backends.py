"""The two things that can be called, and whose replies are kept: a model and a Python function."""

import asyncio
import importlib
import inspect
import sys
import time
from collections.abc import Awaitable, Callable, Mapping
from functools import cache, partial
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple, Protocol, Self

import orjson
from pydantic import Field, model_validator

from bohm.background import in_background
from bohm.endpoints.client import Endpoint, Request
from bohm.endpoints.faults import Fault, Stopped, UnknownOutcome
from bohm.endpoints.replies import Reply, Status
from bohm.endpoints.responses import read_stored
from bohm.endpoints.settings import ModelSettings, Price
from bohm.errors import BohmError, suggest
from bohm.identity import digest
from bohm.settings import Settings

Body = dict[str, Any]
OnFault = Callable[[Fault], None]  # told of each failed attempt
Endpoints = Mapping[str, Endpoint]


class Call(NamedTuple):
    id: str
    reply: Reply


# Gives the stored call for a request body, making it first if there is none.
Ask = Callable[[Body], Awaitable[Call]]


class Backend(Protocol):
    endpoint: str | None
    model: str
    identity: str
    concurrency: int
    price: Price | None

    def stop(self, reason: str) -> None:
        """Start no more calls."""

    def stopped(self) -> str | None: ...

    def encode(self, body: Body) -> bytes: ...

    async def send(
        self, body: Body, encoded: bytes, priority: int, on_fault: OnFault, failed_before: bool = False
    ) -> Reply: ...

    def read(self, raw: str, status: Status) -> Reply | None:
        """The reply again, from what was stored of it."""


class ModelBackend:
    def __init__(self, settings: ModelSettings, endpoints: Endpoints) -> None:
        self._server = endpoints[settings.endpoint]
        self.endpoint: str | None = settings.endpoint
        self.model, self.price = settings.model, settings.price
        self.identity = self._server.address.identity
        # The cap's name matters too: a server may ignore the one that it does not know.
        if (cap := self._server.settings.max_tokens_field) != "max_tokens":
            self.identity = digest(self.identity, cap)
        self.concurrency = self._server.settings.concurrency

    def encode(self, body: Body) -> bytes:
        return self._server.encode(body)

    def stop(self, reason: str) -> None:
        self._server.stop(reason)

    def stopped(self) -> str | None:
        return self._server.stopped(self.model)

    async def send(
        self, body: Body, encoded: bytes, priority: int, on_fault: OnFault, failed_before: bool = False
    ) -> Reply:
        return await self._server.complete(
            Request(self.model, encoded, body["max_tokens"], self.price, priority, on_fault, failed_before)
        )

    def read(self, raw: str, status: Status) -> Reply | None:
        return read_stored(raw, status)


class FunctionSettings(Settings):
    function: str | Callable[..., Any]
    version: str | None = None
    concurrency: int = Field(1, ge=1, le=256)

    @model_validator(mode="after")
    def _can_be_told_apart(self) -> Self:
        if not isinstance(self.function, str):
            if self.version is None:
                raise ValueError('a function given directly needs version = "1". Change it whenever the function does.')
        elif not self.function.rpartition(":")[2].isidentifier() or ":" not in self.function:
            raise ValueError('write the function as "file.py:name" or "package.module:name".')
        return self


@cache
def _module_from(path: Path, source: bytes) -> ModuleType:
    spec = spec_from_file_location(f"bohm_user_{digest(str(path))}", path)
    assert spec
    module = sys.modules[spec.name] = module_from_spec(spec)
    sys.path.append(str(path.parent))  # so that it can import its neighbours
    exec(compile(source, path, "exec"), vars(module))
    return module


def _load(reference: str) -> tuple[Callable[..., Any], bytes]:
    """The function, and the source of its file."""
    where, _, name = reference.rpartition(":")
    try:
        if where.endswith(".py"):
            module = _module_from(Path(where), source := Path(where).read_bytes())
        else:
            module = importlib.import_module(where)
            spec = find_spec(where)
            source = Path(spec.origin).read_bytes() if spec and spec.has_location and spec.origin else b""
    except Exception as error:
        raise BohmError(f"Cannot load {where}: {type(error).__name__}: {error}") from None
    functions = {key: value for key, value in vars(module).items() if callable(value)}
    if name not in functions:
        raise BohmError(f"{where} has no function {name!r}. {suggest(name, functions)}")
    return functions[name], source


class FunctionBackend:
    """Calls a function with the body's `arguments`. Unless it has a version, any edit of its file is a change."""

    endpoint: str | None = None
    price: Price | None = None

    def __init__(self, settings: FunctionSettings) -> None:
        self._function, source = _load(f) if isinstance(f := settings.function, str) else (f, b"")
        name = Path(f).name if isinstance(f, str) else getattr(f, "__name__", "function")
        self.model = f"python:{name}"
        self.identity = digest(name, settings.version or source.replace(b"\r\n", b"\n").hex())
        self.concurrency = settings.concurrency
        self._slots = asyncio.Semaphore(settings.concurrency)
        self._stopped: str | None = None

    def stop(self, reason: str) -> None:
        self._stopped = reason

    def stopped(self) -> str | None:
        return self._stopped

    def encode(self, body: Body) -> bytes:
        return orjson.dumps(body)

    async def send(
        self, body: Body, encoded: bytes, priority: int, on_fault: OnFault, failed_before: bool = False
    ) -> Reply:
        async with self._slots:
            if self._stopped:
                raise Stopped(self._stopped)
            began = time.monotonic()
            try:
                # Decoded afresh, so that a function may change its arguments.
                call = partial(self._function, *orjson.loads(encoded)["arguments"])
                value = await asyncio.wrap_future(in_background(call))
                value = await value if inspect.isawaitable(value) else value
            except (Exception, SystemExit) as error:
                raise UnknownOutcome(f"{self.model} raised {type(error).__name__}: {error}") from None
        text = "" if value is None else str(value).encode(errors="replace").decode()
        return Reply(text, text=text, latency=time.monotonic() - began)

    def read(self, raw: str, status: Status) -> Reply | None:
        return Reply(raw, status, raw)
