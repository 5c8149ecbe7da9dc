"""Route logs: a row for each pick of a tool, with its outcome."""

from functools import partial

from bohm.errors import BohmError, suggest
from bohm.ingest.imported_routes import RouteLog, store_routes
from bohm.ingest.sources import DEFAULT_STUDY, Format, Source, Store
from bohm.tables import InputTable, matrix, spelling
from bohm.tables.fields import find_fields
from bohm.tables.reading import file_type
from bohm.tables.sql import literal

CELL = {"study": DEFAULT_STUDY, "driver": "router", "benchmark": "log"}
_FLAGS = ("verdict", "simulated", "in_order")
_NUMBERS = {"prompt_tokens": "BIGINT", "completion_tokens": "BIGINT", "cost": "DOUBLE", "latency": "DOUBLE"}
FIELDS = dict.fromkeys(
    (*CELL, "kind", "menu", "route_id", "context", "status", "hierarchy", *_FLAGS, *_NUMBERS), ()
) | {
    "tool": ("tool_name",),
    "passed": matrix.FIELDS["passed"],
    "problem": ("problem_id", "question_id", "task_id", "sample_id"),
    "time": ("timestamp", "created_at"),
}


def _recognises(source: Source) -> bool:
    return not matrix.looks_like_matrix(source.table, source.options.columns, source.options.threshold)


def _read(source: Source) -> Store:
    table, options = source.table, source.options
    found = find_fields(table, FIELDS, options.columns)
    if not found.keys() & {"tool", "passed"}:
        raise BohmError(
            f"{table.name} looks like a route log. Say which columns hold the pick and its outcome, with --column "
            f"tool=NAME --column passed=NAME. {suggest('tool', table.columns)} "
            "If it is a pass matrix, give --as matrix."
        )
    for field in ("tool", "passed"):
        if field not in found:
            raise BohmError(table.lacks(field, f"If it has another name, give --column {field}=NAME."))
    if file_type(source.path) in ("csv", "tsv"):
        _undo_spreadsheet_text(table, found)
    values = {field: _label(table, found.get(field), getattr(options, field), field) for field in CELL}
    values |= _values(table, found, options.threshold)
    columns = ", ".join(f"{sql} AS {field}" for field, sql in values.items())
    table.connection.execute(f"CREATE TABLE log AS SELECT row, {columns} FROM data")
    _check(table, found)
    if "route_id" not in found:  # A log with ids was written by a program, which means its names as they are.
        for field in found.keys() & {*CELL, "tool"}:
            table.refuse_lookalikes(found[field])
    if "hierarchy" in found:
        table.refuse(found["hierarchy"], f"NOT json_valid({values['hierarchy']})", "which is not a hierarchy in JSON.")
    log = RouteLog(
        rows=table.connection.sql(_ROWS).to_arrow_table(),
        source=source.path,
        where=table.where,
        fields=frozenset(found),
        notes=[f"{field} is its column {name!r}" for field, name in found.items() if _is_guess(field, name, source)],
    )
    return partial(store_routes, log, options)


def _undo_spreadsheet_text(table: InputTable, found: dict[str, str]) -> None:
    """Drop the apostrophe that `bohm export`, like many programs, puts before text that would run as a formula."""
    for cell in map(table.cell, set(found.values())):
        table.connection.execute(rf"""UPDATE cells SET {cell} = {cell}[2:]
            WHERE starts_with({cell}, '''') AND regexp_matches({cell}, '^''+[=+\-@\t\r]')""")


def _is_guess(field: str, column: str, source: Source) -> bool:
    return field not in source.options.columns and spelling.folded(field) != spelling.folded(column)


def _label(table: InputTable, column: str | None, given: str | None, field: str) -> str:
    if column is None:
        return literal(given or CELL[field])
    names = table.names(column).sql
    if given is not None and table.select(f"SELECT count(DISTINCT {names}) FROM data") != [(1,)]:
        raise BohmError(f"--{field} would join the several values of {column!r} in {table.name}. Import them apart.")
    return names if given is None else literal(given)


def _values(table: InputTable, found: dict[str, str], threshold: float | None) -> dict[str, str]:
    """The SQL of each field but the cell's, typed also where the log lacks it."""
    values = dict.fromkeys(("problem", "route_id", "tool", "context", "status", "hierarchy"), "NULL::VARCHAR")
    values |= dict.fromkeys(_FLAGS, "NULL::BOOLEAN") | {field: f"NULL::{kind}" for field, kind in _NUMBERS.items()}
    values |= {"kind": "'deployed'", "menu": "NULL::VARCHAR[]", "time": "NULL::TIMESTAMP"}
    for field in (field for field in found if field not in CELL):
        try:
            values[field] = _value(table, field, found[field], threshold)
        except BohmError as error:
            if field in ("tool", "passed"):
                raise
            raise BohmError(f"{error} To leave that column out, give --column {field}=") from None
    return values


def _value(table: InputTable, field: str, column: str, threshold: float | None) -> str:
    match field:
        case "passed":
            return f"({table.scores(column, threshold).sql} = 1)"
        case "problem" | "route_id":
            return table.names(column).sql
        case "menu":
            return _menus(table, column)
        case "time":
            return table.times(column).sql
        case "kind":
            kind = f"lower({table.names(column).sql})"
            table.refuse(column, f"{kind} NOT IN ('deployed', 'subset')", "and not deployed or subset.")
            return kind
        case _ if field in _FLAGS:
            return table.flags(column).sql
        case _ if field in _NUMBERS:
            number = table.numbers(column).sql
            table.refuse(column, f"{number} NOT BETWEEN 0 AND 1e18", "which is out of range.")
            return f"({number})::{_NUMBERS[field]}"
        case _:
            return table.optional_names(column).sql


def _menus(table: InputTable, column: str) -> str:
    """A log has far fewer menus than rows, so they are checked, and tidied only if need be, as a set."""
    cell, written = table.cell(column), table.lists(column).sql
    tidied = f"list_transform({written}, lambda item: {spelling.name('item')})"
    is_faulty = f"len({tidied}) = 0 OR list_unique({tidied}) < len({tidied})"
    [(has_fault, is_tidy)] = table.select(
        f"SELECT bool_or({is_faulty}), bool_and({tidied} = {written}) FROM (SELECT DISTINCT {cell} FROM data)"
    )
    if has_fault:
        table.refuse(column, is_faulty, "a menu with a blank name or with one name twice.")
    return written if is_tidy else tidied


def _check(table: InputTable, found: dict[str, str]) -> None:
    """Refuse the rows that contradict themselves."""
    faults = {
        "kind = 'subset' AND menu IS NULL": "a subset route needs the menu that was shown.",
        "kind = 'subset' AND problem IS NULL": "a subset route needs a problem. Give --column problem=NAME.",
        "NOT list_contains(menu, tool)": "the tool is not on the menu. Join the menu's names with |, as in a|b|c.",
        "kind = 'deployed' AND tool IS NULL AND passed": "the route passed, but names no tool.",
        "tool IS NULL AND passed IS NULL AND coalesce(problem, status, route_id) IS NULL": (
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
    for field, what in (("tool", "names no tool"), ("passed", "has no outcome")):
        if not table.select(f"SELECT 1 FROM log WHERE {field} IS NOT NULL OR status IS NOT NULL LIMIT 1"):
            raise BohmError(f"{table.name} {what}: its column {found[field]!r} is empty, or holds only formulas.")


# Without a status, a failed subset route with no tool was skipped if its log skips and no tool on its menu passed.
_ROWS = """
WITH skipping AS (
    SELECT study, driver, benchmark, problem,
           coalesce(list(DISTINCT tool) FILTER (passed AND tool NOTNULL), []) AS solvers
    FROM log SEMI JOIN (FROM log WHERE tool IS NULL AND passed AND status IS NULL) USING (study, driver, benchmark)
    GROUP BY ALL
), skipped AS (
    SELECT row FROM log JOIN skipping USING (study, driver, benchmark, problem)
    WHERE tool IS NULL AND kind = 'subset' AND (passed OR NOT list_has_any(menu, solvers))
)
SELECT * REPLACE (coalesce(status, CASE
    WHEN passed IS NULL THEN 'unknown'
    WHEN tool IS NULL THEN if(row IN (FROM skipped), 'skipped', 'invalid')
    WHEN passed THEN 'passed' ELSE 'wrong' END) AS status)
FROM log
"""

FORMAT = Format("routes", _recognises, _read, is_table=True)
