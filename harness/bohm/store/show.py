"""`bohm show`: one route, from the driver's prompt to the verdict."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from bohm.errors import BohmError, suggest
from bohm.present import Result, Table
from bohm.store.access import reading
from bohm.store.query import QueryResult
from bohm.tables.sql import Connection, literal

Row = Mapping[str, Any]


@dataclass(frozen=True, repr=False)
class RouteStory(Result):
    """The stored rows behind one route. An imported route has only `route`."""

    route: Row
    statement: str | None
    picks: Sequence[Row]
    answer: Row | None
    answer_calls: Sequence[Row]
    read_backs: Sequence[Row]
    notes: Sequence[str] = ()

    def to_json(self) -> object:
        return asdict(self)

    def tables(self) -> Sequence[Table]:
        return [self.main_table(), *(Table(title, (), (), [text]) for title, text in self._passages() if text)]

    def main_table(self) -> Table:
        route = {**self.route, "menu": self.route["menu"] and ", ".join(self.route["menu"])}
        fields = ("study", "driver", "benchmark", "problem", "context", "kind", "menu", "tool", "status", "time")
        return Table(f"Route {route['route_id']}", ("field", "value"), [(f, route[f]) for f in fields], self.notes)

    def _passages(self) -> Iterator[tuple[str, str | None]]:
        yield "Problem", None if self.picks else self.statement
        yield from _exchanges("the driver", self.picks)
        for call in self.answer_calls:
            yield f"Sent to {self.route['tool']}", _prompt(call["request"])
        if self.answer:
            yield "Reasoning", self.answer["reasoning"]
            yield f"Answer of {self.route['tool']}{''.join(map(_usage, self.answer_calls))}", self.answer["response"]
            yield "Extracted", self.answer["extracted"]
        yield from _exchanges("the driver, to read back", self.read_backs)
        yield "Verdict", self._verdict()

    def _verdict(self) -> str:
        outcome = {True: "Passed", False: "Failed", None: "Unknown"}[self.route["passed"]]
        status = "" if self.route["status"] in ("passed", "unknown") else f" ({self.route['status']})"
        reason = f": {self.answer['reason']}" if self.answer and self.answer["reason"] else "."
        judged = {True: "\nThe driver judged it correct.", False: "\nThe driver judged it incorrect.", None: ""}
        return outcome + status + reason + judged[self.route["verdict"]]


def _exchanges(whom: str, calls: Sequence[Row]) -> Iterator[tuple[str, str]]:
    for call in calls:
        yield f"Sent to {whom}", _prompt(call["request"])
        yield f"Reply{_usage(call)}", _said(call["reply"])


def _usage(call: Row) -> str:
    parts = [call["model"], None if call["status"] == "ok" else call["status"]]
    if None not in (call["prompt_tokens"], call["completion_tokens"]):
        parts.append(f"{call['prompt_tokens']} + {call['completion_tokens']} tokens")
    if call["latency"] is not None:
        parts.append(f"{call['latency']:.2f} s")
    return f" ({', '.join(filter(None, parts))})"


def _prompt(request: str) -> str:
    match json.loads(request):
        case {"messages": list(messages)}:
            return "\n".join(f"[{message['role']}] {message.get('content') or ''}" for message in messages)
        case {"arguments": list(arguments)}:
            return "\n".join(map(str, arguments))
        case _:
            return request


def _said(reply: str) -> str:
    """The words in a raw reply. A tool call, or anything else, is shown as it came."""
    try:
        message = json.loads(reply)["choices"][0]["message"]
        return json.dumps(message["tool_calls"]) if message.get("tool_calls") else str(message["content"] or reply)
    except (ValueError, LookupError, TypeError, AttributeError):
        return reply


def show_route(
    db: str | Path,
    route: str | None = None,
    *,
    study: str | None = None,
    driver: str | None = None,
    benchmark: str | None = None,
    problem: str | None = None,
) -> RouteStory:
    """The route with this id (or start of one), also a superseded one. Without an id, the first that fits the rest."""
    with reading(db) as connection:
        filters = {"study": study, "driver": driver, "benchmark": benchmark, "problem": problem}
        found, notes = _find(connection, route, {field: value for field, value in filters.items() if value is not None})
        statements = _rows(connection, "SELECT statement FROM problem_log WHERE problem_key = ?", found["problem_key"])
        answers = _rows(connection, "FROM answer_log WHERE answer_id = ?", found["answer_id"])
        verdicts = _rows(connection, "FROM verdict_log WHERE route_id = ?", found["route_id"])
        return RouteStory(
            route=found,
            statement=statements[0]["statement"] if statements else None,
            picks=_calls(connection, found["call_ids"] or []),
            answer=answers[0] if answers else None,
            answer_calls=_calls(connection, [answer["call_id"] for answer in answers[:1]]),
            read_backs=_calls(connection, verdicts[0]["call_ids"] if verdicts and statements else []),
            notes=notes,
        )


def _rows(connection: Connection, sql: str, *values: object) -> list[dict[str, Any]]:
    result = connection.execute(sql, values)
    return QueryResult([name for name, *_ in result.description], result.fetchall()).to_json()


def _calls(connection: Connection, ids: Sequence[str | None]) -> list[Row]:
    return [call for id in ids if id for call in _rows(connection, "FROM calls WHERE call_id = ? LIMIT 1", id)]


def _find(connection: Connection, route: str | None, filters: Mapping[str, str]) -> tuple[Row, list[str]]:
    fits = "routes WHERE true" if route is None else f"route_history WHERE starts_with(route_id, {literal(route)})"
    for field, value in filters.items():
        if not _rows(connection, f"FROM {fits} AND {field} = ? LIMIT 1", value):
            known = connection.execute(f"SELECT DISTINCT {field} FROM {fits} ORDER BY 1 LIMIT 10000").fetchall()
            raise BohmError(f"No such route has the {field} {value!r}. {suggest(value, [name for (name,) in known])}")
        fits += f" AND {field} = {literal(value)}"
    if route is not None and _rows(connection, f"FROM {fits} AND route_id = ? LIMIT 1", route):
        fits += f" AND route_id = {literal(route)}"
    [(count,)] = connection.execute(f"SELECT count(*) FROM {fits}").fetchall()
    if not count:
        raise BohmError(f"There is no route{f' {route!r}' if route else ''}. The view `routes` lists their ids.")
    if route is not None and count > 1:
        raise BohmError(
            f"{count:,} routes have an id like {route!r}. Give more of it, or --study, --driver or --benchmark."
        )
    [found] = _rows(connection, f"FROM {fits} ORDER BY kind, study, driver, benchmark, sequence, route_id LIMIT 1")
    notes = {
        f"The first of {count:,} routes that fit. Name a route_id, or --driver, --benchmark and --problem.": count > 1,
        "This route is simulated.": found["simulated"],
        "This route was imported, so its prompts and replies are not here.": found["problem_key"] is None,
        "The cell's settings have changed since.": not _rows(
            connection, "FROM cell_settings WHERE config_id = ?", found["config_id"]
        ),
    }
    return found, [note for note, holds in notes.items() if holds]
