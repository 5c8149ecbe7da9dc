"""The tables that close a study's report: what is missing, what went wrong, what was spent, and the settings."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import orjson

from bohm.analysis import Cell, Replay
from bohm.analysis.showing.study_tables import marks_of
from bohm.present import SIMULATED, Count, Label, Mark, Money, Seconds, Table, counted
from bohm.tables.sql import Connection, literal

MOST_ROWS = 60

_ANSWERS = "SELECT tool, histogram(status) FROM answers WHERE study = {} AND passed NOTNULL GROUP BY tool ORDER BY tool"
_FAILURES = """
SELECT role, actor, status, counts_as, count(*) AS count, left(min(reason), 200) FROM failures
WHERE study = {} AND NOT (role = 'answer' AND counts_as = 'fail') GROUP BY ALL ORDER BY count DESC, role, actor, status
"""
_COSTS = "SELECT role, actor, calls, prompt_tokens, completion_tokens, cost, median_latency FROM costs WHERE study = {}"
_RUNS = "SELECT time, version, settings FROM runs WHERE study = {} ORDER BY time DESC LIMIT 1"

# Only these are shown, so that no address, path or prompt is published by accident.
_STUDY_SETTINGS = ("seed", "problems", "repeats", "coalitions", "sampled_calls", "read_back")
_ACTOR_SETTINGS = ("model", "pick", "steps", "group", "temperature", "max_tokens")


class Extras(NamedTuple):
    """The tables of a study's report that its replay does not hold."""

    learnt: Sequence[Table]
    coverage: Sequence[Table]
    settings: Sequence[Table]


def extras(connection: Connection, replay: Replay, study: str, learnt: Sequence[Table], *, text: bool) -> Extras:
    cells = [cell for cell in replay.cells if cell.study == study]
    return Extras(learnt, _coverage(connection, cells, text=text), list(_settings(connection, replay, cells)))


def _coverage(connection: Connection, cells: Sequence[Cell], *, text: bool) -> list[Table]:
    """But for the first, these are of the whole study, whichever cells are shown."""
    study, marks = cells[0].study, marks_of(cells)
    return [
        _missing(cells),
        *_answers(connection, study, marks),
        *_failures(connection, study, marks, text=text),
        *_spending(connection, study, marks),
    ]


def _table(title: str, marks: Sequence[Mark], rows: Sequence[Mapping[str, object]], *notes: str) -> Table:
    cut = [f"The first {MOST_ROWS} of {len(rows):,} rows; `bohm query` has them all."] if rows[MOST_ROWS:] else []
    return Table.of(title, rows[:MOST_ROWS], [*notes, *cut], marks=marks)


def _missing(cells: Sequence[Cell]) -> Table:
    rows = [
        {
            "driver": cell.driver,
            "benchmark": Label(cell.column, about=cell.subject),
            "complete problems": Count(cell.problems, of=cell.planned),
            "routes of unknown outcome": Count(cell.unknown_routes),
            "not gradable": Count(len(cell.left_out)),
        }
        for cell in cells
        if cell.problems < cell.planned or cell.unknown_routes or cell.left_out
    ]
    if not rows:
        return Table("", notes=["No problem is missing, and no outcome is unknown."])
    notes = ["What is unknown is left out, and never counts as a fail."]
    if others := len(cells) - len(rows):
        notes.append(f"Nothing is missing from {counted(others, 'other result')}.")
    return _table("What is missing", marks_of(cells), rows, *notes)


def _answers(connection: Connection, study: str, marks: Sequence[Mark]) -> Iterator[Table]:
    if answers := connection.execute(_ANSWERS.format(literal(study))).fetchall():
        rarer = sorted({status for _, counts in answers for status in counts} - {"passed", "wrong"})
        rows = [
            {"tool": tool} | {s.replace("_", " "): Count(counts.get(s, 0)) for s in ("passed", "wrong", *rarer)}
            for tool, counts in answers
        ]
        unparsed = "An unparsed reply held no answer that could be read. It counts as a fail."
        yield _table("Answers in the whole study", marks, rows, *([unparsed] if "unparsed" in rarer else []))


def _failures(connection: Connection, study: str, marks: Sequence[Mark], *, text: bool) -> Iterator[Table]:
    rows = [
        {
            "by": actor,
            "asked to": role.replace("_", " "),
            "what happened": "invalid pick" if status == "invalid" else "outcome unknown",
            "counts as": "a fail" if counts_as == "fail" else "nothing",
            "times": Count(count),
            "for example": reason if text else None,
        }
        for role, actor, status, counts_as, count, reason in connection.execute(
            _FAILURES.format(literal(study))
        ).fetchall()
    ]
    if rows:
        yield _table("Invalid picks and errors in the whole study", marks, rows)


def _spending(connection: Connection, study: str, marks: Sequence[Mark]) -> Iterator[Table]:
    rows = [
        {
            "by": actor,
            "asked to": role.replace("_", " "),
            "calls": Count(calls),
            "tokens in": Count(tokens_in),
            "tokens out": Count(tokens_out),
            "cost": Money(cost and round(cost, 10)),  # the order of a sum leaves noise in its last digits
            "median time": Seconds(latency),
        }
        for role, actor, calls, tokens_in, tokens_out, cost, latency in connection.execute(
            _COSTS.format(literal(study))
        ).fetchall()
    ]
    if rows:
        note = "Every call that was made, also under earlier settings. A cost is shown only where all of it is known."
        yield _table("Spending in the whole study", marks, rows, note)


def _settings(connection: Connection, replay: Replay, cells: Sequence[Cell]) -> Iterator[Table]:
    run, marks = connection.execute(_RUNS.format(literal(cells[0].study))).fetchone(), {SIMULATED} & {*marks_of(cells)}
    stored = orjson.loads(run[2]) if run else {}
    seeds = sorted({cell.seeds for cell in cells if cell.bohm})
    values: dict[str, Any] = {name: stored.get(name) for name in _STUDY_SETTINGS} | {
        "last run": run and f"{run[0]:%Y-%m-%d %H:%M} UTC, with bohm {run[1]}",
        "learning rate, η": replay.settings.eta,
        "replay seeds": ", ".join(f"{count:,}" if count else "logged order" for count in seeds) or None,
        "signal": replay.settings.signal,
        "hierarchy": "as stored" if replay.settings.hierarchy is None else "replaced for this report",
    }
    rows = [{"setting": name, "value": _plain(value)} for name, value in values.items() if value is not None]
    yield _table("Study and replay", [*marks], rows)
    rows = [
        {"name": name, "role": role} | {key: _plain(actor.get(key)) for key in _ACTOR_SETTINGS}
        for role in ("driver", "tool")
        for name, actor in stored.get(f"{role}s", {}).items()
    ]
    if rows:
        yield _table("Drivers and tools", [*marks], rows)


def _plain(value: object) -> object:
    return str(value).lower() if isinstance(value, bool) else value
