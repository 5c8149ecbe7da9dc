"""The cells of two databases, as one."""

from bohm.errors import BohmError
from bohm.tables.sql import Connection

_CURRENT = "FROM {} QUALIFY row_number() OVER (PARTITION BY study, driver, benchmark ORDER BY time DESC, run_id) = 1"
_APART = "Keep them in separate files, or `bohm export` one and import that under another --study."

# A problem gets a new key when it is graded otherwise. Of two, the one that only one side has known is the later.
_DROP_EARLIER_KEYS = """
WITH versions AS (
    SELECT config_id, problem, problem_key, count(DISTINCT side) = 2 AS is_known_to_both
    FROM (SELECT config_id, unnest(sample) AS problem_key FROM sides)
    JOIN (SELECT 1 AS side, problem_key, problem FROM problem_log
          UNION ALL SELECT 2, problem_key, problem FROM part_problem_log) USING (problem_key) GROUP BY ALL
), earlier AS (
    SELECT config_id, list(problem_key) AS keys FROM (
        FROM versions QUALIFY is_known_to_both AND NOT bool_and(is_known_to_both) OVER (PARTITION BY config_id, problem)
    ) GROUP BY 1
)
UPDATE sides s SET sample = list_filter(sample, lambda key: NOT list_contains(keys, key))
FROM earlier e WHERE s.config_id = e.config_id
"""


def plan_cells(connection: Connection, source: str) -> list[str]:
    """Work out `merged_cells`: each cell of either side, on the problems of both.

    Two settings of one cell are refused, unless just one side has known both, and so has moved on from the other's.
    """
    connection.execute(f"""CREATE OR REPLACE TEMP TABLE sides AS
        SELECT *, config_id IN (SELECT config_id FROM part_cell_log) AS is_known_to_other
        FROM ({_CURRENT.format("cell_log")}) WHERE active
        UNION ALL SELECT *, config_id IN (SELECT config_id FROM cell_log)
        FROM ({_CURRENT.format("part_cell_log")}) WHERE active""")
    rivals = """SELECT study, driver, benchmark, count(*) FILTER (is_known_to_other) FROM sides
                GROUP BY ALL HAVING count(DISTINCT config_id) > 1 ORDER BY ALL"""
    notes = []
    for study, driver, benchmark, known in connection.execute(rivals).fetchall():
        cell = f"{driver!r} on {benchmark!r} in study {study!r}"
        if known != 1:
            raise BohmError(f"{source} has {cell} with other settings than this database. {_APART}")
        notes.append(f"{cell} keeps its later settings; the earlier routes are in route_history")
    connection.execute(_DROP_EARLIER_KEYS)
    # The newest row of each cell, unless the other side has left its configuration behind.
    connection.execute("""CREATE OR REPLACE TEMP TABLE merged_cells AS
        WITH chosen AS (FROM sides QUALIFY
            row_number() OVER (PARTITION BY study, driver, benchmark ORDER BY is_known_to_other, time DESC) = 1)
        SELECT * EXCLUDE (is_known_to_other, keys) REPLACE (
            coalesce(hierarchy, (SELECT max(hierarchy) FROM sides s WHERE s.config_id = chosen.config_id)) AS hierarchy,
            config_id IN (SELECT config_id FROM sides WHERE simulated) AS simulated,
            config_id IN (SELECT config_id FROM sides WHERE is_agent) AS is_agent,
            (SELECT coalesce(max(repeats), 1) FROM sides s WHERE s.config_id = chosen.config_id) AS repeats,
            CASE WHEN sample NOTNULL THEN sample || coalesce(list_sort(keys), []) END AS sample)
        FROM chosen LEFT JOIN (
            SELECT config_id, list(key) AS keys FROM (SELECT config_id, unnest(sample) AS key FROM sides)
            ANTI JOIN (SELECT config_id, unnest(sample) AS key FROM chosen) USING (config_id, key) GROUP BY 1
        ) USING (config_id)""")
    _refuse_mixtures(connection, source)
    return notes


def _refuse_mixtures(connection: Connection, source: str) -> None:
    """Within a study's benchmark, a name has to stand for one tool, and an id for one problem."""
    mixtures = {
        "two tools named {!r}": """SELECT study, benchmark, tool.name
            FROM (SELECT study, benchmark, unnest(tools) AS tool FROM merged_cells)
            GROUP BY ALL HAVING count(DISTINCT tool.tool_id) > 1""",
        "two problems with the id {!r}": """SELECT study, c.benchmark, problem
            FROM (SELECT study, benchmark, unnest(sample) AS problem_key FROM merged_cells) c
            JOIN (FROM problem_log UNION ALL FROM part_problem_log) USING (problem_key)
            GROUP BY ALL HAVING count(DISTINCT problem_key) > 1""",
        "imported outcomes of {!r} among a run's": """SELECT study, benchmark, tool
            FROM (FROM outcome_log UNION ALL FROM part_outcome_log)
            SEMI JOIN (FROM merged_cells WHERE sample IS NOT NULL) USING (study, benchmark)""",
    }
    for what, query in mixtures.items():
        for study, benchmark, name in connection.execute(f"{query} LIMIT 1").fetchall():
            raise BohmError(f"With {source}, {benchmark!r} of study {study!r} would have {what.format(name)}. {_APART}")


def restore_cells(connection: Connection) -> None:
    """After the union the newest row of a cell rules, so add a newer one wherever that is not the planned one."""
    connection.execute("""INSERT INTO cell_log
        SELECT * REPLACE ((SELECT max(time) FROM cell_log) + INTERVAL 1 MICROSECOND AS time) FROM merged_cells m
        ANTI JOIN cell_settings c ON m.config_id = c.config_id AND
        (len(m.sample), m.hierarchy, m.simulated, m.is_agent, m.repeats) IS NOT DISTINCT FROM
        (len(c.sample), c.hierarchy, c.simulated, c.is_agent, c.repeats)""")
