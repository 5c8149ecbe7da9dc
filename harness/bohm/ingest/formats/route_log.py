"""Route logs: a row for each pick of a tool, or for each step of an episode."""

from functools import partial
from itertools import accumulate

from bohm.errors import BohmError
from bohm.identity import digest
from bohm.ingest.routes.log import CELL, COLUMNS, OPENING_ROWS, RouteLog
from bohm.ingest.routes.storing import store_routes
from bohm.ingest.sources import Document, LogFormat, Source, Store
from bohm.ingest.tabular import grouping, hints
from bohm.ingest.tabular.columns import find_columns, other_columns, values
from bohm.tables import InputTable, matrix
from bohm.tables.reading import file_type
from bohm.tables.sql import exists
from bohm.tables.staging import Rows

_ROW = COLUMNS | {"episode": "VARCHAR", "agent": "VARCHAR[]", "error": "BOOLEAN", "step": "INTEGER"}


def _recognises(source: Source, _: Document) -> bool:
    table, options = source.table, source.options
    if matrix.looks_like_matrix(table, options.columns, options.threshold):
        return False
    return "tool" in options.columns or any(map(table.find, ("tool", "tool_name", "passed", "episode")))


def _read(source: Source) -> Store:
    table, options = source.table, source.options
    found = find_columns(table, options)
    if found.keys().isdisjoint(("tool", "steps")):
        raise BohmError(table.lacks("tool", "If it has another name, give --column tool=NAME."))
    needs_outcomes = not (options.has_outcomes or "episode" in found or options.columns.get("passed") == "")
    if needs_outcomes and "score" not in found:
        advice = "If it has another name, give --column passed=NAME. If the log has no outcomes, give --column passed="
        raise BohmError(table.lacks("passed", advice))
    if file_type(source.path) in ("csv", "tsv"):
        table = _without_spreadsheet_marks(table, found)
    read = values(table, found, options)
    if not found.keys() & {"route_id", "episode"}:
        read["others"] = other_columns(table, found, read)
    log = _make_log(table, read)
    _check(table, found, needs_outcomes)
    if "route_id" not in found:  # A log with ids was written by a program, which means its names as they are.
        for field in found.keys() & {*CELL, "tool", "agent"}:
            table.refuse_lookalikes(found[field])
    rows = grouping.episodes(table, read) if "episode" in found else grouping.picks(table, log, read)
    fields = {*table.connection.sql(f"FROM {rows.sql}").columns}
    _, *openings = accumulate(table.records(OPENING_ROWS), digest, initial="")
    notes = [*hints.guesses(table, found, options.columns), *hints.advice(table, found)]
    table.connection.close()
    return partial(store_routes, RouteLog(rows, fields, source, table.where, notes, "episode" in found, openings))


def _make_log(table: InputTable, read: dict[str, str]) -> Rows:
    """The view `log` has every field, whether or not the table has."""
    absent = {field: f"NULL::{kind}" for field, kind in _ROW.items()} | {"kind": "'deployed'"}
    columns = ", ".join(f"{sql} AS {field}" for field, sql in (absent | read).items())
    log = table.rows.seen_as(f"SELECT row, {columns} FROM {table.rows.sql}")
    table.connection.execute(f"CREATE TEMP VIEW log AS FROM {log.sql}")
    return log


def _without_spreadsheet_marks(table: InputTable, found: dict[str, str]) -> InputTable:
    """Drop the apostrophe that `bohm export`, like many programs, puts before text that would run as a formula."""
    is_marked = r"starts_with({0}, chr(39)) AND regexp_matches({0}, '^\x27+[=+\-@\t\r]')".format
    marked = [cell for cell in map(table.cell, set(found.values())) if table.has_row(is_marked(cell))]
    mended = ", ".join(f"if({is_marked(cell)}, {cell}[2:], {cell}) AS {cell}" for cell in marked)
    return table.rewritten(f"* REPLACE ({mended})") if marked else table


def _check(table: InputTable, found: dict[str, str], needs_outcomes: bool) -> None:
    """Refuse the rows that contradict themselves."""
    is_pick = "episode ISNULL AND steps ISNULL"
    faults = {
        "kind = 'subset' AND menu IS NULL": "a subset route needs the menu that was shown.",
        "kind = 'subset' AND problem IS NULL": "a subset route needs a problem. Give --column problem=NAME.",
        "tool NOTNULL AND NOT list_contains(menu, tool)": "the tool is not on the menu. Join its names as in a|b|c.",
        f"{is_pick} AND kind = 'deployed' AND tool IS NULL AND score > 0": "the route passed, but names no tool.",
        f"{is_pick} AND tool IS NULL AND score IS NULL AND coalesce(problem, status, route_id) IS NULL": (
            "the row has no tool, outcome or problem. Remove it if it is not a route."
        ),
        "tool IS NOT NULL AND status IN ('invalid', 'skipped')": (
            "the status says that no tool was picked, but one is named. To leave status out, give --column status="
        ),
    }
    [rows] = table.select(f"SELECT {', '.join(f'min(row) FILTER ({fault})' for fault in faults)} FROM log")
    for row, complaint in zip(rows, faults.values(), strict=True):
        if row is not None:
            raise BohmError(f"{table.where(row)}: {complaint}")
    for field, what in {"tool": "names no tool", **({"score": "has no outcome"} if needs_outcomes else {})}.items():
        if not exists(table.connection, f"log WHERE {field} NOTNULL OR status NOTNULL OR steps NOTNULL"):
            raise BohmError(
                f"{table.name} {what}: its column {found.get(field, field)!r} is empty, or holds only formulas."
            )


FORMAT = LogFormat("routes", _recognises, _read, is_table=True, in_folders=False)
