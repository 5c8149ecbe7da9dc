"""What a policy was taught: each tool's chance to pass and its cost, from a text; and which problems it saw."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from hashlib import blake2b
from typing import Self
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from bohm.attribution.arrays import Floats
from bohm.errors import BohmError
from bohm.policy.features import SHAPES, features_of

MAX_TOOLS = 1000


@dataclass(frozen=True, eq=False)
class Predictor:
    """A linear model. Its outputs are each tool's log odds to pass, and then the logarithm of each tool's cost."""

    buckets: NDArray[np.int32]  # those that it knows, in order
    rarity: NDArray[np.float16]  # of each
    word_weights: NDArray[np.float16]  # (buckets, outputs)
    shape_range: Floats  # (2, shapes): a text unlike any that it learnt from counts as the nearest that is like them
    shape_weights: Floats  # (shapes, outputs)
    base: Floats  # (outputs,)

    @classmethod
    def constant(cls, base: Floats) -> Self:
        """One that says the same of every text."""
        none, outputs = np.zeros(0, np.float16), len(base)
        shapes = np.zeros((2, SHAPES)), np.zeros((SHAPES, outputs))
        return cls(np.zeros(0, np.int32), none, none.reshape(0, outputs), *shapes, base)

    def outputs(self, text: str) -> Floats:
        if not len(self.buckets):
            return self.base
        found = features_of(text)
        places = self.buckets.searchsorted(found.buckets.astype(np.int32)) % len(self.buckets)
        known = self.buckets[places] == found.buckets
        places = places[known]
        words = found.strengths[known] * self.rarity[places]
        by_words = words @ self.word_weights[places] / (np.sqrt(words @ words) or 1)
        outputs: Floats = self.base + by_words + found.shape.clip(*self.shape_range) @ self.shape_weights
        return outputs


def passes_and_costs(outputs: Floats) -> tuple[Floats, Floats]:
    """For one text's outputs, or for a row of them per text."""
    tools, powers = outputs.shape[-1] // 2, np.exp(outputs.clip(-50, 50))
    return powers[..., :tools] / (1 + powers[..., :tools]), powers[..., tools:]


def plain(text: str) -> str:
    """Texts that differ only in case or spacing are one problem.

    >>> plain(" What is\\r\\n2 + 2? ")
    'what is 2 + 2?'
    """
    return " ".join(normalize("NFC", text).casefold().split())


@dataclass(frozen=True, eq=False)
class SeenProblems:
    """Without their text."""

    salt: NDArray[np.uint64]
    digests: NDArray[np.uint64]  # in order

    @classmethod
    def of(cls, texts: Sequence[str]) -> Self:
        # A salt made from all the texts is as hard to guess as they are, and the same data gives the same file.
        salt = blake2b("".join(sorted(texts)).encode(errors="replace"), digest_size=8).digest()
        return cls(np.frombuffer(salt, "<u8"), np.unique(_digests(texts, salt)))

    def __contains__(self, text: str) -> bool:
        [digest] = _digests([text], self.salt.tobytes())
        place = self.digests.searchsorted(digest)
        return bool(place < len(self.digests) and self.digests[place] == digest)


def _digests(texts: Iterable[str], salt: bytes) -> NDArray[np.uint64]:
    each = (blake2b(plain(text).encode(errors="replace"), digest_size=8, salt=salt).digest() for text in texts)
    return np.frombuffer(b"".join(each), "<u8")


@dataclass(frozen=True, eq=False)
class Lesson:
    """All that a policy was taught. A tool's worth is its chance to pass, plus its head start, less price × cost."""

    tools: tuple[str, ...]
    predictor: Predictor
    price: float
    head_start: Floats
    seen: SeenProblems

    def __post_init__(self) -> None:
        if not all(isinstance(tool, str) and tool for tool in self.tools) or len(set(self.tools)) < len(self.tools):
            raise BohmError(f"A policy's tools are names, each given once, not {list(self.tools)!r}.")
        if not 1 <= len(self.tools) <= MAX_TOOLS:
            raise BohmError(f"A policy has from 1 to {MAX_TOOLS:,} tools, not {len(self.tools):,}.")
