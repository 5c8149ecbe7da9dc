"""Outcomes that were unknown when their routes were imported, and that a later log knows."""

from collections.abc import Collection

from bohm.tables.sql import Connection

_LATE_FIELDS = ("verdict", "prompt_tokens", "completion_tokens", "cost", "latency")


def fill_outcomes(connection: Connection, incoming: str) -> list[str]:
    """Give stored routes the outcomes that they lack, from a relation like `route_log`. Returns a note of any."""
    late = ", ".join(f"{field} = coalesce(i.{field}, r.{field})" for field in _LATE_FIELDS)
    [(filled,)] = connection.execute(f"""UPDATE route_log r SET passed = i.passed, status = i.status, {late}
        FROM {incoming} i
        WHERE i.config_id = r.config_id AND i.route_id = r.route_id AND i.tool IS NOT DISTINCT FROM r.tool
          AND r.problem_key ISNULL AND r.passed ISNULL AND i.passed NOTNULL""").fetchall()
    return [f"filled in {filled:,} outcome{'s' * (filled > 1)} that had been unknown"] if filled else []


def match_pending(connection: Connection, fields: Collection[str]) -> None:
    """A made id depends on the outcome, so give one id to a row and a stored route that differ only in knowing it.

    It is the id of the one that knows. A row with no problem and no hour could be any route, and is not matched.
    """
    key = ["config_id", "kind", "menu", "tool", *(field for field in ("problem", "time") if field in fields)]
    turn = f"row_number() OVER (PARTITION BY {', '.join(key)}, passed ISNULL ORDER BY {{}}) AS turn"
    same = " AND ".join(f"fresh.{field} IS NOT DISTINCT FROM gone.{field}" for field in [*key, "turn"])
    connection.execute(f"""CREATE OR REPLACE TEMP TABLE matched AS
        WITH fresh AS (
            SELECT *, i.route_id AS made_id, {turn.format("row")}
            FROM row_ids i ANTI JOIN route_log USING (config_id, route_id) JOIN log USING (row)
            WHERE problem NOTNULL OR time <> time::DATE
        ), gone AS (
            SELECT *, {turn.format("sequence")}
            FROM route_log SEMI JOIN log_cells USING (config_id) ANTI JOIN row_ids USING (config_id, route_id)
            WHERE problem_key ISNULL
        )
        SELECT row, gone.config_id, made_id, gone.route_id AS stored_id, gone.passed ISNULL AS is_pending
        FROM fresh JOIN gone ON {same} AND (fresh.passed ISNULL) = (gone.passed NOTNULL);

        UPDATE route_log r SET route_id = made_id FROM matched m
        WHERE is_pending AND r.config_id = m.config_id AND r.route_id = stored_id;
        UPDATE row_ids i SET route_id = stored_id FROM matched m WHERE NOT is_pending AND i.row = m.row""")
