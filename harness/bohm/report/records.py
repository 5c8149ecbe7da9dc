"""The tables that close a study's report: coverage, failures, spending and settings."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import orjson

from bohm.analysis import Replay
from bohm.analysis.grouping import grouped
from bohm.analysis.results import Cell, Settings
from bohm.analysis.views import table_of, titled
from bohm.analysis.wording import counted, money, seconds
from bohm.present import Table
from bohm.tables.sql import Connection

MOST_ROWS = 60

_ANSWERS = """
SELECT tool, histogram(status) FROM answers WHERE study = ? AND passed NOTNULL GROUP BY tool ORDER BY tool
"""
_FAILURES = """
SELECT role, actor, status, counts_as, count(*) AS count, left(min(reason), 200) FROM failures
WHERE study = ? AND NOT (role = 'answer' AND counts_as = 'fail') GROUP BY ALL ORDER BY count DESC, role, actor, status
"""
_COSTS = "SELECT role, actor, calls, prompt_tokens, completion_tokens, cost, median_latency FROM costs WHERE study = ?"
_RUNS = "SELECT time, version, settings FROM runs WHERE study = ? ORDER BY time"

# Only these are shown, so that no address, path or prompt is published by accident.
_STUDY_SETTINGS = ("seed", "problems", "coalitions", "sampled_calls", "read_back")
_ACTOR_SETTINGS = ("model", "pick", "group", "temperature", "max_tokens")


@dataclass(frozen=True)
class Records:
    coverage: Sequence[Table]
    settings: Sequence[Table]


def read_records(connection: Connection, replay: Replay, *, text: bool) -> dict[str, Records]:
    """By study."""
    return {
        study: Records(
            [_coverage(cells), *_failures(connection, cells, text=text), *_spending(connection, cells)],
            list(_settings(connection, cells, replay.settings)),
        )
        for study, cells in grouped(replay.cells, lambda cell: cell.study).items()
    }


def _number(value: int | None) -> str | None:
    return None if value is None else f"{value:,}"


def _table(title: str, cells: Sequence[Cell], rows: Sequence[Mapping[str, object]], *notes: str) -> Table:
    cut = [f"The first {MOST_ROWS} of {len(rows):,} rows; `bohm query` has them all."] * (len(rows) > MOST_ROWS)
    return table_of(titled(title, cells), rows[:MOST_ROWS], [*notes, *cut])


def _coverage(cells: Sequence[Cell]) -> Table:
    """The cells with anything missing."""
    rows = [
        {
            "driver": cell.driver,
            "benchmark": cell.column,
            "complete": _number(cell.problems),
            "planned": _number(cell.planned),
            "unknown routes": _number(cell.unknown_routes),
            "not gradable": _number(len(cell.left_out)),
        }
        for cell in cells
        if cell.problems < cell.planned or cell.unknown_routes or cell.left_out
    ]
    if not rows:
        return _table("Coverage", cells, rows, "Every cell has all its problems, and no outcome is unknown.")
    note = "A cell is computed on its complete problems. What is unknown is left out, and never counts as a fail."
    others = [f"Nothing is missing from {counted(len(cells) - len(rows), 'other cell')}."] * (len(rows) < len(cells))
    return _table("Coverage, in problems", cells, rows, note, *others)


def _failures(connection: Connection, cells: Sequence[Cell], *, text: bool) -> Iterator[Table]:
    """Of the whole study, whichever cells are shown."""
    study = [cells[0].study]
    if answers := connection.execute(_ANSWERS, study).fetchall():
        rarer = sorted({status for _, counts in answers for status in counts} - {"passed", "wrong"})
        rows = [
            {"tool": tool} | {s.replace("_", " "): _number(counts.get(s, 0)) for s in ("passed", "wrong", *rarer)}
            for tool, counts in answers
        ]
        unparsed = ["An unparsed reply held no answer that could be read. It counts as a fail."] * ("unparsed" in rarer)
        yield _table("Answers in the whole study, by outcome", cells, rows, *unparsed)
    rows = [
        {
            "step": role.replace("_", "-"),
            "by": actor,
            "what happened": "invalid pick" if status == "invalid" else "outcome unknown",
            "counts as": "a fail" if counts_as == "fail" else "nothing",
            "times": _number(count),
            "for example": reason if text else None,
        }
        for role, actor, status, counts_as, count, reason in connection.execute(_FAILURES, study).fetchall()
    ]
    yield _table("Invalid picks and errors in the whole study", cells, rows, *["None is recorded."] * (not rows))


def _spending(connection: Connection, cells: Sequence[Cell]) -> Iterator[Table]:
    found = connection.execute(_COSTS, [cells[0].study]).fetchall()
    rows = [
        {
            "step": role.replace("_", "-"),
            "by": actor,
            "calls": _number(calls),
            "tokens in": _number(tokens_in),
            "tokens out": _number(tokens_out),
            "cost": money(cost),
            "median time": seconds(latency),
        }
        for role, actor, calls, tokens_in, tokens_out, cost, latency in found
    ]
    if rows:
        note = "Every call that was made, also under earlier settings. A cost is shown only where all of it is known."
        yield _table("Spending in the whole study", cells, rows, note)


def _settings(connection: Connection, cells: Sequence[Cell], replayed: Settings) -> Iterator[Table]:
    runs = connection.execute(_RUNS, [cells[0].study]).fetchall()
    stored = orjson.loads(runs[-1][2]) if runs else {}
    values: dict[str, Any] = {name: stored.get(name) for name in _STUDY_SETTINGS}
    if runs:
        values["last run"] = f"{runs[-1][0]:%Y-%m-%d %H:%M} UTC, with bohm {runs[-1][1]}"
    seeds = sorted({cell.seeds for cell in cells if cell.bohm})
    values |= {
        "η": replayed.eta,
        "replay seeds": ", ".join(f"{count:,}" if count else "logged order" for count in seeds) or None,
        "signal": replayed.signal,
        "hierarchy": "as stored" if replayed.hierarchy is None else "replaced for this report",
    }
    rows = [{"setting": name, "value": _plain(value)} for name, value in values.items() if value is not None]
    yield _table("Study and replay", cells, rows)
    rows = [
        {"role": role, "name": name} | {key: _plain(actor.get(key)) for key in _ACTOR_SETTINGS}
        for role in ("driver", "tool")
        for name, actor in stored.get(f"{role}s", {}).items()
    ]
    if rows:
        yield _table("Drivers and tools", cells, rows)


def _plain(value: object) -> object:
    return str(value).lower() if isinstance(value, bool) else value
