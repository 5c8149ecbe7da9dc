"""JSON files of any size, read a piece at a time."""

import gzip
import json
import re
import zlib
from collections.abc import Collection, Iterator
from io import TextIOWrapper
from pathlib import Path
from typing import IO, Any, cast

from bohm.errors import BohmError
from bohm.tables.records import open_bytes

MAX_RECORD = 2**28
PIECE = 2**19
_TOO_BIG = object()
_NOT_SPACE = re.compile(r"\S")
# Programs write NaN and 128-bit ids, which only the standard library's parser keeps.
_decode = json.JSONDecoder().raw_decode


def read_documents(path: Path, containers: Collection[str] = ()) -> Iterator[Any]:
    """Each value of a file of JSON or JSON lines. A long array at the top comes item by item.

    So does a long list under a key in `containers`: as several documents of the same shape, each with some of its items
    and with the keys that came before it.
    """
    try:
        with TextIOWrapper(cast(IO[bytes], open_bytes(path)), "utf-8-sig") as file:
            reader = _Reader(file, path, containers)
            while opening := reader.peek():
                if (value := reader.short_value()) is not _TOO_BIG:
                    yield value
                elif opening == "[":
                    yield from (item for items in reader.split_array() for item in items)
                else:
                    yield from reader.split_value()
    except UnicodeDecodeError:
        raise BohmError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except (gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise BohmError(f"{path} is not a whole gzip file ({error}). Copy it again.") from None
    except RecursionError:
        raise BohmError(f"{path} is nested too deeply to be a log.") from None


class _Reader:
    def __init__(self, file: IO[str], path: Path, containers: Collection[str]) -> None:
        self._file, self._path, self._containers = file, path, containers
        self._text, self._at, self._is_all = "", 0, False
        self._dropped = self._lines_before = 0

    def peek(self) -> str:
        """The next character that is no space, or none at the end."""
        while not (found := _NOT_SPACE.search(self._text, self._at)):
            if self._is_all:
                return ""
            self._at = len(self._text)
            self._hold(PIECE)
        self._at = found.start()
        return found[0]

    def short_value(self, size: int = 0) -> Any:
        self.peek()
        self._hold(size or PIECE)
        try:
            value, self._at = _decode(self._text, self._at)
        except json.JSONDecodeError as error:
            runs_on = error.pos > len(self._text) - 16 or error.msg.startswith("Unterminated string")
            if runs_on and not self._is_all:
                return _TOO_BIG
            raise self._fault(error.pos, f"not valid JSON ({'it is cut short' if runs_on else error.msg})") from None
        except ValueError:
            raise self._fault(self._at, "a number has thousands of digits") from None
        return value

    def split_array(self) -> Iterator[list[Any]]:
        items, start = [], self._position
        for _ in self._members("]"):
            if (value := self.short_value()) is not _TOO_BIG:
                items.append(value)
                if self._position - start < PIECE // 16:
                    continue
            if items:
                yield items
            if value is _TOO_BIG:
                yield from ([piece] for piece in self.split_value())
            items, start = [], self._position
        if items:
            yield items

    def split_value(self) -> Iterator[Any]:
        """An object in pieces, and anything else whole."""
        if self.peek() != "{":
            yield self._whole_value()
            return
        rest: dict[str, Any] = {}
        is_owed = True
        for _ in self._members("}"):
            key = str(self._whole_value())
            self._expect(":")
            value = self.short_value() if key in self._containers else self._whole_value()
            if is_owed := value is not _TOO_BIG:
                rest[key] = value
            else:
                pieces = self.split_array() if self.peek() == "[" else self.split_value()
                yield from (rest | {key: piece} for piece in pieces)
        if is_owed:
            yield rest

    @property
    def _position(self) -> int:
        return self._dropped + self._at

    def _members(self, closing: str) -> Iterator[None]:
        """Stops before each member of the array or object that opens here."""
        self._at += 1
        is_first = True
        while self.peek() != closing:
            if not is_first:
                self._expect(",")
            is_first = False
            yield
        self._at += 1

    def _whole_value(self) -> Any:
        size = PIECE
        while (value := self.short_value(size)) is _TOO_BIG:
            if (size := 2 * size) > MAX_RECORD:
                raise self._fault(self._at, f"a record is over {MAX_RECORD >> 20} MB")
        return value

    def _expect(self, mark: str) -> None:
        if (found := self.peek()) != mark:
            raise self._fault(self._at, f"not valid JSON ({f'Expecting {mark!r}' if found else 'it is cut short'})")
        self._at += 1

    def _hold(self, size: int) -> None:
        """Have at least this much of what is unread in memory."""
        if len(self._text) - self._at < size and not self._is_all:
            more = self._file.read(2 * size)
            self._dropped += self._at
            self._lines_before += self._text.count("\n", 0, self._at)
            self._text, self._at, self._is_all = self._text[self._at :] + more, 0, len(more) < 2 * size

    def _fault(self, at: int, complaint: str) -> BohmError:
        line = self._lines_before + self._text.count("\n", 0, at) + 1
        return BohmError(f"{self._path}, line {line}: {complaint}.")
