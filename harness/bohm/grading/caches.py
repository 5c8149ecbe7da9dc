"""Where things that can be made again are kept."""

import os
from pathlib import Path


def cache_folder(name: str) -> Path:
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "bohm", name).absolute()
    folder.mkdir(parents=True, exist_ok=True)
    return folder
