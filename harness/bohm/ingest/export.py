"""`bohm export`: the route log of a trace database, with no problem text."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import duckdb

from bohm.errors import BohmError, choose
from bohm.files import replacing
from bohm.ingest.outcomes import is_database
from bohm.present import Result, Table, spreadsheet_text
from bohm.store.access import reading
from bohm.tables.reading import file_type
from bohm.tables.sql import Connection, literal

_FORMATS = {"csv": "csv", "tsv": "csv, DELIMITER '\t'", "parquet": "parquet, COMPRESSION zstd"}
_FORMATS |= {"jsonl": "json", "ndjson": "json", "json": "json, ARRAY true"}
_TEXTS = ("study", "driver", "benchmark", "problem", "kind", "menu", "tool", "route_id", "context", "status", "session")

# A cell's hierarchy stands on its first row only.
_ROUTES = """
SELECT r.study, r.driver, r.benchmark, problem, kind, menu, tool, passed, route_id, r.time, context, status, verdict,
       prompt_tokens, completion_tokens, cost::DOUBLE AS cost, latency, r.simulated,
       coalesce(in_order, false) AS in_order,
       if(row_number() OVER (PARTITION BY config_id ORDER BY {order}) = 1, hierarchy::VARCHAR, NULL) AS hierarchy,
       score, repeat, propensity, session, coalesce(steps, if(is_agent, '[]'::JSON, NULL)) AS steps
FROM routes r JOIN cell_settings USING (config_id)
LEFT JOIN (
    SELECT config_id, route_id, to_json(list(struct_pack(
        agents := coalesce(agents, list_filter([agent], lambda name: name NOTNULL)), tool, player, error,
        prompt_tokens, completion_tokens, cost, latency, time) ORDER BY step)) AS steps
    FROM step_history GROUP BY ALL
) USING (config_id, route_id)
WHERE {chosen} ORDER BY r.study, r.driver, r.benchmark, {order}
"""
_ORDER = "sequence, problem, repeat, kind, len(menu), list_sort(menu), route_id"
# Names that `|` cannot join, or that would read as a list, are written as a JSON list.
_JOINED_MENU = r"""if(contains(array_to_string(menu, ''), '|') OR starts_with(menu[1], '[') OR menu = [],
                      to_json(menu)::VARCHAR, array_to_string(menu, '|'))"""

log = logging.getLogger(__name__)


@dataclass(frozen=True, repr=False)
class Exported(Result):
    path: Path
    routes: int

    def tables(self) -> Sequence[Table]:
        return [Table("", ("file", "routes"), [(self.path, self.routes)])]

    def to_json(self) -> object:
        return {"path": str(self.path), "routes": self.routes}


def export_routes(db: str | Path, output: str | Path, *, study: str | None = None, force: bool = False) -> Exported:
    """Write the current routes of one study, or of all, as CSV, TSV, Parquet or JSON lines (by the file's ending).

    The file appears whole or not at all, and importing it gives the same routes, steps, hierarchy and attribution.
    It replaces a file that bohm did not write only with `force`, and never a database.
    """
    output = Path(output).expanduser()
    if (kind := file_type(output)) not in _FORMATS or output.name.lower().endswith(".parquet.gz"):
        raise BohmError(f"Cannot tell what to write to {output}. End its name in .csv, .tsv, .parquet or .jsonl.")
    if output.is_dir() or is_database(output):
        raise BohmError(f"{output} is a folder or a database. Name another file.")
    with reading(db) as connection:
        query = _ROUTES.format(order=_ORDER, chosen=_choose(connection, db, study))
        if kind in ("csv", "tsv"):
            query = _for_spreadsheets(connection, query)
        options = _FORMATS[kind] + (", COMPRESSION gzip" if output.suffix.lower() == ".gz" else "")
        with replacing(output, force=force) as draft:
            try:
                [(count,)] = connection.execute(f"COPY ({query}) TO {literal(draft)} (FORMAT {options})").fetchall()
            except duckdb.IOException as error:
                raise BohmError(f"Cannot write {output}: {error}") from None
            if not count:
                raise BohmError(f"{db} holds no routes to export. `bohm query` can write its other tables as CSV.")
    return Exported(output, count)


def _choose(connection: Connection, db: str | Path, study: str | None) -> str:
    cells = connection.execute("SELECT study, bool_or(coalitions = 'sampled') FROM cell_settings GROUP BY 1 ORDER BY 1")
    studies = dict(cells.fetchall())
    if study is not None:
        choose(study, studies, "study", db, "--study NAME")
    for name in (name for name, is_sampled in studies.items() if is_sampled and study in (None, name)):
        log.warning("A route log cannot hold the sampled Shapley estimates of %r. Share the database for those.", name)
    return "true" if study is None else f"r.study = {literal(study)}"


def _for_spreadsheets(connection: Connection, query: str) -> str:
    connection.create_function("spreadsheet_text", spreadsheet_text, ["VARCHAR"], "VARCHAR")
    # No formula starts with a letter or a digit, which spares nearly every cell the call into Python.
    safe = ", ".join(
        f"if(regexp_matches({name}, '^[^[:alnum:]]'), spreadsheet_text({name}), {name}) AS {name}" for name in _TEXTS
    )
    return f"SELECT * REPLACE ({safe}) FROM (SELECT * REPLACE ({_JOINED_MENU} AS menu) FROM ({query}))"
