"""Values out of other programs' JSON."""

import json
import math
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime, timedelta
from typing import Any

from bohm.identity import digest

_EPOCH = datetime(1970, 1, 1)


def first(record: Mapping[str, Any], *keys: str) -> Any:
    """The value of the first of these keys that has one."""
    for key in keys:
        if (value := record.get(key)) is not None and value != "":
            return value
    return None


def dig(record: object, name: str) -> Any:
    """The value of a key, or of one such as "metadata.task.id" inside objects, also those written as JSON text."""
    if isinstance(record, str) and record.startswith("{") and record.endswith("}"):
        try:
            record = json.loads(record)
        except ValueError:
            return None
    if not isinstance(record, Mapping):
        return None
    if name in record:
        return record[name]
    outer = next((key for key in record if name.startswith(f"{key}.")), None)
    return None if outer is None else dig(record[outer], name[len(outer) + 1 :])


def held_records(record: Mapping[str, Any], keys: Iterable[str]) -> Iterator[dict[str, Any]]:
    """The objects under these keys, each alone or in a list."""
    for held in map(record.get, keys):
        yield from (inner for inner in (held if isinstance(held, list) else [held]) if isinstance(inner, dict))


def label(value: object) -> str | None:
    """Any value as text: JSON unless it is text already, and None if it is empty."""
    if value is None:
        return None
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    # JavaScript cuts text between the halves of a character, and UTF-8 cannot hold one half.
    return (text if text.isascii() else text.encode(errors="replace").decode()).strip() or None


def amount(value: Any) -> float | None:
    """A count, cost or duration. None unless it is a number that could be one."""
    if value is None:
        return None
    try:
        number = float(value)
    except (TypeError, ValueError):
        return None
    return number if 0 <= number < 1e15 else None


def total(values: Iterable[Any]) -> float | None:
    """The sum of those that are amounts, or None if none is."""
    known = [number for number in map(amount, values) if number is not None]
    return math.fsum(known) if known else None


def instant(value: Any) -> int | None:
    """Microseconds since 1970, from ISO 8601 (UTC unless it has an offset) or from seconds to nanoseconds.

    >>> {instant(time) for time in ("2026-01-02T03:04:05Z", 1767323045.0, "1767323045000000000")}
    {1767323045000000}
    """
    if value is None:
        return None
    if isinstance(value, str) and not value.replace(".", "", 1).isdigit():
        time = datetime.fromisoformat(value)
        value = time.replace(tzinfo=time.tzinfo or UTC).timestamp()
    count = float(value)
    scale = 1e6 if count < 1e11 else 1e3 if count < 1e14 else 1 if count < 1e17 else 1e-3
    if not 0 <= count < 1e20:
        raise ValueError(f"{value!r} is no time")
    return round(count * scale) or None


def timestamp(microseconds: int | None) -> datetime | None:
    return None if microseconds is None else _EPOCH + timedelta(microseconds=microseconds)


def seconds_between(start: int | None, end: int | None) -> float | None:
    return None if start is None or end is None else amount((end - start) / 1e6)


def content_id(value: object) -> str:
    """An id for a record that has none. Unlike `digest`, it takes whatever Python's JSON can hold."""
    return digest(json.dumps(value, sort_keys=True))
