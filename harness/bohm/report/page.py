"""From contents to HTML. Every value is escaped, and the page may load nothing and run only its own script."""

import gzip
import hashlib
from base64 import b64encode
from importlib import metadata, resources
from typing import Any

import jinja2
import orjson
from markupsafe import Markup

from bohm.present import SIMULATED, counted, printable, web
from bohm.report.contents import Contents


def render(contents: Contents, db_name: str, routes: dict[str, Any]) -> str:
    folder = resources.files(__package__) / "templates"
    page, style, script = ((folder / name).read_text("utf-8") for name in ("page.html", "report.css", "report.js"))
    environment = jinja2.Environment(
        autoescape=True,
        finalize=lambda value: value if isinstance(value, Markup) else printable(str(value)),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "counted": counted,
        "marks": lambda marks: Markup(web.marks_html(marks)),
        "findings": lambda findings, link: Markup(web.findings_html(findings, link)),
        "grid": lambda table, link: Markup(web.grid_html(table, link)),
    }
    return environment.from_string(page).render(
        contents=contents,
        SIMULATED=SIMULATED,
        db_name=db_name,
        version=metadata.version("bohm-harness"),
        style=Markup(style),
        script=Markup(script),
        script_hash=b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        # Compressed, it is several times smaller, and the browser does not read it until it is needed.
        data=Markup(b64encode(gzip.compress(orjson.dumps(routes | {"files": contents.files}), 4, mtime=0)).decode()),
    )
