"""Tables and results, with the forms that they take."""

import io
import sys
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, TextIO

import orjson

from bohm.present.content import Content, explained
from bohm.present.figures import as_svg
from bohm.present.latex import as_latex
from bohm.present.spreadsheet import as_csv
from bohm.present.terminal import print_tables
from bohm.present.web import as_html


class Table(Content):
    """Content that can be printed, or written for a page, a spreadsheet or a paper.

    >>> from bohm.present import SIMULATED, Rate
    >>> print(Table("Tools", ["tool", "passes"], [["big", Rate(0.74, (0.7, 0.78))]], marks=[SIMULATED]).to_csv())
    tool,passes,passes_low,passes_high,simulated
    big,0.74,0.7,0.78,True
    <BLANKLINE>
    """

    def print(self, stream: TextIO) -> None:
        print_tables([self], stream)

    def to_html(self) -> str:
        return as_html(self, self.explanations())

    _repr_html_ = to_html
    to_svg = as_svg
    to_csv = as_csv
    to_latex = as_latex


class Result(ABC):
    """Something that a command prints and a notebook shows. Subclass it as a dataclass with `repr=False`."""

    @abstractmethod
    def tables(self) -> Sequence[Table]:
        """The view for people."""

    def to_json(self) -> Any:
        """The view for programs: its fields as plain lists, dicts and values, with None where nothing is known."""
        return orjson.loads(orjson.dumps(self, option=orjson.OPT_NON_STR_KEYS | orjson.OPT_SERIALIZE_NUMPY))

    def main_table(self) -> Table:
        """The one table behind `--format csv`."""
        tables = self.tables()
        return next((table for table in tables if table.columns), tables[0])

    def print(self, stream: TextIO | None = None) -> None:
        print_tables(self.tables(), stream or sys.stdout)

    def __repr__(self) -> str:
        self.print(text := io.StringIO())
        return text.getvalue().rstrip()

    def _repr_html_(self) -> str:
        return "".join(as_html(table, explanations) for table, explanations in explained(self.tables()))
