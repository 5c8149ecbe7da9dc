"""Tables as HTML, for a notebook and for the report."""

from collections.abc import Iterable
from html import escape

from bohm.present.content import Content, spelt
from bohm.present.text import printable


def as_html(table: Content) -> str:
    def line(tag: str, entries: Iterable[object]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(spelt(entry))}</{tag}>" for entry in entries) + "</tr>"

    def paragraphs(lines: Iterable[object]) -> str:
        return "".join(f"<p>{escape(printable(str(line)))}</p>" for line in lines)

    body = "".join(line("td", row) for row in table.rows)
    grid = f"<table>{line('th', table.columns)}{body}</table>" if table.columns else ""
    heading = f"<p><b>{escape(printable(table.heading))}</b></p>" if table.heading else ""
    return heading + paragraphs(table.findings) + grid + paragraphs([*table.notes, *table.explanations()])
