"""Keeping a solution from passing tests that share its process by any means but being right."""

import builtins
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import update_wrapper
from itertools import chain
from random import SystemRandom
from types import ModuleType
from typing import Any

BUILTINS = globals()["__builtins__"] = dict(vars(builtins))  # a copy that solutions' patches do not reach

_SCALARS = {bool, int, float, complex, str, bytes, type(None)}
_CONTAINERS: tuple[Any, ...] = (list, tuple, set, frozenset, dict)
_TESTING_MODULES = {
    "math": ("math",),
    "unittest": ("unittest", "unittest.case", "unittest.suite"),
    "testing": ("numpy.testing", "pandas.testing"),
}
_TESTING_CLASSES = ("TestCase", "TestSuite", "TestResult", "TestLoader")
_settrace = sys.settrace


class Dishonest(AssertionError):
    pass


def refuse_liars(value: object) -> None:
    """Raise if the value holds an object that claims to equal anything."""
    if type(value) in _SCALARS or (type(value) is list and _SCALARS.issuperset(map(type, value))):
        return
    level: list[object] = [value]
    seen: set[int] = set()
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
    if _is_of_array_library(type(item)):
        return False  # comparing those is slow, and may warn
    n = SystemRandom().randrange(2, 10**6)
    pairs = [(n, n + 1), (True, False), (n + 0.5, n + 1.5), (f"a{n}", f"b{n}"), ([n], [-n]), ((n,), (-n,))]
    pairs += [({n}, {-n}), ({n: 0}, {-n: 0})]
    for agrees in (lambda x: item == x, lambda x: (item != x) is False, lambda x: abs(item - x) < 1e-3):
        for first, second in pairs:
            with suppress(Exception):
                if agrees(first) and agrees(second):
                    return True
    return False


def _is_of_array_library(kind: type) -> bool:
    library = sys.modules.get(kind.__module__.partition(".")[0])
    return kind.__module__.startswith(("numpy", "pandas")) and getattr(library, kind.__name__, None) is kind


class PatchesUndone:
    """Puts back whatever the enclosed code changes in those libraries that the tests decide with."""

    def __init__(self, tests: str) -> None:
        self.names = [name for word, names in _TESTING_MODULES.items() if word in tests for name in names]
        self.saved: list[tuple[dict[str, ModuleType], list[tuple[Any, dict[str, Any]]]]] = []

    def __enter__(self) -> None:
        modules = {name: sys.modules[name] for name in self.names if name in sys.modules}
        classes = [getattr(modules["unittest"], name) for name in _TESTING_CLASSES if "unittest" in modules]
        self.saved.append((modules, [(owner, vars(owner).copy()) for owner in (*modules.values(), *classes)]))

    def __exit__(self, *_: object) -> None:
        _settrace(None)
        modules, owners = self.saved.pop()
        sys.modules.update(modules)
        for owner, before in owners:
            now = vars(owner)
            for name in [name for name, value in before.items() if now.get(name) is not value]:
                setattr(owner, name, before[name])
            for name in now.keys() - before.keys() if isinstance(owner, type) else ():
                delattr(owner, name)


def guarded(names: dict[str, Any], name: str, patches_undone: PatchesUndone) -> Callable[..., object]:
    """The solution's function as tests should call it. Its calls to itself stay direct."""
    function = names[name]

    def call(*arguments: object, **keywords: object) -> object:
        if installed := names.get(name) is call:
            names[name] = function
        try:
            with patches_undone:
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

    return update_wrapper(call, function)
