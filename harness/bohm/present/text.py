"""Plain words, and text from users and models made harmless."""

import re
from collections.abc import Sequence

MISSING = "–"
# Control characters but tab and newline, and the marks that reorder text.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """Spell out the characters that would drive a terminal, or that no file can hold."""
    return text if text.isprintable() else _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def counted(count: int, noun: str) -> str:
    """
    >>> counted(1, "route"), counted(1200, "route")
    ('1 route', '1,200 routes')
    """
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Sequence[str]) -> str:
    """
    >>> listed("abc"), listed("abcdefg")
    ('a, b and c', 'a, b, c and 4 more')
    """
    *first, last = names if len(names) <= 4 else [*names[:3], f"{len(names) - 3:,} more"]
    return f"{', '.join(first)} and {last}" if first else last


def file_stem(*names: str) -> str:
    """A name that is safe on any file system, and as a label.

    >>> file_stem("Study 1", "Kendall's τ")
    'study-1_kendall-s-tau'
    """
    spelt_out = (name.replace("τ", "tau").replace("Δ", "delta").lower() for name in names)
    return "_".join(filter(None, (re.sub("[^a-z0-9]+", "-", name).strip("-")[:50] for name in spelt_out)))
