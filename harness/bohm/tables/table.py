"""A user's table once it is read: every cell is text until a column is asked for as something else."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, Generic, TypeVar

from bohm.errors import BohmError, suggest
from bohm.tables import spelling
from bohm.tables.sql import Connection, count, exists, literal
from bohm.tables.staging import Rows, stage

T = TypeVar("T")
_FEW = 32


@dataclass(frozen=True)
class Column(Generic[T]):
    """A column's values in the order of the file. Iterate over it, or use `sql` in a query of the table `data`."""

    table: "InputTable"
    sql: str

    def __iter__(self) -> Iterator[T]:
        return (value for (value,) in self.table.select(f"SELECT {self.sql} FROM data ORDER BY row"))


@dataclass(frozen=True)
class InputTable:
    """Columns are named in any case and spacing. A value that cannot be read is refused with its line."""

    name: str
    columns: Sequence[str]
    rows: Rows
    """The 0-based `row`, then one text column `c0`, `c1`, ... for each of `columns`."""
    locate: Callable[[int], str]
    connection: Connection
    """The table's own, in which its rows go by the name `data`."""

    def __post_init__(self) -> None:
        self.connection.execute(f"CREATE OR REPLACE TEMP VIEW data AS FROM {self.rows.sql}")

    def __len__(self) -> int:
        return count(self.connection, "data")

    def select(self, sql: str) -> list[tuple[Any, ...]]:
        return self.connection.execute(sql).fetchall()

    def has_row(self, condition: str) -> bool:
        return exists(self.connection, f"data WHERE {condition}")

    def rewritten(self, cells: str, added: Sequence[str] = ()) -> "InputTable":
        """A table that takes this one's place, whose cells are the SQL `cells` and which has the `added` columns."""
        rows = stage(self.connection, f"SELECT {cells} FROM data")
        return replace(self, columns=[*self.columns, *added], rows=rows)

    def where(self, row: int) -> str:
        """Where a row (counted from 0) stands, such as "log.csv, line 7"."""
        return f"{self.name}, {self.locate(row)}"

    def find(self, *names: str) -> str | None:
        """The table's own spelling of the first of these columns that it has."""
        for name in names:
            exact = [column for column in self.columns if column == name]
            found = exact or [column for column in self.columns if spelling.folded(column) == spelling.folded(name)]
            if len(found) > 1:
                raise BohmError(f"{self.name} has {len(found)} columns named {name!r}. Rename all but one.")
            if found:
                return found[0]
        return None

    def require(self, name: str, *others: str, advice: str = "") -> str:
        """Like `find`, but a table with none of these columns is refused."""
        if (found := self.find(name, *others)) is None:
            raise BohmError(self.lacks(name, advice))
        return found

    def lacks(self, name: str, advice: str = "") -> str:
        return f"{self.name} has no column {name!r}. {suggest(name, self.columns)} {advice}".rstrip()

    def cell(self, column: str) -> str:
        """The SQL name of a column."""
        return f"c{self.columns.index(self.require(column))}"

    def refuse(self, column: str, condition: str, complaint: str) -> None:
        """Refuse the table if the SQL condition holds for any row, and name the first."""
        query = f"SELECT min(row), arg_min_null({self.cell(column)}, row), count(*) FROM data WHERE {condition}"
        [(row, value, alike)] = self.select(query)
        if alike:
            shown = f"{value[:80]!r}" if value and value.strip() else "empty"
            more = f" ({alike:,} rows are like it.)" if alike > 1 else ""
            raise BohmError(f"{self.where(row)}: {self.require(column)} is {shown}, {complaint}{more}")

    def refuse_lookalikes(self, column: str) -> None:
        """Refuse labels that differ only as typing does. One tool would silently count as two."""
        counted = f"SELECT {self.cell(column)} AS text, count(*) AS uses, min(row) AS first FROM data GROUP BY 1"
        labels = f"SELECT {spelling.name('text')}, min(first) FROM ({counted}) GROUP BY 1 ORDER BY sum(uses) DESC, 2"
        usual: dict[str, str] = {}
        for label, row in self.select(labels):
            if label and (other := usual.setdefault(spelling.caseless(label).rstrip("."), label)) != label:
                advice = "Spell it one way, or give them names that differ more."
                raise BohmError(f"{self.where(row)}: {column} is {label!r}, but {other!r} in other rows. {advice}")

    def records(self, limit: int | None = None) -> list[dict[str, Any]]:
        """Each row by its columns' names. Values are text or None, unless the table was read as `typed`."""
        width, rest = len(self.columns), f"FROM data WHERE {f'row < {limit}' if limit else 'true'} ORDER BY row"
        texts = self.select(f"SELECT {', '.join(f'c{place}' for place in range(width))} {rest}")
        rows = [[text or None for text in row] for row in texts]
        if self.select("FROM (DESCRIBE data) WHERE column_name = 'typed'"):
            for row, (written,) in zip(rows, self.select(f"SELECT typed {rest}"), strict=True):
                values = json.loads(written, parse_constant=lambda word: None if word == "NaN" else float(word))
                row[: len(values)] = values
        return [dict(zip(self.columns, row, strict=True)) for row in rows]

    def texts(self, column: str) -> Column[str | None]:
        """Cells exactly as written; None where empty. A list or an object is its JSON text."""
        return Column(self, f"nullif({self.cell(column)}, '')")

    def names(self, column: str) -> Column[str]:
        """Ids and labels, without the spaces around them. "007", "None" and "NA" are names; a blank is refused."""
        names = self.optional_names(column).sql
        self.refuse(column, f"{names} IS NULL", "but every row needs one. Fill it in or remove the row.")
        return Column(self, names)

    def optional_names(self, column: str) -> Column[str | None]:
        return Column(self, self.tidied(self.cell(column)))

    def tidied(self, cell: str) -> str:
        """Here and below, a column that is plainly written throughout gets SQL that is quicker to run."""
        return spelling.name(cell) if self.has_row(f"NOT ({spelling.is_tidy(cell)})") else cell

    def lists(self, column: str) -> Column[list[str] | None]:
        """Real lists, lists written out in brackets, or values joined by `|`. The items are text."""
        return Column(self, spelling.items(self.cell(column)))

    def numbers(self, column: str) -> Column[float | None]:
        """Finite numbers such as 1234.5, "1,234.5", "1 234,5" or "12%". None for a blank, NA or NaN."""
        cell = self.cell(column)
        if not self.has_row(f"{cell} NOTNULL AND isfinite(try_cast({cell} AS DOUBLE)) IS NOT true"):
            return Column(self, f"try_cast({cell} AS DOUBLE)")
        number = self._number(column)
        self._refuse_unread(column, f"NOT coalesce(isfinite({number}), false)", "which is not a finite number.")
        return Column(self, number)

    def scores(self, column: str, threshold: float | None = None, *, any_scale: bool = False) -> Column[float | None]:
        """Outcomes from 0 to 1: a number, or true, PASS, yes and their opposites; None for a blank or NA.

        With a `threshold`, any number is 1 at it or above, and 0 below. With `any_scale`, it stays as it is.
        """
        cell, number = self.cell(column), self._number(column)
        by_number = f"if({f'isfinite({number})' if any_scale else f'{number} BETWEEN 0 AND 1'}, {number}, NULL)"
        if threshold is not None:
            by_number = f"if(isfinite({number}), ({number} >= {float(threshold)!r}::DOUBLE)::DOUBLE, NULL)"
        passed, failed = spelling.is_among(cell, spelling.PASSED), spelling.is_among(cell, spelling.FAILED)
        score = f"coalesce({by_number}, CASE WHEN {passed} THEN 1 WHEN {failed} THEN 0 END)"
        # Most columns have a handful of spellings, and each needs reading only once.
        spellings = self.select(f"""SELECT {cell}, {score}, {spelling.is_among(cell, spelling.UNKNOWN)}
            FROM (SELECT DISTINCT {cell} FROM data LIMIT {_FEW})""")
        if len(spellings) < _FEW and all(meaning is not None or is_unknown for _, meaning, is_unknown in spellings):
            known = [(text, meaning) for text, meaning, _ in spellings if meaning is not None]
            cases = " ".join(f"WHEN {literal(text)} THEN '{meaning!r}'::DOUBLE" for text, meaning in known)
            return Column(self, f"CASE {cell} {cases} END" if cases else "NULL::DOUBLE")
        unread = f"{score} IS NULL"
        advice = "Scale it, or give --threshold, the lowest score that counts as a pass."
        self.refuse(column, f"{unread} AND isfinite({number})", f"which is not a score from 0 to 1. {advice}")
        advice = "Write 1 or 0, true or false, pass or fail, a score from 0 to 1, or leave it empty if unknown."
        self._refuse_unread(column, unread, f"which is neither a pass nor a fail. {advice}")
        return Column(self, score)

    def flags(self, column: str) -> Column[bool | None]:
        """Yes or no, spelled as outcomes are."""
        score = self.scores(column).sql
        self.refuse(column, f"{score} NOT IN (0, 1)", "which is neither yes nor no.")
        return Column(self, f"({score} = 1)")

    def times(self, column: str) -> Column[datetime | None]:
        """Instants in UTC, which is also the zone of a time that names none."""
        cell = self.cell(column)
        plain = f"try_cast({cell} AS TIMESTAMP)"
        if not self.has_row(f"{cell} NOTNULL AND NOT ({spelling.is_plain_time(cell)} AND {plain} NOTNULL)"):
            return Column(self, plain)
        time = spelling.time(self._with_months_named(cell))
        complaint = "which is not a time that can be read one way only. Write it like 2026-01-31 14:05:00."
        self._refuse_unread(column, f"({time}) IS NULL", complaint)
        return Column(self, time)

    def _with_months_named(self, cell: str) -> str:
        """A column keeps to one order of day and month. A day above 12 shows which, and so do dots between them."""
        first, second = (f"{spelling.date_part(cell, place)}::INTEGER" for place in (1, 2))
        if not self.has_row(f"{first} NOTNULL"):
            return cell
        month_first = self.has_row(f"{second} > 12")
        day_first = self.has_row(f"{first} > 12 OR {cell} LIKE '%.%.____%' AND NOT {month_first}")
        return cell if day_first == month_first else spelling.with_month_named(cell, day_first=day_first)

    def _refuse_unread(self, column: str, unread: str, complaint: str) -> None:
        unknown = spelling.is_among(self.cell(column), spelling.UNKNOWN)
        self.refuse(column, f"CASE WHEN {unread} THEN NOT {unknown} END", complaint)

    def _number(self, column: str) -> str:
        """A column keeps to one decimal mark, so its plain cases settle what "1,234" means."""
        cell = self.cell(column)
        if not self.has_row(f"contains({cell}, ',')"):
            return spelling.number(cell, decimal_comma=False)
        digits, styles = spelling.digits(cell), (spelling.POINT_STYLE, spelling.COMMA_STYLE)
        point, comma = (f"regexp_full_match({digits}, {style})" for style in styles)
        points, commas = self.has_row(f"{point} AND NOT {comma}"), self.has_row(f"{comma} AND NOT {point}")
        if points == commas:
            complaint = "where the comma could mark decimals or thousands. Write numbers like 1234.5."
            self.refuse(column, f"contains({cell}, ',') AND {comma}", complaint)
        return spelling.number(cell, decimal_comma=commas)
