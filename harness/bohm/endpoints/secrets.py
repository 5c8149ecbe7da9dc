"""Keeping keys out of everything that is stored or shown."""

import json
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import quote

_CREDENTIAL = re.compile(
    r"(?<![a-z])((api|access|secret)?(key|token)|auth(orization)?|secret|sig(nature)?|pass(word|wd)?|cookie|credentials?)"
    r"(?![a-z])(?![-_]ids?\b)|^code$",
    re.IGNORECASE,
)
# A shorter key, such as "EMPTY", guards nothing.
_SHORTEST = 8
# A model is never shown the key, but may well write one that is a few plain words, or a number.
_WORD = r"(?:[A-Z]?[a-z]+|[A-Z]+)"
_PLAIN = re.compile(rf"(?!sk-)(?=.{{,15}}$)(?:{_WORD}(?:[-_ ]{_WORD}){{,2}}(?:[-_]?123\d*)?|\d{{,12}})")
# What stands before a key that is given as one: in a header, a URL, or a table of either.
_AS_A_KEY = re.compile(
    r"""(?:Bearer |://[^/:@\s]*:|[?&](?P<parameter>[\w-]+)=|(?P<field>[\w-]+)["']: ?["']|(?P<header>\w+-[\w-]+): )\Z"""
)
_HIDDEN = "[hidden]"


def is_credential(name: str) -> bool:
    return bool(_CREDENTIAL.search(name))


def credentials_in(table: Mapping[str, object]) -> set[str]:
    """The values whose names say that they are credentials, at any depth."""
    found = {value for name, value in table.items() if isinstance(value, str) and is_credential(name)}
    return found.union(*(credentials_in(value) for value in table.values() if isinstance(value, Mapping)))


def looks_like_a_key(value: str) -> bool:
    return len(value) >= _SHORTEST and bool(re.search(r"\d", value) and re.search(r"[A-Za-z]", value))


def _spellings(values: Iterable[str], shortest: int) -> list[str]:
    """As a server might echo them, longest first."""
    kept = [value for value in values if len(value) >= shortest]
    found = {form for v in kept for form in (v, quote(v, safe=""), json.dumps(v)[1:-1], v.replace("/", r"\/"))}
    return sorted(found, key=len, reverse=True)


def _hidden_if_given_as_a_key(word: re.Match[str]) -> str:
    before = _AS_A_KEY.search(word.string, max(word.start() - 60, 0), word.start())
    return _HIDDEN if before and (not before.lastgroup or is_credential(before[before.lastgroup])) else word[0]


@dataclass(frozen=True, repr=False)
class Secrets:
    """`known` are keys for certain. `suspected` sit where a key could, but may be a model's name just as well."""

    known: frozenset[str] = frozenset()
    suspected: frozenset[str] = frozenset()

    def __or__(self, other: "Secrets") -> "Secrets":
        return Secrets(self.known | other.known, self.suspected | other.suspected)

    @cached_property
    def _unguessable(self) -> list[str]:
        return _spellings((key for key in self.known if not _PLAIN.fullmatch(key)), _SHORTEST)

    @cached_property
    def _plain(self) -> list[str]:
        return _spellings(filter(_PLAIN.fullmatch, self.known), _SHORTEST)

    @cached_property
    def _suspected(self) -> list[str]:
        return _spellings(self.suspected, _SHORTEST)

    def scrub(self, text: str) -> str:
        """Text that may be graded: a plain word that happens to be a key goes only where it is given as one."""
        for secret in self._unguessable:
            text = text.replace(secret, _HIDDEN)
        for word in self._plain:
            text = re.sub(re.escape(word), _hidden_if_given_as_a_key, text)
        return text

    def scrub_reply(self, reply: str, request: bytes) -> str:
        """What the request itself says, such as a tool's name, a reply may repeat."""
        for secret in self._suspected:
            if secret in reply and secret.encode() not in request:
                reply = reply.replace(secret, _HIDDEN)
        return self.scrub(reply)

    def scrub_message(self, text: str) -> str:
        """No grade hangs on a message, so short keys go too, and those that a user's function may have used."""
        for secret in _spellings(self.known | self.suspected | credentials_in(os.environ), _SHORTEST):
            text = text.replace(secret, _HIDDEN)
        for secret in _spellings(self.known, 1):
            text = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", _HIDDEN, text)
        return text
