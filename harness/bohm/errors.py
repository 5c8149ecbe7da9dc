"""The errors that users are meant to see."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches


class BohmError(Exception):
    """An expected failure. Its message names the cause and the next step, so it is shown without a traceback."""


def suggest(given: str, known: Iterable[str]) -> str:
    """A sentence that points from a wrong name to the right one, or else lists the choices."""
    names = {name.casefold(): name for name in known}
    if close := get_close_matches(given.casefold(), names, n=1):
        return f"Did you mean {names[close[0]]!r}?"
    if not names:
        return "There are none yet."
    return f"Choose from: {', '.join(list(names.values())[:30])}{', …' if len(names) > 30 else ''}."


def choose(given: str | None, names: Collection[str], what: str, where: object, how: str) -> str:
    """The given name, or else the only one. `where` holds the names, each is a `what`, and `how` gives one.

    >>> choose(None, ["pilot"], "study", "runs.duckdb", "--study NAME")
    'pilot'
    """
    if given is None and len(names) != 1:
        raise BohmError(f"{where} has more than one {what}: {', '.join(names)}. Choose one with {how}.")
    if given is not None and given not in names:
        raise BohmError(f"{where} has no {what} {given!r}. {suggest(given, names)}")
    return next(iter(names)) if given is None else given
