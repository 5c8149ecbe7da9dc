"""The errors that users are meant to see."""

from collections.abc import Iterable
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
