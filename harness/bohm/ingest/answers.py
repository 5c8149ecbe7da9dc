"""Recorded outcomes of tools, which are no routes, on their way into the view `answers`."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from statistics import fmean

from bohm.errors import BohmError, choose
from bohm.ingest.sources import DEFAULT_STUDY, Added, Source, Store, UnscoredError, refuse_cells_of_runs
from bohm.ingest.values import label
from bohm.tables import read_table
from bohm.tables.sql import Connection, literal
from bohm.tables.staging import Rows, stage_values

Reducer = Callable[[list[float]], float | None]
_COLUMNS = dict.fromkeys(("benchmark", "problem", "context", "tool"), "VARCHAR")
_COLUMNS |= {"repeat": "INTEGER", "score": "DOUBLE"}


@dataclass(frozen=True)
class ScoredSample:
    """One attempt at a problem in another harness's log. One of its named scores is the outcome."""

    benchmark: str
    problem: str
    place: str  # where it stands, for messages
    scores: Mapping[str, object]
    labels: Mapping[str, object]  # what could serve as its context
    repeat: int = 0


def store_samples(source: Source, model: str, samples: Sequence[ScoredSample], reducer: Reducer | None = None) -> Store:
    """Attempts at a problem are its repeats, unless a `reducer`, or a threshold on their mean, makes them one."""
    options, context = source.options, source.options.columns.get("context")
    for field in options.columns.keys() - {"passed", "context"}:
        raise BohmError(f"{source.path} takes --column passed=SCORE and context=FIELD, but not {field}.")
    if options.benchmark and len({sample.benchmark for sample in samples}) > 1:
        raise BohmError(f"--benchmark would join the several tasks of {source.path}. Import them apart.")
    if context:
        choose(context, dict.fromkeys(key for sample in samples for key in sample.labels), "field", source.path, "")
    name = score_name(source, samples)
    written = read_table([{"row": row, "score": label(one.scores.get(name))} for row, one in enumerate(samples)])
    table = replace(written, name=source.name, columns=["", name], locate=lambda row: samples[row].place)
    scores = table.scores(name, any_scale=options.threshold is not None)
    attempts: defaultdict[tuple[str, str], dict[int, float | None]] = defaultdict(dict)
    contexts = {}
    for sample, score in zip(samples, scores, strict=True):
        tries = attempts[key := (options.benchmark or sample.benchmark, sample.problem)]
        if score is not None or sample.repeat not in tries:
            tries[sample.repeat] = score
        contexts[key] = label(sample.labels.get(context or ""))
    rows = (
        (*key, contexts[key], options.tool or model, repeat, score)
        for key, tries in attempts.items()
        for repeat, score in _reduced(tries, reducer, options.threshold).items()
    )
    return outcome_store(source, stage_values(table.connection, rows, _COLUMNS), [f"passed is its score {name!r}"])


def score_name(source: Source, samples: Sequence[ScoredSample]) -> str:
    names = dict.fromkeys(name for sample in samples for name in sample.scores)
    if not names:
        raise UnscoredError(f"{source.path} has no scored samples. Score it, with its samples logged, and try again.")
    return choose(source.options.columns.get("passed"), names, "score", source.path, "--column passed=SCORE")


def _reduced(
    tries: dict[int, float | None], reducer: Reducer | None, threshold: float | None
) -> dict[int, float | None]:
    if reducer is None and threshold is None:
        return tries
    known = [score for score in tries.values() if score is not None]
    score = (reducer or fmean)(known) if known else None
    return {0: score if score is None or threshold is None else float(score >= threshold)}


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
