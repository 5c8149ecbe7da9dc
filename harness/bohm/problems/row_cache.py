"""Copying a benchmark's rows into its cache file."""

import hashlib
import pickle
import sqlite3
import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import orjson

from bohm.errors import BohmError
from bohm.present import progress_bar
from bohm.problems.sources import Hub, read_rows

RowFields = dict[str, Any]


@dataclass(frozen=True)
class RowCopy:
    hub: Hub
    path: Path | None
    columns: tuple[str, ...]
    test_columns: tuple[str, ...]
    id_column: str | None
    context_column: str | None

    def make(self, file: Path) -> None:
        # In a child, since `datasets` and the largest rows take memory that a process never gives back.
        command = [sys.executable, "-Pc", f"from {__name__} import _as_child; _as_child()"]
        child = subprocess.run(command, input=pickle.dumps((self, file)), stdout=subprocess.PIPE)
        if child.returncode:
            died = f"Reading {self.path or self.hub.repository} ended early. Check the free memory, and try again."
            raise BohmError(child.stdout.decode(errors="replace") or died)

    def _write(self, file: Path) -> None:
        name = str(self.path or self.hub.repository)
        with closing(sqlite3.connect(file)) as cache, progress_bar() as bar:
            try:
                cache.execute("PRAGMA journal_mode = OFF")
                cache.execute("CREATE TABLE names (id TEXT, context TEXT)")
                cache.execute("CREATE TABLE rows (id TEXT PRIMARY KEY, fields BLOB, digest TEXT, tests BLOB)")
                rows = bar.track(read_rows(self.hub, self.path), description=f"Reading {Path(name).name}")
                for id, context, fields, tests in self._records(iter(rows), name):
                    checksum = hashlib.sha256(tests).hexdigest()
                    cache.execute("INSERT INTO rows VALUES (?, ?, ?, ?)", (id, fields, checksum, tests))
                    cache.execute("INSERT INTO names VALUES (?, ?)", (id, context))
                cache.commit()
            except sqlite3.Error as error:
                raise BohmError(f"{file} cannot be written: {error}. XDG_CACHE_HOME moves the cache.") from error

    def _records(self, rows: Iterator[RowFields], name: str) -> Iterator[tuple[str, str | None, bytes, bytes]]:
        seen: set[str] = set()
        for number, row in enumerate(rows):
            for column in filter(None, (self.id_column, *self.columns, *self.test_columns)):
                if column not in row and not column.endswith("?"):
                    advice = 'It must have the hub\'s layout; a table of your own is kind = "custom".'
                    raise BohmError(f"{name}, row {number + 1} has no {column!r}, only {', '.join(row)}. {advice}")
            id = str(row.get((self.id_column or "").removesuffix("?"), number))
            if id in seen:
                raise BohmError(f"{name} has two problems with the id {id!r}. Remove one.")
            seen.add(id)
            context = row.get(self.context_column or "")
            yield id, None if context is None else str(context), _pack(row, self.columns), _pack(row, self.test_columns)
        if not seen:
            raise BohmError(f"{name} holds no problems.")


def _pack(row: RowFields, columns: tuple[str, ...]) -> bytes:
    names = (column.removesuffix("?") for column in columns)
    return orjson.dumps({name: row.get(name) for name in names}, option=orjson.OPT_SORT_KEYS)


def _as_child() -> None:
    copy, file = pickle.load(sys.stdin.buffer)
    with suppress(KeyboardInterrupt):
        try:
            copy._write(file)
            return
        except BohmError as error:
            sys.stdout.buffer.write(str(error).encode(errors="replace"))
    sys.exit(1)
