"""From the table `log`, which has every field of each row, to its routes."""

from collections.abc import Collection

from bohm.errors import BohmError
from bohm.ingest.routes.log import CELL, STEPS, USE
from bohm.tables import InputTable
from bohm.tables.sql import exists
from bohm.tables.staging import Rows, stage

_EPISODE = "study, driver, benchmark, episode"
_IN_ORDER = "ORDER BY step, time, row"
_OF_THE_WHOLE = ("problem", "repeat", "kind")

# Without a status, a failed subset route with no tool was skipped if its log skips and no tool on its menu passed.
_SKIPPED = """row IN (
WITH skipping AS (
    SELECT study, driver, benchmark, problem,
           coalesce(list(DISTINCT tool) FILTER (score > 0 AND tool NOTNULL), []) AS solvers
    FROM log SEMI JOIN (FROM log WHERE tool ISNULL AND score > 0 AND status ISNULL) USING (study, driver, benchmark)
    GROUP BY ALL
)
SELECT row FROM log JOIN skipping USING (study, driver, benchmark, problem)
WHERE tool ISNULL AND kind = 'subset' AND (score > 0 OR NOT list_has_any(menu, solvers)))
"""
_STATUS = "coalesce(status, if(tool ISNULL AND steps ISNULL AND score NOTNULL, if({}, 'skipped', 'invalid'), NULL))"


def _step(error: str) -> str:
    return f"""struct_pack(agents := agent, tool, player := tool, error := {error}, arguments := NULL, result := NULL,
                           {", ".join(USE)}, time)"""


def picks(table: InputTable, log: Rows, fields: Collection[str]) -> Rows:
    """Each row is a route. It needs a step of its own only to say more than the route does."""
    columns = [field for field in fields if field not in ("agent", "error", "step", "status")]
    if "steps" not in fields and {"agent", "error"} & {*fields}:
        columns.append(f"if(tool ISNULL, NULL, [{_step('error')}])::{STEPS} AS steps")
    routes = f"SELECT row, {', '.join(columns)}"
    if exists(table.connection, "log WHERE tool ISNULL AND kind = 'subset' AND status ISNULL"):
        return stage(table.connection, f"{routes}, {_STATUS.format(_SKIPPED)} AS status FROM log")
    return log.seen_as(f"{routes}, {_STATUS.format('false')} AS status FROM {log.sql}")


def episodes(table: InputTable, fields: Collection[str]) -> Rows:
    """Rows that share an episode are the steps of one route, whose outcome is the last that they give.

    Where the rows of an episode differ in outcome, the log is of fallback chains, and each row tells how its try went.
    """
    _check_episodes(table)
    having = f"(SELECT 1 FROM log GROUP BY {_EPISODE} HAVING {{}})".format
    is_chain = exists(table.connection, having("min(score) < max(score)"))
    has_steps = exists(table.connection, having("count(*) > 1 OR count(agent) > 0"))
    signs = ["error", "lower(status) IN ('error', 'failed', 'failure', 'timeout')"]
    signs += ["score < 1"] if is_chain else []
    error = f"list_bool_or([{', '.join(signs)}])"
    firsts = (*_OF_THE_WHOLE, "context", "session", "text", "propensity", "simulated", "in_order", "hierarchy")
    columns = [
        *CELL,
        "episode AS route_id",
        "min(row) AS row",
        "min(time) AS time",
        *(f"first({field} {_IN_ORDER}) FILTER ({field} NOTNULL) AS {field}" for field in firsts if field in fields),
        *(f"last({field} {_IN_ORDER}) FILTER ({field} NOTNULL) AS {field}" for field in ("score", "verdict")),
        *(f"sum({field})::{kind} AS {field}" for field, kind in USE.items()),
        *([] if has_steps else ["any_value(tool) AS tool", "any_value(menu) AS menu"]),
        f"coalesce(list({_step(error)} {_IN_ORDER}) FILTER (tool NOTNULL), [])::{STEPS} AS steps",
    ]
    return stage(table.connection, f"SELECT {', '.join(columns)} FROM log GROUP BY {_EPISODE}")


def _check_episodes(table: InputTable) -> None:
    faults = {
        f"min({field}) < max({field})": f"its rows differ in {field}. Give each route its own episode"
        for field in _OF_THE_WHOLE
    }
    faults[f"max(score) = 1 AND last(score {_IN_ORDER}) FILTER (score NOTNULL) < 1"] = (
        "it passes and then fails. Give its rows the one outcome of the whole, or list a chain's tries in their order"
    )
    for fault, complaint in faults.items():
        first = f"SELECT episode, max(row) FROM log GROUP BY {_EPISODE} HAVING {fault} ORDER BY 2 LIMIT 1"
        for episode, row in table.select(first):
            raise BohmError(f"{table.where(row)}, episode {episode!r}: {complaint}.")
