"""Tables and progress in a terminal."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import TYPE_CHECKING, TextIO

from bohm.present.content import Content, explained, spelt
from bohm.present.text import printable
from bohm.present.values import Label

if TYPE_CHECKING:
    from rich.console import Console
    from rich.progress import Progress
    from rich.table import Table


def _console(stream: TextIO) -> "Console":
    """A Rich console that writes to the stream even in a notebook, and folds nothing unless a person is looking."""
    from rich.console import Console

    width = None if stream.isatty() else 10_000
    return Console(file=stream, markup=False, highlight=False, emoji=False, force_jupyter=False, width=width)


@contextmanager
def progress_bar(show: bool = True) -> Iterator["Progress"]:
    """Progress with the time left, on standard error."""
    from rich import progress
    from rich.console import Console

    screen = Console(stderr=True)
    can_move = find_spec("ipywidgets") is not None if screen.is_jupyter else screen.is_terminal
    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
        console=screen,
        disable=not (show and can_move),
        transient=True,
        refresh_per_second=2,
        speed_estimate_period=600,  # work comes in bursts: slow answers, then many quick routes
    ) as bar:
        yield bar


def print_tables(tables: Iterable[Content], stream: TextIO) -> None:
    """Each term is explained under the first table that uses it."""
    screen = _console(stream)
    for index, (table, explanations) in enumerate(explained(table for table in tables if not table.is_only_drawn)):
        if index:
            screen.print()
        if table.heading:
            screen.print(printable(table.heading), style="bold")
        for finding in table.findings:
            screen.print(printable(finding.sentence))
        if table.columns:
            screen.print(_grid(table))
        for note in table.notes:
            screen.print(printable(note))
        for line in explanations:
            screen.print(printable(line), style="dim")


def _grid(table: Content) -> "Table":
    from rich import box
    from rich.table import Table

    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index, name in enumerate(table.columns):
        grid.add_column(spelt(name), justify="right" if table.is_numeric(index) else "left", overflow="fold")
    for row in table.rows:
        grid.add_row(
            *("  " * entry.depth + spelt(entry) if isinstance(entry, Label) else spelt(entry) for entry in row)
        )
    return grid
