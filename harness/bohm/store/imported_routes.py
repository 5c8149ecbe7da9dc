"""Adding the rows of a route log to a trace database, each once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bohm.errors import BohmError
from bohm.identity import digest
from bohm.store.imported_cells import record_cells, stage_cells
from bohm.store.importers.base import Added, Options, refuse_studies_of_runs, staged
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
        [(new,)] = connection.execute(_INSERT).fetchall()
        record_cells(connection, str(log.source), options.hierarchy)
        [(unknown,)] = connection.execute("SELECT count(*) - count(passed) FROM log").fetchall()
    return Added("routes", log.rows.num_rows, new, unknown, log.notes)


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
        WHERE (l.tool, l.passed, l.kind) IS DISTINCT FROM (r.tool, r.passed, r.kind) OR l.problem <> r.problem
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
    connection.execute("""CREATE OR REPLACE TEMP TABLE digests AS
        SELECT row, config_id,
               md5_number_lower(concat_ws(chr(31), config_id, coalesce(problem, ''), kind, coalesce(tool, ''),
                   CASE WHEN passed THEN '1' WHEN NOT passed THEN '0' ELSE '' END, coalesce(epoch_us(time), 0),
                   array_to_string(menu, chr(30)))) AS digest
        FROM log JOIN log_cells USING (study, driver, benchmark)""")
    fingerprint, opening = _fingerprint(connection, log.rows.num_rows), _fingerprint(connection, _OPENING_ROWS)
    source = digest(str(log.source.resolve())) if log.source.exists() else ""
    earlier = connection.execute("""SELECT row_count, fingerprint, opening, source, salt FROM import_log
        WHERE list_has_any(config_ids, (SELECT list(config_id) FROM log_cells)) ORDER BY row_count DESC""").fetchall()
    grown = (salt for count, known, *_, salt in earlier if _fingerprint(connection, count) == known)
    is_anonymous = not log.fields & {"problem", "time"}
    salt, is_known = next(grown, None), True
    if salt is None:
        salt, is_known = int(fingerprint) % 2**64 if append or is_anonymous else 0, False
    connection.execute(f"""CREATE OR REPLACE TEMP TABLE row_ids AS
        SELECT row, config_id, lower(hex(xor(digest, {salt}::UBIGINT))) || '-' ||
               row_number() OVER (PARTITION BY digest ORDER BY row) AS route_id FROM digests""")
    if earlier and not (is_known or append):
        if not is_anonymous:
            _refuse_changed_rows(connection, log)
        elif any(opening == its_opening or source == its_source != "" for _, _, its_opening, its_source, _ in earlier):
            raise BohmError(
                f"{log.source} does not continue the log with its name or first rows imported before. {_APPEND}"
            )
    if not any(fingerprint == known for _, known, *_ in earlier):
        connection.execute(
            "INSERT INTO import_log SELECT now(), ?, list(config_id), ?, ?, ?, ? FROM log_cells",
            [source, log.rows.num_rows, fingerprint, opening, salt],
        )


def _fingerprint(connection: Connection, rows: int) -> str:
    """Stands for the first rows of the log, in their order."""
    query = f"SELECT sum(digest::HUGEINT * (row + 1))::VARCHAR FROM digests WHERE row < {rows}"
    return str(connection.execute(query).fetchall()[0][0])


def _refuse_changed_rows(connection: Connection, log: RouteLog) -> None:
    """A log that repeats some stored routes and contradicts others is either an edit or a second pass."""
    key = ["config_id", "kind", "menu", *sorted(log.fields & {"problem", "time"})]
    same_key = " AND ".join(f"fresh.{field} IS NOT DISTINCT FROM gone.{field}" for field in key)
    changed = f"""
        SELECT row FROM (FROM row_ids i ANTI JOIN route_log r ON {_SAME_ROUTE} JOIN log USING (row)) fresh
        SEMI JOIN (FROM route_log r ANTI JOIN row_ids i ON {_SAME_ROUTE}) gone ON {same_key}
        WHERE EXISTS (FROM row_ids i JOIN route_log r ON {_SAME_ROUTE}) ORDER BY row LIMIT 1"""
    for (row,) in connection.execute(changed).fetchall():
        raise BohmError(
            f"{log.where(row)} differs from the stored route of its {' and '.join(key[3:])}, while other rows repeat "
            f"stored routes. {_APPEND}"
        )
