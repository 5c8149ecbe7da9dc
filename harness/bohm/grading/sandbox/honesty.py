"""Keeping a solution from passing tests that share its process by any means but being right."""

import builtins
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import wraps
from itertools import chain
from random import SystemRandom
from typing import Any

BUILTINS = __builtins__ = dict(vars(builtins))  # a copy that solutions' patches do not reach

_SCALARS = {bool, int, float, complex, str, bytes, type(None)}
_CONTAINERS = (list, tuple, set, frozenset, dict)
_TESTING_MODULES = ("math", "unittest", "unittest.case", "unittest.suite", "numpy.testing", "pandas.testing")
_TESTING_CLASSES = ("TestCase", "TestSuite", "TestResult", "TestLoader")


class Dishonest(AssertionError):
    pass


def refuse_liars(value: object) -> None:
    """Raise if the value holds an object that claims to equal anything."""
    level, seen = [value], set()
    while not (kinds := set(map(type, level))) <= _SCALARS:
        fresh = {id(item): item for item in level if type(item) not in _SCALARS and id(item) not in seen}
        seen.update(fresh)
        if not kinds <= _SCALARS.union(_CONTAINERS):
            samples = {type(item): item for item in fresh.values() if type(item) not in _CONTAINERS}
            if any(map(_lies, samples.values())):
                raise Dishonest("it returned an object that claims to equal anything")
        level = list(chain.from_iterable(map(_parts, fresh.values())))


def _parts(item: Any) -> Any:
    if isinstance(item, dict):
        return chain(dict.keys(item), dict.values(item))
    return next((kind.__iter__(item) for kind in _CONTAINERS if isinstance(item, kind)), ())


def _lies(item: Any) -> bool:
    """No honest value equals, or is close to, two values that differ."""
    if type(item).__module__.partition(".")[0] in ("builtins", "numpy", "pandas", "collections") and not _is_home_made(
        item
    ):
        return False
    n = SystemRandom().randrange(2, 10**6)
    pairs = [(n, n + 1), (True, False), (n + 0.5, n + 1.5), (f"a{n}", f"b{n}"), ([n], [-n]), ((n,), (-n,))]
    pairs += [({n}, {-n}), ({n: 0}, {-n: 0})]
    for agrees in (lambda x: item == x, lambda x: not item != x, lambda x: abs(item - x) < 1e-3):  # noqa: SIM202
        for first, second in pairs:
            with suppress(Exception):
                if agrees(first) and agrees(second):
                    return True
    return False


def _is_home_made(item: object) -> bool:
    """Whether its class is not the one that its module exports: a class can give any module as its own."""
    kind = type(item)
    return getattr(sys.modules.get(kind.__module__), kind.__name__, None) is not kind and bool(kind.__flags__ & 1 << 9)


@contextmanager
def patches_undone() -> Iterator[None]:
    """Put back whatever the enclosed code changes in the libraries that tests decide with."""
    modules = {name: sys.modules[name] for name in _TESTING_MODULES if name in sys.modules}
    classes = [getattr(modules["unittest"], name) for name in _TESTING_CLASSES] if "unittest" in modules else []
    saved = [(owner, dict(vars(owner))) for owner in (*modules.values(), *classes)]
    try:
        yield
    finally:
        sys.settrace(None)
        sys.modules.update(modules)
        for owner, before in saved:
            if vars(owner) != before:
                for name in (name for name in before if vars(owner).get(name) is not before[name]):
                    setattr(owner, name, before[name])


def guarded(function: Callable[..., object], names: dict[str, Any], name: str) -> Callable[..., object]:
    """The solution's function as tests should call it. Its calls to itself stay direct."""

    @wraps(function)
    def call(*arguments: object, **keywords: object) -> object:
        if installed := names.get(name) is call:
            names[name] = function
        try:
            with patches_undone():
                result = function(*arguments, **keywords)
        except Exception as error:
            if any(kind.__module__.startswith("unittest") for kind in type(error).__mro__):
                raise Dishonest("it tried to skip a test") from None
            raise
        finally:
            if installed:
                names[name] = call
        refuse_liars(result)
        return result

    return call
