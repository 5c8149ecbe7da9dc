"""What feedback has shown since a policy was taught, for discounted Thompson sampling."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from bohm.attribution.arrays import Floats

DISCOUNT = 0.9995  # an outcome counts half after 1,400 more
_DRAWS = 512
_SPREAD = 0.28  # of one outcome: about half its real spread, since exploring in full costs more than it finds


@dataclass
class Beliefs:
    """For each tool, a normal belief about how much better it does than predicted."""

    surplus: Floats
    evidence: Floats  # the outcomes that this rests on, each discounted by its age

    def add(self, tool: int, surplus: float) -> None:
        self.evidence *= DISCOUNT
        self.evidence[tool] += 1
        self.surplus[tool] += (surplus - self.surplus[tool]) / (self.evidence[tool] + 1)

    def chances(self, worth: Floats, at_random: float) -> Floats:
        """How likely each tool is to be the best. One whose worth is minus infinity has no chance."""
        spread = _SPREAD / np.sqrt(self.evidence + 1)
        winners = (worth + spread * _normals(len(worth))).argmax(1)
        wins, open = np.bincount(winners, minlength=len(worth)), np.isfinite(worth)
        chances: Floats = (1 - at_random) * wins / _DRAWS + at_random * open / open.sum()
        return chances


@cache
def _normals(tools: int) -> Floats:
    half = np.random.default_rng(0).standard_normal((_DRAWS // 2, tools))
    return np.vstack([half, -half])
