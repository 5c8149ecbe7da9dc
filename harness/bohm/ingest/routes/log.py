"""The shape that every log of routes is brought into."""

from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass

from bohm.ingest.sources import Source
from bohm.tables.staging import Rows

OPENING_ROWS = 100
CELL = ("study", "driver", "benchmark")
USE = {"prompt_tokens": "BIGINT", "completion_tokens": "BIGINT", "cost": "DOUBLE", "latency": "DOUBLE"}
COME_WITH_OUTCOME = ("status", "verdict", *USE)
LATE = "late "  # marks the columns of those fields in `others`
STEP = {
    "agents": "VARCHAR[]",  # from the outermost to the one that made the call
    "tool": "VARCHAR",
    "player": "VARCHAR",
    "error": "BOOLEAN",
    "arguments": "VARCHAR",
    "result": "VARCHAR",
    **USE,
    "time": "TIMESTAMP",
}
STEPS = f"STRUCT({', '.join(f'{name} {kind}' for name, kind in STEP.items())})[]"
COLUMNS = {
    **dict.fromkeys((*CELL, "route_id", "problem", "context", "session", "text", "kind", "tool", "status"), "VARCHAR"),
    **USE,
    "menu": "VARCHAR[]",
    "score": "DOUBLE",
    "propensity": "DOUBLE",
    "repeat": "INTEGER",
    "time": "TIMESTAMP",
    "verdict": "BOOLEAN",
    "simulated": "BOOLEAN",
    "in_order": "BOOLEAN",
    "hierarchy": "VARCHAR",
    "steps": STEPS,  # NULL for a plain pick. A route with steps and no tool is an agent's.
    "others": "MAP(VARCHAR, UBIGINT)",  # a hash of each column that tells rows apart but is not part of a made id
    "has_grown": "BOOLEAN",  # it was built from all that its stored route was built from, and more
}


@dataclass(frozen=True)
class RouteLog:
    rows: Rows
    fields: Set[str]
    """The columns that its rows have: the cell, and any others of COLUMNS."""
    source: Source
    where: Callable[[int], str]
    notes: Sequence[str] = ()
    has_episodes: bool = False
    """Whether its ids are those of episodes, which may have grown since, and which `--append` may declare new."""
    openings: Sequence[str] = ()
    """Of a table: a digest of each run of its first rows as they are written, whatever they are read as."""
