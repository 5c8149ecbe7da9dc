"""Routes that were imported or logged by a proxy, in both databases."""

from collections.abc import Collection

from bohm.errors import BohmError
from bohm.ingest.routes.cells import agents_hierarchy, seat_players
from bohm.ingest.routes.matching import STEM_AND_LAYOUT, match_equal, number_the_rest
from bohm.ingest.routes.storing import fill_unknowns
from bohm.tables.sql import Connection

_CALLS = "(SELECT config_id, route_id, count(*) AS {0}calls FROM {0}step_log GROUP BY ALL) USING (config_id, route_id)"


def join_logs(connection: Connection, source: str) -> list[str]:
    """Put the other part's routes after this one's. Problems that were named by their place move along."""
    _match_made_ids(connection)
    _take_fuller_episodes(connection)
    differing = """SELECT route_id FROM part_route_log p JOIN route_log t USING (config_id, route_id)
        WHERE p.problem_key ISNULL AND (p.tool <> t.tool OR p.time <> t.time
              OR coalesce(p.score, p.passed::DOUBLE) <> coalesce(t.score, t.passed::DOUBLE))
        AND (config_id, route_id) NOT IN (SELECT (config_id, route_id) FROM unequal) LIMIT 1"""
    for (route,) in connection.execute(differing).fetchall():
        advice = "`bohm export` that database, and import the file under another --study."
        raise BohmError(f"Route {route!r} has another tool, time or outcome in {source} than here. {advice}")
    theirs = "(SELECT * REPLACE (coalesce(score, passed::DOUBLE) AS score) FROM part_route_log)"
    notes = fill_unknowns(connection, theirs)
    connection.execute("""UPDATE part_route_log p SET sequence = sequence + shift,
            problem = if(problem = numbered(driver, sequence), numbered(driver, sequence + shift), problem)
        FROM (SELECT config_id, driver, max(sequence) + 1 AS shift FROM routes WHERE origin <> 'study' GROUP BY ALL) t
        WHERE p.config_id = t.config_id;

        UPDATE part_route_log p SET repeat = coalesce(repeat, 0) + next
        FROM (SELECT config_id, problem, max(repeat) + 1 AS next FROM routes WHERE origin <> 'study' GROUP BY ALL) t
        WHERE p.config_id = t.config_id AND p.problem = t.problem""")
    return notes


def _match_made_ids(connection: Connection) -> None:
    """An id that an import made may stand for different rows in the two parts."""
    connection.execute(rf"""CREATE OR REPLACE TEMP VIEW candidates AS
        SELECT rowid AS row, config_id, route_id, route_id AS old, others, {STEM_AND_LAYOUT}
        FROM part_route_log WHERE regexp_full_match(route_id, '[1-9a-f][0-9a-f]{{0,15}}-\d+')
        AND config_id IN (SELECT config_id FROM cell_log INTERSECT SELECT unnest(config_ids) FROM part_import_log);
        CREATE OR REPLACE TEMP VIEW stems AS SELECT row, stem FROM candidates""")
    match_equal(connection, "candidates")
    number_the_rest(connection)
    connection.execute("""CREATE OR REPLACE TEMP TABLE renumbered AS
        SELECT config_id, route_id, old FROM (FROM known_routes UNION ALL BY NAME FROM new_routes)
        WHERE old <> route_id""")
    for table in ("part_route_log", "part_step_log", "part_feedback_log"):
        connection.execute(f"""UPDATE {table} p SET route_id = r.route_id FROM renumbered r
            WHERE p.config_id = r.config_id AND p.route_id = old""")


def _take_fuller_episodes(connection: Connection) -> None:
    """Of an episode that one part has only the beginning of, the whole stands."""
    connection.execute(f"""CREATE OR REPLACE TEMP TABLE unequal AS
        SELECT config_id, route_id, part_calls > coalesce(calls, 0) AS is_fuller
        FROM (FROM part_route_log WHERE problem_key ISNULL) SEMI JOIN route_log USING (config_id, route_id)
        JOIN {_CALLS.format("part_")} LEFT JOIN {_CALLS.format("")} WHERE part_calls <> coalesce(calls, 0)""")
    for table in ("route_log", "step_log"):
        connection.execute(f"""DELETE FROM {table} t USING unequal u
            WHERE is_fuller AND t.config_id = u.config_id AND t.route_id = u.route_id""")


def regroup(connection: Connection, cells: Collection[str], source: str) -> None:
    for cell in cells:
        if nested := agents_hierarchy(connection, cell):
            seat_players(connection, cell, nested, source)
            connection.execute("UPDATE merged_cells SET hierarchy = ? WHERE config_id = ?", [nested, cell])
