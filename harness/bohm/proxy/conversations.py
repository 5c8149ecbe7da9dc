"""Knowing a conversation's next turn, so that it stays with its model.

A client sends no id, only its history. So each turn leaves marks: hashes of what the next one will repeat.
"""

import sqlite3
from collections.abc import Iterable, Sequence
from hashlib import blake2b
from typing import NamedTuple

import orjson

from bohm.proxy.chat import INSTRUCTIONS, Chat, Message, text_of

KEPT_TURNS = 100_000
REPLY_END = 200  # characters. Clients often drop the thinking that comes before.
_MARKS_A_TURN = 3


class Conversation(NamedTuple):
    problem: str  # which its routes share
    tool: str
    expected: float
    propensity: float | None  # of its first pick


def marks_left(chat: Chat, reply: Message | None) -> list[int]:
    """Of a turn, which may not have its reply yet."""
    return [_mark("session", chat.session)] if chat.session else _marks(chat.messages, reply)


def marks_sought(chat: Chat) -> list[int]:
    """Of the turn before this one. A first turn has none: the same question twice is two conversations."""
    if chat.session:
        return marks_left(chat, None)
    for place in reversed(range(len(chat.messages))):
        if chat.messages[place].get("role") == "assistant":
            return _marks(chat.messages[:place], chat.messages[place])
    return []


def _marks(messages: Sequence[Message], reply: Message | None) -> list[int]:
    """The surest first. The others hold where a client has rewritten the reply, or dropped the oldest turns."""
    # Instructions are left out, as they may hold the time.
    said = [(m.get("role"), text_of(m), m.get("tool_call_id")) for m in messages if m.get("role") not in INSTRUCTIONS]
    history = _mark(said)
    if reply is None:
        return [history]
    calls = reply.get("tool_calls")
    first = calls[0].get("id") if isinstance(calls, list) and calls and isinstance(calls[0], dict) else None
    answer = first or text_of(reply).strip()[-REPLY_END:]
    return [_mark(history, answer), history, _mark(said[-1:], answer)]


def _mark(*parts: object) -> int:
    return int.from_bytes(blake2b(orjson.dumps(parts), digest_size=8).digest(), signed=True)


class Conversations:
    """The newest turns, by their marks. They are kept in a temporary file, so memory does not grow."""

    def __init__(self) -> None:
        # Filled before serving starts, and then used by the server's thread alone.
        self._file = sqlite3.connect("", check_same_thread=False)
        self._file.executescript(f"""PRAGMA journal_mode = OFF;
            CREATE TABLE marks (age INTEGER PRIMARY KEY, mark INTEGER UNIQUE, {", ".join(Conversation._fields)})""")
        self._added = 0

    def remember(self, marks: Iterable[int], conversation: Conversation) -> None:
        rows = [(age, mark, *conversation) for age, mark in enumerate(marks, self._added)]
        self._file.executemany("REPLACE INTO marks VALUES (?, ?, ?, ?, ?, ?)", rows)
        self._added += len(rows)
        self._file.execute("DELETE FROM marks WHERE age < ?", [self._added - _MARKS_A_TURN * KEPT_TURNS])

    def find(self, marks: Iterable[int]) -> Conversation | None:
        for mark in marks:
            if row := self._file.execute("SELECT * FROM marks WHERE mark = ?", [mark]).fetchone():
                return Conversation(*row[2:])
        return None

    def close(self) -> None:
        self._file.close()
