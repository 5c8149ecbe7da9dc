"""Which route each row of a log is.

Both ways make the table `matched` of the rows that are stored already, and split `log` into the views `known_routes`
and `new_routes`, which have each route's id.
"""

from typing import NamedTuple

from bohm.errors import BohmError
from bohm.identity import digest
from bohm.ingest.routes.log import OPENING_ROWS, RouteLog
from bohm.ingest.routes.matching import find_edit, match_equal, match_pending, number_the_rest
from bohm.present.text import counted
from bohm.tables.sql import Connection, exists, literals, stable_hash

_APPEND = "If all its rows are new routes, give --append. If it replaces the earlier log, give another --study or --db."

# Stored ids follow from this recipe.
_MAIN_FIELDS = """concat_ws(
    chr(31), config_id, coalesce(problem, ''), kind, coalesce(tool, ''),
    CASE WHEN score ISNULL THEN '-1' WHEN score = 1 THEN '1' WHEN score = 0 THEN '0' ELSE score::VARCHAR END,
    coalesce(epoch_us(time), 0), array_to_string(menu, chr(30))
)"""
_DIGESTS = f"CREATE OR REPLACE TEMP TABLE digests AS SELECT row, {stable_hash(_MAIN_FIELDS)} AS digest FROM log"
_CANDIDATES = """
CREATE OR REPLACE TEMP VIEW stems AS SELECT row, xor(digest, {salt}::UBIGINT) AS stem FROM digests;
CREATE OR REPLACE TEMP VIEW candidates AS SELECT *, {layout} AS layout FROM log JOIN stems USING (row)
"""

_OWN_IDS = """
CREATE OR REPLACE TEMP VIEW named AS SELECT * REPLACE (route_id || '{suffix}' AS route_id) FROM log;
CREATE OR REPLACE TEMP TABLE matched AS SELECT row FROM named SEMI JOIN route_log USING (config_id, route_id);
CREATE OR REPLACE TEMP VIEW known_routes AS FROM named SEMI JOIN matched USING (row);
CREATE OR REPLACE TEMP VIEW new_routes AS FROM named ANTI JOIN matched USING (row)
"""

# For an export, which is what has the column `in_order`. No two calls take exactly as long.
_SAME_CALLS = """new_routes n SEMI JOIN (FROM route_log ANTI JOIN named USING (config_id, route_id)) r
ON (n.config_id, n.problem, n.kind, n.menu, n.latency) = (r.config_id, r.problem, r.kind, r.menu, r.latency)
WHERE n.latency > 0"""

# An episode may have grown, and a chain of tries then ends otherwise. A run's routes never change.
_CHANGED = """
WITH pairs AS (
    SELECT row, route_id, l, r, has_grown, origin, latest, calls,
           list_transform(l.steps, lambda step: step.tool) AS tools
    FROM known_routes l JOIN route_log r USING (config_id, route_id)
    JOIN (SELECT config_id, route_id, origin, score AS latest FROM route_history) USING (config_id, route_id)
    LEFT JOIN (SELECT config_id, route_id, list(tool ORDER BY step) AS calls
               FROM step_log SEMI JOIN log_cells USING (config_id) GROUP BY ALL) USING (config_id, route_id)
)
SELECT route_id, row FROM pairs
WHERE has_grown IS NOT true AND (
    l.kind <> r.kind OR l.problem <> r.problem
    OR if(tools ISNULL OR calls ISNULL, l.tool IS DISTINCT FROM r.tool, tools[:len(calls)] <> calls[:len(tools)])
    OR (l.score <> latest AND l.score IS DISTINCT FROM coalesce(r.score, r.passed::DOUBLE)
        AND (origin <> 'import' OR r.passed NOTNULL) AND coalesce(len(tools) = len(calls), true))
    OR (origin <> 'import' AND latest ISNULL AND l.score NOTNULL)
    OR ($has_episodes AND l.time <> r.time))
ORDER BY row LIMIT 1
"""


class _EarlierLog(NamedTuple):
    """A row of `import_log`."""

    source: str
    row_count: int
    fingerprint: str
    opening: str
    salt: int


_EARLIER = """SELECT * EXCLUDE (time, config_ids) FROM import_log
              WHERE list_has_any(config_ids, (SELECT list(config_id) FROM log_cells)) ORDER BY row_count DESC"""


def keep_ids(connection: Connection, log: RouteLog) -> list[str]:
    """An id that the log gives stands for one route of its cell."""
    suffix = ""
    if log.has_episodes and log.source.options.append:
        content = stable_hash("concat_ws(chr(31), route_id, score, time, list_transform(steps, lambda s: s.tool))")
        [(suffix,)] = connection.execute(f"SELECT '~' || left(md5(sum({content})::VARCHAR), 8) FROM log").fetchall()
    connection.execute(_OWN_IDS.format(suffix=suffix))
    advice = "If that column does not tell routes apart, leave it out with --column route_id="
    twice = """SELECT route_id, row FROM given WHERE row = (SELECT min(last) FROM (
        SELECT max(row) AS last FROM log GROUP BY hash(config_id, route_id) HAVING count(*) > 1))"""
    for route, row in connection.execute(twice).fetchall():
        raise BohmError(f"{log.where(row)}: an earlier row has the route_id {route!r} too. {advice}")
    if "in_order" in log.fields and not log.source.options.append and exists(connection, _SAME_CALLS):
        raise BohmError(
            f"{log.source.name} holds routes that are stored under other ids, as in two exports of a study that was "
            "graded again between them. They would count twice, so give a new --db or another --study."
        )
    if not exists(connection, "matched"):
        return []
    advice = _APPEND if log.has_episodes else f"If it replaces the earlier log, give another --study or --db. {advice}"
    for route, row in connection.execute(_CHANGED, {"has_episodes": log.has_episodes}).fetchall():
        fault = f"route {route!r} is stored with another problem, tool, time or outcome"
        raise BohmError(f"{log.where(row)}: {fault}. {advice}")
    return []


def make_ids(connection: Connection, log: RouteLog, row_count: int) -> list[str]:
    """A route's id is a stem and its count among those of that stem. Returns notes.

    The stem comes from the row's main fields, and a salt that keeps unrelated logs apart. Rows with a problem or a time
    need no salt, so logs of those may overlap. A row with neither could be any route: it is known again only as part of
    a log that begins with the whole of an earlier one.
    """
    connection.execute(_DIGESTS)
    source, append, is_bare = log.source.path, log.source.options.append, not log.fields & {"problem", "time"}
    earlier = [_EarlierLog(*row) for row in connection.execute(_EARLIER).fetchall()]
    grown_from = next((past for past in earlier if _fingerprint(connection, past.row_count) == past.fingerprint), None)
    fingerprint = _fingerprint(connection, row_count)
    this = _EarlierLog(
        source=digest(str(source.resolve())) if source.exists() else fingerprint,
        row_count=row_count,
        fingerprint=fingerprint,
        opening=_fingerprint(connection, OPENING_ROWS),
        salt=grown_from.salt if grown_from else int(fingerprint) % 2**64 if append or is_bare else 0,
    )
    [(layout,)] = connection.execute("SELECT map_keys(others) FROM given LIMIT 1").fetchall()
    connection.execute(_CANDIDATES.format(salt=this.salt, layout=literals(layout)))
    assumed = match_equal(connection, "log_cells")
    if earlier and not this.salt:
        match_pending(connection, log.fields)
    if earlier and not append:
        if is_bare and not grown_from:
            if any(this.opening == past.opening or this.source == past.source for past in earlier):
                raise BohmError(f"{source} does not continue the earlier log with its name or first rows. {_APPEND}")
        else:
            _refuse_doubtful_overlap(connection, log, grown_from)
    number_the_rest(connection)
    if all(fingerprint != past.fingerprint for past in earlier):
        connection.execute("INSERT INTO import_log SELECT now(), list(config_id), ?, ?, ?, ?, ? FROM log_cells", this)
    if not assumed or any(this.source == past.source for past in earlier):
        return []
    return [
        f"took {counted(assumed, 'row')} for routes that were stored without some of its columns. If those came from "
        "another log that has the columns too, import that one again, and the rows of both will be there"
    ]


def refuse_second_reading(connection: Connection, log: RouteLog) -> None:
    """Ids follow from a row's problem, time, tool and outcome. With other columns for those, it would count twice."""
    if not log.openings:
        return
    earlier = f"opening_log SEMI JOIN log_cells USING (config_id) WHERE opening IN {literals(log.openings)}"
    if not (log.source.options.append or exists(connection, "matched WHERE row = 0")) and exists(connection, earlier):
        raise BohmError(
            f"{log.source.name} was imported before with other columns for its time, problem, tool, outcome or ids, "
            "so each row would now count twice. To read it this way, give a new --db or another --study."
        )
    these = f"SELECT config_id, '{log.openings[-1]}' FROM log_cells"
    connection.execute(f"INSERT INTO opening_log {these} EXCEPT FROM opening_log")


def _fingerprint(connection: Connection, rows: int) -> str:
    """Stands for the first rows of the log, in their order."""
    query = f"SELECT sum(digest::HUGEINT * (row + 1))::VARCHAR FROM digests WHERE row < {rows}"
    return str(connection.execute(query).fetchall()[0][0])


def _refuse_doubtful_overlap(connection: Connection, log: RouteLog, grown_from: _EarlierLog | None) -> None:
    """Rows that equal stored routes may be other routes all the same."""
    if not exists(connection, "matched"):
        return
    if not (grown_from or exists(connection, "given WHERE problem NOTNULL OR time <> time::DATE")):
        raise BohmError(f"{log.source.name} repeats stored days, and has no hour to tell routes apart. {_APPEND}")
    # A log that repeats some stored routes and contradicts others is either an edit or a second pass.
    row = find_edit(connection, log.fields)
    if row is not None and (grown_from is None or row < grown_from.row_count):
        raise BohmError(f"{log.where(row)} differs from its stored route, while other rows repeat theirs. {_APPEND}")
