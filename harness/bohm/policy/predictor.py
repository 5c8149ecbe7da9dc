"""What a policy was taught: from a text, each tool's chance to pass and its cost."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from bohm.attribution.arrays import Floats
from bohm.policy.features import SHAPES, features_of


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
