"""Calling a function on many inputs and comparing each result, by EvalPlus's rules."""

import json
import math
import re
import reprlib
from collections.abc import Callable
from marshal import dumps, loads
from signal import ITIMER_PROF, setitimer
from time import process_time
from typing import Any

from .equality import honest
from .failures import BUILTINS

globals()["__builtins__"] = BUILTINS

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


def _support(job: dict[str, Any]) -> dict[str, Any]:
    names: dict[str, Any] = {"__builtins__": BUILTINS}
    exec(job["support"], names)
    return names


def _checksum(value: Any) -> int | None:
    try:
        return hash(dumps(value, 2))  # the last format in which equal values give equal bytes
    except ValueError:
        return None


def summaries(job: dict[str, Any]) -> list[tuple[int | None, float]]:
    """For results too long to keep: the checksum of each, and the CPU time that the reference took."""
    reference, found = _support(job)["ref_func"], []
    for arguments in literal(job["inputs"]):
        start = process_time()
        found.append((_checksum(reference(*arguments)), process_time() - start))
    return found


def prepared(job: dict[str, Any]) -> Callable[[Callable[..., object]], None]:
    """The test of a function. It is built before the solution is loaded, from nothing that the solution can patch."""
    inputs, results, support = literal(job["inputs"]), literal(job["results"]), _support(job)
    accepts, reference = support.get("accepts"), support.get("ref_func")
    tolerance, seconds = job["tolerance"], job["call_seconds"]

    def test(function: Callable[..., object]) -> None:
        for number, (arguments, expected) in enumerate(zip(inputs, results, strict=True), 1):
            setitimer(ITIMER_PROF, seconds + 4 * expected[1] if reference else seconds)
            # The solution gets a copy of arguments that are needed again.
            result = function(*(loads(dumps(arguments)) if accepts or reference else arguments))
            if reference:
                setitimer(ITIMER_PROF, 0)
                if expected[0] is not None and _checksum(result) == expected[0]:
                    continue
                expected = reference(*arguments)
            honest(result)
            if not (accepts(result, expected, *arguments) if accepts else _same(result, expected, tolerance)):
                raise AssertionError(f"test {number}: expected {_shown(expected)}, got {_shown(result)}")

    return test


def _shown(value: object) -> str:
    # Writing out an integer of a million digits would use up the time limit.
    return "a huge integer" if isinstance(value, int) and value.bit_length() > 10_000 else reprlib.repr(value)


def _same(result: Any, expected: Any, tolerance: float) -> bool:
    """Floats and flat sequences of them may be off by a millionth; other values only by a tolerance that is given."""
    if result == expected:
        return True
    items = expected if isinstance(expected, list | tuple) else [expected]
    if not tolerance and not (items and all(isinstance(item, float) for item in items)):
        return False
    if items is expected:
        same_shape = type(result) is type(expected) and len(result) == len(expected)
        return same_shape and all(_same(a, b, tolerance) for a, b in zip(result, expected, strict=True))
    numbers = isinstance(result, int | float | complex) and isinstance(expected, int | float | complex)
    return numbers and abs(result - expected) <= (tolerance or 1e-6) + 1e-7 * abs(expected) < math.inf
