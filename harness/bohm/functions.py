"""Users' own Python functions, as a study file names them."""

import asyncio
import ctypes
import importlib
import inspect
import math
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path
from threading import get_ident
from types import ModuleType
from typing import Any

from bohm.background import in_background
from bohm.errors import BohmError, suggest
from bohm.identity import digest

# By name, since the libraries that define them need not be installed.
_OUTAGES = {"ConnectionError", "TransportError", "APIConnectionError", "ClientConnectionError", "URLError", "Timeout"}
_costs: ContextVar[list[float]] = ContextVar("costs")


def report_cost(cost: float) -> None:
    """From inside a driver's or tool's function: add this to the call's cost, in the currency of the prices."""
    if not 0 <= (cost := float(cost)) < math.inf:
        raise ValueError(f"a cost is a number from 0 up, not {cost}")
    _costs.get([]).append(cost)


@contextmanager
def reported_costs() -> Iterator[list[float]]:
    costs: list[float] = []
    token = _costs.set(costs)
    try:
        yield costs
    finally:
        _costs.reset(token)


def load_function(reference: str) -> tuple[Callable[..., Any], bytes]:
    """The function named by "file.py:name" or "package.module:name", and the source of its file."""
    where, _, name = reference.rpartition(":")
    module, source = module_of(where)
    functions = {key: value for key, value in vars(module).items() if callable(value)}
    if name not in functions:
        raise BohmError(f"{where} has no function {name!r}. {suggest(name, functions)}")
    return functions[name], source.replace(b"\r\n", b"\n")


async def call_function(function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
    """Call a plain or an async function. A plain one gets a thread, so that it holds up nothing else.

    Cancelling, as at a time limit, raises SystemExit in that thread. Or it would go on spending, and writing, unseen.
    """
    threads: list[int] = []

    def call() -> Any:
        threads.append(get_ident())
        try:
            return function(*arguments, **keywords)
        except StopIteration as error:  # which a future cannot carry
            raise RuntimeError("StopIteration") from error
        finally:
            threads.clear()

    try:
        value = call() if inspect.iscoroutinefunction(function) else await asyncio.wrap_future(in_background(call))
    except asyncio.CancelledError:
        for thread in threads:
            ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), ctypes.py_object(SystemExit))
        raise
    return await value if inspect.isawaitable(value) else value


def is_outage(error: BaseException | None) -> bool:
    """Whether a service could not be reached or would not serve, as any of the usual HTTP libraries says it."""
    if error is None:
        return False
    holders = (error, getattr(error, "response", None))
    statuses = (getattr(holder, name, None) for holder in holders for name in ("status_code", "status"))
    if status := next((status for status in statuses if isinstance(status, int)), None):
        return status in (401, 408, 429) or status >= 500
    return any(kind.__name__ in _OUTAGES for kind in type(error).__mro__) or is_outage(error.__cause__)


def module_copy(module: ModuleType, source: bytes) -> ModuleType:
    """The module as it is when it has just been imported."""
    assert module.__spec__
    copy = module_from_spec(module.__spec__)
    exec(compile(source, module.__file__ or module.__name__, "exec", dont_inherit=True), vars(copy))
    return copy


def module_of(where: str) -> tuple[ModuleType, bytes]:
    """The module at "file.py" or "package.module", and its source."""
    try:
        if where.endswith(".py"):
            return _module_from(Path(where), source := Path(where).read_bytes()), source
        module, spec = importlib.import_module(where), find_spec(where)
        return module, Path(spec.origin).read_bytes() if spec and spec.has_location and spec.origin else b""
    except Exception as error:
        raise BohmError(f"Cannot load {where}: {type(error).__name__}: {error}") from None


@cache
def _module_from(path: Path, source: bytes) -> ModuleType:
    spec = spec_from_file_location(f"bohm_user_{digest(str(path))}", path)
    assert spec
    module = sys.modules[spec.name] = module_from_spec(spec)
    sys.path.append(str(path.parent))  # so that it can import its neighbours
    exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    return module
