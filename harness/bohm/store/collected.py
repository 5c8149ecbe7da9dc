"""What a database holds already, as a run needs it in order to do only what is missing."""

import pickle
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from bohm.identity import digest
from bohm.records import BatchLine, BatchState, Billed, Call
from bohm.store.access import reading_or_empty
from bohm.tables.sql import Connection, literal


class Routed(NamedTuple):
    """How far one cell has come on one problem and repeat."""

    deployed: int = 0
    subsets: int = 0
    deployed_tool: str | None = None
    read_back: bool = False
    sampled: bool = False


class PaidCalls(NamedTuple):
    """Where a server gave no token counts, the bytes sent and received stand in as an upper bound."""

    endpoint: str
    model: str
    attempts: int
    tokens: int
    cost: float | None  # at the stored prices
    billed: Billed


class StoredEstimate(NamedTuple):
    shapley: list[dict[str, Any]]
    menus: list[list[str]]  # that it was made from


def estimate_key(config_id: str, problem: str, statement: str, scores: Iterable[tuple[str, float]]) -> str:
    """An estimate outlives a new grader, as long as every tool scores as it did."""
    return digest(config_id, problem, statement, sorted({(tool, float(score)) for tool, score in scores}))


class StoredReply(NamedTuple):
    raw: str
    status: Any
    latency: float | None
    cost: float | None
    billed: Billed | None
    batch: str | None = None
    follows_up: bool | None = True


class ReplyCache:
    """Stored replies by call id. They are kept in a temporary file, so memory does not grow with the study."""

    def __init__(self) -> None:
        self._file = sqlite3.connect("")
        self._file.execute("CREATE TABLE replies (call_id TEXT PRIMARY KEY, reply, follows_up)")

    def put(self, call_id: str, reply: StoredReply) -> None:
        """Format 1 kept some outages as replies. What was stored since for the same request stands in their place."""
        self._file.execute(
            """INSERT INTO replies VALUES (?1, ?2, ?3)
               ON CONFLICT DO UPDATE SET (reply, follows_up) = (?2, ?3) WHERE follows_up ISNULL""",
            [call_id, pickle.dumps(reply), reply.follows_up],
        )

    def get(self, call_id: str) -> StoredReply | None:
        row = self._file.execute("SELECT reply FROM replies WHERE call_id = ?", [call_id]).fetchone()
        return pickle.loads(row[0]) if row else None

    def close(self) -> None:
        self._file.close()


def _listed(values: Iterable[str]) -> str:
    return f"""(SELECT unnest(from_json({literal(orjson.dumps(list(values)).decode())}, '["VARCHAR"]')))"""


def _batches_out(study: str) -> str:
    return f"""SELECT batch, study, endpoint, server, model, file_id, max(batch_id) AS batch_id, min(time) AS time
               FROM batch_log WHERE study = {study} GROUP BY ALL HAVING NOT bool_or(is_over)"""


def _lines_out(study: str) -> str:
    """Those of which no result is stored. A kill may have come halfway through a batch's."""
    return f"""FROM batch_line_log SEMI JOIN ({_batches_out(study)}) USING (batch)
               ANTI JOIN call_log USING (batch, call_id) ANTI JOIN attempt_log USING (batch, call_id)"""


class Collected:
    def __init__(self, connection: Connection, study: str) -> None:
        self._connection, self._study = connection, literal(study)

    def _rows(self, sql: str) -> list[Any]:
        return self._connection.execute(sql).fetchall()

    def screens(self) -> dict[tuple[str, str], str | None]:
        return {(key, where): reason for key, where, reason in self._rows("FROM screen_log")}

    def problem_keys(self) -> set[str]:
        return {key for (key,) in self._rows("SELECT problem_key FROM problem_log")}

    def statements(self, benchmark: str) -> dict[str, dict[str, str]]:
        """Each statement that was ever drawn: the ids that it has had, each with the first of them."""
        found: dict[str, dict[str, str]] = defaultdict(dict)
        rows = self._rows(f"""SELECT DISTINCT statement, problem, coalesce(first_id, problem) FROM problem_log
                              WHERE benchmark = {literal(benchmark)} ORDER BY ALL""")
        for statement, id, first in rows:
            found[statement][id] = first
        return dict(found)

    def scores(self) -> dict[str, float]:
        """By answer id."""
        return dict(self._rows("SELECT answer_id, coalesce(score, passed::DOUBLE) FROM answer_log"))

    @cached_property
    def cells(self) -> list[tuple[str, str, str, str, int]]:
        """The configuration, driver, benchmark, origin and repeats of each current cell."""
        columns = "config_id, driver, benchmark, origin, repeats"
        return self._rows(f"SELECT {columns} FROM cell_settings WHERE study = {self._study}")

    @cached_property
    def last_run(self) -> tuple[datetime, dict[str, Any]] | None:
        rows = self._rows(f"SELECT time, settings FROM runs WHERE study = {self._study} ORDER BY time DESC LIMIT 1")
        return next(((time, orjson.loads(settings)) for time, settings in rows), None)

    def routed(self, configs: Iterable[str]) -> dict[tuple[str, str, int], Routed]:
        """By configuration, problem key and repeat."""
        rows = self._rows(f"""
            SELECT config_id, problem_key, coalesce(repeat, 0), count(*) FILTER (kind = 'deployed'),
                   count(*) FILTER (kind = 'subset'), any_value(tool) FILTER (kind = 'deployed'),
                   bool_or(kind = 'deployed' AND route_id IN (SELECT route_id FROM verdict_log)),
                   bool_or(kind = 'sampled')
            FROM (SELECT config_id, problem_key, repeat, kind, tool, route_id FROM route_log
                  UNION ALL SELECT config_id, problem_key, repeat, 'sampled', NULL, '' FROM estimate_log)
            WHERE config_id IN {_listed(configs)} GROUP BY 1, 2, 3""")
        return {(config, key, repeat): Routed(*rest) for config, key, repeat, *rest in rows}

    def estimates(self, configs: Iterable[str]) -> dict[str, StoredEstimate]:
        """Those of format 1, by `estimate_key`."""
        rows = self._rows(f"""
            WITH estimated AS (FROM estimate_log WHERE len(shapley) > 0 AND config_id IN {_listed(configs)}),
            scored AS (
                SELECT config_id, problem_key, list((name, coalesce(score, passed::DOUBLE))) AS scores
                FROM (SELECT config_id, unnest(tools, recursive := true) FROM cell_log) JOIN estimated USING (config_id)
                JOIN answer_log a USING (problem_key, tool_id) WHERE coalesce(a.repeat, 0) = 0 GROUP BY ALL
            ), shown AS (
                SELECT config_id, problem_key, list(menu) AS menus
                FROM route_log SEMI JOIN estimated USING (config_id, problem_key) WHERE kind = 'subset' GROUP BY ALL
            )
            SELECT config_id, problem, statement, scores, shapley, coalesce(menus, [])
            FROM estimated JOIN scored USING (config_id, problem_key) JOIN problem_log USING (problem_key)
            LEFT JOIN shown USING (config_id, problem_key)""")
        return {estimate_key(*row[:4]): StoredEstimate(*row[4:]) for row in rows}

    def steps_without_a_route(self) -> set[tuple[str, int]]:
        """A kill may have come between the two."""
        return set(self._rows("SELECT route_id, step FROM step_log ANTI JOIN route_log USING (config_id, route_id)"))

    def route_ids(self, places: Iterable[tuple[str, str]]) -> set[str]:
        """The routes of these pairs of a configuration and a problem key."""
        wanted = _listed(config + key for config, key in places)
        return {
            id for (id,) in self._rows(f"SELECT route_id FROM route_log WHERE config_id || problem_key IN {wanted}")
        }

    def copy_replies(self, actors: Iterable[str], problems: Iterable[tuple[str, str]], cache: ReplyCache) -> None:
        """These actors' replies on these pairs of a benchmark and a problem id."""
        self._connection.execute(f"""
            SELECT call_id, reply, status, latency, cost, billed, batch, follows_up FROM call_log
            WHERE actor IN {_listed(actors)}
            AND concat_ws(chr(10), benchmark, problem) IN {_listed(map(chr(10).join, problems))}""")
        while rows := self._connection.fetchmany(2048):
            for id, raw, status, latency, cost, billed, *rest in rows:
                cache.put(id, StoredReply(raw, status, latency, cost, billed and Billed(**billed), *rest))

    def problems_asked(self) -> set[tuple[str, str, str]]:
        """Each actor, benchmark and problem id with a stored reply, other than an answer."""
        return set(self._rows("SELECT DISTINCT actor, benchmark, problem FROM call_log WHERE role <> 'answer'"))

    def dearest_calls(self) -> dict[str, float]:
        """By function."""
        ours = f"study = {self._study} AND cost NOTNULL"
        return dict(self._rows(f"SELECT model, max(cost) FROM call_log WHERE {ours} GROUP BY 1"))

    def reported_cost(self) -> float:
        """What the study's functions have said that they cost."""
        return float(self._rows(f"SELECT coalesce(sum(cost), 0) FROM call_log WHERE study = {self._study}")[0][0])

    def charged_by_proxies(self) -> list[float]:
        ours = f"SEMI JOIN (FROM cell_log WHERE origin = 'proxy' AND study = {self._study}) USING (config_id)"
        return self._spend(f"SELECT charged.* FROM route_log {ours}")

    def in_doubt(self) -> list[float]:
        """What calls may have cost that were on their way at a kill, or were never answered."""
        return self._spend(f"""SELECT unnest(arg_max({{calls: calls, tokens: tokens, money: money}}, sequence))
                               FROM hold_log WHERE study = {self._study} GROUP BY holder""")

    def in_batches(self) -> list[float]:
        """The most that the calls still out in batches can cost."""
        return self._spend(f"SELECT 1 AS calls, tokens, money FROM ({_lines_out(self._study)})")

    def batches_out(self) -> list[BatchState]:
        return [BatchState(**row) for row in self._named(f"{_batches_out(self._study)} ORDER BY time")]

    def lines_out(self) -> Iterator[BatchLine]:
        return (BatchLine(**row) for row in self._named(_lines_out(self._study)))

    def _named(self, sql: str) -> Iterator[dict[str, Any]]:
        names = [name for name, *_ in self._connection.execute(sql).description]
        while rows := self._connection.fetchmany(2048):
            yield from (dict(zip(names, row, strict=True)) for row in rows)

    def _spend(self, parts: str) -> list[float]:
        return [total or 0 for total in self._rows(f"SELECT sum(calls), sum(tokens), sum(money) FROM ({parts})")[0]]

    def paid(self) -> list[PaidCalls]:
        # In two parts, so that the long columns are read only where they are needed.
        rows = self._rows(f"""
            WITH ours AS NOT MATERIALIZED (FROM call_log WHERE endpoint NOTNULL AND study = {self._study}),
            paid AS (
                SELECT endpoint, model, billed, prompt_tokens AS sent, completion_tokens AS received
                FROM ours WHERE prompt_tokens NOTNULL AND completion_tokens NOTNULL
                UNION ALL
                SELECT endpoint, model, billed, coalesce(prompt_tokens, strlen(request)),
                       coalesce(completion_tokens, strlen(reply))
                FROM ours WHERE prompt_tokens ISNULL OR completion_tokens ISNULL
                UNION ALL
                SELECT endpoint, model, billed, coalesce(prompt_tokens, 0), coalesce(completion_tokens, 0)
                FROM attempt_log WHERE study = {self._study})
            SELECT endpoint, model, count(*), sum(sent + received), sum(priced(sent, received, billed, p)),
                   sum(coalesce(billed.input, sent)), sum(coalesce(billed.cached_input, 0)),
                   sum(coalesce(billed.cache_write, 0)), sum(coalesce(billed.output, received)), sum(billed.listed)
            FROM paid LEFT JOIN (FROM prices WHERE study = {self._study}) p USING (endpoint, model)
            GROUP BY endpoint, model, billed.listed ISNULL""")
        return [PaidCalls._make([*row[:5], Billed(*row[5:])]) for row in rows]

    def usual_replies(self) -> dict[tuple[str, str, str], float | None]:
        """Their mean tokens, by role, actor and model."""
        rows = self._rows(f"""SELECT (role, actor, model), avg(completion_tokens) FROM call_log
                              WHERE study = {self._study} GROUP BY role, actor, model""")
        return dict(rows)

    def fingerprints(self) -> list[tuple[str, str, str]]:
        """Each actor and the model that answered it, with the fingerprint of each backend that did."""
        return self._rows(f"""SELECT DISTINCT actor, served_model, fingerprint FROM call_log
                              WHERE study = {self._study} AND served_model NOTNULL AND fingerprint NOTNULL""")

    def model_doubts(self, calls: Iterable[Call]) -> list[tuple[str, str, Any, list[str]]]:
        """As the view of that name, for the actors and models of these calls, which are not stored."""
        columns = ("study", "actor", "endpoint", "model", "served_model", "time")
        rows = orjson.dumps([{name: getattr(call, name) for name in columns} for call in calls]).decode()
        shape = orjson.dumps([dict.fromkeys(columns, "VARCHAR") | {"time": "TIMESTAMP"}]).decode()
        return self._rows(f"""
            WITH probes AS (SELECT unnest(from_json({literal(rows)}, {literal(shape)}), max_depth := 2)),
            served AS (FROM probes UNION ALL
                       SELECT {", ".join(columns)} FROM call_log SEMI JOIN probes USING (study, actor, endpoint, model))
            SELECT actor, model, doubt, names FROM doubts_about('served') ORDER BY ALL""")

    def failed_problems(self) -> set[tuple[str, str]]:
        return set(self._rows(f"SELECT DISTINCT benchmark, problem FROM failure_log WHERE study = {self._study}"))


@contextmanager
def collected(database: Path, study: str) -> Iterator[Collected]:
    """What the database holds, which is nothing if it is not there yet."""
    with reading_or_empty(database) as connection:
        connection.execute("SET threads = 1")  # each thread would hold its own buffers
        yield Collected(connection, study)
