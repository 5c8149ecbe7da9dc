"""Which problems a policy learnt from, without their text."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from hashlib import blake2b
from typing import Self
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray


def plain(text: str) -> str:
    """Texts that differ only in case or spacing are one problem.

    >>> plain(" What is\\r\\n2 + 2? ")
    'what is 2 + 2?'
    """
    return " ".join(normalize("NFC", text).casefold().split())


@dataclass(frozen=True, eq=False)
class SeenProblems:
    salt: NDArray[np.uint64]
    digests: NDArray[np.uint64]  # in order

    @classmethod
    def of(cls, texts: Sequence[str]) -> Self:
        # A salt made from all the texts is as hard to guess as they are, and the same data gives the same file.
        salt = _digests(["".join(sorted(texts))], b"")
        return cls(salt, np.unique(_digests(texts, salt.tobytes())))

    def __contains__(self, text: str) -> bool:
        [digest] = _digests([text], self.salt.tobytes())
        place = self.digests.searchsorted(digest)
        return bool(place < len(self.digests) and self.digests[place] == digest)


def _digests(texts: Iterable[str], salt: bytes) -> NDArray[np.uint64]:
    each = (blake2b(plain(text).encode(errors="replace"), digest_size=8, salt=salt).digest() for text in texts)
    return np.frombuffer(b"".join(each), "<u8")
