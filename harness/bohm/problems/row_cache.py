"""Copying a benchmark's rows into a cache that gives any row without reading the rest."""

import hashlib
import logging
import pickle
import sqlite3
import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import orjson

from bohm.errors import BohmError
from bohm.files import cache_folder, creating
from bohm.grading import GraderError
from bohm.identity import digest
from bohm.present import progress_bar
from bohm.problems.sources import Hub, RowFields, read_rows

_SMALL_BYTES = 8 * 2**20
_HASHED_BYTES = 64 * 2**20

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Copy:
    """What to copy. Its repr names the cache file, so a renaming here or in Hub makes users download again."""

    hub: Hub
    path: Path | None
    columns: tuple[str, ...]
    test_columns: tuple[str, ...]
    id_column: str | None
    context_column: str | None

    def cached(self) -> Path:
        folder, source = cache_folder("problems"), digest(repr(self))
        file = folder / f"{source}-{digest(self.path and _version(self.path))}.sqlite"
        if not file.exists():
            from filelock import FileLock

            with FileLock(folder / f"{source}.lock"):
                if not file.exists():
                    for outdated in folder.glob(f"{source}-*"):
                        outdated.unlink()
                    if self.path is None:
                        log.info("Fetching %s; later runs use the copy in %s", self._name, folder)
                    with creating(file) as draft:
                        self._make(draft)
        return file

    @property
    def _name(self) -> str:
        return str(self.path or self.hub.repository)

    def _make(self, file: Path) -> None:
        if self.path and ".jsonl" in self.path.suffixes and self.path.stat().st_size < _SMALL_BYTES:
            self._write(file)
            return
        # In a child, since `datasets` and the largest rows take memory that a process never gives back.
        command = [sys.executable, "-Pc", f"from {__name__} import _as_child; _as_child()"]
        child = subprocess.run(command, input=pickle.dumps((self, file)), stdout=subprocess.PIPE)
        if child.returncode:
            died = f"Reading {self._name} ended early. Check the free memory, and try again."
            raise BohmError(child.stdout.decode(errors="replace") or died)

    def _write(self, file: Path) -> None:
        with closing(sqlite3.connect(file)) as cache, progress_bar() as bar:
            try:
                cache.execute("PRAGMA journal_mode = OFF")
                cache.execute("CREATE TABLE names (id TEXT, context TEXT)")
                cache.execute("CREATE TABLE rows (id TEXT PRIMARY KEY, fields BLOB, digest TEXT, tests BLOB)")
                for id, row in bar.track(self._checked(), description=f"Reading {Path(self._name).name}"):
                    fields, tests = _packed(row, self.columns), _packed(row, self.test_columns)
                    checksum, context = hashlib.sha256(tests).hexdigest(), row.get(self.context_column or "")
                    cache.execute("INSERT INTO rows VALUES (?, ?, ?, ?)", (id, fields, checksum, tests))
                    cache.execute("INSERT INTO names VALUES (?, ?)", (id, None if context is None else str(context)))
                cache.commit()
            except sqlite3.Error as error:
                raise BohmError(f"{file} cannot be written: {error}. XDG_CACHE_HOME moves the cache.") from error

    def _checked(self) -> Iterator[tuple[str, RowFields]]:
        """Each row with its id."""
        name, seen = self._name, set()
        for number, row in enumerate(read_rows(self.hub, self.path)):
            for column in filter(None, (self.id_column, *self.columns, *self.test_columns)):
                if column not in row and not column.endswith("?"):
                    advice = 'It must have the hub\'s layout; a table of your own is kind = "custom".'
                    raise BohmError(f"{name}, row {number + 1} has no {column!r}, only {', '.join(row)}. {advice}")
            id = str(row.get((self.id_column or "").removesuffix("?"), number))
            if id in seen:
                raise BohmError(f"{name} has two problems with the id {id!r}. Remove one.")
            seen.add(id)
            yield id, row
        if not seen:
            raise BohmError(f"{name} holds no problems.")


def select(file: Path, query: str, *values: str) -> list[Any]:
    try:
        with closing(sqlite3.connect(f"{file.as_uri()}?immutable=1&mode=ro", uri=True)) as cache:
            return cache.execute(query, values).fetchall()
    except sqlite3.Error as error:
        advice = "If the benchmark's file was edited meanwhile, run again; if this lasts, delete that cache file."
        raise GraderError(f"{file} cannot be read: {error}. {advice}") from error


def _version(path: Path) -> object:
    """Something that any edit changes. Files too large to hash at each start go by a clock that cannot be set back."""
    if path.is_dir():
        return [[str(file), _version(file)] for file in sorted(path.rglob("*")) if file.is_file()]
    if not path.exists():
        raise BohmError(f"There is no file {path}.")
    status = path.stat()
    if status.st_size > _HASHED_BYTES:
        return [status.st_size, status.st_ino, status.st_mtime_ns, status.st_ctime_ns]
    with path.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def _packed(row: RowFields, columns: tuple[str, ...]) -> bytes:
    names = (column.removesuffix("?") for column in columns)
    return orjson.dumps({name: row.get(name) for name in names}, option=orjson.OPT_SORT_KEYS)


def _as_child() -> None:
    copy, file = pickle.load(sys.stdin.buffer)
    try:
        copy._write(file)
    except (BohmError, KeyboardInterrupt) as error:
        sys.stdout.buffer.write(str(error).encode(errors="replace"))
        sys.exit(1)
