"""The style of every figure, and a sheet on which to lay one out.

Margins are worked out from the labels' widths, since matplotlib's layout engines would draw everything several times.
"""

import io
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.textpath import text_to_path
from matplotlib.transforms import Affine2D

from bohm.present import printable

WIDTH = 310  # points: a phone's screen, half a laptop's page, or a paper's column
LINE = 11
INK, MUTED, FAINT, RULE = "#1c2430", "#5b6573", "#a9b1bc", "#e4e7eb"
BLUE, GREEN, WARNING = "#0072b2", "#009e73", "#9a4a00"
# After Okabe and Ito, whose colours stay apart with any kind of colour vision.
PALETTE = (BLUE, "#e69f00", GREEN, "#cc79a7", "#56b4e9", "#d55e00", "#332288")

_SIZE = 8.5
_MOST_LINES = 3
_STAMP_HEIGHT = 14
_STYLE = {
    "font.size": _SIZE,
    "font.sans-serif": ["Arial", "DejaVu Sans"],
    "text.parse_math": False,
    "text.color": INK,
    "svg.fonttype": "none",
    "svg.hashsalt": "bohm",
    "axes.edgecolor": FAINT,
    "axes.linewidth": 0.6,
    "axes.axisbelow": True,
    "axes.facecolor": "none",
    "grid.color": RULE,
    "grid.linewidth": 0.6,
    **{f"axes.spines.{side}": False for side in ("top", "right", "left")},
    **{f"{axis}tick.{key}": value for axis in "xy" for key, value in {"labelcolor": MUTED, "labelsize": 8}.items()},
    "xtick.bottom": False,
    "ytick.left": False,
    "xtick.major.pad": 1,
    "ytick.major.pad": 1,
}


@dataclass(frozen=True)
class Picture:
    """A finished figure. Its size is in points."""

    title: str
    note: str
    svg: str
    width: float
    height: float


@contextmanager
def house_style() -> Iterator[None]:
    """Draw within this. The user's own matplotlib settings neither apply nor change."""
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not")  # the viewer sets the text
        yield


@lru_cache(4096)
def width_of(text: str) -> float:
    """In the widest of the fonts that a viewer may choose."""
    font = FontProperties(family="DejaVu Sans", size=_SIZE)
    return max(text_to_path.get_text_width_height_descent(line, font, False)[0] for line in text.split("\n"))


@lru_cache(4096)
def fitted(name: str, room: float) -> str:
    """A name folded to fit. One that is still too long loses its middle, as models' names differ most at the end."""
    name = lines = " ".join(printable(name).split())
    letters = min(len(name), int(room / 3))
    while letters > 2 and (len(lines) > _MOST_LINES * room or width_of(lines) > room):
        folded = textwrap.wrap(name, letters)
        if len(folded) > _MOST_LINES:
            folded[_MOST_LINES - 1 :] = ["…" + name[1 - letters :]]
        lines, letters = "\n".join(folded), letters - 1
    return lines


def height_of(text: str) -> float:
    return LINE * (text.count("\n") + 1)


def rows(labels: Sequence[str], top: float, gap: float) -> tuple[list[float], float]:
    """The middle of a row for each label, and the bottom of the last."""
    middles = []
    for label in labels:
        height = height_of(label) + gap
        middles.append(top + height / 2)
        top += height
    return middles, top


class Sheet:
    """A figure, measured in points from its top left. The `stamp` goes beneath, so that it travels with the file."""

    def __init__(self, height: float, stamp: str, width: float = WIDTH) -> None:
        self.width, self.height = width, height + _STAMP_HEIGHT * bool(stamp)
        self.figure = Figure((self.width / 72, self.height / 72), frameon=False)
        self.points = Affine2D().scale(1 / self.width, -1 / self.height).translate(0, 1) + self.figure.transFigure
        if stamp:
            self.text(width - 2, self.height - 6, stamp, ha="right", size=7, color=WARNING)

    def text(self, x: float, y: float, text: str, **style: Any) -> None:
        """Centred on `y`."""
        lines = text.split("\n")
        for number, line in enumerate(lines):
            baseline = y + LINE * (number - (len(lines) - 1) / 2) + _SIZE * 0.35
            self.figure.text(x, baseline, line, transform=self.points, **style)

    def line(self, xs: Sequence[float], ys: Sequence[float], **style: Any) -> None:
        self.figure.add_artist(Line2D(xs, ys, transform=self.points, **style))

    def panel(self, left: float, top: float, right: float, bottom: float) -> Axes:
        box = left / self.width, 1 - bottom / self.height, (right - left) / self.width, (bottom - top) / self.height
        return self.figure.add_axes(box)

    def row_panel(self, left: float, top: float, right: float, bottom: float) -> Axes:
        """A panel whose y is the sheet's own, to hold a mark beside each label."""
        axes = self.panel(left, top, right, bottom)
        axes.set_ylim(bottom, top)
        axes.yaxis.set_visible(False)
        axes.xaxis.grid(True)
        return axes

    def place_of(self, axes: Axes, x: float, y: float) -> tuple[float, float]:
        across, down = (axes.transData - self.points).transform((x, y))
        return across, down

    def picture(self, title: str, note: str) -> Picture:
        undated = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        self.figure.savefig(svg := io.StringIO(), format="svg", metadata=undated)
        return Picture(title, note, svg.getvalue(), self.width, self.height)
