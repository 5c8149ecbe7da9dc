"""Adding recorded outcomes of tools to a trace database, each once."""

from collections.abc import Sequence
from functools import partial

from bohm.errors import BohmError
from bohm.ingest.sources import DEFAULT_STUDY, Added, Source, Store, refuse_cells_of_runs
from bohm.tables.sql import Connection, literal
from bohm.tables.staging import Rows


def outcome_store(source: Source, rows: Rows, notes: Sequence[str] = ()) -> Store:
    """The rows have benchmark, problem, context, tool, repeat and score."""
    if source.options.hierarchy is not None:
        notes = [*notes, "it holds no routes, so the hierarchy is not stored. Give it to `bohm attribute`"]
    return partial(_store, source, rows, notes)


def _store(source: Source, rows: Rows, notes: Sequence[str], connection: Connection) -> Added:
    study = literal(source.options.study or DEFAULT_STUDY)
    connection.execute(f"""CREATE OR REPLACE TEMP TABLE outcomes AS
        SELECT left(md5(to_json([{study}, benchmark, problem, tool])), 16) || if(repeat > 0, '.' || repeat, '')
               AS outcome_id, {study} AS study, benchmark, problem, min(context::VARCHAR) AS context, tool, repeat,
               max(score::DOUBLE) AS score, max(score::DOUBLE) = 1 AS passed
        FROM {rows.sql} GROUP BY benchmark, problem, tool, repeat""")
    at_stake = "(study, benchmark) IN (SELECT DISTINCT (study, benchmark) FROM outcomes)"
    refuse_cells_of_runs(connection, source.name, at_stake)
    refuse_changed_outcomes(connection, source.name, "outcomes")
    [(new,)] = connection.execute("""INSERT INTO outcome_log BY NAME
        SELECT *, now() AS time FROM outcomes o
        ANTI JOIN outcome_log l
        ON o.outcome_id = l.outcome_id AND (o.passed IS NULL OR l.passed IS NOT NULL)""").fetchall()
    [(found, known)] = connection.execute("SELECT count(*), count(passed) FROM outcomes").fetchall()
    return Added("outcomes", found, new, found - known, notes)


def refuse_changed_outcomes(connection: Connection, source: str, incoming: str) -> None:
    changed = f"""SELECT o.tool, o.benchmark, o.problem FROM {incoming} o JOIN outcome_log l USING (outcome_id)
        WHERE coalesce(o.score, o.passed::DOUBLE) <> coalesce(l.score, l.passed::DOUBLE) ORDER BY ALL LIMIT 1"""
    for tool, benchmark, problem in connection.execute(changed).fetchall():
        raise BohmError(
            f"{source} has another outcome for {tool!r} on problem {problem!r} of {benchmark!r} than is stored. "
            "If it is another run or setting, keep it apart with --tool, --benchmark or --study."
        )
