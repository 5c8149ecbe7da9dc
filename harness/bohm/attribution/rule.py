"""The update rule (Algorithm 1 of the paper). Kernels compile it for one seed, and NumPy runs it for many at once."""

from typing import NamedTuple, TypeVar

from bohm.attribution.arrays import Floats, Ints

Number = TypeVar("Number", float, Floats)

# No weight falls below this, so none underflows.
LEAST_WEIGHT = 1e-200
# A winner's siblings stop shrinking here, together and far above LEAST_WEIGHT, so no run of wins blurs their ratios.
LEAST_SHARE = 1e-100
LEAST_ATTRIBUTION = 1e-300


class Updates(NamedTuple):
    """Each use of a leaf, by its position in the hierarchy, with a score from 0 to 1."""

    leaf: Ints
    score: Floats


def redistribute(own: Number, rest: Number, score: Number, eta: float) -> tuple[Number, Number]:
    """The chosen child's new weight, and the factor for its siblings, whose weights add up to `rest`.

    Both sides keep 1 − η of their weight; the child gains η times its score, and its siblings the rest of η. No
    weight is subtracted, so nothing cancels, and any error in the sum shrinks by 1 − η a round.
    """
    return (1 - eta) * own + (eta * score + LEAST_WEIGHT), (1 - eta) + (eta * (1 - score) + LEAST_SHARE) / rest
