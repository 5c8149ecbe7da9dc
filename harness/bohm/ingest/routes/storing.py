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

_INSERT = """
INSERT INTO route_log BY NAME
SELECT n.route_id, config_id, coalesce(problem, numbered(driver, row + shift)) AS problem, row + shift AS sequence,
       coalesce(r.repeat, 0) AS repeat, score = 1 AS passed, score, kind, menu, tool, status, time, verdict, others,
       context, session, text, propensity, prompt_tokens, completion_tokens, cost, latency
FROM log JOIN new_rows n USING (row) LEFT JOIN repeats r USING (row), (
    SELECT coalesce(max(sequence) + 1, 0) - (SELECT min(row) FROM new_rows) AS shift
    FROM route_log SEMI JOIN log_cells USING (config_id)
) ORDER BY row
"""

# Routes of one problem and menu are its repeats. They keep the log's numbers, unless stored routes have those.
_REPEATS = """
CREATE OR REPLACE TEMP TABLE repeats AS
WITH stored AS (
    SELECT config_id, problem, kind, {menu} AS shown, greatest(max(repeat) + 1, count(*)) AS next
    FROM route_log SEMI JOIN log_cells USING (config_id) GROUP BY ALL
), fresh AS (
    SELECT row, config_id, problem, kind, {menu} AS shown, repeat
    FROM log JOIN new_rows USING (row) WHERE problem NOTNULL
), repeated AS (
    SELECT config_id, problem FROM fresh GROUP BY ALL HAVING count(*) > 1 OR max(repeat) > 0
    UNION SELECT config_id, problem FROM stored
)
SELECT row, if(min(repeat) OVER whole >= coalesce(next, 0) AND count(DISTINCT repeat) OVER whole = count(*) OVER whole,
               repeat, coalesce(next, 0) + row_number() OVER (whole ORDER BY repeat, row) - 1) AS repeat
FROM fresh SEMI JOIN repeated USING (config_id, problem) LEFT JOIN stored USING (config_id, problem, kind, shown)
WINDOW whole AS (PARTITION BY config_id, problem, kind, shown)
""".format(menu="if(kind = 'subset', list_sort(menu), [])")


def store_routes(log: RouteLog, connection: Connection) -> Added:
    with staged(connection, "given", log.rows):
        _stage_log(connection, log)
        stage_cells(connection)
        notes = keep_ids(connection, log) if "route_id" in log.fields else make_ids(connection, log)
        connection.execute("""CREATE OR REPLACE TEMP TABLE new_rows AS
            FROM row_ids ANTI JOIN route_log USING (config_id, route_id)""")
        at_stake = "SELECT (study, driver, benchmark) FROM log_cells SEMI JOIN new_rows USING (config_id)"
        refuse_cells_of_runs(connection, log.source.name, f"(study, driver, benchmark) IN ({at_stake})")
        incoming = "(SELECT i.*, l.* EXCLUDE (route_id, row) FROM row_ids i JOIN log l USING (row))"
        if "steps" in log.fields:
            notes += _store_steps(connection, incoming)
        notes += fill_unknowns(connection, incoming)
        connection.execute(_REPEATS)
        [(new,)] = connection.execute(_INSERT).fetchall()
        record_cells(connection, log)
        if log.source.options.has_outcomes:
            connection.execute("INSERT INTO imported_routes SELECT config_id, route_id FROM row_ids")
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


def _store_steps(connection: Connection, incoming: str) -> list[str]:
    """Add the steps of new routes. A stored route that this log knows more of takes its steps and totals from it."""
    connection.execute(f"""CREATE OR REPLACE TEMP TABLE fuller AS
        SELECT config_id, route_id, row, has_grown OR len(steps) > calls AS has_grown
        FROM {incoming} SEMI JOIN (FROM route_log WHERE config_id IN {_IMPORTED}) USING (config_id, route_id)
        LEFT JOIN (SELECT config_id, route_id, count(*) AS calls, count(coalesce(arguments, result)) AS texts
                   FROM step_log SEMI JOIN log_cells USING (config_id) GROUP BY ALL) USING (config_id, route_id)
        WHERE has_grown OR len(steps) > coalesce(calls, 0) OR (len(steps) = calls AND texts = 0
              AND len(list_filter(steps, lambda step: coalesce(step.arguments, step.result) NOTNULL)) > 0);

        DELETE FROM step_log s USING fuller f WHERE s.config_id = f.config_id AND s.route_id = f.route_id;

        INSERT INTO step_log BY NAME
        SELECT config_id, route_id, step, unnest(call), call.agents[-1] AS agent FROM (
            SELECT config_id, route_id, generate_subscripts(steps, 1) - 1 AS step, unnest(steps) AS call
            FROM {incoming} WHERE row IN (SELECT row FROM new_rows UNION ALL SELECT row FROM fuller))""")
    totals = ", ".join(f"{field} = i.{field}" for field in (*USE, "time", "tool"))
    [(grown,)] = connection.execute(f"""UPDATE route_log r
        SET {totals}, score = coalesce(i.score, r.score), passed = coalesce(i.score = 1, r.passed),
            status = if(i.score ISNULL, r.status, i.status), problem = coalesce(i.problem, r.problem)
        FROM {incoming} i JOIN fuller f USING (row)
        WHERE f.has_grown AND i.config_id = r.config_id AND i.route_id = r.route_id""").fetchall()
    return [f"completed {counted(grown, 'route')} that had been stored in part"] if grown else []
