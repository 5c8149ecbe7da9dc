"""Calling a function on many inputs and comparing each result, by EvalPlus's rules."""

import json
import math
import re
import reprlib
from collections.abc import Callable
from signal import ITIMER_PROF, setitimer
from typing import Any

from . import honesty

__builtins__ = honesty.BUILTINS

_STRING = re.compile(r"""('[^'\\]*(?:\\.[^'\\]*)*'|"[^"\\]*(?:\\.[^"\\]*)*")""")
_SPELLINGS = (("True", "true"), ("False", "false"), ("None", "null"), ("inf", "Infinity"))


def literal(source: str) -> Any:
    """The value of a Python literal. Most can be respelled as JSON, which is read some thirty times faster."""
    pieces = _STRING.split(source) if "'" in source or '"' in source else [source]
    between = "\0".join(pieces[::2])
    if "(" not in between:
        for python, as_json in _SPELLINGS:
            between = between.replace(python, as_json)
        pieces[::2] = between.split("\0")
        pieces[1::2] = [text if text[0] == '"' else '"' + text[1:-1].replace('"', '\\"') + '"' for text in pieces[1::2]]
        try:
            return json.loads("".join(pieces))
        except ValueError:
            pass
    return eval(source, {"inf": math.inf, "nan": math.nan})


def prepared(job: dict[str, Any]) -> Callable[[Callable[..., object]], None]:
    """The test of a function. It is built before the solution is loaded, from nothing that the solution can patch."""
    inputs, tolerance, seconds = literal(job["inputs"]), job["tolerance"], job["call_seconds"]
    support: dict[str, Any] = {"__builtins__": dict(honesty.BUILTINS)}
    exec(job["support"], support)
    reference, accepts = support.get("ref_func"), support.get("accepts")
    results = map(lambda arguments: reference(*arguments), inputs) if reference else literal(job["results"])  # noqa: C417
    refuse_liars = honesty.refuse_liars

    def test(function: Callable[..., object]) -> None:
        for number, (arguments, expected) in enumerate(zip(inputs, results, strict=True), 1):
            given = [*map(_copied, arguments)] if accepts else arguments
            setitimer(ITIMER_PROF, seconds)
            result = function(*given)
            refuse_liars(result)
            if not (
                result == expected
                or _close(result, expected, tolerance)
                or (accepts and accepts(result, expected, *arguments))
            ):
                raise AssertionError(f"test {number}: expected {reprlib.repr(expected)}, got {reprlib.repr(result)}")

    return test


def _copied(value: object) -> object:
    return value.copy() if isinstance(value, list) else value


def _close(result: Any, expected: Any, tolerance: float) -> bool:
    """Floats and flat sequences of them may be off by a millionth; other values only by a tolerance that is given."""
    items = expected if isinstance(expected, list | tuple) else [expected]
    if not tolerance and not (items and all(isinstance(item, float) for item in items)):
        return False
    if items is expected:
        same_shape = type(result) is type(expected) and len(result) == len(expected)
        return same_shape and all(a == b or _close(a, b, tolerance) for a, b in zip(result, expected, strict=True))
    numbers = isinstance(result, int | float | complex) and isinstance(expected, int | float | complex)
    return numbers and abs(result - expected) <= (tolerance or 1e-6) + 1e-7 * abs(expected) < math.inf
