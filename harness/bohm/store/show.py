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
from bohm.tables.sql import Connection, count, exists, literal

_Row = Mapping[str, Any]
_PLACE = ("study", "driver", "benchmark", "problem", "context", "repeat")
_STEPS = "FROM step_history WHERE config_id = ? AND route_id = ? ORDER BY step"


@dataclass(frozen=True, repr=False)
class RouteStory(Result):
    """The stored rows behind one route. An imported route has only `route` and `steps`."""

    route: _Row
    statement: str | None
    picks: Sequence[_Row]
    answer: _Row | None
    answer_calls: Sequence[_Row]
    read_backs: Sequence[_Row]
    steps: Sequence[_Row]  # an agent's calls of tools, whose turns are its `picks`
    later_calls: Sequence[_Row]  # the follow-up for the answer alone, and the judge's
    notes: Sequence[str] = ()

    def to_json(self) -> object:
        return asdict(self)

    def tables(self) -> Sequence[Table]:
        return [self.main_table(), *(Table(title, (), (), [text]) for title, text in self._passages() if text)]

    def main_table(self) -> Table:
        menu = self.route["menu"]
        route = {**self.route, "menu": None if menu is None else ", ".join(menu) or "(no tools)"}
        fields = (*_PLACE, "kind", "menu", "tool", "status", "time")
        return Table(f"Route {route['route_id']}", ("field", "value"), [(f, route[f]) for f in fields], self.notes)

    def _passages(self) -> Iterator[tuple[str, str | None]]:
        author = self.route["tool"] or self.route["driver"]
        picks = [call for call in self.picks if call["role"] == "pick"]
        yield "Problem", None if picks else self.statement or self.route["text"]
        yield from _exchanges("the driver", picks)
        yield from map(_step, self.steps)
        for call in self.answer_calls if self.route["tool"] else ():
            yield f"Sent to {author}", _prompt(call["request"])
        if self.answer:
            yield "Reasoning", self.answer["reasoning"]
            yield f"Answer of {author}{''.join(map(_usage, self.answer_calls))}", self.answer["response"]
            for call in self.later_calls:
                title = "Judgement" if call["role"] == "judge" else "Asked for the answer alone"
                yield title + _usage(call), _said(call["reply"])
            yield "Extracted", self.answer["extracted"]
        yield from _exchanges("the driver, to read back", self.read_backs)
        yield "Verdict", self._outcome()

    def _outcome(self) -> str:
        score = self.route["score"]
        outcome = {1: "Passed", 0: "Failed", None: "Unknown"}.get(score) or f"Scored {score:g}"
        status = "" if self.route["status"] in ("passed", "partial", "unknown") else f" ({self.route['status']})"
        reason = f": {self.answer['reason']}" if self.answer and self.answer["reason"] else "."
        judged = {True: "\nThe driver judged it correct.", False: "\nThe driver judged it incorrect.", None: ""}
        return outcome + status + reason + judged[self.route["verdict"]]


def _step(step: _Row) -> tuple[str, str]:
    took = f" ({step['latency']:.2f} s)" if step["latency"] else ""
    result = step["result"] or ("an error" if step["error"] else "no error")
    title = f"Step {step['step']}: {step['agent'] or 'the driver'} calls {step['tool']}{took}"
    return title, f"{step['arguments'] or ''}\n→ {result}".strip()


def _exchanges(whom: str, calls: Sequence[_Row]) -> Iterator[tuple[str, str]]:
    for call in calls:
        yield f"Sent to {whom}", _prompt(call["request"])
        yield f"Reply{_usage(call)}", _said(call["reply"])


def _usage(call: _Row) -> str:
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
            steps=_rows(connection, _STEPS, found["config_id"], found["route_id"]),
            later_calls=_calls(connection, [id for answer in answers[:1] for id in answer["later_call_ids"] or ()]),
            notes=notes,
        )


def _rows(connection: Connection, sql: str, *values: object) -> list[dict[str, Any]]:
    result = connection.execute(sql, values)
    return QueryResult([name for name, *_ in result.description], result.fetchall()).to_json()


def _calls(connection: Connection, ids: Sequence[str | None]) -> list[_Row]:
    newest = "FROM calls WHERE call_id = ? ORDER BY time DESC LIMIT 1"
    return [call for id in ids if id for call in _rows(connection, newest, id)]


def _find(connection: Connection, route: str | None, filters: Mapping[str, str]) -> tuple[_Row, list[str]]:
    fits = "routes WHERE true" if route is None else f"route_history WHERE starts_with(route_id, {literal(route)})"
    for field, value in filters.items():
        if not exists(connection, narrowed := f"{fits} AND {field} = {literal(value)}"):
            known = connection.execute(f"SELECT DISTINCT {field} FROM {fits} ORDER BY 1 LIMIT 10000").fetchall()
            raise BohmError(f"No such route has the {field} {value!r}. {suggest(value, [name for (name,) in known])}")
        fits = narrowed
    if route is not None and exists(connection, exact := f"{fits} AND route_id = {literal(route)}"):
        fits = exact
    if not (alike := count(connection, fits)):
        raise BohmError(f"There is no route{f' {route!r}' if route else ''}. The view `routes` lists their ids.")
    if route is not None and alike > 1:
        raise BohmError(f"{alike:,} routes have an id like {route!r}. Give more of it, or --driver and --benchmark.")
    order = "kind, study, driver, benchmark, sequence, repeat, route_id"
    [found] = _rows(connection, f"FROM {fits} ORDER BY {order} LIMIT 1")
    is_current = exists(connection, f"cell_settings WHERE config_id = {literal(found['config_id'])}")
    notes = {
        f"The first of {alike:,} routes that fit. Name a route_id, or --driver, --benchmark and --problem.": alike > 1,
        "This route is simulated.": found["simulated"],
        "This route was imported, so its prompts and replies are not here.": found["origin"] == "import",
        "The cell's settings have changed since.": not is_current,
    }
    return found, [note for note, holds in notes.items() if holds]
