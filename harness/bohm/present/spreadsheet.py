"""Tables as CSV: numbers unrounded and bare, with their intervals and marks in columns of their own."""

import csv
import io
import re
from collections.abc import Iterator, Sequence

from bohm.present.content import Content, marks_of
from bohm.present.terms import Mark
from bohm.present.text import printable
from bohm.present.values import Count, Label, Quantity

# A signed number starts like a formula but is none.
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?%?")
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def spreadsheet_text(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return "'" + text if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def as_csv(table: Content) -> str:
    columns = [
        column
        for index, name in enumerate(table.columns)
        for column in _columns(name, [row[index] for row in table.rows], table.is_numeric(index))
    ]
    marks = [mark.name.replace(" ", "_") for mark in table.marks]
    columns += [[name, *[True] * len(table.rows)] for name in marks if name not in table.columns]
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [spreadsheet_text(printable(value)) if isinstance(value, str) else value for value in row]
        for row in zip(*columns, strict=True)
    )
    return text.getvalue()


def _columns(name: str, entries: Sequence[object], is_numeric: bool) -> Iterator[list[object]]:
    """The entries under their name, then whatever else some of them hold."""
    is_numeric &= not all(isinstance(entry, Mark | None) for entry in entries)
    parts = [_parts(entry, is_numeric) for entry in entries]
    for suffix in ("", "_low", "_high", "_of", "_marks"):
        if not suffix or any(suffix in part for part in parts):
            yield [name + suffix, *(part.get(suffix) for part in parts)]


def _parts(entry: object, among_numbers: bool) -> dict[str, object]:
    parts: dict[str, object] = {"_marks": "; ".join(map(str, marks))} if (marks := marks_of(entry)) else {}
    match entry:
        case Mark():
            return {"_marks" if among_numbers else "": entry.name}
        case Label():
            return parts | {"": entry.name}
        case Count(of=int()):
            parts["_of"] = entry.of
        case Quantity(ends=(low, high)):
            parts |= {"_low": low, "_high": high}
    if isinstance(entry, Quantity):
        return parts | {"": None if entry.known is None else entry.value}
    return {"": entry}
