"""Random numbers by position (SplitMix64; Steele, Lea and Flood, 2014).

Draw n of a seed is a function of the two alone. So a seed's run is the same on any thread, beside any other seeds,
and after any pause, and a row of draws is computed in parallel.
"""

import numpy as np
from numpy.typing import NDArray

from bohm.attribution.compiling import inlined

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_FIRST, _SECOND = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)


@inlined
def _mix(bits: np.uint64) -> np.uint64:
    bits = (bits ^ (bits >> np.uint64(30))) * _FIRST
    bits = (bits ^ (bits >> np.uint64(27))) * _SECOND
    return bits ^ (bits >> np.uint64(31))


@inlined
def uniform(seed: int, position: int) -> float:
    """A draw from [0, 1)."""
    bits = _mix(_mix(np.uint64(seed)) + np.uint64(position) * _GOLDEN)
    return float(np.int64(bits >> np.uint64(11)) * 2.0**-53)


@inlined
def shuffle_rows(seed: int, order: NDArray[np.uint32]) -> None:
    """Fill `order` with 0, 1, 2, … in a random order. It uses the negative positions, which routing never reads."""
    for row in range(len(order)):
        other = int(uniform(seed, ~row) * (row + 1))
        order[row] = order[other]
        order[other] = row
