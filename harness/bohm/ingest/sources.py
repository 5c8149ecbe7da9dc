"""What every format of `bohm import` is given, and what it gives back."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bohm.errors import BohmError
from bohm.tables import InputTable, TableSource, read_table
from bohm.tables.reading import file_type
from bohm.tables.sql import Connection

if TYPE_CHECKING:
    from bohm.attribution.hierarchy import Hierarchy

DEFAULT_STUDY = "imported"
_HEADER_WORDS = ("problem", "tool", "model", "passed", "driver", "benchmark", "kind", "menu", "context", "time")


class UnscoredError(BohmError):
    """A log is sound, but holds no outcome."""


@dataclass(frozen=True)
class Options:
    """The arguments of `import_files`, which describes them."""

    study: str | None = None
    driver: str | None = None
    benchmark: str | None = None
    tool: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    threshold: float | None = None
    hierarchy: "Hierarchy | None" = None
    append: bool = False


@dataclass(frozen=True)
class Source:
    """A file or a data frame, read no further than is asked and no more than once."""

    given: TableSource
    options: Options
    is_from_folder: bool = False

    @property
    def path(self) -> Path:
        return self.given if isinstance(self.given, Path) else Path("the data frame")

    @cached_property
    def json_opening(self) -> bytes:
        """Enough of a JSON file to tell whose it is. Empty for any other source."""
        if file_type(self.path) not in ("json", "jsonl"):
            return b""
        with self.path.open("rb") as file:
            return file.read(4096).lstrip()

    @cached_property
    def table(self) -> InputTable:
        return read_table(self.given, [*_HEADER_WORDS, *self.options.columns.values()])


@dataclass(frozen=True)
class Added:
    """What one source held, and how much of it was new."""

    unit: str
    found: int
    new: int
    unknown: int | None
    notes: Sequence[str] = ()


Store = Callable[[Connection], Added]


@dataclass(frozen=True)
class Format:
    name: str
    recognises: Callable[[Source], bool]
    read: Callable[[Source], Store]
    """Read and check the source. What it returns adds the rows, inside the import's one transaction."""
    is_table: bool = False
    """A table can be any file, so these formats are tried last."""
    in_folders: bool = False
    """Whether to look for it in a folder that is imported."""


@contextmanager
def staged(connection: Connection, name: str, rows: Any) -> Iterator[None]:
    """Arrow data as a table of the connection, for the length of the block."""
    connection.register(name, rows)
    yield
    connection.unregister(name)


def refuse_studies_of_runs(connection: Connection, source: str, condition: str) -> None:
    """Imported rows may not stand among those of a run. `condition` picks the rows of `cell_log` at stake."""
    query = f"SELECT study, benchmark FROM cell_log WHERE sample IS NOT NULL AND ({condition}) LIMIT 1"
    for study, benchmark in connection.execute(query).fetchall():
        raise BohmError(
            f"{source} would mix into {benchmark!r} of study {study!r}, which a run made. Give it another --study."
        )
