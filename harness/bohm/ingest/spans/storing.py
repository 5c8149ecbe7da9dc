"""Adding spans to a trace database. A trace may be spread over files and imports, and is rebuilt as it grows."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, groupby
from operator import itemgetter
from typing import Any

import orjson

from bohm.errors import BohmError
from bohm.ingest.choices import LABELS, FieldChoice
from bohm.ingest.routes.episodes import LoggedEpisode, episode_log
from bohm.ingest.routes.storing import store_routes
from bohm.ingest.sources import DEFAULT_STUDY, Added, Source, Store
from bohm.ingest.spans.span import Span
from bohm.ingest.spans.tree import as_episode
from bohm.ingest.values import label
from bohm.present.text import counted
from bohm.tables.sql import Connection, count, exists, literal
from bohm.tables.staging import Rows

_FIELDS = Span._fields[:-2]
_COLUMNS = {
    **dict.fromkeys(_FIELDS[:-1], "VARCHAR"),
    **dict.fromkeys(("began", "ended"), "BIGINT"),
    **dict.fromkeys(("prompt_tokens", "completion_tokens", "cost"), "DOUBLE"),
    "error": "BOOLEAN",
    "asks": "VARCHAR[]",
}
_PORTIONS = 16
_ASKED_FOR = ("input", "output", *LABELS, "score")


def store_spans(source: Source, spans: Iterable[Span]) -> Store:
    """A status says only whether a span raised an error, so the outcome is a score that `--column passed` names."""
    choice = FieldChoice(source)
    records = (_row(span, choice, source.options.text) for span in spans)
    return partial(_store, source, *choice.read_all(records, _COLUMNS, "'trace ' || trace"))


def _row(span: Span, choice: FieldChoice, keeps_text: bool) -> tuple[object, ...]:
    return (
        *map(label, span[:8]),
        *span[8:15],
        *((label(span.input), label(span.output)) if keeps_text else (None, None)),
        *(choice.label(name, span.record, getattr(span, name)) for name in LABELS),
        choice.outcome(span.scores, span.record),
    )


def _store(source: Source, rows: Rows, notes: list[str], connection: Connection) -> Added:
    options = source.options
    study = literal(options.study or DEFAULT_STUDY)
    scope = literal(orjson.dumps([options.driver, options.benchmark]).decode())
    ours = f"(SELECT *, rowid AS stored_at FROM span_log WHERE study = {study} AND scope = {scope})"
    was_routers = _is_routers(connection, ours)
    _add_spans(connection, rows, ours, study, scope)
    is_routers = _is_routers(connection, ours)
    if was_routers and not is_routers:  # the models that stood for tools were an agent's after all
        connection.execute(f"""INSERT INTO traces SELECT trace, true, -row_number() OVER ()
            FROM (SELECT DISTINCT trace FROM {ours}) ANTI JOIN traces USING (trace);
            UPDATE traces SET has_grown = true""")
    episodes = _episodes(connection, ours, study, models_are_tools=is_routers)
    plain = replace(source, options=replace(options, columns={}, threshold=None, append=False))
    log = episode_log(plain, episodes, ["score"])
    traces, routes = count(connection, "traces"), count(connection, log.rows.sql)
    if not routes:
        raise BohmError(f"{source.name} has no span of a model, an agent or a tool, by the attributes that bohm knows.")
    if idle := traces - routes:
        notes = [*notes, f"left out {counted(idle, 'trace')} with no span of a model, an agent or a tool"]
    return store_routes(replace(log, notes=notes), connection)


def _is_routers(connection: Connection, ours: str) -> bool:
    """Whether no span shows an agent or a tool."""
    return not exists(connection, f"{ours} WHERE kind IN ('agent', 'tool') OR asks NOTNULL")


def _add_spans(connection: Connection, rows: Rows, ours: str, study: str, scope: str) -> None:
    """Also make `traces`: those of these spans, and whether each has new ones."""
    later = ", ".join(f"{name} = coalesce(i.{name}, s.{name})" for name in _ASKED_FOR)
    differs = " OR ".join(f"(i.{name} NOTNULL AND i.{name} IS DISTINCT FROM s.{name})" for name in _ASKED_FOR)
    connection.execute(f"""CREATE OR REPLACE TEMP VIEW spans AS FROM {rows.sql};

        CREATE OR REPLACE TEMP TABLE new_spans AS
        SELECT max(row) AS row FROM spans ANTI JOIN {ours} USING (trace, id) GROUP BY trace, id;

        CREATE OR REPLACE TEMP TABLE traces AS
        SELECT trace, bool_or(row IN (FROM new_spans)) AS has_grown, row_number() OVER (ORDER BY min(row)) - 1 AS place
        FROM spans GROUP BY trace;

        UPDATE span_log s SET {later}
        FROM (FROM spans WHERE coalesce({", ".join(f"{name}::VARCHAR" for name in _ASKED_FOR)}) NOTNULL) i
        WHERE s.study = {study} AND s.scope = {scope} AND s.trace = i.trace AND s.id = i.id AND ({differs});

        INSERT INTO span_log BY NAME
        SELECT {study} AS study, {scope} AS scope, * EXCLUDE (row) FROM spans WHERE row IN (FROM new_spans)""")


def _episodes(connection: Connection, ours: str, study: str, *, models_are_tools: bool) -> Iterator[LoggedEpisode]:
    """A trace that is stored stays with its driver, though its outermost service may only now have arrived."""
    for _, found in groupby(_in_order(connection, ours, study), itemgetter(0)):
        rows = list(found)
        spans, (_, has_grown, driver) = [Span(*row[3:]) for row in rows], rows[0][:3]
        if any(span.kind for span in spans):
            episode = as_episode(spans, models_are_tools=models_are_tools, has_grown=has_grown)
            yield replace(episode, driver=driver) if driver and not any(span.driver for span in spans) else episode


def _in_order(connection: Connection, ours: str, study: str) -> Iterator[tuple[Any, ...]]:
    """Trace by trace, and by time. Sorting a portion of the traces at once takes a portion of the memory."""
    places = "SELECT coalesce(min(place), 0), coalesce(max(place), 0) FROM traces"
    [(first, last)] = connection.execute(places).fetchall()
    size = max(10_000, (last - first) // _PORTIONS + 1)
    for start in range(first, last + 1, size):
        result = connection.execute(f"""
            WITH portion AS (FROM traces WHERE place BETWEEN {start} AND {start + size - 1}),
            drivers AS (
                SELECT route_id AS trace, min(driver) AS stored_driver
                FROM route_log JOIN cell_settings USING (config_id)
                WHERE study = {study} AND origin = 'import' AND route_id IN (SELECT trace FROM portion)
                GROUP BY 1 HAVING count(*) = 1
            )
            SELECT place, has_grown, stored_driver, {", ".join(_FIELDS)}
            FROM {ours} JOIN portion USING (trace) LEFT JOIN drivers USING (trace)
            ORDER BY place, began NULLS FIRST, ended DESC, if(began ISNULL, id, NULL) DESC, stored_at""")
        yield from chain.from_iterable(iter(partial(result.fetchmany, 10_000), []))
