"""Tables that people lay out in rows and columns: delimited text and workbooks."""

import csv
import gzip
import logging
import zipfile
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice, takewhile
from pathlib import Path
from statistics import mode
from typing import Any

import duckdb

from bohm.errors import BohmError
from bohm.present.text import counted
from bohm.tables.records import stage_cells
from bohm.tables.spelling import folded, is_blank, name, tidy
from bohm.tables.sql import Connection, file_literal, literal
from bohm.tables.staging import Rows, WorkingFile

MAX_ROW_BYTES = 2**25
_USUAL_ROW_BYTES = 2**21  # DuckDB takes several times this in memory
_SEPARATORS = ",;\t|"
_HEAD_ROWS = 50
GridRows = Callable[[], Iterator[tuple[int, list[str]]]]
"""Gives each row that is not blank, with the line on which it starts."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Grid:
    """One way to read a file, and how well it fits."""

    rows: GridRows
    header_row: int
    header: list[str]
    fit: tuple[int, float, int]

    def locate(self, row: int) -> int:
        below = islice(self.rows(), self.header_row + 1, None)
        lines = (line for line, cells in below if list(map(tidy, cells[: len(self.header)])) != self.repeatable)
        return next(islice(lines, row, None))

    @property
    def repeatable(self) -> list[str] | None:
        """The header, if a row that equals it can only be the header again, as where files were joined."""
        return self.header if len(self.header) > 1 and any(map(str.isalpha, "".join(self.header))) else None


def _lay_out(rows: GridRows, expect: Collection[str]) -> Grid:
    """The header is the row with the most expected names, or else the first that names every column in use."""
    head = []
    with suppress(BohmError):  # The wrong separator breaks quoting. A real fault is met again on loading.
        for _, cells in islice(rows(), _HEAD_ROWS):
            head.append(cells)
    if not head:
        return Grid(rows, 0, [], (0, 0, 0))
    wanted = set(map(folded, expect))
    filled = [{index for index, cell in enumerate(cells) if not is_blank(cell)} for cells in head]
    uses = Counter(index for cells in filled if len(cells) > 1 for index in cells)
    used = {index for index, count in uses.items() if 2 * count >= max(uses.values())}
    if len(used) > 2:
        used.remove(min(used))  # Data frames leave the first column, their index, without a name.
    names = [len(wanted & {folded(cell) for cell in cells if len(cell) < 200}) for cells in head]
    best = max(range(len(head)), key=lambda row: (names[row] * (len(filled[row]) > 1), used <= filled[row]))
    widths = [len(cells) for cells in head[best:]]
    regular = widths.count(mode(widths)) / len(widths) if len(head[best]) > 1 else 0
    header = head[best][: max(filled[best]) + 1]
    return Grid(rows, best, list(map(tidy, header)), (names[best], regular, len(header) - best))


def _delimited_rows(path: Path, separator: str) -> Iterator[tuple[int, list[str]]]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_BYTES))
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    with opener(path, "rt", encoding="utf-8-sig", newline="") as file:
        reader, line = csv.reader(file, delimiter=separator, skipinitialspace=True, strict=True), 1
        try:
            for cells in reader:
                if not is_blank(cells):
                    yield line, cells
                line = reader.line_num + 1
        except csv.Error as error:
            is_long = "limit" in str(error)
            fault = "a cell is over 32 MB, or never ends" if is_long else "a quoted cell is not closed properly"
            raise BohmError(f"{path}, line {line}: {fault}.") from None


def _copy_in(connection: Connection, grid: Grid, path: Path, layout: str, row_bytes: int) -> Rows:
    columns = {f"c{place}": "VARCHAR" for place in range(len(grid.header))}
    cells = f"""FROM read_csv({file_literal(path)}, columns = {columns}, auto_detect = false, {layout}, quote = '"',
        escape = '"', compression = '{"gzip" if path.suffix.lower() == ".gz" else "none"}', hive_partitioning = false,
        max_line_size = {row_bytes}, buffer_size = {row_bytes})"""
    return stage_cells(connection, cells, len(columns), _is_no_header(grid.repeatable) if grid.repeatable else "true")


def _is_no_header(header: Sequence[str]) -> str:
    """A row that says "tool, passed" would otherwise count as a tool that passed. Its last cell usually tells."""
    differs = (f"coalesce({name(f'c{place}')}, '') <> {literal(text)}" for place, text in enumerate(header))
    opening = "".join(takewhile(str.isascii, header[-1]))
    return f"if(contains(c{len(header) - 1}, {literal(opening)}), {' OR '.join(differs)}, true)"


def _copy_in_by_row(connection: Connection, grid: Grid, path: Path) -> Rows:
    width, plain = len(grid.header), WorkingFile("plain.csv")
    with plain.written(), plain.path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_ALL)
        for line, cells in islice(grid.rows(), grid.header_row + 1, None):
            if len(cells) < width or not is_blank(cells[width:]):
                raise BohmError(
                    f"{path}, line {line}: the row has {counted(len(cells), 'cell')}, but the header "
                    f"names {width}: {', '.join(grid.header)[:200]}. Mend or remove the row."
                )
            writer.writerow(cells[:width])
    # Threads can take a line inside a quoted cell for the start of a row, and DuckDB then gives up.
    layout = r"header = false, delim = ',', new_line = '\r\n', parallel = false"
    return _copy_in(connection, grid, plain.path, layout, MAX_ROW_BYTES)


def load_delimited(connection: Connection, path: Path, expect: Collection[str]) -> tuple[Grid, Rows]:
    grids = {mark: _lay_out(partial(_delimited_rows, path, mark), expect) for mark in _SEPARATORS}
    separator, grid = max(grids.items(), key=lambda pair: pair[1].fit if pair[1].fit[1] else (0, 0, 0))
    if (first := next(grid.rows(), None)) is None:
        raise BohmError(f"{path} is empty.")
    # DuckDB is quick on a regular file, and its lenient modes drop cells silently. The rest go row by row.
    if first[0] == 1 and grid.header_row == 0:
        with suppress(duckdb.InvalidInputException, duckdb.NotImplementedException):
            layout = f"header = true, delim = {literal(separator)}"
            return grid, _copy_in(connection, grid, path, layout, _USUAL_ROW_BYTES)
    return grid, _copy_in_by_row(connection, grid, path)


def _sheet_rows(values: Sequence[Sequence[Any]]) -> Iterator[tuple[int, list[str]]]:
    width = max(map(len, values), default=0)
    for line, row in enumerate(values, 1):
        cells = ["" if value is None else str(value) for value in row]
        if not is_blank(cells):
            yield line, cells + [""] * (width - len(cells))


def load_workbook(connection: Connection, path: Path, expect: Collection[str]) -> tuple[Grid, Rows]:
    import openpyxl

    grids = {}
    try:
        with path.open("rb") as file:
            for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets:
                sheet.reset_dimensions()  # Some programs write a wrong size, which would cut the sheet short.
                grid = _lay_out(partial(_sheet_rows, list(sheet.values)), expect)
                if grid.header and sheet.sheet_state == "visible":
                    grids[sheet.title] = grid
    except (zipfile.BadZipFile, KeyError, SyntaxError) as error:
        raise BohmError(f"{path} is not a whole xlsx workbook ({error}). Save it again, as xlsx or CSV.") from None
    if not grids:
        raise BohmError(f"{path} is empty.")
    title = max(grids, key=lambda title: (grids[title].fit[0], len(grids[title].header) > 1))
    if len(alike := [other for other in grids if grids[other].header == grids[title].header]) > 1:
        raise BohmError(f"{path} has the same columns in sheets {', '.join(alike)}. Save each as a file of its own.")
    if len(grids) > 1:
        log.info("%s has %d sheets; reading %r.", path, len(grids), title)
    return grids[title], _copy_in_by_row(connection, grids[title], path)
