"""What the logs of other harnesses share: samples with named scores, of which one is the outcome."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from bohm.errors import BohmError, choose
from bohm.ingest.answers.storing import outcome_store
from bohm.ingest.choices import with_scores
from bohm.ingest.sources import Source, Store, UnscoredError
from bohm.ingest.values import label
from bohm.tables.sql import scratch
from bohm.tables.staging import stage_values

Reducer = Callable[[list[float]], float | None]
_COLUMNS = {
    **dict.fromkeys(("benchmark", "problem", "context", "tool"), "VARCHAR"),
    "repeat": "INTEGER",
    "score": "DOUBLE",
}


@dataclass(frozen=True)
class ScoredSample:
    """One attempt at a problem."""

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
    written = ((label(sample.scores.get(name)), label(sample.place)) for sample in samples)
    with scratch() as connection:
        given = stage_values(connection, written, {"outcome": "VARCHAR", "place": "VARCHAR"})
        read = with_scores(connection, given, source, name, "place", raw=True)
        scores = connection.execute(f"SELECT score FROM {read.sql} ORDER BY row").fetchall()
    attempts: defaultdict[tuple[str, str], dict[int, float | None]] = defaultdict(dict)
    contexts = {}
    for sample, (score,) in zip(samples, scores, strict=True):
        tries = attempts[key := (options.benchmark or sample.benchmark, sample.problem)]
        if score is not None or sample.repeat not in tries:
            tries[sample.repeat] = score
        contexts[key] = label(sample.labels.get(context or ""))
    rows = (
        (*key, contexts[key], options.tool or model, repeat, score)
        for key, tries in attempts.items()
        for repeat, score in _reduced(tries, reducer, options.threshold).items()
    )
    with scratch() as connection:
        return outcome_store(source, stage_values(connection, rows, _COLUMNS), [f"passed is its score {name!r}"])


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
