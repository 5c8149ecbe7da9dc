"""Reading a benchmark's rows through `datasets`, one at a time. No downloaded script is ever run."""

import glob
import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bohm.errors import BohmError


@dataclass(frozen=True)
class Hub:
    """One split of a data set on the Hugging Face hub."""

    repository: str
    config: str | None = None
    split: str = "test"
    revision: str | None = None
    files: tuple[str, ...] = ()
    """JSON lines to read directly, for a repository whose own loader is a script."""


def read_rows(hub: Hub, path: Path | None) -> Iterator[dict[str, Any]]:
    try:
        yield from _rows(hub, path)
    except Exception as error:  # `datasets` passes on whatever its file systems and parsers raise
        cause = f"{type(error).__name__}: {str(error).strip()[:300]}"
        if path:
            raise BohmError(f"{path} cannot be read as a copy of {hub.repository} ({cause}).") from error
        advice = "Check the connection, or set `path` to a local copy."
        raise BohmError(f"{hub.repository} cannot be loaded from the hub ({cause}). {advice}") from error


def _rows(hub: Hub, path: Path | None) -> Iterator[dict[str, Any]]:
    from datasets import config, load_dataset

    config.HF_UPDATE_DOWNLOAD_COUNTS = False  # or it would call home even to read a local file
    if path and path.is_file():
        yield from _file_rows(glob.escape(str(path)))
    elif hub.files:
        root = glob.escape(str(path)) if path else f"hf://datasets/{hub.repository}@{hub.revision or 'main'}"
        for name in hub.files:
            yield from _file_rows(f"{root}/{name}")
    else:
        # Streaming fetches only this split, and one footer for the schema.
        source, revision = (str(path), None) if path else (hub.repository, hub.revision)
        yield from load_dataset(source, hub.config, split=hub.split, revision=revision, streaming=True)


def _file_rows(file: str) -> Iterator[dict[str, Any]]:
    from datasets import load_dataset

    def stream(builder: str, **options: object) -> Any:
        return load_dataset(builder, data_files=file, split="train", streaming=True, **options)

    ending = file.lower().removesuffix(".gz").rpartition(".")[2]
    if ending == "parquet":
        yield from stream("parquet", batch_size=16)
    elif ending == "json":
        yield from stream("json")
    else:
        # As text, since Arrow would guess one type for each column, and turn dates and long integers into others.
        for number, line in enumerate(stream("text", chunksize=2**20), 1):
            if line["text"].strip():
                yield _parsed(line["text"], number)


def _parsed(line: str, number: int) -> dict[str, Any]:
    try:
        return dict(json.loads(line.encode()))
    except (ValueError, TypeError):
        raise ValueError(f"line {number} is not a JSON object; the file must be JSON lines or Parquet") from None
