"""`bohm import`: find each source's format, read them all, then store them in one transaction."""

import math
import pkgutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import NoReturn, cast

from bohm.errors import BohmError, choose
from bohm.ingest import formats as importers
from bohm.ingest.feedback import read_feedback
from bohm.ingest.sources import (
    MISSHAPEN,
    Added,
    Document,
    ImportOptions,
    LogFormat,
    Source,
    Store,
    UnscoredError,
    unpacked,
)
from bohm.present import Result, Table, progress_bar
from bohm.store.access import writing
from bohm.tables import TableSource, read_hierarchy
from bohm.tables.reading import file_type
from bohm.tables.spelling import tidy

_Found = tuple[Source, LogFormat]
_NAMED_ONLY = ("csv", "tsv", "jsonl", "parquet", "xlsx", "duckdb")


@dataclass(frozen=True)
class ImportedFile:
    source: str
    format: str
    added: Added

    @property
    def row(self) -> tuple[object, ...]:
        added = self.added
        return self.source, self.format, added.unit, added.found, added.new, added.found - added.new, added.unknown


@dataclass(frozen=True, repr=False)
class Imported(Result):
    db: Path
    files: Sequence[ImportedFile]
    skipped: Sequence[str]  # why, for each file in a folder that could be a log but gave nothing

    @property
    def new(self) -> int:
        """How many rows were added."""
        return sum(file.added.new for file in self.files)

    @property
    def lacks_outcomes(self) -> bool:
        """Whether a log of routes has none, and no table of them came with it."""
        added = [file.added for file in self.files]
        is_blank = any(one.unknown == one.found > 0 for one in added if one.unit == "routes")
        return is_blank and all(one.unit != "feedback" for one in added)

    def tables(self) -> Sequence[Table]:
        notes = [f"{file.source}: {note}." for file in self.files for note in file.added.notes]
        notes += [f"Skipped: {reason}" for reason in self.skipped]
        if self.lacks_outcomes:
            notes.append(
                "Routes without outcomes show use, errors and cost, but not what works. If the log has them, name "
                "them with --column passed=NAME. Else write a table with the columns id (of the trace or session) "
                f"and passed, and run: bohm import --outcomes FILE --db {self.db}"
            )
        step = "attribute" if all(file.added.unit == "outcomes" for file in self.files) else "replay"
        rows = [file.row for file in self.files]
        columns = ("source", "format", "holds", "found", "new", "already stored", "unknown outcome")
        return [Table(f"Imported into {self.db}", columns, rows, [*notes, f"Next: bohm {step} {self.db}"])]

    def to_json(self) -> object:
        keys = ("source", "format", "holds", "found", "new", "stored", "unknown", "notes")
        files = [dict(zip(keys, (*file.row, list(file.added.notes)), strict=True)) for file in self.files]
        return {"db": str(self.db), "new": self.new, "files": files, "skipped": list(self.skipped)}


def import_files(
    sources: TableSource | Sequence[TableSource],
    db: str | Path,
    *,
    outcomes: TableSource | None = None,
    text: bool = False,
    hierarchy: object = None,
    columns: Mapping[str, str] | None = None,
    threshold: float | None = None,
    study: str | None = None,
    driver: str | None = None,
    benchmark: str | None = None,
    tool: str | None = None,
    format: str | None = None,
    append: bool = False,
) -> Imported:
    """Add agent traces, route logs, pass matrices, eval logs and other trace databases to `db`: all or nothing.

    What is stored already is not added again, unless `append` says that a log only looks like an earlier one.
    `outcomes` is a table of trace or session ids with their outcomes, for these routes or for stored ones.
    `text` also stores each request, and each tool call's arguments and result.
    `columns` maps a field to the source's own column ("" leaves it out). A `threshold` makes scores passes and fails.
    `study`, `driver`, `benchmark` and `tool` name what a source leaves unnamed, or rename its one value.
    """
    if threshold is not None and not math.isfinite(threshold):
        raise BohmError(f"--threshold must be a number, such as 0.5, and not {threshold}.")
    study, driver, benchmark, tool = (tidy(name or "") or None for name in (study, driver, benchmark, tool))
    tree = None if hierarchy is None else read_hierarchy(hierarchy)
    options = ImportOptions(study, driver, benchmark, tool, columns or {}, threshold, tree, append, text)
    feedback = []
    if outcomes is not None:
        name, store, options = read_feedback(outcomes, options)
        feedback.append((name, "outcomes", store))
    is_list = isinstance(sources, Sequence) and not any(isinstance(row, dict) for row in sources)
    listed = cast(Sequence[TableSource], sources if is_list and not isinstance(sources, str) else [sources])
    if not listed and not feedback:
        raise BohmError("Name at least one file to import, or give --outcomes.")
    if not listed and not Path(db).expanduser().exists():
        raise BohmError(f"There is no trace database at {db}. Name the logs that these outcomes belong to as well.")
    skipped: list[str] = []
    found = _join_files(pair for given in listed for pair in _find(given, options, format, skipped))
    with progress_bar() as bar:
        task = bar.add_task("Importing", total=2 * len(found) + len(feedback))
        stores = _read(found, skipped, partial(bar.advance, task)) + feedback
        files = []
        with writing(db) as connection:
            connection.execute("CREATE TEMP TABLE imported_routes (config_id VARCHAR, route_id VARCHAR)")
            for name, kind, store in stores:
                files.append(ImportedFile(name, kind, store(connection)))
                bar.advance(task)
    return Imported(Path(db), files, skipped)


def _read(found: Sequence[_Found], skipped: list[str], advance: Callable[[], None]) -> list[tuple[str, str, Store]]:
    """Each source's name, format and rows to store."""
    stores: list[tuple[str, str, Store]] = []
    for left, (source, format) in enumerate(found, 1 - len(found)):
        try:
            stores.append((source.name, format.name, format.read(source)))
        except UnscoredError as error:
            if not source.is_from_folder or not (stores or left):
                raise
            skipped.append(str(error))
        advance()
    return stores


@cache
def formats() -> dict[str, LogFormat]:
    """In the order in which they are tried."""
    names = (f"{importers.__name__}.{module.name}" for module in pkgutil.iter_modules(importers.__path__))
    found = sorted((import_module(name).FORMAT for name in names), key=lambda format: format.is_table)
    return {format.name: format for format in found}


def _find(given: TableSource, options: ImportOptions, named: str | None, skipped: list[str]) -> list[_Found]:
    """A source and its format. A folder stands for other programs' logs in it, and adds to `skipped` what is not."""
    known = list(formats().values())
    path = Path(given).expanduser() if isinstance(given, str | PathLike) else None
    if named is not None:
        known = [formats()[choose(named, formats(), "format", "bohm", "--as NAME")]]
    elif options.columns.keys() & {"tool", "model"} and not (path and path.is_dir()):
        known = [format for format in known if format.is_table]
    if path is None or path.is_file():
        source = Source(given if path is None else path, options)
        return [(source, known[0])] if named else _recognise(source, known) or _refuse_unknown(source)
    if not path.is_dir():
        raise BohmError(f"There is no file {path}.")
    logs, known = [], [format for format in known if format.in_folders]
    for file in (file for file in sorted(path.rglob("*")) if file.is_file()):
        try:
            logs += (found := _recognise(Source(file, options, is_from_folder=True), known))
            if not found and file_type(file) in _NAMED_ONLY:
                skipped.append(f"{file}. A table or a database is imported only if it is named.")
        except BohmError as error:
            skipped.append(str(error))
    if not logs:
        raise BohmError(f"{path} holds no logs of other programs. Name the files to import, such as {path}/*.csv.")
    return logs


def _recognise(source: Source, known: Sequence[LogFormat]) -> list[_Found]:
    containers = {key for format in known for key in format.containers}
    first = replace(source, containers=containers).first_document()
    tables = [format for format in known if format.is_table]
    others = [format for format in known if not format.is_table]
    format = None if _is_plain(first) else _first_to_recognise(others, source, first)
    if not format and tables and not first and not _is_plain(row := unpacked(source.table.records(1)[0])):
        format = _first_to_recognise(others, source, row)
    format = format or _first_to_recognise(tables, source, first)
    return [(source, format)] if format else []


def _is_plain(record: Document) -> bool:
    """A row of a route log or a matrix, whatever else it holds."""
    return any(record.keys() >= keys for keys in ({"tool"}, {"tool_name", "passed"}, {"problem", "model", "passed"}))


def _first_to_recognise(known: Sequence[LogFormat], source: Source, first: Document) -> LogFormat | None:
    for format in known:
        with suppress(*MISSHAPEN):
            if format.recognises(source, first):
                return format
    return None


def _refuse_unknown(source: Source) -> NoReturn:
    fields = ", ".join(filter(None, source.table.columns))[:300]
    raise BohmError(
        f"{source.path} is in no format that bohm knows ({', '.join(formats())}). Its fields are {fields}. "
        "If it has a row for each pick of a tool, name the columns with --column tool=NAME --column passed=NAME. "
        "If it has a column for each model, give --as matrix."
    )


def _join_files(found: Iterable[_Found]) -> list[_Found]:
    groups: dict[object, tuple[list[Source], LogFormat]] = {}
    for number, (source, format) in enumerate(found):
        # A table that was read to tell its format is kept.
        source = replace(source, containers=format.containers) if format.containers else source
        groups.setdefault(format.name if format.joins_files else number, ([], format))[0].append(source)
    return [(replace(one, companions=more) if more else one, format) for (one, *more), format in groups.values()]
