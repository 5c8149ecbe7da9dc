"""Agreement between two rankings, with ties that survive rounding."""

import numpy as np
from numpy.typing import ArrayLike

from bohm.attribution.arrays import Floats, Ints
from bohm.errors import BohmError

TOLERANCE = 1e-12
# Up to this length it is quicker to compare all pairs than to import SciPy.
_SHORT = 1024


def dense_ranks(values: ArrayLike) -> Ints:
    """Ranks from 0 along the last axis. Values tie if they differ by no more than TOLERANCE times the largest.

    Pass logarithms to tell apart positive values that span more orders of magnitude than that.
    """
    values = np.asarray(values, np.float64)
    order = np.argsort(values, axis=-1)
    ordered = np.take_along_axis(values, order, -1)
    gaps = np.diff(ordered, axis=-1, prepend=ordered[..., :1])
    ranks, tolerance = np.empty(values.shape, np.int64), TOLERANCE * np.abs(values).max(-1, keepdims=True, initial=0)
    np.put_along_axis(ranks, order, (gaps > tolerance).cumsum(-1), -1)
    return ranks


def kendall_taus(x: ArrayLike, y: ArrayLike) -> Floats:
    """Kendall's τ-b along the last axis, broadcast over the others. NaN where a side is constant or holds a NaN."""
    first, second = dense_ranks(x), dense_ranks(y)
    if (length := first.shape[-1]) != second.shape[-1]:
        raise BohmError(f"τ compares two rankings of the same things; these have {length} and {second.shape[-1]}.")
    if length > _SHORT:
        from scipy.stats import kendalltau

        return np.asarray(np.vectorize(lambda a, b: kendalltau(a, b).statistic, signature="(n),(n)->()")(first, second))
    return _by_pairs(first, second)


def kendall_tau(x: ArrayLike, y: ArrayLike) -> float | None:
    """Kendall's τ-b of two vectors, or None where it is undefined.

    >>> kendall_tau([0.1 + 0.2, 0.3, 1], [2, 2, 3])
    1.0
    """
    tau = kendall_taus(x, y).item()
    return None if np.isnan(tau) else tau


def _by_pairs(first: Ints, second: Ints) -> Floats:
    x, y = (np.moveaxis(ranks, -1, 0).astype(np.int16, order="C") for ranks in np.broadcast_arrays(first, second))
    agreeing, untied_x, untied_y = (np.zeros(x.shape[1:]) for _ in range(3))
    for item in range(1, len(x)):
        x_signs, y_signs = np.sign(x[:item] - x[item]), np.sign(y[:item] - y[item])
        agreeing += (x_signs * y_signs).sum(0, np.int16)
        untied_x += np.abs(x_signs).sum(0, np.int16)
        untied_y += np.abs(y_signs).sum(0, np.int16)
    with np.errstate(invalid="ignore"):
        return np.asarray(agreeing / np.sqrt(untied_x * untied_y))
