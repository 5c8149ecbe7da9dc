"""Tables for a paper, with booktabs."""

from numbers import Number

from bohm.present.content import Content, spelt
from bohm.present.text import MISSING, file_stem, printable
from bohm.present.values import Label

_LINE_LETTERS = 75  # a wider table gets small type, and may reach into both margins
_NAMED = {"\\": "backslash", "~": "asciitilde", "^": "asciicircum", "<": "less", ">": "greater", "|": "bar"}
_MATHS = {"τ": r"\tau", "Δ": r"\Delta", "η": r"\eta", "ε": r"\epsilon", "×": r"\times", "±": r"\pm", "−": "-"}
_MATHS |= {"≥": r"\ge", "≤": r"\le", "→": r"\to", "∅": r"\emptyset"}
_ESCAPES = str.maketrans(
    {char: "\\" + char for char in "&%$#_{}"}
    | {char: f"\\text{name}{{}}" for char, name in _NAMED.items()}
    | {char: f"${maths}$" for char, maths in _MATHS.items()}
    | {"[": "{[}", "*": "{*}", "\n": " ", MISSING: "--"}
)


def as_latex(table: Content, label: str = "") -> str:
    """The title and the marks make the caption. The findings, notes and explanations stand beneath."""
    notes = " ".join([*map(str, table.findings), *table.notes, *table.explanations()])
    align = "".join("r" if table.is_numeric(index) else "l" for index in range(len(table.columns)))
    head, *body = (" & ".join(map(_entry, row)) + r" \\" for row in (table.columns, *table.rows))
    grid = [rf"\begin{{tabular}}{{{align}}}", r"\toprule", head, r"\midrule", *body, r"\bottomrule", r"\end{tabular}"]
    letters = sum(2 + max(map(len, map(spelt, column))) for column in zip(table.columns, *table.rows, strict=True))
    if letters > _LINE_LETTERS:
        grid = [r"\scriptsize\setlength{\tabcolsep}{3pt}\centerline{%", *grid, "}"]
    lines = [
        r"\begin{table}",
        r"\centering",
        rf"\caption{{{_escaped(table.heading)}}}",
        rf"\label{{tab:{label or file_stem(table.name or table.title)}}}",
        *grid,
        *([rf"\par\smallskip{{\footnotesize\raggedright {_escaped(notes)}\par}}"] if notes else []),
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def _escaped(text: str) -> str:
    return printable(text).translate(_ESCAPES)


def _entry(entry: object) -> str:
    text = _escaped(spelt(entry).replace("-", "−") if isinstance(entry, Number) else spelt(entry))
    return r"\quad " * entry.depth + text if isinstance(entry, Label) else text
