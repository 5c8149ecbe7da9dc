"""The journal on disk: segment files beside the database, and how they are folded into it.

A line is a table's name, a tab and one row as JSON.
"""

from collections import defaultdict
from pathlib import Path

import orjson

from bohm.tables.sql import Connection, literal


def journal_folder(database: Path) -> Path:
    # Resolved, so that every name of one file leads to one journal.
    real = database.resolve()
    return real.with_name(real.name + ".journal")


def pending(database: Path) -> list[Path]:
    """The segments that may not be in the database yet, oldest first."""
    return sorted(journal_folder(database).glob("*.rows"))


def encode(table: str, row: dict[str, object]) -> bytes:
    return b"%b\t%b\n" % (table.encode(), orjson.dumps(row))


def _rows_by_table(segment: Path) -> dict[bytes, list[bytes]]:
    tables = defaultdict(list)
    with segment.open("rb") as lines:
        for line in lines:
            # A kill or a full disk can cut the last line short, and a power cut can leave zeros.
            if line.endswith(b"\n") and b"\0" not in line:
                table, _, row = line.partition(b"\t")
                tables[table].append(row)
    return tables


def fold(connection: Connection, segment: Path) -> None:
    """Add a segment's rows to the database, in one transaction and at most once."""
    import pyarrow

    name = literal(segment.name)
    if connection.execute(f"FROM folded_segments WHERE name = {name}").fetchall():
        return
    connection.begin()
    for table, rows in _rows_by_table(segment).items():
        target = connection.table(table.decode())
        columns = {column: str(kind) for column, kind in zip(target.columns, target.types, strict=True)}
        connection.register("lines", pyarrow.table({"line": pyarrow.array(rows, pyarrow.string())}))
        connection.sql(
            f"SELECT unnest(from_json(line, {literal(orjson.dumps(columns).decode())})) FROM lines"
        ).insert_into(table.decode())
    connection.execute(f"INSERT INTO folded_segments VALUES ({name})")
    connection.commit()
