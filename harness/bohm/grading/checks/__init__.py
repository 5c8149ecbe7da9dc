"""The graders of text. A module that defines `for_key` can be named as a custom benchmark's `grader`."""

import pkgutil
from collections.abc import Callable
from functools import cache
from importlib import import_module

from bohm.grading.check import Check

ForKey = Callable[[str, str, tuple[str, ...]], Check]
"""Makes the check of a key, a question and its options. Raises ValueError if the key does not suit it."""


@cache
def keyed_graders() -> dict[str, ForKey]:
    modules = {found.name: import_module(f"{__name__}.{found.name}") for found in pkgutil.iter_modules(__path__)}
    return {name: module.for_key for name, module in modules.items() if hasattr(module, "for_key")}
