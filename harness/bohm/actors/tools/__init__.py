"""The kinds of tool. A new module here with a subclass of Tool adds one."""

import importlib
import pkgutil

from bohm.actors.tools.base import Tool

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")

# Other kinds may have a `model` setting too, so a model is what is left.
TOOL_KINDS = sorted(Tool.__subclasses__(), key=lambda kind: kind.marker == "model")

__all__ = ["TOOL_KINDS", "Tool"]
