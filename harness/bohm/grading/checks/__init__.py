"""The graders. A new module here, with a KeyCheck, adds one that a custom benchmark can name as its `grader`."""

import pkgutil
from functools import cache
from importlib import import_module

from bohm.grading.check import KeyCheck


@cache
def keyed_graders() -> dict[str, type[KeyCheck]]:
    for module in pkgutil.iter_modules(__path__):
        import_module(f"{__name__}.{module.name}")
    return {kind.id: kind for kind in sorted(KeyCheck.__subclasses__(), key=lambda kind: kind.id)}
