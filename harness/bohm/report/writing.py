"""`bohm report`: from a trace database to one HTML file, and on request to a folder of figures and tables."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from bohm.analysis import Replay, replay, rows
from bohm.errors import BohmError
from bohm.present import Result, Table
from bohm.report.contents import Contents, with_sections
from bohm.report.page import render
from bohm.report.records import read_records
from bohm.report.routes import route_data
from bohm.store.access import reading


@dataclass(frozen=True, repr=False)
class Report(Result):
    """What was written, and the replay that it presents."""

    path: Path
    size: int  # bytes
    exported: tuple[Path, ...]
    quotes_text: bool
    replay: Replay

    def tables(self) -> Sequence[Table]:
        notes = ["It shows simulated data."] * self.replay.summary.simulated
        notes += ["It quotes problems and replies; --no-text leaves them out."] * self.quotes_text
        notes += [f"{len(self.exported):,} figures and tables are in {file.parent}." for file in self.exported[:1]]
        row = self.path, len(self.replay.cells), f"{self.size / 1e6:.2f}"
        return [Table("", ("file", "cells", "MB"), [row], notes)]

    def to_json(self) -> object:
        files = list(map(str, self.exported))
        return {"path": str(self.path), "bytes": self.size, "cells": len(self.replay.cells), "exported": files}


def write_report(
    db: str | Path,
    out: str | Path = "report.html",
    study: str | None = None,
    *,
    export: str | Path | None = None,
    text: bool = True,
    progress: bool = True,
    **options: Any,
) -> Report:
    """Write one HTML file that opens offline. `study` and the `options` are those of `replay`.

    `export` names a folder to receive each figure as SVG, and each table as CSV and LaTeX. Without `text`, no
    problem, reply, answer key or error message is quoted.
    """
    out, db_name = Path(out).expanduser(), Path(db).name
    folder = None if export is None else Path(export).expanduser()
    _check_targets(out, folder)
    # One connection, so that the numbers and the routes behind them agree while a study is still running.
    with reading(db) as connection:
        found = replay(db, study, progress=progress, connection=connection, **options)
        records = read_records(connection, found, text=text)
        routes = route_data(connection, db_name, with_sections(found), text=text)
    contents = Contents(found, records, progress=progress)
    _write(out, render(contents, db_name, routes))
    exported = tuple(_write(folder / name, body) for name, body in _exports(contents)) if folder else ()
    return Report(out, out.stat().st_size, exported, any(routes["passages"]), found)


def _check_targets(out: Path, folder: Path | None) -> None:
    # Which also keeps a slip of the hand from overwriting a database or a study file.
    if out.suffix.lower() not in (".html", ".htm") or out.is_dir():
        raise BohmError(f"Cannot write a report to {out}. Name a file that ends in .html; for a PDF, print that.")
    if folder and (folder == out or folder.is_file()):
        raise BohmError(f"Cannot export into {folder}, which is a file. Name a folder.")


def _exports(contents: Contents) -> Iterator[tuple[str, str]]:
    for name, picture in contents.catalogue.pictures.items():
        yield f"{name}.svg", picture.svg
    for name, table in contents.catalogue.tables.items():
        yield f"{name}.csv", table.to_csv()
        yield f"{name}.tex", table.to_latex()
    cells, drivers = contents.replay.cells, contents.replay.drivers
    unrounded = {"cells": rows.cell_rows(cells), "tools": rows.tool_rows(cells), "nodes": rows.node_rows(cells)}
    for name, found in (unrounded | {"drivers": rows.driver_rows(drivers)}).items():
        if records := list(found):
            yield f"unrounded-{name}.csv", Table("", list(records[0]), [list(r.values()) for r in records]).to_csv()


def _write(path: Path, text: str) -> Path:
    """The file appears whole or not at all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=path.parent, prefix=".bohm-") as folder:
        (draft := Path(folder, "draft")).write_bytes(text.encode())
        return draft.replace(path)
