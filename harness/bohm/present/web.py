"""Tables as HTML. It is plain enough for a notebook, and has the classes and attributes that the report styles."""

from collections.abc import Callable, Iterable, Sequence
from html import escape

from bohm.present.content import Content, Finding, Shades, quantity_of, spelt
from bohm.present.figures import as_svg
from bohm.present.figures.rows import shade
from bohm.present.terms import Mark, Term
from bohm.present.text import printable
from bohm.present.values import Label, Quantity, Subject, Value

Linker = Callable[[Subject], str | None]


def as_html(table: Content, explanations: Sequence[str]) -> str:
    heading = f"<p><b>{_text(table.title)}</b>{marks_html(table.marks)}</p>" if table.heading else ""
    figure = None if isinstance(table.chart, Shades) else as_svg(table)
    grid = "" if table.is_only_drawn else grid_html(table)
    notes = "".join(f"<p><small>{_text(line)}</small></p>" for line in (*table.notes, *explanations))
    return heading + findings_html(table.findings) + grid + (figure or "") + notes


def marks_html(marks: Iterable[Mark]) -> str:
    return "".join(
        f'<abbr title="{_text(mark.name)}">{_text(mark.sign)}</abbr>'
        if mark.sign
        else f' <mark title="{_text(mark.meaning)}">{_text(mark.name)}</mark>'
        for mark in marks
    )


def findings_html(findings: Sequence[Finding], link: Linker = lambda _: None) -> str:
    def item(finding: Finding) -> str:
        address = link(finding.about) if finding.about else None
        words = "See its routes" if finding.about and finding.about.tools else "See why"
        more = f' <a href="{escape(address)}">{words}</a>' if address else ""
        return f'<li class="{finding.tone}">{_text(finding.sentence)}{more}</li>'

    return f'<ul class="findings">{"".join(map(item, findings))}</ul>' if findings else ""


def grid_html(table: Content, link: Linker = lambda _: None) -> str:
    if not table.columns:
        return ""
    aligns = [' class="n"' if table.is_numeric(index) else "" for index in range(len(table.columns))]
    head = "".join(
        f'<th scope="col"{align}>{_head(name)}</th>' for name, align in zip(table.columns, aligns, strict=True)
    )

    def entry_html(index: int, entry: object) -> str:
        attributes = aligns[index] + _style(table, entry)
        if (number := quantity_of(entry).known) is not None:
            attributes += f' data-sort="{number:.10g}"'
        inner = _entry(entry, link)
        return f"<td{attributes}>{inner}</td>" if index else f'<th scope="row"{attributes}>{inner}</th>'

    body = "".join(f"<tr>{''.join(entry_html(*each) for each in enumerate(row))}</tr>" for row in table.rows)
    kind = ' class="map"' if isinstance(table.chart, Shades) else ""
    return f"<table{kind}><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"


def _text(text: str) -> str:
    return escape(printable(text))


def _name(text: str) -> str:
    """A long name may fold after its punctuation, rather than in the middle of a word."""
    return _text(text).replace("/", "/<wbr>").replace("_", "_<wbr>")


def _head(name: str) -> str:
    return f'<abbr title="{_text(name.meaning)}">{_name(name)}</abbr>' if isinstance(name, Term) else _name(spelt(name))


def _style(table: Content, entry: object) -> str:
    if isinstance(table.chart, Shades) and (shaded := shade(entry, table.chart)):
        return f' style="background:{shaded[0]}{round(255 * shaded[1]):02x}"'
    if isinstance(entry, Label):
        return f' style="text-align:left;padding-left:{entry.depth + 0.5}em"'
    return ""


def _entry(entry: object, link: Linker) -> str:
    if isinstance(entry, Mark):
        return marks_html([entry])
    if not isinstance(entry, Value):
        return _name(spelt(entry))
    html = _text(entry.text) if isinstance(entry, Quantity) else _name(entry.text)
    if entry.about and (address := link(entry.about)):
        html = f'<a href="{escape(address)}">{html}</a>'
    aside = f" <small>{_text(text)}</small>" if (text := entry.aside) else ""
    signs, names = ([mark for mark in entry.marks if bool(mark.sign) is is_sign] for is_sign in (True, False))
    return html + marks_html(signs) + aside + marks_html(names) if entry.marks else html + aside
