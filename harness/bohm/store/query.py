"""`bohm query`: read-only SQL on a trace database."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, time
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Any

import duckdb
import orjson

from bohm.errors import BohmError
from bohm.present import Result, Table
from bohm.store.access import reading
from bohm.store.database import explained
from bohm.store.schema import log_tables
from bohm.tables.sql import Connection, exists

if TYPE_CHECKING:
    import pandas

SHOWN_ROWS = 1000
_SHOWN_CHARACTERS = 2000
_FIRST = "cells routes steps answers coalition_values tool_pass_rates costs failures calls problems"
_RANKED_BY = {"tool_pass_rates": "adjusted", "saved_tools": "rank, adjusted or settled_weight"}
# A view in memory may stand in for a table or view of the file.
_SCHEMA = f"""
SELECT name, if(bool_and(table_type = 'VIEW') AND name NOT IN {log_tables()}, 'view', 'table') AS type,
       arg_max(columns, table_catalog = 'memory') AS columns
FROM (SELECT table_catalog, table_name AS name, table_type, list(column_name ORDER BY ordinal_position) AS columns
      FROM information_schema.tables JOIN information_schema.columns USING (table_catalog, table_schema, table_name)
      WHERE table_catalog IN ('trace', 'memory') GROUP BY ALL)
GROUP BY name ORDER BY list_position({_FIRST.split()}, name), type DESC, name
"""


@dataclass(frozen=True, repr=False)
class QueryResult(Result):
    columns: Sequence[str]
    rows: Sequence[tuple[Any, ...]]
    notes: Sequence[str] = ()

    def to_json(self) -> list[dict[str, Any]]:
        return [dict(zip(self.columns, map(_plain, row), strict=True)) for row in self.rows]

    def to_frame(self) -> "pandas.DataFrame":
        import pandas

        return pandas.DataFrame(self.rows, columns=list(self.columns))

    def tables(self) -> Sequence[Table]:
        notes = [*self.notes] if self.rows else ["No rows."]
        if len(self.rows) > SHOWN_ROWS:
            notes.append(f"The first {SHOWN_ROWS:,} of {len(self.rows):,} rows. --format csv or json gives them all.")
        return [Table("", self.columns, [list(map(_for_people, row)) for row in self.rows[:SHOWN_ROWS]], notes)]

    def main_table(self) -> Table:
        return Table("", self.columns, [list(map(_for_csv, row)) for row in self.rows])


def query(db: str | Path, sql: str | None = None) -> QueryResult:
    """Run one SELECT, also while a study is running. With no SQL, list the views and tables with their columns."""
    with reading(db) as connection:
        notes = list(_cautions(connection, sql)) if sql else []
        # A read-only database would still let SQL write other files, or fetch and load code.
        connection.execute("SET enable_external_access = false; SET lock_configuration = true")
        try:
            with explained(Path(db), write=False):
                columns, rows = _run(connection, _SCHEMA if sql is None else sql)
        except duckdb.PermissionException:
            raise BohmError("A query reads the trace database only, and no other file, address or extension.") from None
        except duckdb.Error as error:
            raise BohmError(f"{error}\n`bohm query {db}` lists the views and their columns.") from None
    return QueryResult(columns, rows, notes)


def _cautions(connection: Connection, sql: str) -> Iterator[str]:
    if exists(connection, "cell_settings WHERE simulated"):
        yield "This database holds simulated results."
    for view, fair in _RANKED_BY.items():
        if view in sql.lower() and exists(connection, "cell_settings WHERE origin <> 'study'"):
            yield f"In {view}, a log's own figures favour a tool that got easier requests. Rank tools by {fair}."


def _run(connection: Connection, sql: str) -> tuple[list[str], list[tuple[Any, ...]]]:
    match [statement.type.name for statement in connection.extract_statements(sql)]:
        case ["SELECT"]:
            result = connection.execute(sql)
        case ["MULTI"]:  # Any statement with a PIVOT in it. Only one that reads can stand in brackets.
            result = connection.execute(f"FROM ({sql.strip().rstrip(';')}\n)")
        case _:
            raise BohmError("A query is one read-only statement, such as SELECT. It cannot change the database.")
    columns: list[str] = []
    for name, *_ in result.description:
        # A row object has room for each name once.
        while name in columns:
            name += "_"
        columns.append(name)
    return columns, result.fetchall()


def _plain(value: object) -> object:
    match value:
        case None | str() | int():
            return value
        case float() | Decimal():
            return float(value) if math.isfinite(value) else None
        case list() | tuple():
            return list(map(_plain, value))
        case dict():
            return {str(key): _plain(item) for key, item in value.items()}
        case date() | time():
            return value.isoformat()
        case _:
            return str(value)


def _for_csv(value: object) -> object:
    match value := _plain(value):
        case bool():
            return str(value).lower()
        case list() if all(isinstance(item, str) and "|" not in item for item in value):
            return "|".join(value)
        case list() | dict():
            return orjson.dumps(value).decode()
        case _:
            return value


def _for_people(value: object) -> object:
    if isinstance(value, float):
        return f"{value:.0f}" if 1e6 <= abs(value) < 1e16 else f"{value:.6g}"
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        value = ", ".join(value)
    shown = _for_csv(value)
    return f"{shown[:_SHOWN_CHARACTERS]}…" if isinstance(shown, str) and len(shown) > _SHOWN_CHARACTERS else shown
