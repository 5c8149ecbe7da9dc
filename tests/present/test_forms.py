"""One table in each of its forms."""

import io
import shutil
import subprocess
from dataclasses import dataclass
from datetime import datetime, timedelta
from xml.etree import ElementTree

import pandas
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bohm.present import (
    INCOMPLETE,
    SIMULATED,
    UNTRIED,
    Branches,
    Count,
    Dots,
    Finding,
    Label,
    Lines,
    Money,
    Points,
    Rate,
    Result,
    Scatter,
    Shades,
    Table,
    terms,
)
from bohm.present.figures.sheet import fitted, width_of

AWKWARD = "=$\\frac{a$ 50% & <b>_#~^[x]\x1b"
TOOLS = Table.of(
    "Each tool: τ",
    [
        {"tool": Label("big"), "passes": Rate(1 / 3, (0.25, 0.4)), terms.IF_DROPPED: Points(-21.6, (-33, -9))},
        {"tool": Label(AWKWARD, marks=(UNTRIED,)), "passes": UNTRIED, "problems": Count(8, of=10), "cost": Money(None)},
        {"tool": "plain", "passes": -1},
    ],
    ["A note. " * 600],
    findings=[Finding("Keep big.")],
    marks=[SIMULATED, INCOMPLETE],
)


@dataclass(repr=False)
class Shown(Result):
    shown: list[Table]

    def tables(self):
        return self.shown

    def to_json(self):
        return None


def labels(table):
    return [text.text for text in ElementTree.fromstring(table.to_svg()).iter("{http://www.w3.org/2000/svg}text")]


def test_a_csv_reads_back_as_unrounded_numbers_with_intervals_and_marks():
    frame = pandas.read_csv(io.StringIO(TOOLS.to_csv()))
    assert frame.iloc[0].dropna().to_dict() == {
        "tool": "big",
        "passes": 1 / 3,
        "passes_low": 0.25,
        "passes_high": 0.4,
        "if dropped": -21.6,
        "if dropped_low": -33,
        "if dropped_high": -9,
        "simulated": True,
        "incomplete": True,
    }
    assert frame.iloc[1][["tool_marks", "passes_marks", "problems", "problems_of"]].tolist() == [
        *["untried"] * 2,
        8,
        10,
    ]
    assert frame["tool"][1].startswith("'=")
    assert "cost" not in frame


@pytest.mark.skipif(not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="LaTeX is not installed")
def test_latex_compiles_with_real_minus_signs_a_label_and_its_marks(tmp_path):
    source = r"\documentclass{article}\usepackage{booktabs}\begin{document}" + TOOLS.to_latex() + r"\end{document}"
    (tmp_path / "t.tex").write_text(source, "utf-8")
    subprocess.run(["pdflatex", "-halt-on-error", "t.tex"], cwd=tmp_path, check=True, stdin=subprocess.DEVNULL)
    text = subprocess.check_output(["pdftotext", "t.pdf", "-"], cwd=tmp_path).decode()
    assert all(part in text for part in ("−22 (−33 to −9)", "−1", "(simulated, incomplete)", "50% & <b>"))
    assert "tab:each-tool-tau" in (tmp_path / "t.aux").read_text()


@pytest.mark.parametrize("form", [repr, Result._repr_html_])
def test_findings_lead_and_a_term_is_explained_once(form):
    text = form(Shown([TOOLS, TOOLS]))
    assert text.index("simulated") < text.index("Keep big.") < text.index("passes")
    assert text.count(f"if dropped: {terms.IF_DROPPED.meaning}") == text.count(f"untried: {UNTRIED.meaning}") == 1
    assert "\x1b" not in text


def test_markup_stays_text_in_html():
    assert "&lt;b&gt;" in TOOLS.to_html()
    assert "<b>_" not in TOOLS.to_html()


def test_a_series_is_drawn_with_its_dates_and_marks_but_not_printed():
    days = [datetime(2026, 3, 1) + timedelta(day) for day in range(14)]
    rows = [["big", day, Rate(0.9)] for day in days]
    table = Table("Over time", ["tool", "day", "passes"], rows, marks=[SIMULATED], chart=Lines("day", "passes"))
    assert {"big", "day, UTC", "0%", "simulated"} <= set(labels(table))
    assert any(label.endswith(" Mar") for label in labels(table))
    assert repr(Shown([table])) == ""
    assert table.to_svg() in Shown([table])._repr_html_()


@pytest.mark.parametrize("chart", [Dots(["y"]), Scatter("x", "y"), Branches("y")])
def test_an_untried_tool_is_hollow_and_named_so_in_every_figure(chart):
    def hollow_dots(*marks):
        table = Table("", ["tool", "x", "y"], [[Label("a", marks=marks), Money(2), Rate(0.5)]], chart=chart)
        dots = ElementTree.fromstring(table.to_svg()).iter("{http://www.w3.org/2000/svg}circle")
        return any(dot.get("fill") == "none" for dot in dots), "untried" in "".join(labels(table))

    assert (hollow_dots(UNTRIED), hollow_dots()) == ((True, True), (False, False))


NUMBERS = st.none() | st.floats(-1e9, 1e9) | st.sampled_from([0, 1, float("nan"), float("inf")])
ENTRIES = NUMBERS | st.builds(
    lambda kind, value, ends: kind(value, ends),
    st.sampled_from([Rate, Points, Money, Count]),
    NUMBERS,
    st.none() | st.tuples(st.floats(-5, 5), st.floats(-5, 5)),
)


@pytest.mark.parametrize(
    "chart", [Dots("xy"), Dots("xyz", apart=True), Lines("x", "y"), Scatter("x", "y"), Branches("x"), Shades(1)]
)
@given(st.lists(st.tuples(st.builds(Label, st.text(), depth=st.integers(0, 3)), ENTRIES, ENTRIES), max_size=5))
def test_any_table_gives_a_well_formed_figure_or_none(chart, rows):
    if svg := Table("", ["name", "x", "y"], rows, chart=chart).to_svg():
        values = [value for shape in ElementTree.fromstring(svg).iter() for value in shape.attrib.values()]
        assert not any("nan" in value or "inf" in value for value in values)


@given(st.text(max_size=300), st.integers(70, 200))
def test_any_name_is_folded_to_fit_and_holds_no_control_character(name, room):
    label = fitted(name, room)
    assert width_of(label) <= room
    assert label.count("\n") <= 2
    assert not any(char < " " for char in label.replace("\n", ""))


class Screen(io.StringIO):
    def isatty(self):
        return True


@given(st.integers(40, 200))
def test_a_terminal_of_any_width_loses_no_letter_and_is_never_overrun(width):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("COLUMNS", str(width))
        patch.setenv("TERM", "dumb")
        TOOLS.print(screen := Screen())
    TOOLS.print(piped := io.StringIO())
    assert max(map(len, screen.getvalue().splitlines())) <= width
    folded, whole = (sorted("".join(stream.getvalue().split()).replace("─", "")) for stream in (screen, piped))
    assert folded == whole


def test_wide_letters_keep_the_columns_in_line():
    Table("", ["tool", "picks"], [["検索", 1], ["find", 20]]).print(text := io.StringIO())
    assert text.getvalue().splitlines() == ["tool  picks", "─" * 11, "検索      1", "find     20"]
