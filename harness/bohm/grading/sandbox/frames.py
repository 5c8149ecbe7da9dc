"""Hiding the variables of the tests, and of their runner, from the solution that they call."""

import ctypes
import gc
import sys
from types import FrameType
from typing import Any, NoReturn

from .failures import BUILTINS, TESTS, Dishonest

globals()["__builtins__"] = BUILTINS

_ATTRIBUTES = gc.get_referents(vars(FrameType))[0]  # the dictionary behind the read-only view
_note_change = ctypes.pythonapi.PyType_Modified
_current_frame = sys._getframe


class _Peek(Dishonest, KeyError):
    """A library that is only trying a name can catch it."""

    __str__ = Exception.__str__


class _Hidden(dict[str, object]):
    """Stands for a frame's variables. It has what logging and tracebacks look for."""

    def __missing__(self, name: str) -> NoReturn:
        raise _Peek("it looks into the variables of its tests")


def hide() -> None:
    """It acts on what the solution does, however that is spelt, and cannot be set off by its words."""
    for name in ("f_locals", "f_globals", "f_builtins"):
        _ATTRIBUTES[name] = _screened(_ATTRIBUTES[name])
    _note_change(ctypes.py_object(FrameType))
    sys.addaudithook(_refuse_searches)


def _screened(attribute: Any) -> property:
    def read(frame: FrameType) -> object:
        if _is_solution(frame) or not _solution_is_asking(frame):
            return attribute.__get__(frame)
        return _Hidden(__name__="__main__", __file__=frame.f_code.co_filename)

    return property(read)


def _refuse_searches(event: str, arguments: object) -> None:
    if event in {"gc.get_objects", "gc.get_referrers"} and _solution_is_asking(None):
        raise Dishonest("it searches the memory of its tests")


def _solution_is_asking(about: FrameType | None) -> bool:
    frame: FrameType | None = _current_frame()
    while frame and frame is not about:
        if _is_solution(frame):
            return True
        frame = frame.f_back
    return False


def _is_solution(frame: FrameType) -> bool:
    """Its own code, or what it made with `eval`. The server's first frame has no file either."""
    file = frame.f_code.co_filename
    return file.startswith("<") and not file.startswith((TESTS, "<frozen ")) and frame.f_back is not None
