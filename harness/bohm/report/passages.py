"""The text that a report quotes: each passage once, and all within one budget."""

from bohm.present import printable

MOST_BYTES = 2_500_000
LONGEST_BYTES = 4_000


class Passages:
    def __init__(self) -> None:
        self._places: dict[str, int] = {}

    def place(self, text: str | None) -> int | None:
        """Where it will stand in `cut`."""
        return self._places.setdefault(text, len(self._places)) if text else None

    def cut(self) -> list[str]:
        encoded, longest = [printable(text).encode() for text in self._places], LONGEST_BYTES
        while sum(min(len(text), longest) for text in encoded) > MOST_BYTES:
            longest = longest * 3 // 4
        return [_excerpt(text, longest) for text in encoded]


def _excerpt(text: bytes, longest: int) -> str:
    """The end is kept too, since that is where an answer stands."""
    if len(text) <= longest:
        return text.decode()
    start, end = (part.decode(errors="ignore") for part in (text[: longest // 2], text[len(text) - longest // 2 :]))
    return f"{start}\n[… cut to keep the report small …]\n{end}"
