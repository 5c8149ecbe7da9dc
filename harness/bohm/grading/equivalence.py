"""Whether two expressions mean the same. It runs in a helper process, since SymPy can hang inside C code."""

import logging
import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from latex2sympy2_extended import NormalizationConfig, latex2sympy, normalize_latex
from math_verify import verify
from math_verify.grader import should_treat_as_complex
from sympy import Eq, Expr, Float, Intersection, MatrixBase, Rational, Union, prime, simplify, solve
from sympy.core.evalf import PrecisionExhausted
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from bohm.grading.extract.latex import split_at

# The library's own list of units holds single letters, and would drop the variable from 6h.
_READING = NormalizationConfig(units=False, malformed_operators=True, nits=True, boxed="none")
_INEQUALITY = re.compile(r"[<>]|\\[lgn]eq?(?![a-z])|\\[lg]t(?![a-z])")

logging.getLogger("math_verify").setLevel(logging.CRITICAL)


def equivalent(key: str, given: str) -> bool:
    if "=" not in key and any(map(_is_constraint, split_at(r",|\b(?:or|and)\b", given))):
        return False
    parse = partial(_parsed, is_real=not (should_treat_as_complex(key) or should_treat_as_complex(given)))
    try:
        expected, found = parse(key), parse(given)
    except Exception:  # the parser and SymPy raise every kind of error at what they cannot read
        return False
    if _INEQUALITY.search(f"{key} {given}"):
        with suppress(Exception):
            (names, first), (others, second) = _solutions(key, parse), _solutions(given, parse)
            if len(names | others) == 1:
                expected, found = first, second
    return bool(verify(expected, found, timeout_seconds=None)) and not _differ(expected, found)


def _parsed(latex: str, is_real: bool) -> Any:
    return latex2sympy(normalize_latex(latex, _READING), is_real=is_real, normalization_config=None)


def _is_constraint(latex: str) -> bool:
    """Whether it is an equation that names no value. The library would take its right side for the answer."""
    left, *right = split_at("=", latex)
    return bool(right) and not re.fullmatch(
        r"\s*(?:[A-Za-z]|\\[a-z]+|[A-Z]+)(?:_\w|_\{\w+\})?\s*(?:\([^()]*\))?\s*", left
    )


def _solutions(latex: str, parse: Callable[[str], Any]) -> tuple[set[Any], Any]:
    """The variables of some inequalities joined by "and" and "or", and the set that they allow."""
    names: set[Any] = set()

    def allowed(part: str) -> Any:
        found = parse(part)
        if isinstance(found, Eq) and not isinstance(found.rhs, Expr):  # x \in [1, 2]
            return found.rhs
        names.update(found.free_symbols)
        return found.as_set() if isinstance(found, Boolean) else found

    cases = split_at(r",?\s*\bor\b|,", latex)
    return names, Union(*(Intersection(*map(allowed, split_at(r"\band\b", case))) for case in cases))


def _differ(key: Any, given: Any) -> bool:
    """Whether a value in the key is surely not in the answer. The library rounds whatever is tiny to zero."""
    with suppress(Exception):
        if isinstance(key, Eq) and isinstance(given, Eq) and not solve(key):  # and equates all that have no solution
            return bool(simplify((key.lhs - key.rhs) / (given.lhs - given.rhs)).free_symbols)
        expected, found = _values(key), _values(given)
        return len(expected) == len(found) and any(all(_apart(a, b) for b in found) for a in expected)
    return False


def _values(found: Any) -> list[Any]:
    if isinstance(found, MatrixBase):
        return list(found)
    if isinstance(found, Relational):
        return [found.rhs] if isinstance(found, Eq) and found.lhs.is_Symbol else []
    return [found] if isinstance(found, Expr) else [value for part in found.args for value in _values(part)]


def _apart(first: Any, second: Any) -> bool:
    """Exactly, at one arbitrary point. A decimal needs four figures, as well as the library's six places."""
    point = {
        name: Rational(prime(n), 101)
        for n, name in enumerate(sorted((first - second).free_symbols | first.free_symbols, key=str), 10)
    }
    rounded = first.has(Float) or second.has(Float)
    first, second = (value.doit().subs(point) for value in (first, second))
    try:
        gap = abs((first - second).evalf(15, strict=True, maxn=2000))
    except PrecisionExhausted:
        return False
    return bool(gap.is_Float and gap > (abs(first.evalf()) / 10**4 if rounded else 0))
