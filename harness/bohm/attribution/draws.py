"""Random numbers by position (SplitMix64; Steele, Lea and Flood, 2014).

Draw n of a seed is a function of the two alone. So a seed's run is the same on any thread, beside any other seeds,
and after any pause. Kernels compile these functions for numbers, and NumPy runs them on arrays.
"""

from typing import Any

import numpy as np

BATCHES = 20
STRATA = 101  # a prime

STEP = np.uint64(0x9E3779B97F4A7C15)
_TOP_BITS = np.uint64(2**64 - 2**11)
_FIRST, _SECOND = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)


def mix(bits: Any) -> Any:
    bits = (bits ^ (bits >> np.uint64(30))) * _FIRST
    bits = (bits ^ (bits >> np.uint64(27))) * _SECOND
    return bits ^ (bits >> np.uint64(31))


def state_at(seed: Any, position: Any) -> Any:
    """The generator's state, which grows by STEP from one position to the next."""
    return mix(np.uint64(seed)) + np.uint64(position) * STEP


def drawn_from(state: Any) -> Any:
    # The top 53 bits stay in place: shifted down they would be converted as signed, which AVX2 does one at a time.
    return np.float64(mix(state) & _TOP_BITS) * 2.0**-64


def uniform(seed: Any, position: Any) -> Any:
    """A draw from [0, 1)."""
    return drawn_from(state_at(seed, position))


def place_in_urn(seed: Any, number: Any, drawn: Any, size: int) -> Any:
    """Where the seed of this number draws from an urn whose first `drawn` places are spent (Fisher–Yates).

    Every seed makes a uniform shuffle. But for each draw, the seeds of a batch reach into different parts of the urn
    (a Latin hypercube), which takes most of the noise out of their mean when like things lie together.
    """
    hypercube, member = number // (BATCHES * STRATA) * BATCHES + number % BATCHES, number // BATCHES % STRATA
    stride, offset = divmod(np.uint32(uniform(hypercube, ~drawn) * STRATA * (STRATA - 1)), np.uint32(STRATA))
    stratum = np.uint32((stride + 1) * member + offset) % np.uint32(STRATA)
    return np.minimum(drawn + np.int64((stratum + uniform(seed, drawn)) * ((size - drawn) / STRATA)), size - 1)
