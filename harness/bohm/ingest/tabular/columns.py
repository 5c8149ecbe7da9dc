"""What each column of a route log holds, as SQL over the table's cells."""

import re
from contextlib import suppress

from bohm.errors import BohmError
from bohm.ingest.routes.log import CELL, COME_WITH_OUTCOME, LATE, STEP, STEPS, USE
from bohm.ingest.sources import DEFAULT_STUDY, ImportOptions
from bohm.tables import InputTable, matrix, spelling
from bohm.tables.fields import find_fields
from bohm.tables.sql import literal, stable_hash

_UNNAMED = {"study": DEFAULT_STUDY, "driver": "router", "benchmark": "log"}
_FLAGS = ("verdict", "simulated", "in_order")
_PLAIN = ("kind", "menu", "route_id", "context", "status", "hierarchy", "agent", "error", "step", "steps")
FIELDS: dict[str, tuple[str, ...]] = dict.fromkeys((*CELL, *_PLAIN, *_FLAGS, *USE), ()) | {
    "tool": ("tool_name",),
    "score": ("reward",),
    "passed": tuple(name for name in matrix.FIELDS["passed"] if name != "score"),
    "problem": ("problem_id", "question_id", "task_id", "sample_id"),
    "time": ("timestamp", "created_at"),
    "episode": ("episode_id",),
    "session": ("session_id",),
    "repeat": ("trial",),
    "propensity": ("propensity_score", "action_prob"),
    "text": ("prompt",),
}
_IN_STEM = (*CELL, "problem", "kind", "tool", "passed", "score", "time", "menu")
_OF_THE_CELL = ("simulated", "in_order", "hierarchy")
_MILLISECONDS = re.compile(r"(?i:(?<![a-z])(ms|msecs?)(?![a-z])|millis)|[a-z]Ms$")
_ROW_NUMBERS = ("", "unnamed:0", "index")


def find_columns(table: InputTable, options: ImportOptions) -> dict[str, str]:
    """The column of each field. The outcome is under `score`, whichever column it is read from."""
    found = find_fields(table, FIELDS, options.columns)
    passed = found.pop("passed", None)
    if passed and "score" not in options.columns and not _only_refines(table, found.get("score"), passed, options):
        found["score"] = passed
    if "session" not in {*found, *options.columns} and (id := table.find("trace_id", "request_id", "conversation_id")):
        found["session"] = id  # so that outcomes can be joined by it
    if not options.text:
        found.pop("text", None)
    if "steps" in found and not _holds_steps(table, found["steps"]):
        del found["steps"]
    if "tool" in found and "steps" not in found and _lists_tools(table, found["tool"]):
        found["steps"] = found.pop("tool")
        if "episode" in found:
            found.setdefault("route_id", found.pop("episode"))
    return found


def _only_refines(table: InputTable, score: str | None, passed: str, options: ImportOptions) -> bool:
    """Whether the scores say all that the passes do, as in an export."""
    with suppress(BohmError):
        if score and "passed" not in options.columns:
            agree = f"(({table.scores(score).sql}) = 1)::DOUBLE IS NOT DISTINCT FROM ({table.scores(passed).sql})"
            return table.select(f"SELECT bool_and({agree}) FROM data") == [(True,)]
    return False


def _holds_steps(table: InputTable, column: str) -> bool:
    cell = table.cell(column)
    is_list = f"try(len(json_extract_string({cell}, '$[*].tool')) = json_array_length({cell}) AND {cell}[1] = '[')"
    return table.select(f"SELECT bool_and({is_list} IS true) FROM data WHERE {cell} <> ''") == [(True,)]


def _lists_tools(table: InputTable, column: str) -> bool:
    """Whether each row has a list of the tools that an agent called, in place of one pick."""
    cell = table.cell(column)
    is_list = rf"""regexp_full_match({cell}, '(?s)\[\s*(["''].*)?\]')"""
    return not table.has_row(f"{cell} > '' AND NOT {is_list}") and table.has_row(is_list)


def values(table: InputTable, found: dict[str, str], options: ImportOptions) -> dict[str, str]:
    """The SQL of the cell and of each field that the log has."""
    read = {field: _cell_name(table, found.get(field), getattr(options, field), field) for field in CELL}
    for field in (field for field in found if field not in CELL):
        try:
            read[field] = _value(table, field, found, options.threshold)
        except BohmError as error:
            if field in ("tool", "score"):
                raise
            raise BohmError(f"{error} To leave that column out, give --column {field}=") from None
    return read


def other_columns(table: InputTable, found: dict[str, str], read: dict[str, str]) -> str:
    """A map of each column that also tells rows apart to its hash, which is 0 for a blank.

    It leaves out a data frame's row numbers, and is the same for a value in any kind of file.
    """
    late = {field: column for field, column in found.items() if field in COME_WITH_OUTCOME}
    hashes = {}
    for field, column in late.items():
        as_number = f"round({read[field]} % 1e9 * 1e9)::UBIGINT + 1"  # which is far quicker
        hashes[LATE + spelling.folded(column)] = as_number if field in USE else stable_hash(f"{read[field]}::VARCHAR")
    in_stem = [found[field] for field in (*_IN_STEM, *_OF_THE_CELL) if field in found]
    taken = {table.find("passed"), *late.values(), *in_stem, found.get("score", "").partition(".")[0]}
    for place, column in enumerate(table.columns):
        if column not in taken and (name := spelling.folded(column)) not in _ROW_NUMBERS:
            hashes[name] = spelling.fingerprint(table.tidied(f"c{place}"))
    entries = (f"{literal(name)}: coalesce({hashes[name]}, 0)" for name in sorted(hashes))
    # DuckDB makes a map from a struct ten times as fast as directly.
    return f"{{{', '.join(entries)}}}::MAP(VARCHAR, UBIGINT)" if hashes else "MAP {}::MAP(VARCHAR, UBIGINT)"


def _cell_name(table: InputTable, column: str | None, given: str | None, field: str) -> str:
    if column is None:
        return literal(given or _UNNAMED[field])
    names = table.names(column).sql
    if given is not None and table.select(f"SELECT count(DISTINCT {names}) FROM data") != [(1,)]:
        raise BohmError(f"--{field} would join the several values of {column!r} in {table.name}. Import them apart.")
    return names if given is None else literal(given)


def _value(table: InputTable, field: str, found: dict[str, str], threshold: float | None) -> str:
    column = found[field]
    match field:
        case "score":
            return table.scores(column, threshold).sql
        case "problem" | "route_id" | "episode":
            return table.names(column).sql
        case "menu":
            return _menus(table, column, may_be_empty="steps" in found)
        case "agent":
            names = f"list_transform({table.lists(column).sql}, lambda item: {spelling.name('item')})"
            return f"list_filter({names}, lambda item: item NOTNULL)"
        case "time":
            return table.times(column).sql
        case "kind":
            kind = f"lower({table.names(column).sql})"
            table.refuse(column, f"{kind} NOT IN ('deployed', 'subset')", "and not deployed or subset.")
            return kind
        case "repeat" | "step":
            return f"try_cast({table.cell(column)} AS USMALLINT)::INTEGER"
        case "error":  # a flag, or a message
            return f"NOT {spelling.is_among(table.cell(column), (*spelling.FAILED, *spelling.UNKNOWN, '0.0', 'ok'))}"
        case "steps" if _lists_tools(table, column):
            named = f"list_transform({table.lists(column).sql}, lambda item: {{tool: {spelling.name('item')}}})"
            return _steps(f"to_json({named})")
        case "steps":
            return _steps(table.texts(column).sql)
        case "propensity":
            chance = table.numbers(column).sql
            table.refuse(column, f"{chance} <= 0 OR {chance} > 1", "but a pick's chance is above 0 and at most 1.")
            return chance
        case "hierarchy":
            nested = table.optional_names(column).sql
            table.refuse(column, f"NOT json_valid({nested})", "which is not a hierarchy in JSON.")
            return nested
        case _ if field in _FLAGS:
            return table.flags(column).sql
        case _ if field in USE:
            number = table.numbers(column).sql
            table.refuse(column, f"{number} NOT BETWEEN 0 AND 1e18", "which is out of range.")
            unit = " / 1000" if field == "latency" and _MILLISECONDS.search(column) else ""
            return f"({number}{unit})::{USE[field]}"
        case _:
            return table.optional_names(column).sql


def _steps(text: str) -> str:
    """A JSON list of objects, each with a `tool` and any other fields of a step."""
    fields = {name: f"try_cast(step->>'{name}' AS {kind})" for name, kind in STEP.items()} | {
        "agents": "json_extract_string(step, '$.agents[*]')",
        "tool": "coalesce(step->>'tool', 'unnamed')",
        "player": "if(json_exists(step, 'player'), step->>'player', step->>'tool')",
        "arguments": "NULL",
        "result": "NULL",
    }
    step = ", ".join(f"{name} := {sql}" for name, sql in fields.items())
    return f"list_transform(json_extract({text}, '$[*]'), lambda step: struct_pack({step}))::{STEPS}"


def _menus(table: InputTable, column: str, *, may_be_empty: bool) -> str:
    """A log has far fewer menus than rows, so they are checked, and tidied only if need be, as a set."""
    cell, written = table.cell(column), table.lists(column).sql
    tidied = f"list_transform({written}, lambda item: {spelling.name('item')})"
    is_faulty = f"(len({tidied}) = 0 AND NOT {may_be_empty}) OR list_unique({tidied}) < len({tidied})"
    joined = f"string_split({cell}, '|')"
    checks = f"bool_or({is_faulty}), bool_and({tidied} IS NOT DISTINCT FROM {joined})"
    [(has_fault, is_plain)] = table.select(f"SELECT {checks} FROM (SELECT DISTINCT {cell} FROM data)")
    if has_fault:
        table.refuse(column, is_faulty, "a menu with a blank name or with one name twice.")
    return joined if is_plain else tidied
