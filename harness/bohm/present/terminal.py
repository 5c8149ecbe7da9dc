"""Tables and progress in a terminal."""

import os
import shutil
import textwrap
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from itertools import zip_longest
from typing import TYPE_CHECKING, TextIO, TypeVar

from bohm.present.content import Content, explained, spelt
from bohm.present.text import printable
from bohm.present.values import Label

if TYPE_CHECKING:
    from rich.progress import Progress

T = TypeVar("T")

_PLAIN, _BOLD, _DIM = 0, 1, 2
_GAP = "  "
_UNFOLDED = 10_000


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


def tracked(items: Iterator[T], description: str, total: int | None, *, show: bool = True) -> Iterator[T]:
    """The items, under a progress bar once they have taken a second."""
    began = time.monotonic()
    for done, item in enumerate(items, 1):
        yield item
        if show and time.monotonic() > began + 1:
            with progress_bar() as bar:
                yield from bar.track(items, total, done, description=description)


def print_tables(tables: Iterable[Content], stream: TextIO) -> None:
    """Each term is explained under the first table that uses it. Nothing is folded unless a person is looking."""
    width = shutil.get_terminal_size().columns if stream.isatty() else _UNFOLDED
    has_styles = stream.isatty() and os.environ.get("TERM") != "dumb"
    for index, (table, explanations) in enumerate(explained(table for table in tables if not table.is_only_drawn)):
        parts = [
            (_BOLD, _folded([table.heading] if table.heading else [], width)),
            (_PLAIN, _folded(map(str, table.findings), width)),
            *_grid(table, width),
            (_PLAIN, _folded(table.notes, width)),
            (_DIM, _folded(explanations, width)),
        ]
        stream.write("\n" if index else "")
        for style, lines in parts:
            stream.writelines(f"\x1b[{style}m{line}\x1b[0m\n" if has_styles else f"{line}\n" for line in lines)


def _folded(texts: Iterable[str], width: int) -> list[str]:
    lines = [line for text in texts for line in printable(text).expandtabs().split("\n")]
    return [
        part
        for line in lines
        for part in ([line] if len(line) <= width else textwrap.wrap(line, width, break_on_hyphens=False))
    ]


def _grid(table: Content, width: int) -> Iterator[tuple[int, list[str]]]:
    """Rich's own tables take longer to lay out than a small replay takes to work out."""
    from rich.cells import cell_len

    if not table.columns:
        return
    head, *body = (
        ["  " * entry.depth + spelt(entry) if isinstance(entry, Label) else spelt(entry) for entry in row]
        for row in (table.columns, *table.rows)
    )
    widths = [max(1, *map(cell_len, _folded(column, width))) for column in zip(head, *body, strict=True)]
    gaps = len(_GAP) * (len(widths) - 1)
    while sum(widths) + gaps > width and max(widths) > 1:
        widths[widths.index(max(widths))] -= 1
    is_numeric = [table.is_numeric(index) for index in range(len(widths))]

    def padded(text: str, room: int, to_the_right: bool) -> str:
        spaces = " " * (room - cell_len(text))
        return spaces + text if to_the_right else text + spaces

    def lines(row: Sequence[str]) -> list[str]:
        folded = zip_longest(*(_folded([text], room) for text, room in zip(row, widths, strict=True)), fillvalue="")
        return [_GAP.join(map(padded, texts, widths, is_numeric)).rstrip() for texts in folded]

    yield _BOLD, lines(head)
    yield _PLAIN, ["─" * (sum(widths) + gaps), *(line for row in body for line in lines(row))]
