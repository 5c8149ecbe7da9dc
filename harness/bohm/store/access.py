"""Reading and writing a trace database while a study may be running on it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bohm.errors import BohmError
from bohm.store.files import Connection, create, opened


@contextmanager
def reading(path: str | Path) -> Iterator[Connection]:
    """A read-only connection that sees everything collected so far, also during a run."""
    path = Path(path)
    if not path.is_file():
        raise BohmError(f"There is no trace database at {path}. `bohm run`, `bohm import` or `bohm demo` makes one.")
    with opened(path, write=False) as connection:
        yield connection


@contextmanager
def writing(path: str | Path) -> Iterator[Connection]:
    """One transaction on the database, which is made if need be. An exception leaves it as it was."""
    path = Path(path)
    if not path.exists():
        create(path)
    with opened(path, write=True, patience=10) as connection:
        connection.begin()
        yield connection
        connection.commit()
