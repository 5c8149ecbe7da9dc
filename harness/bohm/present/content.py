"""What a table says, whatever form it is given."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from datetime import date
from numbers import Integral, Number, Real
from typing import Any, Literal, Self, TypeVar

from bohm.present.terms import Mark, Term
from bohm.present.text import MISSING, printable
from bohm.present.values import Count, Quantity, Subject, Value


@dataclass(frozen=True)
class Finding:
    """One whole sentence that the data supports, with what a program needs to know of it."""

    sentence: str
    tone: Literal["good", "bad", "caution", "plain"] = "plain"
    _: KW_ONLY
    kind: str = ""  # a short name for findings of this sort, such as "use", "drop" or "change"
    size: Quantity | None = None  # the figure that the sentence rests on
    about: Subject | None = None

    def __str__(self) -> str:
        return self.sentence


@dataclass(frozen=True)
class Dots:
    """A figure with a line for each row, named by the first column, and a dot with its interval for each of `columns`.

    They share one axis, unless they are drawn `apart`.
    """

    columns: Sequence[str]
    apart: bool = False


@dataclass(frozen=True)
class Lines:
    """A figure of `y` against `x`, which may hold times, with a line for each name in the first column.

    The `spans` of x are shaded. A table of these points is too long to read, so it is only drawn and downloaded.
    """

    x: str
    y: str
    spans: Sequence[tuple[Any, Any]] = ()


@dataclass(frozen=True)
class Scatter:
    """A figure with a dot for each row, named by the first column. Rows of the same name are joined in a curve."""

    x: str
    y: str
    alone: bool = False  # the table is only drawn and downloaded


@dataclass(frozen=True)
class Branches:
    """A figure of the hierarchy of `Label`s in the first column. A branch is as thick as its `weight`, 0 to 1."""

    weight: str


@dataclass(frozen=True)
class Shades:
    """The table itself is the figure: its quantities are coloured, from bad at -`full` to good at +`full`."""

    full: float


@dataclass(frozen=True)
class Content:
    """Findings, then rows, then notes. An entry is a `Value`, a `Mark`, anything plain, or None for unknown."""

    title: str
    columns: Sequence[str] = ()
    rows: Sequence[Sequence[object]] = ()
    notes: Sequence[str] = ()
    _: KW_ONLY
    findings: Sequence[Finding] = ()
    marks: Sequence[Mark] = ()
    chart: Dots | Lines | Scatter | Branches | Shades | None = None
    name: str = ""  # for its file and its LaTeX label, where the title is too long or too changeable

    @classmethod
    def of(cls, title: str, records: Sequence[Mapping[str, object]], notes: Sequence[str] = (), **rest: Any) -> Self:
        """From a mapping for each row. Columns of which nothing is known are left out."""
        names = dict.fromkeys(name for record in records for name in record)
        columns = [name for name in names if any(is_known(record.get(name)) for record in records)]
        return cls(title, columns, [[record.get(name) for name in columns] for record in records], notes, **rest)

    @property
    def heading(self) -> str:
        """The title, with the marks."""
        return f"{self.title} ({', '.join(map(str, self.marks))})".strip() if self.marks else self.title

    @property
    def is_only_drawn(self) -> bool:
        return isinstance(self.chart, Lines | Branches) or (isinstance(self.chart, Scatter) and self.chart.alone)

    @property
    def is_over_time(self) -> bool:
        return isinstance(self.chart, Lines) and any(isinstance(x, date) for x in self.column(self.chart.x))

    def column(self, name: str) -> list[object]:
        index = list(self.columns).index(name)
        return [row[index] for row in self.rows]

    def is_numeric(self, index: int) -> bool:
        entries = [row[index] for row in self.rows if not isinstance(row[index], Mark | None)]
        return all(isinstance(entry, Quantity | Number) and not isinstance(entry, bool) for entry in entries)

    def explanations(self) -> list[str]:
        """A line for each term in the columns, and for each mark in the rows."""
        terms = [f"{name}: {name.meaning}." for name in self.columns if isinstance(name, Term) and name.meaning]
        marks = marks_in(entry for row in self.rows for entry in row)
        return terms + [mark.explanation for mark in marks if mark.sign or mark.meaning]


_Table = TypeVar("_Table", bound=Content)


def explained(tables: Iterable[_Table]) -> Iterator[tuple[_Table, list[str]]]:
    """Each table, with the explanations that no earlier one has given."""
    given: set[str] = set()
    for table in tables:
        fresh = [line for line in table.explanations() if line not in given]
        given.update(fresh)
        yield table, fresh


def is_known(entry: object) -> bool:
    return entry.known is not None or bool(entry.marks) if isinstance(entry, Quantity) else entry is not None


def marks_of(entry: object) -> tuple[Mark, ...]:
    return entry.marks if isinstance(entry, Value) else ()


def marks_in(entries: Iterable[object]) -> list[Mark]:
    marks: list[Mark] = []
    for entry in entries:
        marks += (entry,) if isinstance(entry, Mark) else marks_of(entry)
    return list(dict.fromkeys(marks))


def quantity_of(entry: object) -> Quantity:
    """Plain numbers too. Anything else is unknown."""
    if isinstance(entry, Quantity):
        return entry
    if isinstance(entry, Integral):
        return Count(int(entry))
    return Quantity(float(entry) if isinstance(entry, Real) else None)


def spelt(entry: object) -> str:
    """An entry as people read it, with its marks."""
    if entry is None:
        return MISSING
    if not (marks := marks_of(entry)):
        return printable(str(entry))
    signs = "".join(mark.sign for mark in marks)
    names = ", ".join(mark.name for mark in marks if not mark.sign)
    return printable(f"{entry}{signs} [{names}]" if names else f"{entry}{signs}")
