"""A sheet to draw on, measured in points from its top left, and the fitting of text to it."""

import textwrap
import unicodedata
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from html import escape
from itertools import accumulate

from bohm.present.content import Content
from bohm.present.text import printable

WIDTH = 310  # a phone's screen, or a paper's column
LINE = 11
INK = "currentColor"
# After Okabe and Ito, whose colours stay apart with any kind of colour vision. Each shows on white and on black.
BLUE, RED = "#1f83c4", "#d55e00"
PALETTE = (BLUE, "#e69f00", "#009e73", "#cc79a7", "#56b4e9", RED, "#8a72d6")
MUTED, FAINT, RULE = 0.72, 0.4, 0.14  # opacities of the ink

_SIZE = 8.5
_MOST_LINES = 3
_WIDTHS = {" !'(),-./:;I[\\]fijlrt|": 0.38, "#&+<=>^~−": 0.85, "%@MWmw…—": 1.02}  # in ems
_EMS = {char: ems for chars, ems in _WIDTHS.items() for char in chars}


def width_of(text: str) -> float:
    """On the generous side, since the viewer chooses the font."""
    return _SIZE * max(sum(map(_ems, line)) for line in text.split("\n"))


def _ems(char: str) -> float:
    return _EMS.get(char) or (1.05 if unicodedata.east_asian_width(char) in "WF" else 0.78 if char.isupper() else 0.64)


def height_of(text: str) -> float:
    return LINE * (text.count("\n") + 1)


@lru_cache(4096)
def fitted(name: str, room: float) -> str:
    """A name folded to fit. One that is still too long loses its middle, as models' names differ most at the end."""
    name = " ".join(printable(name).split())
    lines: list[str] = []
    while width_of(name) > room and len(lines) < _MOST_LINES - 1:
        most = _letters_within(name, room)
        cut = max(name.rfind(joint, most // 3, most) for joint in " _/-") + 1 or most
        lines.append(name[:cut].rstrip())
        name = name[cut:].lstrip()
    if width_of(name) > room:
        name = "…" + name[-_letters_within(name[::-1], room - width_of("…")) :]
    return "\n".join([*lines, name])


def _letters_within(text: str, room: float) -> int:
    return max(1, bisect_left(list(accumulate(_SIZE * _ems(char) for char in text[: int(room)])), room - 0.01))


class Sheet:
    """Shapes, in the order that they are drawn."""

    def __init__(self, width: float = WIDTH) -> None:
        self.width = width
        self._shapes: list[str] = []

    def add(self, tag: str, inner: str = "", /, **attributes: object) -> None:
        spelt = "".join(
            f' {name.replace("_", "-")}="{round(value, 2) if isinstance(value, float) else value}"'
            for name, value in attributes.items()
            if value is not None
        )
        self._shapes.append(f"<{tag}{spelt}>{escape(printable(inner))}</{tag}>" if inner else f"<{tag}{spelt}/>")

    @contextmanager
    def faded(self, opacity: float) -> Iterator[None]:
        """What is drawn within is no darker where it overlaps."""
        self._shapes.append(f'<g opacity="{opacity}">')
        yield
        self._shapes.append("</g>")

    def text(self, x: float, y: float, text: str, anchor: str | None = None, **style: object) -> None:
        """Centred on `y`."""
        lines = text.split("\n")
        for number, line in enumerate(filter(None, lines)):
            baseline = y + LINE * (number - (len(lines) - 1) / 2) + _SIZE * 0.35
            self.add("text", line, x=x, y=baseline, text_anchor=anchor, **style)

    def line(
        self, points: Iterable[tuple[float, float]], colour: str = INK, width: float = 0.6, **style: object
    ) -> None:
        self.add("polyline", points=_path(points), fill="none", stroke=colour, stroke_width=width, **style)

    def area(self, points: Iterable[tuple[float, float]], colour: str, opacity: float) -> None:
        self.add("polygon", points=_path(points), fill=colour, opacity=opacity)

    def box(self, left: float, top: float, right: float, bottom: float, colour: str, opacity: float) -> None:
        self.area([(left, top), (right, top), (right, bottom), (left, bottom)], colour, opacity)

    def dot(self, x: float, y: float, colour: str, *, is_hollow: bool = False, radius: float = 2.8) -> None:
        self.add("circle", cx=x, cy=y, r=radius, fill="none" if is_hollow else colour, stroke=colour)

    def finished(self, table: Content, bottom: float, keys: Iterable[str] = ()) -> str:
        """The table's marks go beneath, with any other `keys`, so that they travel with the file."""
        marks = ", ".join(map(str, table.marks))
        for note, colour in [*((key, INK) for key in keys), (marks, RED)]:
            for line in textwrap.wrap(note, int(self.width / 4.2)):
                self.text(1, (bottom := bottom + LINE) - 4, line, font_size=7.5, fill=colour)
        width, height, title = round(self.width), round(bottom + 3), escape(printable(table.heading))
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" role="img" width="{width}pt" height="{height}pt" '
            f'viewBox="0 0 {width} {height}" font-family="Arial, Helvetica, Liberation Sans, sans-serif" '
            f'font-size="{_SIZE}" fill="{INK}" stroke-linejoin="round" stroke-linecap="round">'
            f"<title>{title}</title>{''.join(self._shapes)}</svg>"
        )


def _path(points: Iterable[tuple[float, float]]) -> str:
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
