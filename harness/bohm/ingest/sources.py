"""What every format of `bohm import` is given, and what it gives back."""

import json
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from bohm.errors import BohmError
from bohm.tables import InputTable, TableSource, read_table
from bohm.tables.documents import read_documents
from bohm.tables.reading import is_json
from bohm.tables.sql import Connection, exists

if TYPE_CHECKING:
    from bohm.attribution.hierarchy import Hierarchy

T = TypeVar("T")
Document = dict[str, Any]
DEFAULT_STUDY = "imported"
MISSHAPEN = (ValueError, LookupError, TypeError, AttributeError, OverflowError)
"""What reading a document raises if it lacks the shape of its format."""
_HEADER_WORDS = ("problem", "tool", "model", "passed", "driver", "benchmark", "kind", "menu", "context", "time")


class UnscoredError(BohmError):
    """A log is sound, but holds no outcome."""


@dataclass(frozen=True)
class ImportOptions:
    """The arguments of `import_files`, which describes them."""

    study: str | None = None
    driver: str | None = None
    benchmark: str | None = None
    tool: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    threshold: float | None = None
    hierarchy: "Hierarchy | None" = None
    append: bool = False
    text: bool = False
    has_outcomes: bool = False  # whether a table of them comes with the logs


@dataclass(frozen=True)
class Source:
    """A file or a data frame, read no further than is asked."""

    given: TableSource
    options: ImportOptions
    containers: Collection[str] = ()
    is_from_folder: bool = False
    companions: Sequence["Source"] = ()
    """Further files of a format whose files are read as one."""

    @property
    def path(self) -> Path:
        return self.given if isinstance(self.given, Path) else Path("the data frame")

    @property
    def name(self) -> str:
        return f"{self.path} and {len(self.companions):,} more" if self.companions else str(self.path)

    @cached_property
    def table(self) -> InputTable:
        return read_table(self.given, [*_HEADER_WORDS, *self.options.columns.values()])

    @property
    def is_json(self) -> bool:
        return isinstance(self.given, Path) and is_json(self.path)

    def first_document(self) -> Document:
        """Enough of a JSON file to tell whose it is. Empty for any other source."""
        first = next(self._documents(), None) if self.is_json else None
        return first if isinstance(first, dict) else {}

    def read_each(self, what: str, read: Callable[[Document, Path], Iterable[T]]) -> Iterator[T]:
        """What `read` finds in each JSON document of these files. One that it cannot read is refused as no `what`."""
        for source in (self, *self.companions):
            for number, document in enumerate(source._documents(), 1):
                try:
                    yield from read(document, source.path)
                except MISSHAPEN as error:
                    fault = f"it lacks {error}" if isinstance(error, KeyError) else str(error)[:200]
                    raise BohmError(f"{source.path}, record {number}: not {what} ({fault}).") from None

    def _documents(self) -> Iterator[Any]:
        """A table's rows are documents too. A bare list of chat messages, or a file of them, is one."""
        if not self.is_json:
            yield from map(unpacked, self.table.records())
            return
        values = read_documents(self.path, self.containers)
        for value in values:
            value = [value, *values] if _is_message(value) else value
            items = value if isinstance(value, list) and not _is_chat(value) else [value]
            yield from ({"messages": item} if _is_chat(item) else item for item in items)


def unpacked(row: Document) -> Document:
    """A table's row, with its cells of JSON as the lists and objects that they are."""

    def value(cell: Any) -> Any:
        with suppress(ValueError):
            return json.loads(cell) if cell and cell[0] in "[{" else cell
        return cell

    return {column: value(cell) for column, cell in row.items()}


def _is_chat(value: object) -> bool:
    return isinstance(value, list) and any(map(_is_message, value[:1]))


def _is_message(value: Any) -> bool:
    is_opening = isinstance(value, dict) and value.get("role") in ("system", "developer", "user")
    return is_opening and "content" in value and "tool" not in value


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
class LogFormat:
    name: str
    recognises: Callable[[Source, Document], bool]
    """Given the source and its first JSON document."""
    read: Callable[[Source], Store]
    """Read and check the source. What it returns adds the rows, inside the import's one transaction."""
    containers: Collection[str] = ()
    """The keys under which its JSON has lists that may not fit in memory."""
    joins_files: bool = False
    """Whether its files are read as one, since a log may be spread over thousands."""
    is_table: bool = False
    """A table can be any file, so these formats are tried last."""
    in_folders: bool = True
    """Whether to look for it in a folder that is imported."""


def refuse_cells_of_runs(connection: Connection, source: str, condition: str) -> None:
    """Imported rows may not stand among those of a run. `condition` picks the rows of `cell_history` at stake."""
    if not exists(connection, runs := "cell_history WHERE origin <> 'import'"):
        return
    for study, benchmark in connection.execute(f"SELECT study, benchmark FROM {runs} AND {condition}").fetchall():
        raise BohmError(f"{source} would mix into {benchmark!r} of {study!r}, which a run made. Give another --study.")
