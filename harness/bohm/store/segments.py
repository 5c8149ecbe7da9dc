"""The journal on disk: segment files beside the database, and how they are folded into it.

A line is a table's name, a tab and one record as JSON.
"""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import orjson

from bohm.tables.sql import Connection, literal

if TYPE_CHECKING:
    from bohm.records import Record

_ROWS_AT_ONCE = 2000

log = logging.getLogger(__name__)


def journal_folder(database: Path) -> Path:
    # Resolved, so that every name of one file leads to one journal.
    real = database.resolve()
    return real.with_name(real.name + ".journal")


def pending(database: Path) -> list[Path]:
    """The segments that may not be in the database yet, oldest first."""
    return sorted(journal_folder(database).glob("*.rows"))


def encode(record: "Record") -> bytes:
    return b"%b\t%b\n" % (record.table.encode(), orjson.dumps(record))


@contextmanager
def holding_journal(database: Path, patience: float = 0) -> Iterator[bool]:
    """Whether no one else is writing to the journal. If so it is ours for the block, and then goes if it is empty."""
    from filelock import FileLock, Timeout  # it loads pydantic, which a reader does not need

    folder = journal_folder(database)
    lock = FileLock(folder / "run.lock", thread_local=False)
    try:
        lock.acquire(timeout=patience)
    except Timeout:
        yield False
        return
    try:
        yield True
    finally:
        if not pending(database):
            with suppress(OSError):
                for name in ("reserve", "run.lock"):
                    (folder / name).unlink(missing_ok=True)
                folder.rmdir()
        lock.release()


def unfolded(connection: Connection, segments: list[Path]) -> list[Path]:
    names = ", ".join(literal(segment.name) for segment in segments) or "NULL"
    folded = connection.execute(f"SELECT name FROM folded_segments WHERE name IN ({names})").fetchall()
    return [segment for segment in segments if (segment.name,) not in folded]


def fold(connection: Connection, database: Path, segments: list[Path]) -> None:
    """Move segments that no one is writing to into the database, each in one transaction and at most once."""
    for segment in segments:
        if unfolded(connection, [segment]):
            connection.begin()
            if damaged := load(connection, segment):
                _set_aside(database, damaged)
            connection.execute(f"INSERT INTO folded_segments VALUES ({literal(segment.name)})")
            connection.commit()
    connection.execute("CHECKPOINT")  # only now are the rows in the file itself
    for segment in segments:
        segment.unlink(missing_ok=True)


def load(connection: Connection, segment: Path) -> list[bytes]:
    """Insert a segment's rows, and give the lines that are no sound records."""
    damaged = []
    with segment.open("rb") as file:
        # The last line may be unfinished, and a power cut can leave a stretch of zeros.
        lines = (line.rpartition(b"\0")[2] for line in file if line.endswith(b"\n"))
        while batch := list(islice(lines, _ROWS_AT_ONCE)):
            tables = defaultdict(list)
            for line in batch:
                table, _, row = line.partition(b"\t")
                try:
                    _checker(table)(row)
                    tables[table.decode()].append(row)
                except (KeyError, ValueError):
                    damaged.append(line)
            for name, rows in tables.items():
                _insert(connection, name, rows)
    return damaged


@cache
def _checker(table: bytes) -> Callable[[bytes], object]:
    from pydantic import TypeAdapter

    from bohm.records import RECORDS

    return TypeAdapter(RECORDS[table.decode()]).validator.validate_json


def _insert(connection: Connection, table: str, rows: list[bytes]) -> None:
    target = connection.table(table)
    shape = literal(orjson.dumps(dict(zip(target.columns, map(str, target.types), strict=True))).decode())
    inserting = f"INSERT INTO {table} SELECT unnest(from_json(line, {shape})) FROM unnest(?::VARCHAR[]) lines(line)"
    connection.execute(inserting, [[row.decode() for row in rows]])


def _set_aside(database: Path, lines: list[bytes]) -> None:
    with (kept := Path(f"{database}.damaged")).open("ab") as file:
        file.writelines(lines)
    log.warning(
        f"{len(lines):,} damaged lines of the journal were moved to {kept}. All the rest is in {database}, and "
        "`bohm run` does again whatever they held."
    )
