"""Logs of Inspect AI: a `.eval` archive, or one JSON document."""

import json
import re
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bohm.errors import BohmError
from bohm.ingest.imported_samples import Sample, store_samples
from bohm.ingest.sources import Format, Source, Store

_GRADES = {"C": 1, "P": 0.5, "I": 0, "N": 0}  # correct, partial, incorrect, no answer
_OPENING = re.compile(rb'\{.*"eval"\s*:\s*\{.*"(run_id|task_id|dataset)"\s*:', re.DOTALL)


def _recognises(source: Source) -> bool:
    ending = source.path.suffix.lower()
    return ending == ".eval" or (ending == ".json" and bool(_OPENING.match(source.json_opening)))


def _read(source: Source) -> Store:
    # Scores may be NaN, which only the standard library's parser takes.
    path = source.path
    try:
        log = _read_archive(path) if path.suffix.lower() == ".eval" else json.loads(path.read_bytes())
        task, model = log["eval"]["task"], log["eval"]["model"]
        samples = [_sample(path, task, sample) for sample in log.get("samples") or ()]
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise BohmError(f"{path} is not a whole Inspect log ({type(error).__name__}: {error}).") from None
    return store_samples(source, str(model), samples)


def _read_archive(path: Path) -> dict[str, Any]:
    """Only the summaries are read: they have the scores, and the transcripts can run to gigabytes."""
    if sys.version_info >= (3, 14):
        import zipfile

        from compression.zstd import ZstdError
    else:
        from backports.zstd import ZstdError, zipfile

    try:
        with zipfile.ZipFile(path) as archive:
            names = set(archive.namelist())
            header = json.loads(archive.read("header.json" if "header.json" in names else "_journal/start.json"))
            # A run that was cut short has only the journal.
            parts = [name for name in dict.fromkeys(archive.namelist()) if name.startswith("_journal/summaries/")]
            parts = ["summaries.json"] if "summaries.json" in names else parts
            summaries = (summary for part in parts for summary in json.loads(archive.read(part)))
            latest = {(summary["id"], summary["epoch"]): summary for summary in summaries}
    except (zipfile.BadZipFile, zlib.error, ZstdError, EOFError) as error:
        raise ValueError(error) from None
    return {"eval": header["eval"], "samples": list(latest.values())}


def _sample(path: Path, task: str, sample: dict[str, Any]) -> Sample:
    # An error or an invalidated sample says nothing about the model.
    scores = {} if sample.get("error") or sample.get("invalidation") else dict(_scores(sample.get("scores") or {}))
    return Sample(str(task), str(sample["id"]), f"{path}, sample {sample['id']}", scores, sample.get("metadata") or {})


def _scores(scores: dict[str, Any]) -> Iterator[tuple[str, object]]:
    for scorer, score in scores.items():
        value = score["value"]
        named = {f"{scorer}.{key}": value[key] for key in value} if isinstance(value, dict) else {scorer: value}
        yield from ((name, _GRADES.get(str(value), value)) for name, value in named.items())


FORMAT = Format("inspect", _recognises, _read, in_folders=True)
