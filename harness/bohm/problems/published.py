"""Published benchmarks, copied once into a cache that gives any row without reading the rest."""

import hashlib
import logging
import sqlite3
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import orjson

from bohm.errors import BohmError, suggest
from bohm.files import cache_folder, creating
from bohm.grading import GraderError
from bohm.grading.check import Ungradable
from bohm.identity import digest
from bohm.problems.benchmark import Catalogue, Problem
from bohm.problems.row_cache import RowCopy, RowFields
from bohm.problems.settings import BenchmarkSettings
from bohm.problems.sources import Hub

_HASHED_BYTES = 64 * 2**20

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class StoredTests:
    """A row's test columns, left in the cache until they are called for."""

    file: Path
    id: str
    digest: str

    def __call__(self) -> RowFields:
        fields: RowFields = orjson.loads(_select(self.file, "SELECT tests FROM rows WHERE id = ?", self.id)[0][0])
        return fields


@dataclass(frozen=True)
class PublishedRow:
    id: str
    context: str | None
    fields: RowFields
    tests: StoredTests

    def __getitem__(self, column: str) -> Any:
        return self.fields[column]


@dataclass(frozen=True)
class Published:
    """A benchmark on the hub. A column's name ends in "?" if a local file may lack it."""

    hub: Hub | Mapping[str, Hub]
    """Where it is; or where each `config` is, the default first."""
    pose: Callable[[PublishedRow, BenchmarkSettings], Problem]
    columns: tuple[str, ...]
    test_columns: tuple[str, ...] = ()
    id_column: str | None = None
    context_column: str | None = None

    def __call__(self, settings: BenchmarkSettings) -> Catalogue:
        file = self._cached(self._hub(settings), settings.path and settings.path.absolute())
        contexts = dict(_select(file, "SELECT id, context FROM names ORDER BY rowid"))

        def problem(id: str) -> Problem:
            [(fields, tests)] = _select(file, "SELECT fields, digest FROM rows WHERE id = ?", id)
            row = PublishedRow(id, contexts[id], orjson.loads(fields), StoredTests(file, id, tests))
            try:
                return self.pose(row, settings)
            except (ValueError, TypeError, LookupError, AttributeError) as error:
                return Problem(id, "", "", Ungradable(f"its row is malformed: {error}"), row.context)

        return Catalogue(contexts, problem)

    def _hub(self, settings: BenchmarkSettings) -> Hub:
        hubs = {"default": self.hub} if isinstance(self.hub, Hub) else self.hub
        config = settings.config or next(iter(hubs))
        if config not in hubs:
            advice = "To keep to some subjects or levels, list them in `only`."
            raise BohmError(f"{settings.kind} has no config {config!r}. {suggest(config, hubs)} {advice}")
        return hubs[config]

    def _cached(self, hub: Hub, path: Path | None) -> Path:
        folder = cache_folder("problems")
        copy = RowCopy(hub, path, self.columns, self.test_columns, self.id_column, self.context_column)
        source = digest(repr(copy))
        file = folder / f"{source}-{digest(path and _version(path))}.sqlite"
        if not file.exists():
            from filelock import FileLock

            with FileLock(folder / f"{source}.lock"):
                if not file.exists():
                    for outdated in folder.glob(f"{source}-*"):
                        outdated.unlink()
                    if path is None:
                        log.info("Fetching %s; later runs use the copy in %s", hub.repository, folder)
                    with creating(file) as draft:
                        copy.make(draft)
        return file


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


def _select(file: Path, query: str, *values: str) -> list[Any]:
    try:
        with closing(sqlite3.connect(f"{file.as_uri()}?immutable=1&mode=ro", uri=True)) as cache:
            return cache.execute(query, values).fetchall()
    except sqlite3.Error as error:
        advice = "If the benchmark's file was edited meanwhile, run again; if this lasts, delete that cache file."
        raise GraderError(f"{file} cannot be read: {error}. {advice}") from error
