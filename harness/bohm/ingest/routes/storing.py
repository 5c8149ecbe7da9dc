"""Adding the routes of a log to a trace database, each once. The log is the connection's table `log`."""

from bohm.ingest.routes.cells import record_cells, stage_cells
from bohm.ingest.routes.identity import keep_ids, make_ids
from bohm.ingest.routes.log import COLUMNS, USE, RouteLog
from bohm.ingest.sources import Added, refuse_cells_of_runs, staged
from bohm.present.text import counted
from bohm.tables.sql import Connection

_STATUS = (
    "CASE WHEN score = 1 THEN 'passed' WHEN score > 0 THEN 'partial' WHEN score = 0 THEN 'wrong' ELSE 'unknown' END"
)
_DEFAULTS = {"kind": "'deployed'", "status": _STATUS}
_LABELS = ("context", "session", "text", "propensity")
_IMPORTED = "(SELECT config_id FROM cell_history WHERE origin = 'import')"

# Routes of one problem and menu are its repeats. They keep the log's numbers, unless stored routes have those.
# `incoming` joins by position, so the wide rows stream through and are never held twice.
_INCOMING = """
CREATE OR REPLACE TEMP TABLE new_rows AS SELECT row FROM row_ids ANTI JOIN route_log USING (config_id, route_id);

CREATE OR REPLACE TEMP TABLE repeated AS
SELECT hash(problem) AS key FROM (
    SELECT problem, repeat FROM log WHERE problem NOTNULL
    UNION ALL SELECT problem, 0 FROM route_log SEMI JOIN log_cells USING (config_id)
) GROUP BY 1 HAVING count(*) > 1 OR max(repeat) > 0;

CREATE OR REPLACE TEMP TABLE placed AS
WITH stored AS (
    SELECT config_id, problem, kind, {menu} AS shown, greatest(max(repeat) + 1, count(*)) AS next
    FROM route_log SEMI JOIN log_cells USING (config_id) WHERE hash(problem) IN (FROM repeated) GROUP BY ALL
), fresh AS (
    SELECT row, config_id, problem, kind, {menu} AS shown, repeat
    FROM (FROM log WHERE hash(problem) IN (FROM repeated)) SEMI JOIN new_rows USING (row)
    JOIN log_cells USING (study, driver, benchmark)
), repeats AS (
    SELECT row, if(min(repeat) OVER whole >= coalesce(next, 0)
                   AND count(DISTINCT repeat) OVER whole = count(*) OVER whole,
                   repeat, coalesce(next, 0) + row_number() OVER (whole ORDER BY repeat, row) - 1) AS repeat
    FROM fresh LEFT JOIN stored USING (config_id, problem, kind, shown)
    WINDOW whole AS (PARTITION BY config_id, problem, kind, shown)
)
SELECT config_id, route_id, n.row NOTNULL AS is_new, coalesce(repeat, 0)::INTEGER AS repeat
FROM row_ids LEFT JOIN new_rows n USING (row) LEFT JOIN repeats USING (row) ORDER BY row_ids.row;

CREATE OR REPLACE TEMP VIEW incoming AS SELECT p.*, l.* EXCLUDE (route_id, repeat) FROM log l POSITIONAL JOIN placed p;
DROP TABLE row_ids
""".format(menu="if(kind = 'subset', list_sort(menu), [])")

_SHIFT = """SELECT coalesce(max(sequence) + 1, 0) - coalesce((SELECT min(row) FROM new_rows), 0)
            FROM route_log SEMI JOIN log_cells USING (config_id)"""

_INSERT = """
INSERT INTO route_log BY NAME
SELECT route_id, config_id, coalesce(problem, numbered(driver, row + {shift})) AS problem, row + {shift} AS sequence,
       repeat, score = 1 AS passed, score, kind, menu, tool, status, time, verdict, others,
       context, session, text, propensity, prompt_tokens, completion_tokens, cost, latency
FROM incoming WHERE is_new
"""

_INSERT_STEPS = """
INSERT INTO step_log BY NAME
SELECT config_id, route_id, step, unnest(call), call.agents[-1] AS agent
FROM (SELECT config_id, route_id, generate_subscripts(steps, 1) - 1 AS step, unnest(steps) AS call FROM {})
"""


def store_routes(log: RouteLog, connection: Connection) -> Added:
    with staged(connection, "given", log.rows):
        _stage_log(connection, log)
        stage_cells(connection)
        notes = keep_ids(connection, log) if "route_id" in log.fields else make_ids(connection, log)
        connection.execute(_INCOMING)
        at_stake = "config_id IN (SELECT config_id FROM placed WHERE is_new)"
        at_stake = f"(study, driver, benchmark) IN (SELECT (study, driver, benchmark) FROM log_cells WHERE {at_stake})"
        refuse_cells_of_runs(connection, log.source.name, at_stake)
        if "steps" in log.fields:
            connection.execute(_INSERT_STEPS.format("incoming WHERE is_new"))
        if connection.execute("FROM placed WHERE NOT is_new LIMIT 1").fetchall():
            notes += _complete_episodes(connection) if "steps" in log.fields else []
            notes += fill_unknowns(connection, "(FROM incoming WHERE NOT is_new)")
        [(shift,)] = connection.execute(_SHIFT).fetchall()
        [(new,)] = connection.execute(_INSERT.format(shift=shift)).fetchall()
        record_cells(connection, log)
        if log.source.options.has_outcomes:
            connection.execute("INSERT INTO imported_routes SELECT config_id, route_id FROM placed")
        [(unknown,)] = connection.execute("SELECT count(*) - count(score) FROM log").fetchall()
    return Added("routes", log.rows.num_rows, new, unknown, [*log.notes, *notes])


def _stage_log(connection: Connection, log: RouteLog) -> None:
    """Make `log`, which has every column."""
    typed = ", ".join(f"{name if name in log.fields else 'NULL'}::{kind} AS {name}" for name, kind in COLUMNS.items())
    defaults = ", ".join(f"coalesce({name}, {default}) AS {name}" for name, default in _DEFAULTS.items())
    connection.execute(
        f"CREATE OR REPLACE TEMP VIEW log AS SELECT * REPLACE ({defaults}) FROM (SELECT row, {typed} FROM given)"
    )


def fill_unknowns(connection: Connection, incoming: str) -> list[str]:
    """Give imported routes what they lack, from a relation like `route_log`. Returns a note of any outcomes."""
    same = f"i.config_id = r.config_id AND i.route_id = r.route_id AND r.config_id IN {_IMPORTED}"
    late = ", ".join(f"{field} = coalesce(i.{field}, r.{field})" for field in ("verdict", "others", *USE))
    [(filled,)] = connection.execute(f"""UPDATE route_log r
        SET score = i.score, passed = i.score = 1, status = i.status, {late}
        FROM {incoming} i WHERE {same} AND r.passed ISNULL AND i.score NOTNULL""").fetchall()
    labels = ", ".join(f"{field} = coalesce(r.{field}, i.{field})" for field in _LABELS)
    lacks = " OR ".join(f"r.{field} ISNULL AND i.{field} NOTNULL" for field in _LABELS)
    connection.execute(f"UPDATE route_log r SET {labels} FROM {incoming} i WHERE {same} AND ({lacks})")
    return [f"filled in {counted(filled, 'outcome')} that had been unknown"] if filled else []


def _complete_episodes(connection: Connection) -> list[str]:
    """A stored route that this log knows more of takes its steps and totals from it."""
    connection.execute(f"""CREATE OR REPLACE TEMP TABLE fuller AS
        SELECT config_id, route_id, row, has_grown OR listed > calls AS has_grown FROM (
            SELECT config_id, route_id, row, has_grown, len(steps) AS listed,
                   len(list_filter(steps, lambda step: coalesce(step.arguments, step.result) NOTNULL)) > 0 AS has_text
            FROM incoming WHERE NOT is_new AND config_id IN {_IMPORTED}
        ) LEFT JOIN (
            SELECT config_id, route_id, count(*) AS calls, count(coalesce(arguments, result)) AS texts
            FROM step_log SEMI JOIN log_cells USING (config_id) GROUP BY ALL
        ) USING (config_id, route_id)
        WHERE has_grown OR listed > coalesce(calls, 0) OR (listed = calls AND has_text AND texts = 0);

        DELETE FROM step_log s USING fuller f WHERE s.config_id = f.config_id AND s.route_id = f.route_id""")
    connection.execute(_INSERT_STEPS.format("incoming SEMI JOIN fuller USING (row)"))
    totals = ", ".join(f"{field} = i.{field}" for field in (*USE, "time", "tool"))
    [(grown,)] = connection.execute(f"""UPDATE route_log r
        SET {totals}, score = coalesce(i.score, r.score), passed = coalesce(i.score = 1, r.passed),
            status = if(i.score ISNULL, r.status, i.status), problem = coalesce(i.problem, r.problem)
        FROM incoming i JOIN fuller f USING (row)
        WHERE f.has_grown AND i.config_id = r.config_id AND i.route_id = r.route_id""").fetchall()
    return [f"completed {counted(grown, 'route')} that had been stored in part"] if grown else []
