"""Saved replays."""

from collections.abc import Mapping, Sequence
from importlib import metadata
from pathlib import Path

import orjson

from bohm.errors import BohmError
from bohm.store.access import writing
from bohm.tables.sql import literal

_Rows = Sequence[Mapping[str, object]]


def save_replay(db: str | Path, name: str, result: object, cells: _Rows, tools: _Rows) -> None:
    """Add a row to `replay_log`, whose lists of cells and of tools each take the fields that they have a place for."""
    if not name.strip():
        raise BohmError("A saved replay needs a name, such as `--save baseline`.")
    with writing(db) as connection:
        table = connection.table("replay_log")
        types = dict(zip(table.columns, table.types, strict=True))
        values = {"name": literal(name), "time": "now()", "version": literal(metadata.version("bohm-harness"))}
        values["result"] = _json(result)
        for column, rows in ("cells", cells), ("more_cells", cells), ("tools", tools), ("more_tools", tools):
            fields = [field for field, _ in types[column].child.children]
            values[column] = _json([{field: row[field] for field in fields} for row in rows])
        connection.execute(f"INSERT INTO replay_log ({', '.join(values)}) VALUES ({', '.join(values.values())})")


def _json(value: object) -> str:
    return f"{literal(orjson.dumps(value).decode())}::JSON"
