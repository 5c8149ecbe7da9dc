"""Reading a benchmark's rows one at a time, from the hub or from a copy. No downloaded script is ever run."""

import glob
import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bohm.errors import BohmError

RowFields = dict[str, Any]


@dataclass(frozen=True)
class Hub:
    """One split of a data set on the Hugging Face hub."""

    repository: str
    config: str | None = None
    split: str = "test"
    revision: str | None = None
    files: tuple[str, ...] = ()
    """JSON lines to read directly, for a repository whose own loader is a script."""


def read_rows(hub: Hub, path: Path | None) -> Iterator[RowFields]:
    try:
        if path and path.is_file():
            yield from _file_rows(str(path))
        elif hub.files:
            root = path or f"hf://datasets/{hub.repository}@{hub.revision or 'main'}"
            for name in hub.files:
                yield from _file_rows(f"{root}/{name}")
        else:
            source, revision = (str(path), None) if path else (hub.repository, hub.revision)
            yield from _streamed(source, hub.config, split=hub.split, revision=revision)
    except Exception as error:  # `datasets` passes on whatever its file systems and parsers raise
        cause = f"{type(error).__name__}: {str(error).strip()[:300]}"
        if path:
            raise BohmError(f"{path} cannot be read as a copy of {hub.repository} ({cause}).") from error
        advice = "Check the connection, or set `path` to a local copy."
        raise BohmError(f"{hub.repository} cannot be loaded from the hub ({cause}). {advice}") from error


def _streamed(*source: str | None, **options: object) -> Iterator[RowFields]:
    """Streaming fetches only one split, and one footer for the schema."""
    from datasets import config, load_dataset

    config.HF_UPDATE_DOWNLOAD_COUNTS = False  # or it would call home even to read a local file
    yield from load_dataset(*source, streaming=True, **options)


def _file_rows(file: str) -> Iterator[RowFields]:
    match file.lower().removesuffix(".gz").rpartition(".")[2]:
        case "parquet":
            return _streamed("parquet", data_files=glob.escape(file), split="train", batch_size=16)
        case "json":
            return _streamed("json", data_files=glob.escape(file), split="train")
    return _json_lines(file)


def _json_lines(file: str) -> Iterator[RowFields]:
    """Not through Arrow, which would guess one type for each column, and turn dates and long integers into others."""
    import fsspec

    with fsspec.open(file, "rt", compression="infer", encoding="utf-8-sig") as lines:
        for number, line in enumerate(lines, 1):
            try:
                if line.strip():
                    yield dict(json.loads(line))
            except (ValueError, TypeError):
                raise ValueError(f"line {number} is not a JSON object; give JSON lines or Parquet") from None
