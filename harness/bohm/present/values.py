"""What a table holds. A value keeps its number, interval and marks until the moment that it is drawn."""

import math
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from functools import lru_cache

from bohm.present.terms import Mark
from bohm.present.text import MISSING

_NOISE = 1e-12  # what floating point leaves of an exact zero
_MOST_EXTRA_DECIMALS = 3


@dataclass(frozen=True)
class Subject:
    """What a value or a finding is about. A report links it to that cell, or to its routes through these tools."""

    study: str
    driver: str | None = None
    benchmark: str | None = None
    context: str | None = None
    tools: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Value:
    marks: tuple[Mark, ...] = ()
    about: Subject | None = None

    @property
    def text(self) -> str:
        """The value by itself."""
        raise NotImplementedError

    @property
    def aside(self) -> str:
        """What qualifies it, such as its interval."""
        return ""

    def __str__(self) -> str:
        return f"{self.text} {self.aside}" if self.aside else self.text


@dataclass(frozen=True)
class Label(Value):
    """A name. `depth` is its level in a hierarchy, from 0."""

    name: str
    _: KW_ONLY
    depth: int = 0

    @property
    def text(self) -> str:
        return self.name


@dataclass(frozen=True)
class Quantity(Value):
    """A plain number with its 95% interval. None is unknown.

    >>> print(Quantity(0.4167, (0.3, 0.52)), Quantity(None))
    0.42 (0.30 to 0.52) –
    """

    value: float | None
    interval: tuple[float, float] | None = None

    @property
    def known(self) -> float | None:
        return float(self.value) if self.value is not None and math.isfinite(self.value) else None

    @property
    def ends(self) -> tuple[float, float] | None:
        if self.known is None or self.interval is None or not all(map(math.isfinite, self.interval)):
            return None
        return float(self.interval[0]), float(self.interval[1])

    @property
    def text(self) -> str:
        return _spellings(self.spell, self.known, self.ends)[0]

    @property
    def aside(self) -> str:
        return _spellings(self.spell, self.known, self.ends)[1]

    @classmethod
    def spell(cls, number: float, extra: int = 0) -> str:
        """One number of this kind, with `extra` more decimals than usual."""
        return _rounded(number, 2 + extra)


@dataclass(frozen=True)
class Signed(Quantity):
    """A number whose sign matters, such as τ or a Shapley value.

    >>> print(Signed(0.2, (-0.004, 0.41)))
    +0.20 (−0.004 to +0.41)
    """

    @classmethod
    def spell(cls, number: float, extra: int = 0) -> str:
        return _rounded(number, 2 + extra, "+")


@dataclass(frozen=True)
class Points(Quantity):
    """A difference of two rates, in percentage points. More is better.

    >>> print(Points(-21.6, (-33.2, -0.3)), Points(0, (0, 0)))
    −22 (−33 to −0.3) 0
    """

    @classmethod
    def spell(cls, number: float, extra: int = 0) -> str:
        return _trimmed(_rounded(number, extra + (0 if abs(number) >= 3 else 1), "+"))

    @property
    def in_words(self) -> str:
        """
        >>> Points(3.2, (-8, 26)).in_words
        '+3 points (−8 to +26)'
        """
        return f"{self.text} points {self.aside}".strip()


@dataclass(frozen=True)
class Rate(Quantity):
    """A share from 0 to 1. Rounding never turns some into none, or most into all.

    >>> print(Rate(0.0046), Rate(0.046), Rate(0.46, (0.4, 0.52)), Rate(0.9996))
    0.46% 4.6% 46% (40% to 52%) 99.96%
    """

    @classmethod
    def spell(cls, number: float, extra: int = 0) -> str:
        percent = round(100 * number, 11)  # so that 94.5 rounds one way, however it was summed
        decimals = max(_decimals_for(percent, 2), _decimals_for(100 - percent, 1))
        return _trimmed(_rounded(percent, decimals + extra)) + "%"


@dataclass(frozen=True)
class Money(Quantity):
    """In the currency of the prices, which is not stored.

    >>> print(Money(1234.5), Money(0.0001234))
    1,234.50 0.000123
    """

    @classmethod
    def spell(cls, number: float, extra: int = 0) -> str:
        text = _rounded(number, max(2, _decimals_for(number, 3)) + extra)
        return max(_trimmed(text), _rounded(number, 2), key=len)


@dataclass(frozen=True)
class Seconds(Quantity):
    """
    >>> print(Seconds(0.0042), Seconds(1.26), Seconds(310.4))
    0.0042 s 1.3 s 310 s
    """

    @classmethod
    def spell(cls, number: float, extra: int = 0) -> str:
        return _rounded(number, _decimals_for(number, 2) + extra) + " s"


@dataclass(frozen=True)
class PValue(Quantity):
    """
    >>> print(PValue(0.0432), PValue(1e-7))
    0.043 <0.0001
    """

    @classmethod
    def spell(cls, number: float, extra: int = 0) -> str:
        return "<0.0001" if number < 1e-4 else f"{number:.2g}"


@dataclass(frozen=True)
class Count(Quantity):
    """
    >>> print(Count(1200), Count(80, of=100), Count(2.46))
    1,200 80 of 100 2.5
    """

    _: KW_ONLY
    of: int | None = None

    @property
    def aside(self) -> str:
        return super().aside if self.of is None or self.known is None else f"of {self.of:,}"

    @classmethod
    def spell(cls, number: float, extra: int = 0) -> str:
        return _trimmed(_rounded(number, _decimals_for(number, 2) + extra))


@lru_cache(1024)
def _spellings(
    spell: Callable[[float, int], str], value: float | None, ends: tuple[float, float] | None
) -> tuple[str, str]:
    """A value and its interval, with as many decimals as tell the interval's ends apart."""
    if value is None:
        return MISSING, ""
    for extra in range(_MOST_EXTRA_DECIMALS + 1):
        if ends and (low := spell(ends[0], extra)) != (high := spell(ends[1], extra)):
            return spell(value, extra), f"({low} to {high})"
    return spell(value, 0), ""


def _decimals_for(number: float, digits: int) -> int:
    """The decimals that show this many significant digits."""
    return 0 if abs(number) < _NOISE else max(0, digits - 1 - math.floor(math.log10(abs(number)) + _NOISE))


def _rounded(number: float, decimals: int, sign: str = "") -> str:
    """Only zero is shown as zero, so that an interval is seen to exclude it exactly when it does."""
    if abs(number) < _NOISE:
        return f"{0:.{decimals}f}"
    if not round(number, decimals):
        decimals = _decimals_for(float(f"{number:.1g}"), 1)
    return f"{number:{sign},.{decimals}f}".replace("-", "−")


def _trimmed(text: str) -> str:
    return text.rstrip("0").rstrip(".") if "." in text else text
