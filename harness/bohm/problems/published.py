"""What the module of a benchmark on the hub is made of."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import orjson

from bohm.errors import BohmError, suggest
from bohm.grading.check import Check, Ungradable
from bohm.grading.checks.execution import INSTRUCTION, SuiteData
from bohm.grading.checks.suites import Suite
from bohm.problems.benchmark import Catalogue, Problem
from bohm.problems.row_cache import Copy, select
from bohm.problems.settings import BenchmarkSettings
from bohm.problems.sources import Hub, RowFields

__all__ = ["Hub", "Problem", "Published", "PublishedRow", "SuiteData"]


@dataclass(frozen=True)
class StoredTests:
    """A row's test columns, left in the cache until they are called for."""

    file: Path
    id: str
    digest: str

    def __call__(self) -> SuiteData:
        return dict(orjson.loads(select(self.file, "SELECT tests FROM rows WHERE id = ?", self.id)[0][0]))


@dataclass(frozen=True)
class PublishedRow:
    id: str
    context: str | None
    fields: RowFields
    tests: StoredTests
    settings: BenchmarkSettings

    def __getitem__(self, column: str) -> Any:
        return self.fields[column]

    def keyed(self, statement: str, check: Check) -> Problem:
        return Problem(self.id, statement, check.instruction, check, self.context)

    def coded(
        self, statement: str, suite: Callable[[SuiteData], Suite], instruction: str = INSTRUCTION, *preload: str
    ) -> Problem:
        """`suite` gets the row's test columns. `preload` are libraries to import once, and not in every run."""
        check = self.settings.execution(self.tests, suite, preload)
        return Problem(self.id, statement, instruction, check, self.context)


@dataclass(frozen=True)
class Published:
    """A benchmark on the hub. A column's name ends in "?" if a local file may lack it."""

    hub: Hub | Mapping[str, Hub]
    """Where it is; or where each `config` is, the default first."""
    pose: Callable[[PublishedRow], Problem]
    columns: tuple[str, ...]
    test_columns: tuple[str, ...] = ()
    id_column: str | None = None
    context_column: str | None = None

    def __call__(self, settings: BenchmarkSettings) -> Catalogue:
        hubs = {"default": self.hub} if isinstance(self.hub, Hub) else self.hub
        if (config := settings.config or next(iter(hubs))) not in hubs:
            advice = "To keep to some subjects or levels, list them in `only`."
            raise BohmError(f"{settings.kind} has no config {config!r}. {suggest(config, hubs)} {advice}")
        path = settings.path and settings.path.absolute()
        file = Copy(hubs[config], path, self.columns, self.test_columns, self.id_column, self.context_column).cached()
        contexts = dict(select(file, "SELECT id, context FROM names ORDER BY rowid"))

        def problem(id: str) -> Problem:
            [(fields, tests)] = select(file, "SELECT fields, digest FROM rows WHERE id = ?", id)
            row = PublishedRow(id, contexts[id], orjson.loads(fields), StoredTests(file, id, tests), settings)
            try:
                return self.pose(row)
            except (ValueError, TypeError, LookupError, AttributeError) as error:
                return Problem(id, "", "", Ungradable(f"its row is malformed: {error}"), row.context)

        return Catalogue(contexts, problem)
