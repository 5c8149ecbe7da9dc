"""Tables for a terminal, a notebook, a spreadsheet or a paper. Whatever they hold stays text."""

import csv
import io
import re
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from html import escape
from typing import TYPE_CHECKING, TextIO

if TYPE_CHECKING:
    from rich.console import Console
    from rich.progress import Progress

MISSING = "–"
# Control characters but tab and newline, and the marks that reorder text.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
# A signed number starts like a formula but is none.
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?%?")
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_LATEX = str.maketrans(
    {char: "\\" + char for char in "&%$#_{}"}
    | {
        char: f"\\text{name}{{}}"
        for char, name in zip(
            "\\~^<>|", ("backslash", "asciitilde", "asciicircum", "less", "greater", "bar"), strict=True
        )
    }
    | {
        char: f"${math}$"
        for char, math in zip(
            "τΔηε×±≥≤−", (r"\tau", r"\Delta", r"\eta", r"\epsilon", r"\times", r"\pm", r"\ge", r"\le", "-"), strict=True
        )
    }
    | {"[": "{[}", "*": "{*}", "\n": " ", MISSING: "--"}
)


def printable(text: str) -> str:
    """Spell out the characters that would drive a terminal."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def spreadsheet_text(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return "'" + text if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def console(stream: TextIO) -> "Console":
    """A Rich console that reads no markup, and folds nothing unless a person is looking."""
    from rich.console import Console

    return Console(file=stream, markup=False, highlight=False, emoji=False, width=None if stream.isatty() else 10_000)


@contextmanager
def progress_bar(show: bool = True) -> Iterator["Progress"]:
    """Progress with the time left, on standard error."""
    from rich import progress
    from rich.console import Console

    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
        console=(screen := Console(stderr=True)),
        disable=not (show and (screen.is_terminal or screen.is_jupyter)),
        transient=True,
        refresh_per_second=2,
        speed_estimate_period=600,  # work comes in bursts: slow answers, then many quick routes
    ) as bar:
        yield bar


def _text(value: object) -> str:
    return MISSING if value is None else printable(str(value))


@dataclass(frozen=True)
class Table:
    """Rows of values, already rounded for reading. None is shown as missing, never as zero."""

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[object]]
    notes: Sequence[str] = ()

    def print(self, stream: TextIO) -> None:
        from rich import box, table

        grid = table.Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
        for index, name in enumerate(self.columns):
            grid.add_column(_text(name), justify="right" if self.is_numeric(index) else "left", overflow="fold")
        for row in self.rows:
            grid.add_row(*map(_text, row))
        screen = console(stream)
        if self.title:
            screen.print(printable(self.title), style="bold")
        if self.columns:
            screen.print(grid)
        for note in self.notes:
            screen.print(printable(note))

    def is_numeric(self, column: int) -> bool:
        return all(row[column] is None or _NUMBER.fullmatch(str(row[column])) for row in self.rows)

    def to_html(self) -> str:
        def line(tag: str, values: Iterable[object]) -> str:
            return "<tr>" + "".join(f"<{tag}>{escape(_text(value))}</{tag}>" for value in values) + "</tr>"

        body = "".join(line("td", row) for row in self.rows)
        notes = "".join(f"<p>{escape(note)}</p>" for note in self.notes)
        return f"<table><caption>{escape(self.title)}</caption>{line('th', self.columns)}{body}</table>{notes}"

    def to_csv(self) -> str:
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(
            [spreadsheet_text(printable(value)) if isinstance(value, str) else value for value in row]
            for row in (self.columns, *self.rows)
        )
        return text.getvalue()

    def to_latex(self) -> str:
        """A booktabs table, with the title and notes as its caption."""
        head, *body = (
            " & ".join(_text(v).translate(_LATEX) for v in row) + r" \\" for row in (self.columns, *self.rows)
        )
        caption = printable(" ".join((self.title.rstrip(".") + ".", *self.notes))).translate(_LATEX)
        align = "".join("r" if self.is_numeric(index) else "l" for index in range(len(self.columns)))
        opening = [r"\begin{table}", r"\centering", rf"\caption{{{caption}}}", rf"\begin{{tabular}}{{{align}}}"]
        rows = [r"\toprule", head, r"\midrule", *body, r"\bottomrule"]
        return "\n".join([*opening, *rows, r"\end{tabular}", r"\end{table}", ""])


class Result(ABC):
    """Something that a command prints and a notebook shows. Subclass it as a dataclass with `repr=False`."""

    @abstractmethod
    def tables(self) -> Sequence[Table]:
        """The view for people."""

    @abstractmethod
    def to_json(self) -> object:
        """The view for programs: plain lists, dicts and values, with None where nothing is known."""

    def main_table(self) -> Table:
        """The one table behind `--format csv`."""
        return self.tables()[0]

    def print(self, stream: TextIO | None = None) -> None:
        stream = stream or sys.stdout
        for index, table in enumerate(self.tables()):
            stream.write("\n" if index else "")
            table.print(stream)

    def __repr__(self) -> str:
        self.print(text := io.StringIO())
        return text.getvalue().rstrip()

    def _repr_html_(self) -> str:
        return "".join(table.to_html() for table in self.tables())
