"""`--outcomes`: a table of ids and outcomes, for routes whose logs had none."""

from dataclasses import replace
from functools import partial

from bohm.errors import BohmError
from bohm.ingest.routes.log import CELL
from bohm.ingest.sources import Added, ImportOptions, Store
from bohm.present.text import counted
from bohm.tables import InputTable, TableSource, matrix, read_table
from bohm.tables.fields import find_fields
from bohm.tables.sql import Connection, literal
from bohm.tables.staging import Rows

_ROUTE_IDS = ("route_id", "trace_id", "trace", "episode", "episode_id", "request_id")
_IDS = (*_ROUTE_IDS, "session_id", "session", "conversation_id")
_LABELS = ("problem", "context")
_LONGEST_LABEL = 80
_FIELDS = {"id": (), "passed": (*matrix.FIELDS["passed"], "reward", "value"), **dict.fromkeys((*CELL, *_LABELS), ())}

# A trace id is stored as hex. Other programs write the same id in capitals, with dashes, in base64 or as a number.
_AS_HEX = r"""CASE WHEN regexp_full_match({0}, '[A-Za-z0-9+/]{{22}}==') THEN lower(hex(try(from_base64({0}))))
    WHEN regexp_full_match({0}, '\d{{33,39}}') THEN lpad(lower(hex(try_cast({0} AS UHUGEINT))), 32, '0')
    WHEN regexp_full_match({0}, '(0x)?[0-9a-fA-F-]{{16,36}}')
    THEN lpad(regexp_replace(lower({0}), '^0x|-', '', 'g'), 32, '0') ELSE {0} END"""

# An id names routes of this import rather than earlier ones, and a route rather than a session.
_JOIN = f"""
CREATE OR REPLACE TEMP TABLE joined AS
WITH named AS (
    SELECT study, driver, benchmark, config_id, route_id, score AS known, unnest([0, 1]) AS is_session,
           unnest([regexp_replace(route_id, '~[0-9a-f]{{8}}$', ''), session]) AS id, now.route_id ISNULL AS is_earlier
    FROM routes LEFT JOIN (SELECT DISTINCT * FROM imported_routes) now USING (config_id, route_id)
    WHERE origin <> 'study'
)
SELECT g.*, n.config_id, n.route_id, known, is_session, n.driver || ' on ' || n.benchmark || ' in ' || n.study AS cell
FROM feedback g JOIN (SELECT * REPLACE ({_AS_HEX.format("id")} AS id) FROM named WHERE id NOTNULL) n
ON {_AS_HEX.format("g.id")} = n.id AND {" AND ".join(f"coalesce(g.{field} = n.{field}, true)" for field in CELL)}
QUALIFY rank() OVER (PARTITION BY row ORDER BY is_earlier, is_session) = 1
"""


def read_feedback(given: TableSource, options: ImportOptions) -> tuple[str, Store, ImportOptions]:
    """The table's name, what stores it, and the options for the logs: without the `--column`s that the table takes."""
    table = read_table(given, [*_FIELDS, *_IDS, *options.columns.values()])
    chosen = options.columns.items()
    ours = {field: name for field, name in chosen if field == "id" or (field in _FIELDS and table.find(name))}
    found = find_fields(table, _FIELDS, ours)
    for field in found.keys() & {*_LABELS} - ours.keys():
        if table.has_row(f"length({table.cell(found[field])}) > {_LONGEST_LABEL}"):
            del found[field]  # it holds text, and no label
    if "context" in found:
        table.refuse_lookalikes(found["context"])
    ids = ours.get("id") or table.find(*_IDS, "id")
    if ids is None or "passed" not in found:
        field = "id" if ids is None else "passed"
        raise BohmError(table.lacks(field, f"If it has another name, give --column {field}=NAME."))
    values = {"id": table.names(ids).sql, "score": table.scores(found["passed"], options.threshold).sql}
    for field in (*CELL, *_LABELS):
        logged = table.optional_names(found[field]).sql if field in found else "NULL::VARCHAR"
        values[field] = literal(flag) if (flag := getattr(options, field, None)) else logged
    columns = ", ".join(f"{sql} AS {field}" for field, sql in values.items())
    rows = table.rows.seen_as(f"SELECT row, {columns} FROM {table.rows.sql}")
    theirs = {field: name for field, name in chosen if field not in ours}
    return table.name, partial(_store, table, rows), replace(options, columns=theirs, has_outcomes=True)


def _store(table: InputTable, rows: Rows, connection: Connection) -> Added:
    connection.execute(f"CREATE OR REPLACE TEMP VIEW feedback AS FROM {rows.sql}; {_JOIN}")
    unplaced = "SELECT count(*), arg_min(id, row) FROM feedback ANTI JOIN joined USING (row)"
    [(strays, stray)] = connection.execute(unplaced).fetchall()
    if strays == len(table):
        example = connection.execute("SELECT route_id FROM routes WHERE origin <> 'study' LIMIT 1").fetchall()
        known = f"A stored id is {example[0][0]!r}." if example else "The database has no imported routes."
        raise BohmError(f"No id in {table.name}, such as {stray!r}, is that of an imported route or session. {known}")
    _refuse_doubts(table, connection)
    # An outcome of the route itself goes before that of its session.
    connection.execute("""CREATE OR REPLACE TEMP TABLE chosen AS
        FROM joined
        QUALIFY row_number() OVER (PARTITION BY config_id, route_id ORDER BY score ISNULL, is_session, row) = 1;

        INSERT INTO feedback_log BY NAME
        SELECT config_id, route_id, score,
               (SELECT greatest(now()::TIMESTAMP, max(time) + INTERVAL 1 MICROSECOND) FROM feedback_log) AS time
        FROM chosen WHERE score NOTNULL AND score IS DISTINCT FROM known;

        UPDATE route_log r SET problem = coalesce(c.problem, r.problem), context = coalesce(c.context, r.context)
        FROM chosen c WHERE r.config_id = c.config_id AND r.route_id = c.route_id
        AND coalesce(c.problem, c.context) NOTNULL""")
    [(found, new, changed, unknown)] = connection.execute("""SELECT count(*),
        count(*) FILTER (score NOTNULL AND score IS DISTINCT FROM known), count(*) FILTER (score <> known),
        count(*) FILTER (coalesce(score, known) ISNULL) FROM chosen""").fetchall()
    notes = [f"no route has the id of {counted(strays, 'row')}, such as {stray!r}"] if strays else []
    notes += [f"replaced {counted(changed, 'outcome')} that had been known"] if changed else []
    return Added("feedback", found, new, unknown, notes)


def _refuse_doubts(table: InputTable, connection: Connection) -> None:
    several = """SELECT row, id, list_sort(list(DISTINCT cell)) FROM joined WHERE is_session = 0
                 GROUP BY ALL HAVING count(*) > 1 ORDER BY row LIMIT 1"""
    for row, id, cells in connection.execute(several).fetchall():
        advice = "Name one cell with --study, --driver or --benchmark, or give the outcomes along with their log."
        raise BohmError(f"{table.where(row)}: several routes have the id {id!r} ({'; '.join(cells)}). {advice}")
    differing = """SELECT min(id), min(row), max(row) FROM joined GROUP BY config_id, route_id, is_session
                   HAVING min(score) < max(score) ORDER BY 2 LIMIT 1"""
    for id, first, last in connection.execute(differing).fetchall():
        raise BohmError(f"{table.where(first)} and {table.locate(last)} give {id!r} different outcomes. Keep one.")
