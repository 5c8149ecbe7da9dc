"""The journal on disk: segment files beside the database, and how they are folded into it.

A line is a table's name, a tab and one row as JSON.
"""

from pathlib import Path

import orjson

from bohm.tables.sql import Connection, file_literal, literal


def journal_folder(database: Path) -> Path:
    # Resolved, so that every name of one file leads to one journal.
    real = database.resolve()
    return real.with_name(real.name + ".journal")


def pending(database: Path) -> list[Path]:
    """The segments that may not be in the database yet, oldest first."""
    return sorted(journal_folder(database).glob("*.rows"))


def encode(table: str, row: dict[str, object]) -> bytes:
    return b"%b\t%b\n" % (table.encode(), orjson.dumps(row))


def _trim(segment: Path) -> tuple[set[str], int]:
    """Cut off what a kill, a full disk or a power cut left unfinished. Gives the tables and the longest line."""
    tables, longest, whole = set(), 0, 0
    with segment.open("r+b") as lines:
        for line in lines:
            if not line.endswith(b"\n") or b"\0" in line:
                lines.truncate(whole)
                break
            tables.add(line[: line.index(b"\t")].decode())
            longest, whole = max(longest, len(line)), whole + len(line)
    return tables, longest


def fold(connection: Connection, segment: Path) -> None:
    """Add the rows of a segment that no one is writing to, in one transaction and at most once."""
    name = literal(segment.name)
    tables, longest = _trim(segment)
    if not tables or connection.execute(f"FROM folded_segments WHERE name = {name}").fetchall():
        return
    size = max(2 * longest, 1 << 20)
    lines = f"""read_csv({file_literal(segment)}, columns = {{target: 'VARCHAR', line: 'VARCHAR'}}, auto_detect = false,
        header = false, delim = '\t', quote = '', escape = '', max_line_size = {size}, buffer_size = {2 * size})"""
    connection.begin()
    for table in tables:
        target = connection.table(table)
        columns = {column: str(kind) for column, kind in zip(target.columns, target.types, strict=True)}
        row = f"from_json(line, {literal(orjson.dumps(columns).decode())})"
        connection.execute(f"INSERT INTO {table} SELECT unnest({row}) FROM {lines} WHERE target = {literal(table)}")
    connection.execute(f"INSERT INTO folded_segments VALUES ({name})")
    connection.commit()
