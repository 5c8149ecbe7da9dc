"""Work that both databases paid for. A record is the same in both only if it has the same time."""

from bohm.present.text import counted
from bohm.tables.sql import Connection

_CALL_LISTS = dict.fromkeys(("part_route_log", "part_step_log", "part_verdict_log"), "call_ids")
_CALL_LISTS["part_answer_log"] = "later_call_ids"

# A trial is all that was done on one problem in one repeat, and moves as a whole. Its home is where its routes are
# stored already, else its own repeat. If another route holds the place of one of its own there, it takes a free repeat.
_TRIALS = r"""
CREATE OR REPLACE TEMP MACRO in_repeat(id, repeat) AS
regexp_replace(id, '^([^.-]*)(\.\d+)?', '\1' || if(repeat > 0, '.' || repeat, ''));

CREATE OR REPLACE TEMP TABLE part_routes AS
SELECT p.config_id, p.route_id, p.problem_key, coalesce(p.repeat, 0) AS repeat, t.route_id AS stored_id,
       coalesce(t.repeat, 0) AS stored_repeat
FROM part_route_log p LEFT JOIN route_log t ON p.config_id = t.config_id
AND in_repeat(p.route_id, 0) = in_repeat(t.route_id, 0) AND p.time IS NOT DISTINCT FROM t.time
WHERE p.problem_key NOTNULL
QUALIFY row_number() OVER (PARTITION BY p.config_id, p.route_id ORDER BY p.route_id <> t.route_id, t.route_id) = 1;

CREATE OR REPLACE TEMP TABLE trials AS
WITH homes AS (
    SELECT problem_key, repeat, coalesce(max(stored_repeat) FILTER (stored_id NOTNULL), repeat) AS home,
           count(stored_id) > 0 AS is_known
    FROM part_routes GROUP BY problem_key, repeat
), taken AS (
    SELECT problem_key, repeat FROM (FROM part_routes JOIN homes USING (problem_key, repeat) WHERE stored_id ISNULL) p
    SEMI JOIN route_log t ON p.config_id = t.config_id AND in_repeat(p.route_id, home) = t.route_id
    UNION SELECT problem_key, repeat FROM homes h SEMI JOIN homes o
    ON h.problem_key = o.problem_key AND h.home = o.home AND o.is_known AND NOT h.is_known
), last AS (
    SELECT problem_key, coalesce(max(repeat), 0) AS last FROM (
        SELECT problem_key, repeat FROM route_log UNION ALL SELECT problem_key, repeat FROM answer_log
        UNION ALL SELECT problem_key, home FROM homes ANTI JOIN taken USING (problem_key, repeat)
    ) GROUP BY 1
)
SELECT problem_key, repeat, home AS target, false AS is_new FROM homes ANTI JOIN taken USING (problem_key, repeat)
WHERE home <> repeat
UNION ALL SELECT problem_key, repeat, last + row_number() OVER (PARTITION BY problem_key ORDER BY repeat), true
FROM taken JOIN last USING (problem_key)
"""

_MOVES = """
CREATE OR REPLACE TEMP TABLE moved_routes AS
SELECT config_id, route_id AS old, coalesce(stored_id, in_repeat(route_id, target)) AS new, target
FROM part_routes JOIN trials USING (problem_key, repeat);

CREATE OR REPLACE TEMP TABLE moved_answers AS
SELECT answer_id AS old, in_repeat(answer_id, target) AS new, target, list_append(later_call_ids, call_id) AS call_ids
FROM part_answer_log a JOIN trials t ON a.problem_key = t.problem_key AND coalesce(a.repeat, 0) = t.repeat;

CREATE OR REPLACE TEMP TABLE renamed AS
WITH made AS (
    SELECT call_ids, target FROM moved_answers
    UNION ALL SELECT call_ids, target FROM moved_routes JOIN (
        SELECT route_id, call_ids FROM part_route_log UNION ALL SELECT route_id, call_ids FROM part_step_log
        UNION ALL SELECT route_id, call_ids FROM part_verdict_log
    ) ON route_id = old
)
SELECT p.call_id AS old, coalesce(min(t.call_id), in_repeat(p.call_id, min(target))) AS new
FROM (SELECT unnest(call_ids) AS call_id, target FROM made) JOIN part_call_log p USING (call_id)
LEFT JOIN call_log t ON in_repeat(p.call_id, 0) = in_repeat(t.call_id, 0) AND p.time = t.time GROUP BY p.call_id;

UPDATE part_call_log SET call_id = new FROM renamed WHERE call_id = old;
UPDATE part_answer_log SET answer_id = new, repeat = target FROM moved_answers WHERE answer_id = old;
UPDATE part_route_log SET answer_id = new FROM moved_answers WHERE answer_id = old;
UPDATE part_route_log p SET route_id = new, repeat = target FROM moved_routes m
WHERE p.config_id = m.config_id AND route_id = old;
UPDATE part_estimate_log e SET repeat = target FROM trials t
WHERE e.problem_key = t.problem_key AND coalesce(e.repeat, 0) = t.repeat;
UPDATE merged_cells c SET repeats = greatest(repeats, most + 1)
FROM (SELECT config_id, max(target) AS most FROM moved_routes GROUP BY 1) m WHERE c.config_id = m.config_id
"""


def make_repeats(connection: Connection) -> list[str]:
    """Routes that both parts made on their own become repeats, with their answers and calls."""
    connection.execute(_TRIALS)
    connection.execute(_MOVES)
    for table in ("part_step_log", "part_verdict_log", "part_feedback_log"):
        connection.execute(f"UPDATE {table} SET route_id = new FROM moved_routes WHERE route_id = old")
    _follow_renamed_calls(connection)
    moved = "SELECT count(DISTINCT problem_key), max(target) + 1 FROM trials WHERE is_new"
    [(problems, repeats)] = connection.execute(moved).fetchall()
    if not problems:
        return []
    return [f"both parts ran {counted(problems, 'problem')}, so these are repeats. To go on, set repeats = {repeats}"]


def keep_both_versions(connection: Connection) -> list[str]:
    """Parts with different drivers may have paid for the same answer. The other part's gets an id of its own."""
    _rename(connection, "call", "p.time <> t.time")
    _follow_renamed_calls(connection)
    differs = "(p.response, p.status) IS DISTINCT FROM (t.response, t.status) OR p.score <> t.score"
    changed = _rename(connection, "answer", differs)
    # Under another tool id, the second answer stays out of the view `answers`.
    connection.execute("""UPDATE part_answer_log SET tool_id = tool_id || '-merged'
        WHERE answer_id IN (SELECT new FROM renamed);
        UPDATE part_route_log SET answer_id = new FROM renamed WHERE answer_id = old""")
    kept = "Each route keeps the answer that it got, and tool pass rates use this database's"
    return [f"{changed:,} answers differ between the parts. {kept}"] if changed else []


def _rename(connection: Connection, kind: str, differs: str) -> int:
    """Make `renamed`. A new id follows from the row, so that merging again adds nothing."""
    table, key = f"{kind}_log", f"{kind}_id"
    connection.execute(f"""CREATE OR REPLACE TEMP TABLE renamed AS
        SELECT DISTINCT {key} AS old, {key} || '-' || left(md5(epoch_us(p.time)::VARCHAR), 8) AS new
        FROM part_{table} p JOIN {table} t USING ({key}) WHERE {differs}""")
    [(count,)] = connection.execute(f"UPDATE part_{table} SET {key} = new FROM renamed WHERE {key} = old").fetchall()
    return int(count)


def _follow_renamed_calls(connection: Connection) -> None:
    connection.execute("UPDATE part_answer_log SET call_id = new FROM renamed WHERE call_id = old")
    for table, column in _CALL_LISTS.items():
        connection.execute(f"""UPDATE {table} SET {column} = ids FROM (
            SELECT place, list(coalesce(new, old) ORDER BY turn) AS ids
            FROM (SELECT rowid AS place, unnest({column}) AS old, generate_subscripts({column}, 1) AS turn FROM {table})
            LEFT JOIN renamed USING (old) GROUP BY place HAVING count(new) > 0) WHERE rowid = place""")
