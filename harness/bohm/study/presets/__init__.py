"""`bohm init`: commented study files to start from."""

from importlib import resources
from pathlib import Path

from bohm.errors import BohmError, suggest
from bohm.files import creating

PRESETS = ("starter", "agent", "paper", "local")


def init(path: str | Path = "study.toml", preset: str = "starter") -> Path:
    """Write a study file. An existing file is never replaced."""
    if preset not in PRESETS:
        raise BohmError(f"There is no preset {preset!r}. {suggest(preset, PRESETS)}")
    path = Path(path).expanduser()
    try:
        with creating(path) as draft:
            draft.write_bytes((resources.files(__package__) / f"{preset}.toml").read_bytes())
    except FileExistsError:
        raise BohmError(f"{path} is there already. Name another file, as in: bohm init other.toml") from None
    return path
