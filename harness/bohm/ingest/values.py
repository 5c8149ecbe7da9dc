"""Values out of other programs' JSON, and rows of them as Arrow tables."""

import json
import math
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from itertools import islice
from typing import Any

from bohm.errors import BohmError
from bohm.identity import digest
from bohm.tables.sql import scratch

_BATCH = 10_000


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


def seconds_between(start: int | None, end: int | None) -> float | None:
    return None if start is None or end is None else amount((end - start) / 1e6)


def arrow_table(rows: Iterable[Sequence[Any]], columns: Mapping[str, str]) -> Any:
    """Tuples as an Arrow table whose columns have these SQL types. Few of them are in memory at once."""
    import pyarrow

    with scratch() as connection:
        typed = ", ".join(f'NULL::{kind} AS "{name}"' for name, kind in columns.items())
        schema = connection.sql(f"SELECT {typed}").to_arrow_table().schema
    rows, batches = iter(rows), []
    while batch := list(islice(rows, _BATCH)):
        try:
            batches.append(pyarrow.record_batch(list(zip(*batch, strict=True)), schema=schema))
        except (pyarrow.ArrowException, OverflowError) as error:
            raise BohmError(f"A log has a value of the wrong kind or size for its field: {str(error)[:200]}") from None
    return pyarrow.Table.from_batches(batches, schema)


def numbered(rows: Any) -> Any:
    """An Arrow table with the column `row`, from 0."""
    import pyarrow

    return rows.append_column("row", pyarrow.arange(0, rows.num_rows))


def content_id(value: object) -> str:
    """An id for a record that has none. Unlike `digest`, it takes whatever Python's JSON can hold."""
    return digest(json.dumps(value, sort_keys=True))
