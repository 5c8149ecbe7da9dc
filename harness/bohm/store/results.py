"""Saved replays."""

from importlib import metadata
from pathlib import Path

import orjson

from bohm.errors import BohmError
from bohm.store.access import writing
from bohm.tables.sql import literal


def save_replay(db: str | Path, name: str, result: object, cells: object, tools: object) -> None:
    """Add a row to `replay_log`. The last three are JSON values; `cells` and `tools` have that table's fields."""
    if not name.strip():
        raise BohmError("A saved replay needs a name, such as `--save baseline`.")
    values = ", ".join(f"{literal(orjson.dumps(value).decode())}::JSON" for value in (result, cells, tools))
    version = metadata.version("bohm-harness")
    with writing(db) as connection:
        connection.execute(f"INSERT INTO replay_log VALUES ({literal(name)}, now(), {literal(version)}, {values})")
