"""What the logs of other harnesses share: samples with named scores, of which one is the outcome."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from bohm.errors import BohmError, suggest
from bohm.ingest.imported_outcomes import outcome_store
from bohm.ingest.sources import Source, Store, UnscoredError
from bohm.tables import spelling


@dataclass(frozen=True)
class Sample:
    """One attempt at a problem."""

    benchmark: str
    problem: str
    place: str  # where it stands, for messages
    scores: Mapping[str, object]
    labels: Mapping[str, object]  # what could serve as its context


def store_samples(source: Source, model: str, samples: Sequence[Sample]) -> Store:
    """Repeated attempts at a problem count as their mean. A problem with no score is unknown."""
    import pyarrow

    options = source.options
    for field in options.columns.keys() - {"passed", "context"}:
        raise BohmError(f"{source.path} takes --column passed=SCORE and context=FIELD, but not {field}.")
    if options.benchmark and len({sample.benchmark for sample in samples}) > 1:
        raise BohmError(f"--benchmark would join the several tasks of {source.path}. Import them apart.")
    score, label = _score_name(source, samples), options.columns.get("context")
    labels = list(dict.fromkeys(name for sample in samples for name in sample.labels))
    if label and label not in labels:
        raise BohmError(f"The samples of {source.path} have no field {label!r}. {suggest(label, labels)}")
    attempts = defaultdict(list)
    for sample in samples:
        attempts[sample.benchmark, sample.problem].append(sample)
    rows = [
        {
            "benchmark": options.benchmark or benchmark,
            "problem": problem,
            "context": None if (context := tries[0].labels.get(label or "")) is None else str(context),
            "tool": options.tool or model,
            "passed": _outcome(tries, score, options.threshold),
        }
        for (benchmark, problem), tries in attempts.items()
    ]
    return outcome_store(source, pyarrow.Table.from_pylist(rows), [f"passed is its score {score!r}"])


def _score_name(source: Source, samples: Sequence[Sample]) -> str:
    names = list(dict.fromkeys(name for sample in samples for name in sample.scores))
    chosen = source.options.columns.get("passed")
    if not names:
        raise UnscoredError(f"{source.path} has no scored samples. Score it, with its samples logged, and try again.")
    if chosen is None and len(names) > 1:
        raise BohmError(f"{source.path} has the scores {', '.join(names)}. Choose one with --column passed=SCORE.")
    if chosen is not None and chosen not in names:
        raise BohmError(f"{source.path} has no score {chosen!r}. {suggest(chosen, names)}")
    return chosen or names[0]


def _outcome(tries: Sequence[Sample], score: str, threshold: float | None) -> bool | None:
    values = [value for sample in tries if not math.isnan(value := _value(sample, score))]
    if not values:
        return None
    mean = fmean(values)
    if threshold is None and mean not in (0, 1):
        over = f" over {len(values)} attempts" if len(values) > 1 else ""
        raise BohmError(f"{tries[0].place}: {score} is {mean:g}{over}, Give --threshold.")
    return mean >= (1 if threshold is None else threshold)


def _value(sample: Sample, score: str) -> float:
    word = str(sample.scores.get(score)).strip().lower()
    for words, value in ((spelling.PASSED, 1), (spelling.FAILED, 0), (spelling.UNKNOWN, math.nan)):
        if word in words:
            return value
    try:
        return float(word)
    except ValueError:
        raise BohmError(f"{sample.place}: {score} is {word[:80]!r}, which is neither a pass nor a fail.") from None
