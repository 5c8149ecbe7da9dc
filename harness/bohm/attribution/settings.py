"""The substrate's settings: the paper's defaults, their limits, and its choice of seeds."""

from math import isqrt

from bohm.errors import BohmError

ETA = 0.05
EPSILON = 0.05
MAX_SEEDS = 1_000_000


def check_rates(eta: float, epsilon: float = EPSILON) -> None:
    if not 0 < eta < 1:
        raise BohmError(f"eta, the learning rate, must be above 0 and below 1, not {eta}. The paper uses {ETA}.")
    if not 0 <= epsilon <= 1:
        raise BohmError(f"epsilon, the exploration rate, must be from 0 to 1, not {epsilon}. The paper uses {EPSILON}.")


def first_primes(count: int) -> list[int]:
    """The seeds behind `--seeds N`. The paper uses the first 20."""
    if not 1 <= count <= MAX_SEEDS:
        raise BohmError(f"seeds must be from 1 to {MAX_SEEDS:,}, not {count}.")
    import numpy as np  # here, since `bohm --help` reads this module's defaults

    is_prime = np.ones(16 * count, np.bool_)  # the millionth prime is below 16 million
    is_prime[:2] = False
    for factor in range(2, isqrt(len(is_prime)) + 1):
        if is_prime[factor]:
            is_prime[factor * factor :: factor] = False
    return [int(prime) for prime in np.flatnonzero(is_prime)[:count]]
