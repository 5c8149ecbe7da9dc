"""The one way to put a file in place. It appears whole or not at all, and never over someone else's."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from bohm.errors import BohmError
from bohm.identity import digest


def cache_folder(name: str) -> Path:
    """Where things that can be made again are kept."""
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "bohm", name).absolute()
    folder.mkdir(parents=True, exist_ok=True)
    return folder


@contextmanager
def creating(path: Path) -> Iterator[Path]:
    """A draft that becomes `path` at the end of the block. Raises FileExistsError if someone else got there first."""
    with _draft_of(path) as draft:
        yield draft
        _sync(draft)
        try:
            os.link(draft, path)  # unlike a rename, it cannot replace a file
        except OSError:  # or a file system with no links, such as a mounted cloud drive
            if path.exists():
                raise FileExistsError(path) from None
            draft.rename(path)


@contextmanager
def replacing(path: Path, *, force: bool = False) -> Iterator[Path]:
    """A draft that becomes `path` at the end of the block, in place of what bohm wrote there before."""
    check_replaceable(path, force=force)
    with _draft_of(path) as draft:
        yield draft
        _sync(draft)
        draft.replace(path)
    with suppress(OSError):  # without a receipt, the next write asks for --force
        _receipt(path).write_text(_contents(path))


def check_replaceable(path: Path, *, force: bool = False) -> None:
    """Refuse a path that holds anything but what bohm last wrote there. Call it early to spare long work."""
    if path.exists() and not path.is_file():
        raise BohmError(f"{path} is a folder or a device. Name a file.")
    if force or not path.exists() or not path.stat().st_size:
        return
    with suppress(OSError):
        if _receipt(path).read_text() == _contents(path):
            return
    raise BohmError(
        f"{path} is there already, and is not known to be as this version of bohm wrote it. "
        "Name another file, or give --force (force=True in Python) to replace it."
    )


def _receipt(path: Path) -> Path:
    return cache_folder("written") / digest(os.fsencode(path.resolve()).hex())


def _contents(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def _draft_of(path: Path) -> Iterator[Path]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=path.parent, prefix=".bohm-") as folder:
        yield Path(folder, "draft").absolute()


def _sync(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())
