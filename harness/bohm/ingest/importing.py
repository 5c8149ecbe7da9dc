"""`bohm import`: find each source's format, read them all, then store them in one transaction."""

import math
import pkgutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from os import PathLike
from pathlib import Path

from bohm.errors import BohmError, suggest
from bohm.ingest import formats as importers
from bohm.ingest.sources import Added, Format, Options, Source, Store, UnscoredError
from bohm.present import Result, Table, progress_bar
from bohm.store.access import writing
from bohm.tables import TableSource, read_hierarchy
from bohm.tables.spelling import tidy


@dataclass(frozen=True)
class ImportedFile:
    source: str
    format: str
    added: Added


@dataclass(frozen=True, repr=False)
class Imported(Result):
    db: Path
    files: Sequence[ImportedFile]
    skipped: Sequence[str]  # why, for each log in a folder that holds no outcome

    @property
    def new(self) -> int:
        """How many rows were added."""
        return sum(file.added.new for file in self.files)

    def tables(self) -> Sequence[Table]:
        notes = [f"{file.source}: {note}." for file in self.files for note in file.added.notes]
        notes += [f"Skipped: {reason}" for reason in self.skipped]
        step = "replay" if any(file.added.unit == "routes" for file in self.files) else "attribute"
        rows = [tuple(row.values()) for row in self._rows()]
        columns = ("source", "format", "holds", "found", "new", "already stored", "unknown outcome")
        return [Table(f"Imported into {self.db}", columns, rows, [*notes, f"Next: bohm {step} {self.db}"])]

    def to_json(self) -> object:
        files = [row | {"notes": list(file.added.notes)} for row, file in zip(self._rows(), self.files, strict=True)]
        return {"db": str(self.db), "new": self.new, "files": files, "skipped": list(self.skipped)}

    def _rows(self) -> Iterator[dict[str, object]]:
        for file in self.files:
            added = file.added
            counts = {"found": added.found, "new": added.new, "stored": added.found - added.new}
            yield {
                "source": file.source,
                "format": file.format,
                "holds": added.unit,
                **counts,
                "unknown": added.unknown,
            }


def import_files(
    sources: TableSource | Sequence[TableSource],
    db: str | Path,
    *,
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
    """Add route logs, pass matrices, Inspect AI or lm-eval logs and other trace databases to `db`: all or nothing.

    What is stored already is not added again, unless `append` says that a log only looks like an earlier one.
    `columns` maps a field to the source's own column ("" leaves it out), and a score passes at `threshold` or above.
    `study`, `driver`, `benchmark` and `tool` name what a source leaves unnamed, or rename its one value.
    """
    if threshold is not None and not math.isfinite(threshold):
        raise BohmError(f"--threshold must be a number, such as 0.5, and not {threshold}.")
    study, driver, benchmark, tool = (tidy(name or "") or None for name in (study, driver, benchmark, tool))
    tree = None if hierarchy is None else read_hierarchy(hierarchy)
    options = Options(study, driver, benchmark, tool, columns or {}, threshold, tree, append)
    listed = [sources] if isinstance(sources, str) or not isinstance(sources, Sequence) else sources
    found = [source for given in listed for source in _expand(given, options)]
    if not found:
        raise BohmError("Name at least one file to import.")
    with progress_bar() as bar:
        task = bar.add_task("Importing", total=2 * len(found))
        stores, skipped = _read(found, format, partial(bar.advance, task))
        files = []
        with writing(db) as connection:
            for name, kind, store in stores:
                files.append(ImportedFile(name, kind, store(connection)))
                bar.advance(task)
    return Imported(Path(db), files, skipped)


def _read(
    sources: Sequence[Source], format: str | None, advance: Callable[[], None]
) -> tuple[list[tuple[str, str, Store]], list[str]]:
    """Each source's name, format and rows to store; and why any was skipped."""
    stores, skipped = [], []
    for source in sources:
        chosen = _format(source, format)
        try:
            stores.append((str(source.path), chosen.name, chosen.read(source)))
        except UnscoredError as error:
            skipped.append(str(error))
            if not source.is_from_folder or len(skipped) == len(sources):
                raise
        advance()
    return stores, skipped


def formats() -> list[Format]:
    modules = (
        import_module(f"{importers.__name__}.{module.name}") for module in pkgutil.iter_modules(importers.__path__)
    )
    return sorted((module.FORMAT for module in modules), key=lambda found: found.is_table)


def _format(source: Source, name: str | None) -> Format:
    known = {format.name: format for format in formats()}
    if name is None:
        return next(format for format in known.values() if format.recognises(source))
    if name not in known:
        raise BohmError(f"There is no format {name!r}. {suggest(name, known)}")
    return known[name]


def _expand(given: TableSource, options: Options) -> list[Source]:
    """A folder stands for the logs of other harnesses in it, at any depth."""
    if not isinstance(given, str | PathLike):
        return [Source(given, options)]
    path = Path(given).expanduser()
    if path.is_file():
        return [Source(path, options)]
    if not path.is_dir():
        raise BohmError(f"There is no file {path}.")
    wanted = [format for format in formats() if format.in_folders]
    inside = (Source(file, options, is_from_folder=True) for file in sorted(path.rglob("*")) if file.is_file())
    if logs := [source for source in inside if any(format.recognises(source) for format in wanted)]:
        return logs
    raise BohmError(
        f"The folder {path} holds no logs of other harnesses. Name the files to import, such as {path}/*.csv."
    )
