"""Undoing a solution's patches to the libraries that its tests decide with."""

import sys
from collections.abc import Callable
from functools import update_wrapper
from types import ModuleType
from typing import Any

from .equality import honest
from .failures import BUILTINS

globals()["__builtins__"] = BUILTINS

_TESTING_MODULES = {
    "math": ("math",),
    "unittest": ("unittest", "unittest.case", "unittest.suite"),
    "pytest": ("pytest",),
    "testing": ("numpy.testing", "pandas.testing"),
}
_TESTING_CLASSES = ("TestCase", "TestSuite", "TestResult", "TestLoader")
_settrace = sys.settrace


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
                return honest(function(*arguments, **keywords))
        finally:
            if installed:
                names[name] = call

    return update_wrapper(call, function)
