"""`bohm report`: from a trace database to one HTML file, and on request to a folder of figures and tables."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bohm.analysis import Replay, replay
from bohm.analysis.showing.study_tables import marks_of
from bohm.analysis.stored.selection import Selection
from bohm.errors import BohmError
from bohm.files import check_replaceable, replacing
from bohm.present import Quantity, Result, Table
from bohm.report.appendix import extras
from bohm.report.contents import Contents, shown_in_full
from bohm.report.page import render
from bohm.report.routes import route_data
from bohm.store.access import reading


@dataclass(frozen=True, repr=False)
class WrittenReport(Result):
    """What was written, and the replay that it presents."""

    path: Path
    size: int  # bytes
    exported: tuple[Path, ...]
    quotes_text: bool
    replay: Replay

    def tables(self) -> Sequence[Table]:
        notes = ["It quotes problems and replies; --no-text leaves them out."] if self.quotes_text else []
        notes += [f"{len(self.exported):,} figures and tables are in {file.parent}." for file in self.exported[:1]]
        row = self.path, len(self.replay.cells), Quantity(self.size / 1e6)
        return [Table("Report", ("file", "cells", "MB"), [row], notes, marks=marks_of(self.replay.cells))]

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
    learn: bool = False,
    force: bool = False,
    progress: bool = True,
    **options: Any,
) -> WrittenReport:
    """Write one HTML file that opens offline. `study` and the `options` are those of `replay`.

    `export` names a folder to receive each figure as SVG, and each table as CSV and LaTeX. Without `text`, no problem,
    reply, answer key, tool call or error message is quoted. Without `force`, only files that bohm wrote are replaced.
    With `learn`, it also shows what a router learnt from the whole study would pass at each cost.
    """
    out, db_name = Path(out).expanduser(), Path(db).name
    folder = None if export is None else Path(export).expanduser()
    _check_targets(out, folder, force=force)
    learnt = _learnt(db, study) if learn else {}
    # One connection, so that the numbers and the routes behind them agree while a study is still running.
    with reading(db) as connection:
        found = replay(db, study, progress=progress, connection=connection, **options)
        more = {name: extras(connection, found, name, learnt.get(name, ()), text=text) for name in found.studies}
        cells = shown_in_full(found.cells)
        with ThreadPoolExecutor(1) as pool:  # DuckDB fetches while Python draws
            fetching = pool.submit(route_data, connection, db_name, found, cells, text=text)
            contents = Contents(found, cells, more, text=text)
    routes = fetching.result()
    exports = {folder / name: body for name, body in (*contents.files.items(), *_unrounded(found))} if folder else {}
    for path in exports:
        check_replaceable(path, force=force)
    for path, body in {out: render(contents, db_name, routes), **exports}.items():
        with replacing(path, force=force) as draft:
            draft.write_bytes(body.encode())
    return WrittenReport(out, out.stat().st_size, tuple(exports), bool(routes["passages"]), found)


def _learnt(db: str | Path, study: str | None) -> dict[str, list[Table]]:
    from bohm.policy.learning import learn

    with reading(db) as connection:
        studies = {cell.study for cell in Selection(study).cells(connection, db)}
    return {name: learn(db, study=name).tables() for name in studies}


def _check_targets(out: Path, folder: Path | None, *, force: bool) -> None:
    if out.suffix.lower() not in (".html", ".htm"):
        raise BohmError(f"Cannot write a report to {out}. Name a file that ends in .html; for a PDF, print that.")
    if folder and (folder == out or folder.is_file()):
        raise BohmError(f"Cannot export into {folder}, which is a file. Name a folder.")
    check_replaceable(out, force=force)


def _unrounded(found: Replay) -> Iterator[tuple[str, str]]:
    for per in ("cell", "tool", "node", "driver"):
        if records := found.rows(per):
            yield f"unrounded-{per}s.csv", Table("", list(records[0]), [list(r.values()) for r in records]).to_csv()
