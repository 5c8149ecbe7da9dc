"""What a user's column of keys means. One key alone may fit several readings, so the column decides."""

import ast
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from string import ascii_uppercase

from bohm.errors import BohmError
from bohm.grading.extract.numerals import amount

_LATEX = re.compile(r"\\(?:[dt]?frac|sqrt|pi|infty|begin)")
# Spellings that a number's value would lose: 02134, 3.10, 2B, 12E3 and 3.9.1
_CODE = re.compile(r"\+?0\d+|\+\d{7,}|\d+\.\d*[1-9]0+|\d+[kKMB]|\d+E\d+|\d+(?:\.\d{1,2}){2,}")
_QUANTITY = re.compile(
    r"\b(?:how (?:much|many|long|far|old)|costs?|price|total|sum|average|mean|round|decimals?|calculate|compute"
    r"|remainder|probability|percent\w*|half)\b|[$€£¥₹]|\d ?[+*/×÷] ?\d|\d - \d",
    re.IGNORECASE,
)


def accepted(cells: Sequence[object], texts: Sequence[str], as_written: bool) -> list[tuple[str, ...]]:
    """The answers that each cell accepts: the items of a list, or else its text.

    Text in brackets is a list if its items are quoted, unless other rows show that the keys are a program's output.
    With `as_written`, such text is also accepted whole.
    """
    is_output = any(isinstance(cell, str) and re.fullmatch(r"\[\d.*\]|\{.*\}|\(.*,.*\)", cell) for cell in cells)
    keys = []
    for cell, text in zip(cells, texts, strict=True):
        written = None if is_output else _written_list(cell)
        whole = (text.strip(),) if written and len(written) > 1 and as_written else ()
        keys.append((*_items(written or cell, text), *whole))
    return keys


def _written_list(cell: object) -> list[object] | None:
    if isinstance(cell, str) and re.fullmatch(r"""\s*\[\s*["'].*\]\s*""", cell, re.DOTALL):
        with suppress(ValueError, TypeError, SyntaxError, RecursionError):
            return list(ast.literal_eval(cell.strip()))
    return None


def _items(cell: object, text: str) -> tuple[str, ...]:
    if isinstance(cell, Mapping):  # as in SQuAD
        cell = cell.get("text")
    is_flat = isinstance(cell, list) and not any(isinstance(item, list | Mapping) for item in cell)
    keys = [str(item) for item in cell if item is not None] if isinstance(cell, list) and is_flat else [text]
    return tuple(dict.fromkeys(filter(None, map(str.strip, keys))))


def holds_codes(keys: Sequence[tuple[str, str]]) -> bool:
    """Whether a column's digits are ids, versions or codes. `keys` pairs each key with its question."""
    suspects = [(key, question) for key, question in keys if _CODE.fullmatch(key)]
    if any(re.fullmatch(r"\d+\.00+", key) for key, _ in keys):  # a spreadsheet's fixed decimals
        suspects = [(key, question) for key, question in suspects if not re.fullmatch(r"\d+\.\d+", key)]
    return 2 * sum(bool(_QUANTITY.search(question)) for _, question in suspects) < len(suspects)


def usual_grader(key: str, among_codes: bool) -> str:
    if amount(key) is not None and not among_codes:
        return "number"
    return "math" if _LATEX.search(key) else "exact"


def has_decimal_commas(keys: Sequence[str]) -> bool:
    numeric = all(re.fullmatch(r"-?[\d.]*(,\d+)?", key) for key in keys)
    return numeric and any("," in key and not re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", key) for key in keys)


def as_letters(keys: list[str], choices: list[tuple[str, ...]], name: str) -> list[str]:
    """A key can be a letter, an option's text or its position."""

    def readings(key: str, options: tuple[str, ...]) -> list[str | None]:
        positions = range(len(options))
        spellings = (options, [str(n) for n in positions], [str(n + 1) for n in positions])
        by_letter = key.strip("().").upper()
        others = (ascii_uppercase[found.index(key)] if found.count(key) == 1 else None for found in spellings)
        return [by_letter if by_letter in list(ascii_uppercase[: len(options)]) else None, *others]

    if max(map(len, choices)) > len(ascii_uppercase):
        raise BohmError(f"{name} has a question with more than {len(ascii_uppercase)} options.")
    ways = list(zip(*map(readings, keys, choices), strict=True))
    most = min(way.count(None) for way in ways)
    best = [way for way in ways if way.count(None) == most]
    if best[0] is not ways[0] and len(set(best)) > 1:
        raise BohmError(
            f"{name}: the keys could be the options' texts, or count from 0 or from 1. Write them as letters."
        )
    return [chosen or letter or text or key for chosen, letter, text, key in zip(best[0], *ways[:2], keys, strict=True)]
