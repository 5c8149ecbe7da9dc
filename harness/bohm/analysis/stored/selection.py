"""Which routes a result is about: cells chosen by name, and a stretch of time."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from pathlib import Path
from typing import NamedTuple

from bohm.errors import BohmError, suggest
from bohm.tables.sql import Connection, literal

Names = str | Sequence[str] | None
Moment = str | date | None


class StoredCell(NamedTuple):
    study: str
    driver: str
    benchmark: str


@dataclass(frozen=True)
class Selection:
    """What names nothing takes all. Both ends of the time count, a date is its whole day, and no zone means UTC."""

    study: str | None = None
    driver: Names = None
    benchmark: Names = None
    context: Names = None
    by_context: bool = False
    since: Moment = None
    until: Moment = None

    def names(self, field: str) -> tuple[str, ...]:
        return _listed(getattr(self, field))

    def takes(self, field: str, name: str | None) -> bool:
        return not self.names(field) or name in self.names(field)

    def check(self, field: str, known: Collection[str]) -> None:
        if unknown := [name for name in self.names(field) if name not in known]:
            raise BohmError(f"No cell has the {field} {unknown[0]!r}. {suggest(str(unknown[0]), sorted(known))}")

    def cells(self, connection: Connection, db: str | Path) -> list[StoredCell]:
        """Those that it takes. A name of none is refused."""
        rows = connection.execute("SELECT study, driver, benchmark FROM cell_settings ORDER BY ALL").fetchall()
        cells = [StoredCell(*row) for row in rows]
        if not cells and connection.execute("FROM outcome_log LIMIT 1").fetchall():
            raise BohmError(f"{db} holds no routes, only tools' outcomes. For those, use `bohm attribute {db}`.")
        if not cells:
            raise BohmError(f"{db} holds no routes yet. Collect some with `bohm run`, or `bohm import` a route log.")
        if self.study is not None and self.study not in (studies := sorted({cell.study for cell in cells})):
            raise BohmError(f"{db} has no routes of a study {self.study!r}. {suggest(self.study, studies)}")
        for field in StoredCell._fields:
            self.check(field, {getattr(cell, field) for cell in cells})
            cells = [cell for cell in cells if self.takes(field, getattr(cell, field))]
        return cells

    @property
    def of_cells(self) -> str:
        """An SQL condition on a cell's names."""
        named = [field for field in StoredCell._fields if self.names(field)]
        return " AND ".join(f"{field} IN ({', '.join(map(literal, self.names(field)))})" for field in named) or "true"

    @property
    def window(self) -> str:
        """An SQL condition on `time`."""
        first, last = _moment("since", self.since, time.min), _moment("until", self.until, time.max)
        if first and last and first > last:
            raise BohmError(f"since ({self.since}) is later than until ({self.until}). Swap them.")
        ends = [f"time {sign} TIMESTAMP {literal(end)}" for sign, end in ((">=", first), ("<=", last)) if end]
        return " AND ".join(ends) or "true"


def plain(names: Names) -> Names:
    """
    >>> plain([]), plain(["a"]), plain(["a", "b", "a"])
    (None, 'a', ('a', 'b'))
    """
    listed = _listed(names)
    return listed if len(listed) > 1 else next(iter(listed), None)


def _listed(names: Names) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(dict.fromkeys(() if names is None else names))


def _moment(name: str, moment: Moment, of_day: time) -> datetime | None:
    if moment is None:
        return None
    text = str(moment).strip()
    try:
        found = datetime.fromisoformat(text if len(text) > len("2026-01-31") else f"{text}T{of_day}")
    except ValueError:
        raise BohmError(
            f"{name} needs a date or a time, such as 2026-01-31 or 2026-01-31T09:00, not {text!r}."
        ) from None
    return found.astimezone(UTC).replace(tzinfo=None) if found.tzinfo else found
