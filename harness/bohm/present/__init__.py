"""Results for people. A `Table` holds findings and typed values, and whatever it holds stays text in every form.

`values`, `terms` and `content` say what can be shown. `terminal`, `web`, `figures`, `spreadsheet` and `latex` give it
form.
"""

from bohm.present.content import Branches, Dots, Finding, Lines, Scatter, Shades
from bohm.present.result import Result, Table
from bohm.present.spreadsheet import spreadsheet_text
from bohm.present.terminal import progress_bar, tracked
from bohm.present.terms import ESTIMATED, INCOMPLETE, INVALID_PICKS, MODEL_CHANGED, SIMULATED, UNTRIED, Mark, Term
from bohm.present.text import MISSING, counted, listed, printable
from bohm.present.values import Count, Label, Money, Points, PValue, Quantity, Rate, Seconds, Signed, Subject

__all__ = [
    "ESTIMATED",
    "INCOMPLETE",
    "INVALID_PICKS",
    "MISSING",
    "MODEL_CHANGED",
    "SIMULATED",
    "UNTRIED",
    "Branches",
    "Count",
    "Dots",
    "Finding",
    "Label",
    "Lines",
    "Mark",
    "Money",
    "PValue",
    "Points",
    "Quantity",
    "Rate",
    "Result",
    "Scatter",
    "Seconds",
    "Shades",
    "Signed",
    "Subject",
    "Table",
    "Term",
    "counted",
    "listed",
    "printable",
    "progress_bar",
    "spreadsheet_text",
    "tracked",
]
