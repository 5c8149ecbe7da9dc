"""Which format each source is in."""

import pkgutil
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import NoReturn

from bohm.errors import BohmError, choose
from bohm.ingest import formats as importers
from bohm.ingest.sources import MISSHAPEN, Document, ImportOptions, LogFormat, Source, unpacked
from bohm.tables import TableSource
from bohm.tables.reading import file_type

Found = tuple[Source, LogFormat]
_NAMED_ONLY = ("csv", "tsv", "jsonl", "parquet", "xlsx", "duckdb")


@cache
def formats() -> dict[str, LogFormat]:
    """In the order in which they are tried."""
    names = (f"{importers.__name__}.{module.name}" for module in pkgutil.iter_modules(importers.__path__))
    found = sorted((import_module(name).FORMAT for name in names), key=lambda format: format.is_table)
    return {format.name: format for format in found}


def recognise_all(
    sources: Iterable[TableSource], options: ImportOptions, named: str | None, skipped: list[str]
) -> list[Found]:
    """Each source with its format, or with the `named` one. Adds to `skipped` why a folder's file could not be read."""
    return _join_files(pair for given in sources for pair in _find(given, options, named, skipped))


def _find(given: TableSource, options: ImportOptions, named: str | None, skipped: list[str]) -> list[Found]:
    """A source and its format. A folder stands for the logs of other programs in it, at any depth."""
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
        raise BohmError(
            f"The folder {path} holds no logs of other programs. Name the files to import, such as {path}/*.csv."
        )
    return logs


def _recognise(source: Source, known: Sequence[LogFormat]) -> list[Found]:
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


def _join_files(found: Iterable[Found]) -> list[Found]:
    groups: dict[object, tuple[list[Source], LogFormat]] = {}
    for number, (source, format) in enumerate(found):
        # A table that was read to tell its format is kept.
        source = replace(source, containers=format.containers) if format.containers else source
        groups.setdefault(format.name if format.joins_files else number, ([], format))[0].append(source)
    return [(replace(one, companions=more) if more else one, format) for (one, *more), format in groups.values()]
