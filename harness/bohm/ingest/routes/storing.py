"""Adding the routes of a log to a trace database, each once.

Its rows are the view `given`, and with their cells' ids `log`. They stream from their file into the database: what is
worked out about them is kept in narrow tables, and only for the rows that need it.
"""

from collections.abc import Collection

from bohm.ingest.routes.cells import record_cells, stage_cells
from bohm.ingest.routes.identity import keep_ids, make_ids, refuse_second_reading
from bohm.ingest.routes.log import COLUMNS, USE, RouteLog
from bohm.ingest.sources import Added, refuse_cells_of_runs
from bohm.present.text import counted
from bohm.tables.sql import Connection, count, exists

_STATUS = "CASE score WHEN 1 THEN 'passed' WHEN 0 THEN 'wrong' ELSE if(score ISNULL, 'unknown', 'partial') END"
_DEFAULTS = {"kind": "'deployed'", "status": _STATUS}
_DETAILS = ("context", "session", "text", "propensity", "time", "verdict", *USE)
_IMPORTED = "(SELECT config_id FROM cell_history WHERE origin = 'import')"

# Routes of one problem and menu are its repeats. They keep the log's numbers, unless stored routes have those.
_REPEATS = """
CREATE OR REPLACE TEMP TABLE repeats AS
WITH new AS MATERIALIZED (
    SELECT row, {key} AS key, repeat FROM log ANTI JOIN matched USING (row) WHERE problem NOTNULL
), stored AS (
    SELECT {key} AS key, greatest(max(repeat) + 1, count(*)) AS next
    FROM route_log SEMI JOIN log_cells USING (config_id) WHERE {key} IN (SELECT key FROM new) GROUP BY 1
), crowded AS (SELECT key FROM new GROUP BY 1 HAVING count(*) > 1 UNION SELECT key FROM stored)
SELECT row, if(min(repeat) OVER whole >= coalesce(next, 0) AND count(DISTINCT repeat) OVER whole = count(*) OVER whole,
               repeat, coalesce(next, 0) + row_number() OVER (whole ORDER BY repeat, row) - 1) AS place
FROM new SEMI JOIN crowded USING (key) LEFT JOIN stored USING (key) WINDOW whole AS (PARTITION BY key)
""".format(key="hash(config_id, problem, kind, if(kind = 'subset', list_sort(menu), NULL))")

_GROWING = "(study, driver, benchmark) IN (SELECT (study, driver, benchmark) FROM given ANTI JOIN matched USING (row))"
_SHIFT = """SELECT coalesce(max(sequence) + 1, 0) - (SELECT min(row) FROM given ANTI JOIN matched USING (row))
            FROM route_log SEMI JOIN log_cells USING (config_id)"""

# DuckDB spends a quarter of its time on choosing a compression, and a column with many values names its own.
_INSERT = """
SET force_compression = 'dictionary';
INSERT INTO route_log BY NAME
SELECT route_id, config_id, coalesce(problem, numbered(driver, row + {shift})) AS problem, row + {shift} AS sequence,
       if(problem ISNULL, 0, coalesce(place, repeat, 0)) AS repeat, score = 1 AS passed, score, kind, menu, tool,
       status, time, verdict, others, context, session, text, propensity,
       prompt_tokens, completion_tokens, cost, latency
FROM new_routes LEFT JOIN repeats USING (row);
RESET force_compression
"""

_INSERT_STEPS = """
INSERT INTO step_log BY NAME
SELECT config_id, route_id, step, unnest(call), call.agents[-1] AS agent
FROM (SELECT config_id, route_id, generate_subscripts(steps, 1) - 1 AS step, unnest(steps) AS call FROM {})
"""


def store_routes(log: RouteLog, connection: Connection) -> Added:
    _make_views(connection, log)
    [(found, unknown)] = connection.execute("SELECT sum(routes), sum(unknown) FROM log_cells").fetchall()
    notes = keep_ids(connection, log) if "route_id" in log.fields else make_ids(connection, log, found)
    refuse_second_reading(connection, log)
    refuse_cells_of_runs(connection, log.source.name, _GROWING)
    if known := count(connection, "matched"):
        notes += _complete_episodes(connection) if "steps" in log.fields else []
        notes += fill_unknowns(connection, "known_routes", log.fields, log.source.options.columns)
    if known < found:
        connection.execute(_REPEATS)
        [(shift,)] = connection.execute(_SHIFT).fetchall()
        connection.execute(_INSERT.format(shift=shift))
        if "steps" in log.fields:
            connection.execute(_INSERT_STEPS.format("new_routes"))
    record_cells(connection, log)
    if log.source.options.has_outcomes:
        for routes in ("known_routes", "new_routes"):
            connection.execute(f"INSERT INTO imported_routes SELECT config_id, route_id FROM {routes}")
    return Added("routes", found, found - known, unknown, [*log.notes, *notes])


def _make_views(connection: Connection, log: RouteLog) -> None:
    """`given` and `log` have every column, whether or not the log has."""
    typed = ", ".join(f"{name if name in log.fields else 'NULL'}::{kind} AS {name}" for name, kind in COLUMNS.items())
    defaults = ", ".join(f"coalesce({name}, {default}) AS {name}" for name, default in _DEFAULTS.items())
    connection.execute(f"""CREATE OR REPLACE TEMP VIEW given AS
        SELECT * REPLACE ({defaults}) FROM (SELECT row, {typed} FROM {log.rows.sql})""")
    stage_cells(connection)
    connection.execute("""CREATE OR REPLACE TEMP VIEW log AS
        SELECT given.*, config_id FROM given JOIN log_cells USING (study, driver, benchmark)""")


def fill_unknowns(
    connection: Connection, incoming: str, fields: Collection[str] = _DETAILS, chosen: Collection[str] = ()
) -> list[str]:
    """Give imported routes what they lack, from a relation like `route_log`. Returns notes.

    A detail whose column the user has `chosen` also replaces a stored one.
    """
    same = f"i.config_id = r.config_id AND i.route_id = r.route_id AND r.config_id IN {_IMPORTED}"
    late = ", ".join(f"{field} = coalesce(i.{field}, r.{field})" for field in ("verdict", "others", *USE))
    filled = {}
    if exists(connection, f"route_log WHERE passed ISNULL AND config_id IN {_IMPORTED}"):
        [(filled["outcome"],)] = connection.execute(f"""UPDATE route_log r
            SET score = i.score, passed = i.score = 1, status = i.status, {late}
            FROM {incoming} i WHERE {same} AND r.passed ISNULL AND i.score NOTNULL""").fetchall()
    for field in (field for field in _DETAILS if field in fields):
        lacks = f"r.{field} IS DISTINCT FROM i.{field}" if field in chosen else f"r.{field} ISNULL"
        if field in chosen or exists(connection, f"route_log r WHERE {lacks}"):
            [(filled[field],)] = connection.execute(f"""UPDATE route_log r SET {field} = i.{field}
                FROM {incoming} i WHERE {same} AND {lacks} AND i.{field} NOTNULL""").fetchall()
    return [f"filled in the {field} of {counted(routes, 'stored route')}" for field, routes in filled.items() if routes]


def _complete_episodes(connection: Connection) -> list[str]:
    """A stored route that this log knows more of takes its steps and totals from it."""
    connection.execute(f"""CREATE OR REPLACE TEMP TABLE fuller AS
        SELECT config_id, route_id, row, has_grown OR listed > calls AS has_grown FROM (
            SELECT config_id, route_id, row, has_grown, len(steps) AS listed,
                   len(list_filter(steps, lambda step: coalesce(step.arguments, step.result) NOTNULL)) > 0 AS has_text
            FROM known_routes WHERE config_id IN {_IMPORTED}
        ) LEFT JOIN (
            SELECT config_id, route_id, count(*) AS calls, count(coalesce(arguments, result)) AS texts
            FROM step_log SEMI JOIN log_cells USING (config_id) GROUP BY ALL
        ) USING (config_id, route_id)
        WHERE has_grown OR listed > coalesce(calls, 0) OR (listed = calls AND has_text AND texts = 0);

        DELETE FROM step_log s USING fuller f WHERE s.config_id = f.config_id AND s.route_id = f.route_id""")
    connection.execute(_INSERT_STEPS.format("known_routes SEMI JOIN fuller USING (row)"))
    totals = ", ".join(f"{field} = i.{field}" for field in (*USE, "time", "tool"))
    [(grown,)] = connection.execute(f"""UPDATE route_log r
        SET {totals}, score = coalesce(i.score, r.score), passed = coalesce(i.score = 1, r.passed),
            status = if(i.score ISNULL, r.status, i.status), problem = coalesce(i.problem, r.problem)
        FROM known_routes i JOIN fuller f USING (row)
        WHERE f.has_grown AND i.config_id = r.config_id AND i.route_id = r.route_id""").fetchall()
    return [f"completed {counted(grown, 'route')} that had been stored in part"] if grown else []
