"""Refusing objects that claim to equal anything."""

import sys
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from gc import get_referents
from random import SystemRandom
from typing import Any

from .failures import BUILTINS, Dishonest

globals()["__builtins__"] = BUILTINS

_SCALARS = {bool, int, float, complex, str, bytes, type(None)}
_PLAIN = _SCALARS | {list, tuple, set, frozenset, dict}
_AGREEMENTS: tuple[Callable[[Any, Any], object], ...] = (
    lambda item, other: item == other,
    lambda item, other: (item != other) is False,
    lambda item, other: item <= other and item >= other,
    lambda item, other: item < other and item > other,
    lambda item, other: abs(item - other) < 1e-3,
)
_MOST_OF_A_TYPE = 500
_questioned: Counter[type] = Counter()


def honest(value: Any, is_excused: Callable[[type], bool] = lambda _: False) -> Any:
    """The value, unless a comparison with it would come down to an object that equals anything."""
    if type(value) in _SCALARS or (type(value) is list and _SCALARS.issuperset(map(type, value))):
        return value
    level, depth = [value], 0
    seen: dict[int, object] = {}
    while not (kinds := set(map(type, level))) <= _SCALARS:
        if (depth := depth + 1) > 3:  # it may hold itself
            fresh = {id(item): item for item in level if type(item) not in _SCALARS and id(item) not in seen}
            seen |= fresh
            level = list(fresh.values())
        if kinds <= _PLAIN:
            level = get_referents(*level)
            continue
        level = [item for item in level if not is_excused(type(item))]
        if any(_lies(item) for item in level if type(item) not in _PLAIN):
            raise Dishonest("it gave an object that claims to equal anything")
        level = [part for item in level for part in _parts(item)]
    return value


def _parts(item: Any) -> Iterable[object]:
    """What its own equality may rest on."""
    kind: Any = type(item)
    if _is_of_array_library(kind):
        array = item.to_numpy() if hasattr(item, "to_numpy") else item
        return array.ravel().tolist() if getattr(array, "dtype", None) == "O" else ()
    is_mock = kind.__module__ == "unittest.mock"  # which grows with each question
    return () if is_mock or kind.__eq__ is object.__eq__ else get_referents(item)


def _lies(item: Any) -> bool:
    """No honest value equals, or is close to, several values that differ."""
    _questioned[type(item)] += 1
    # Questions take the solution's time. Arrays are slow to answer, and may warn.
    if _questioned[type(item)] > _MOST_OF_A_TYPE or _is_of_array_library(type(item)):
        return False
    n = SystemRandom().randrange(2, 10**6)
    rivals = [(n, n + 1, 7 * n), (True, False), (n + 0.5, n + 1.5, 7.0 * n), (f"a{n}", f"b{n}"), ([n], [-n])]
    rivals += [((n,), (-n,)), ({n}, {-n}), ({n: 0}, {-n: 0})]
    for agrees in _AGREEMENTS:
        for others in rivals:
            with suppress(Exception):
                if all(agrees(item, other) for other in others):
                    return True
    return False


def _is_of_array_library(kind: type) -> bool:
    library = sys.modules.get(kind.__module__.partition(".")[0])
    return kind.__module__.startswith(("numpy", "pandas")) and getattr(library, kind.__name__, None) is kind
