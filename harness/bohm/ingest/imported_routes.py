"""Adding the rows of a route log to a trace database, each once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from bohm.errors import BohmError
from bohm.identity import digest
from bohm.ingest.imported_cells import record_cells, stage_cells
from bohm.ingest.imported_pending import fill_outcomes, match_pending
from bohm.ingest.sources import Added, Options, refuse_studies_of_runs, staged
from bohm.tables.sql import Connection

_OPENING_ROWS = 100
_SAME_ROUTE = "i.config_id = r.config_id AND i.route_id = r.route_id"
_APPEND = "If all its rows are new routes, give --append. If it replaces the earlier log, give another --study or --db."


@dataclass(frozen=True)
class RouteLog:
    rows: Any  # an Arrow table: `row` and every field of the format
    source: Path
    where: Callable[[int], str]
    fields: frozenset[str]  # those that the log has
    notes: Sequence[str]


def store_routes(log: RouteLog, options: Options, connection: Connection) -> Added:
    with staged(connection, "log", log.rows):
        stage_cells(connection)
        if "route_id" in log.fields:
            _keep_ids(connection, log)
        else:
            _make_ids(connection, log, options.append)
        connection.execute(f"""CREATE OR REPLACE TEMP TABLE new_rows AS
            SELECT * FROM row_ids i ANTI JOIN route_log r ON {_SAME_ROUTE}""")
        at_stake = "SELECT (study, driver, benchmark) FROM log_cells SEMI JOIN new_rows USING (config_id)"
        refuse_studies_of_runs(connection, str(log.source), f"(study, driver, benchmark) IN ({at_stake})")
        filled = fill_outcomes(connection, "(SELECT i.*, l.* EXCLUDE (route_id) FROM row_ids i JOIN log l USING (row))")
        [(new,)] = connection.execute(_INSERT).fetchall()
        record_cells(connection, str(log.source), options.hierarchy)
        [(unknown,)] = connection.execute("SELECT count(*) - count(passed) FROM log").fetchall()
    return Added("routes", log.rows.num_rows, new, unknown, [*log.notes, *filled])


class _Import(NamedTuple):
    """A row of `import_log`."""

    source: str
    row_count: int
    fingerprint: str
    opening: str
    salt: int


_EARLIER = """SELECT * EXCLUDE (time, config_ids) FROM import_log
              WHERE list_has_any(config_ids, (SELECT list(config_id) FROM log_cells)) ORDER BY row_count DESC"""

# Stored ids follow from this recipe, so it uses MD5 and not DuckDB's own hash, which may change between versions.
_DIGESTS = """
CREATE OR REPLACE TEMP TABLE digests AS
SELECT row, config_id, md5_number_lower(concat_ws(
    chr(31), config_id, coalesce(problem, ''), kind, coalesce(tool, ''), coalesce(passed::INTEGER, -1),
    coalesce(epoch_us(time), 0), array_to_string(menu, chr(30))
)) AS digest
FROM log JOIN log_cells USING (study, driver, benchmark)
"""

_INSERT = """
INSERT INTO route_log BY NAME
SELECT n.route_id, config_id, coalesce(problem, numbered(driver, row + shift)) AS problem,
       row + shift AS sequence, context, kind, menu, tool, passed, status, time, verdict,
       prompt_tokens, completion_tokens, cost, latency
FROM log JOIN new_rows n USING (row), (
    SELECT coalesce(max(sequence) + 1, 0) - (SELECT min(row) FROM new_rows) AS shift
    FROM route_log SEMI JOIN log_cells USING (config_id)
)
"""


def _keep_ids(connection: Connection, log: RouteLog) -> None:
    """An id that the log gives stands for one route of its cell."""
    connection.execute("""CREATE OR REPLACE TEMP TABLE row_ids AS
        SELECT row, config_id, route_id FROM log JOIN log_cells USING (study, driver, benchmark)""")
    advice = "If that column does not tell routes apart, leave it out with --column route_id="
    repeats = (
        "SELECT route_id, max(row) FROM row_ids GROUP BY config_id, route_id HAVING count(*) > 1 ORDER BY 2 LIMIT 1"
    )
    for route, row in connection.execute(repeats).fetchall():
        raise BohmError(f"{log.where(row)}: an earlier row has the route_id {route!r} too. {advice}")
    changed = f"""SELECT i.route_id, row FROM row_ids i JOIN route_history r ON {_SAME_ROUTE} JOIN log l USING (row)
        WHERE (l.tool, l.kind) IS DISTINCT FROM (r.tool, r.kind) OR l.passed <> r.passed OR l.problem <> r.problem
           OR (r.problem_key NOTNULL AND r.passed ISNULL AND l.passed NOTNULL)
        ORDER BY row LIMIT 1"""
    for route, row in connection.execute(changed).fetchall():
        raise BohmError(
            f"{log.where(row)}: route {route!r} is stored with another problem, tool or outcome. "
            f"If this log replaces the earlier one, give another --study or --db. {advice}"
        )


def _make_ids(connection: Connection, log: RouteLog, append: bool) -> None:
    """A route's id comes from its content, its count among equal rows, and a salt that keeps unrelated logs apart.

    Rows with a problem or a time need no salt, so logs of those may overlap. A row with neither could be any route:
    it is known again only as part of a log that begins with the whole of an earlier one.
    """
    connection.execute(_DIGESTS)
    is_bare = not log.fields & {"problem", "time"}
    earlier = [_Import(*row) for row in connection.execute(_EARLIER).fetchall()]
    grown_from = next((past for past in earlier if _fingerprint(connection, past.row_count) == past.fingerprint), None)
    fingerprint = _fingerprint(connection, log.rows.num_rows)
    this = _Import(
        source=digest(str(log.source.resolve())) if log.source.exists() else fingerprint,
        row_count=log.rows.num_rows,
        fingerprint=fingerprint,
        opening=_fingerprint(connection, _OPENING_ROWS),
        salt=grown_from.salt if grown_from else int(fingerprint) % 2**64 if append or is_bare else 0,
    )
    connection.execute(f"""CREATE OR REPLACE TEMP TABLE row_ids AS
        SELECT row, config_id, lower(hex(xor(digest, {this.salt}::UBIGINT))) || '-' ||
               row_number() OVER (PARTITION BY digest ORDER BY row) AS route_id FROM digests""")
    if earlier and not this.salt:
        match_pending(connection, log.fields)
    if earlier and not (grown_from or append):
        if not is_bare:
            _refuse_doubtful_overlap(connection, log)
        elif any(this.opening == past.opening or this.source == past.source for past in earlier):
            raise BohmError(f"{log.source} does not continue the earlier log with its name or first rows. {_APPEND}")
    if all(fingerprint != past.fingerprint for past in earlier):
        connection.execute("INSERT INTO import_log SELECT now(), list(config_id), ?, ?, ?, ?, ? FROM log_cells", this)


def _fingerprint(connection: Connection, rows: int) -> str:
    """Stands for the first rows of the log, in their order."""
    query = f"SELECT sum(digest::HUGEINT * (row + 1))::VARCHAR FROM digests WHERE row < {rows}"
    return str(connection.execute(query).fetchall()[0][0])


def _refuse_doubtful_overlap(connection: Connection, log: RouteLog) -> None:
    """Rows that equal stored routes may be other routes all the same."""
    if not connection.execute(f"FROM row_ids i JOIN route_log r ON {_SAME_ROUTE} LIMIT 1").fetchall():
        return
    if not connection.execute("FROM log WHERE problem IS NOT NULL OR time <> time::DATE LIMIT 1").fetchall():
        raise BohmError(f"{log.source} has days that are stored already, and no hour to tell routes apart. {_APPEND}")
    # A log that repeats some stored routes and contradicts others is either an edit or a second pass.
    key = ["config_id", "kind", "menu", *sorted(log.fields & {"problem", "time"})]
    same_key = " AND ".join(f"fresh.{field} IS NOT DISTINCT FROM gone.{field}" for field in key)
    changed = f"""
        SELECT row FROM (FROM row_ids i ANTI JOIN route_log r ON {_SAME_ROUTE} JOIN log USING (row)) fresh
        SEMI JOIN (FROM route_log r ANTI JOIN row_ids i ON {_SAME_ROUTE}) gone ON {same_key}
        ORDER BY row LIMIT 1"""
    for (row,) in connection.execute(changed).fetchall():
        raise BohmError(
            f"{log.where(row)} differs from the stored route of its {' and '.join(key[3:])}, while other rows repeat "
            f"stored routes. {_APPEND}"
        )
