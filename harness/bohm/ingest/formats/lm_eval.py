"""Logs of lm-eval: `samples_TASK_TIME.jsonl` files, beside the `NAME_TIME.json` of results that names the model."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from bohm.errors import BohmError
from bohm.ingest.answers import ScoredSample, store_samples
from bohm.ingest.sources import Document, LogFormat, Source, Store, UnscoredError
from bohm.ingest.values import dig
from bohm.tables.reading import file_type

_NAME = re.compile(r"(?:samples_)?(.*)_(\d{4}-\d\d-\d\dT[\d.-]*\d)\.jsonl?(?:\.gz)?")


def _recognises(_: Source, document: Document) -> bool:
    return _is_results(document) or ("doc_id" in document and isinstance(document["doc"], dict))


def _is_results(document: Document) -> bool:
    has_mark = not document.keys().isdisjoint(("model_name", "n-shot", "versions", "configs"))
    return has_mark and isinstance(document.get("results"), dict)


def _parts(path: Path) -> tuple[str, str | None]:
    """The task and the time in a file's name."""
    return (match[1], match[2]) if (match := _NAME.fullmatch(path.name)) else (path.stem, None)


def _read(source: Source) -> Store:
    path, (_, time) = source.path, _parts(source.path)
    run = [replace(source, given=file) for file in sorted(path.parent.iterdir()) if time and _parts(file)[1] == time]
    if _is_results(results := source.first_document()):
        files = [file for file in run if file_type(file.path) == "jsonl"]
        if not files:
            raise UnscoredError(f"{path} has totals only, and no samples beside it. Run lm-eval with --log_samples.")
    else:
        files, results = [source], next((file.first_document() for file in run if file_type(file.path) == "json"), {})
    if not (model := source.options.tool or results.get("model_name")):
        raise BohmError(f"No results file beside {path} names its model. Put that run's there, or give --tool NAME.")
    return store_samples(source, str(model), [sample for file in files for sample in _samples(file, results)])


def _samples(file: Source, results: Document) -> Iterator[ScoredSample]:
    """A task with several filters has a row for each, so a score is named by both, as in lm-eval's own results."""
    task, _ = _parts(file.path)
    rows = list(file.read_each("a sample of lm-eval", lambda row, _: [(row.get("filter"), _sample(task, row))]))
    # Older versions name no filter, but write them in the order of the results.
    totals = dig(results, f"results.{task}") or {}
    filters = list(dict.fromkeys(key.partition(",")[2] for key in totals if "," in key))
    most, seen = max(Counter(sample.problem for _, sample in rows).values(), default=0), Counter[str]()
    filters = filters if len(filters) == most else [f"filter{number + 1}" for number in range(most)]
    for name, sample in rows:
        name = name or ("none" if most == 1 else filters[seen[sample.problem]])
        seen[sample.problem] += 1
        suffix = "" if name == "none" else f",{name}"
        yield replace(sample, scores={metric + suffix: value for metric, value in sample.scores.items()})


def _sample(task: str, row: Document) -> ScoredSample:
    # Older versions do not list the metrics, which are the only numbers beside the id.
    numbers = (key for key in row if key not in ("doc_id", "target") and type(row[key]) in (int, float, bool))
    scores = {name: row[name] for name in row.get("metrics") or numbers}
    labels = {key: value for key, value in row["doc"].items() if len(str(value)) < 200}
    return ScoredSample(task, str(row["doc_id"]), f"doc {row['doc_id']} of {task}", scores, labels)


FORMAT = LogFormat("lm-eval", _recognises, _read)
