"""Logs of lm-eval: `samples_TASK_TIME.jsonl` files, beside the `results_TIME.json` that names the model."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from bohm.errors import BohmError
from bohm.ingest.imported_samples import Sample, store_samples
from bohm.ingest.sources import Format, Source, Store, UnscoredError

_OPENING = re.compile(rb'\{\s*("doc_id"\s*:\s*\d+\s*,\s*"doc"|"results")\s*:\s*\{')
_NAME = re.compile(r"(?:samples_|results)(.*)_(\d{4}-\d\d-\d\dT[\d.-]+)")


def _recognises(source: Source) -> bool:
    return bool(_OPENING.match(source.json_opening))


def _parts(path: Path) -> tuple[str, str | None]:
    """The task and the time in a file's name."""
    return (match[1], match[2]) if (match := _NAME.fullmatch(path.stem)) else (path.stem, None)


def _read(source: Source) -> Store:
    path = source.path
    _, time = _parts(path)
    if path.suffix.lower() == ".json":
        results, files = path, [file for file in sorted(path.parent.glob("samples_*.jsonl")) if _parts(file)[1] == time]
        if not files:
            raise UnscoredError(f"{path} has totals only, and no samples beside it. Run lm-eval with --log_samples.")
    else:
        results, files = path.with_name(f"results_{time}.json"), [path]
    samples = [sample for file in files for sample in _samples(file)]
    return store_samples(source, source.options.tool or _model(path, results), samples)


def _model(path: Path, results: Path) -> str:
    with suppress(FileNotFoundError, ValueError):
        if model := json.loads(results.read_bytes()).get("model_name"):
            return str(model)
    raise BohmError(f"No results file beside {path} names its model. Put that run's there, or give --tool NAME.")


def _samples(path: Path) -> Iterator[Sample]:
    task, _ = _parts(path)
    with path.open("rb") as lines:
        for number, line in enumerate(lines, 1):
            if line.strip():
                try:
                    yield _sample(task, f"{path}, line {number}", json.loads(line))
                except (ValueError, LookupError, TypeError, AttributeError) as error:
                    raise BohmError(f"{path}, line {number}: not a sample of lm-eval ({error!r}).") from None


def _sample(task: str, place: str, row: dict[str, Any]) -> Sample:
    """A task with several filters has a row for each, so a score is named by both, as in lm-eval's own results."""
    suffix = "" if row.get("filter", "none") == "none" else f",{row['filter']}"
    # Older versions do not list the metrics, which are the only numbers beside the id.
    metrics = row.get("metrics") or [
        key for key in row if key not in ("doc_id", "target") and type(row[key]) in (int, float, bool)
    ]
    labels = {key: value for key, value in row["doc"].items() if len(str(value)) < 200}
    return Sample(task, str(row["doc_id"]), place, {name + suffix: row[name] for name in metrics}, labels)


FORMAT = Format("lm-eval", _recognises, _read, in_folders=True)
