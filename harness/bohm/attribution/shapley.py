"""Exact Shapley values (Shapley, 1953) from a table of every coalition's value."""

from math import comb

import numpy as np
from numpy.typing import ArrayLike

from bohm.attribution.arrays import Floats
from bohm.errors import BohmError

# Sums of signed terms leave dust where the exact result is 0. This is its size, relative to the largest value.
_DUST = 1e-14


def shapley_values(table: ArrayLike) -> Floats:
    """Share v(all) − v(∅) among K players: shape (..., 2**K) gives (..., K), in time proportional to the table.

    Entry m of the table is the value of the coalition that holds player i exactly if bit i of m is set.

    >>> shapley_values([0, 0.5, 0.75, 1]).tolist()
    [0.375, 0.625]
    """
    values = np.atleast_1d(np.asarray(table, np.float64))
    size = values.shape[-1]
    players = size.bit_length() - 1
    if players < 0 or size != 1 << players:
        raise BohmError(f"A table of coalition values has 2**K entries, the empty coalition first; this has {size}.")
    if not np.isfinite(values).all():
        raise BohmError("A coalition's value is missing or infinite. Exact Shapley values need every one.")
    values = values - values[..., :1]
    # A coalition of s counts for its members with weight[s], and against everyone else with weight[s + 1].
    weight = np.array([0, *(1 / (players * comb(players - 1, others)) for others in range(players)), 0])
    members = np.bitwise_count(np.arange(size))
    against = (values * weight[1:].take(members)).sum(-1, keepdims=True)
    shares = _sums_by_player(values * (weight[:-1] + weight[1:]).take(members), players) - against
    return np.where(np.abs(shares) <= _DUST * np.abs(values).max(-1, keepdims=True), 0.0, shares)


def _sums_by_player(terms: Floats, players: int) -> Floats:
    """Sum the terms of the coalitions that hold each player, folding the table in half once per player."""
    sums = np.empty((*terms.shape[:-1], players))
    for player in reversed(range(players)):
        absent, present = terms[..., : 1 << player], terms[..., 1 << player :]
        sums[..., player] = present.sum(-1)
        terms = absent + present
    return sums
