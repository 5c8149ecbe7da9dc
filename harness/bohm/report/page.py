"""From contents to HTML. Every value is escaped, and the page may load nothing and run only its own script."""

import gzip
import hashlib
import re
from base64 import b64encode
from importlib import metadata, resources
from typing import Any

import jinja2
import orjson
from markupsafe import Markup

from bohm.analysis import Cell, Verdict, views, wording
from bohm.present import MISSING, Table, printable
from bohm.report.contents import Contents

_TONES = {Verdict.BEATS_BEST: "good", Verdict.GOOD: "good", Verdict.BEHIND_BEST: "bad", Verdict.HARMFUL: "bad"}
_FIGURES = re.compile(r"[+\-<>]?\d[\d.,]*(%| s| of [\d,]+| \(.*\))?( !)?|0, untried")


def _base64(data: bytes) -> str:
    return b64encode(data).decode()


def _shown(value: object) -> object:
    return MISSING if value is None else value if isinstance(value, Markup) else printable(str(value))


def _figure_columns(table: Table) -> list[bool]:
    """Which columns hold numbers, with or without their units and intervals."""
    columns = zip(*table.rows, strict=True)
    return [all(value is None or _FIGURES.fullmatch(str(value)) for value in column) for column in columns]


def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        finalize=_shown,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "counted": wording.counted,
        "tone": lambda verdict: _TONES.get(verdict, "plain"),
        "figure_columns": _figure_columns,
        "data_url": lambda svg: Markup(f"data:image/svg+xml;base64,{_base64(svg.encode())}"),
    }
    return environment


def render(contents: Contents, db_name: str, routes: dict[str, Any]) -> str:
    def anchor(cell: Cell | None) -> str | None:
        return anchors.get(id(cell))

    anchors = {id(section.cell): f"cell-{section.number}" for section in contents.sections}
    folder = resources.files(__package__) / "templates"
    style, script = ((folder / name).read_text("utf-8") for name in ("report.css", "report.js"))
    downloads = {name: {"csv": t.to_csv(), "tex": t.to_latex()} for name, t in contents.catalogue.tables.items()}
    environment = _environment()
    environment.globals["anchor"] = anchor
    return environment.get_template("page.html").render(
        contents=contents,
        replay=contents.replay,
        db_name=db_name,
        real_note=views.REAL,
        version=metadata.version("bohm-harness"),
        style=Markup(style),
        script=Markup(script),
        script_hash=_base64(hashlib.sha256(script.encode()).digest()),
        # Compressed, it is several times smaller, and the browser does not read it until it is needed.
        data=Markup(_base64(gzip.compress(orjson.dumps(routes | {"downloads": downloads}), 6, mtime=0))),
    )
