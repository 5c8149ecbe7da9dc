"""One model of a picker for a whole cell: it picks each tool on the menu in proportion to its appeal (Luce, 1959).

The logarithm of a tool's appeal on a problem is a term of its own, plus terms for its score, for its place in the
order shown, and for having been the deployed pick.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bohm.attribution.arrays import Flags, Floats, Ints
from bohm.attribution.shapley import shapley_values

# Before any pick is seen, each term is taken to be normal: its mean, and 1 ÷ its variance.
_TOOL_PRIOR = (0, 1)
_TRAIT_PRIORS = {"score": (0, 1), "place": (0, 0.125), "was deployed": (2.5, 0.2)}
_MOST_STEPS, _LONGEST_STEP, _CLOSE = 50, 2.0, 1e-2
_MOST_LISTED = 12  # tools whose every menu is worked out. With more, random rankings stand in for the model
_RANKINGS = 128
_CHUNK = 1 << 20  # numbers at a time


@dataclass(frozen=True)
class Choices:
    """Valid picks, a row each."""

    traits: Floats  # (picks, tools, traits)
    offered: Floats  # (picks, tools): 1 or 0
    pick: Ints

    def where(self, rows: Flags) -> Self:
        return type(self)(self.traits[rows], self.offered[rows], self.pick[rows])

    def fitted(self, terms: Floats) -> Floats:
        """The likeliest terms, the tools' own first, given their priors. Newton's method, starting from these."""
        tools, count = self.traits.shape[1:]
        prior, firmness = np.transpose([_TOOL_PRIOR] * tools + list(_TRAIT_PRIORS.values()))
        flat = self.traits.reshape(-1, count)
        picked_traits = self.traits[np.arange(len(self.pick)), self.pick].sum(0)
        observed = np.concatenate([np.bincount(self.pick, minlength=tools), picked_traits])
        for _ in range(_MOST_STEPS):
            chances = pick_chances(appeal(self.traits, terms), self.offered)
            weighted = self.traits * chances[..., None]
            expected, mixed = np.hstack([chances, np.einsum("ptx->px", weighted)]), weighted.sum(0)
            squares = np.block([[np.diag(chances.sum(0)), mixed], [mixed.T, weighted.reshape(-1, count).T @ flat]])
            curvature = squares - expected.T @ expected + np.diag(firmness)
            step = np.linalg.solve(curvature, observed - expected.sum(0) - firmness * (terms - prior))
            terms = terms + step / max(1, np.abs(step).max() / _LONGEST_STEP)
            if np.abs(step).max() < _CLOSE:
                break
        return terms


def traits_of(scores: Floats, places: Floats, deployed: Ints) -> Floats:
    """(cases, tools, traits). `deployed` is -1 where there is no such pick to go by."""
    tools = scores.shape[1]
    return np.stack([scores, places / tools, deployed[:, None] == np.arange(tools)], axis=2)


def appeal(traits: Floats, terms: Floats) -> Floats:
    tools = traits.shape[1]
    return np.exp(terms[:tools] + traits @ terms[tools:])


def pick_chances(appeals: Floats, offered: Floats) -> Floats:
    weights = appeals * offered
    return np.asarray(weights / weights.sum(1, keepdims=True))


def predictions(appeals: Floats, scores: Floats, case: Ints, offered: Floats) -> tuple[Floats, Floats]:
    """The game that the model plays: each case's Shapley values, and its worth on these menus, which are by case."""
    cases, tools = scores.shape
    is_listed, random = tools <= _MOST_LISTED, np.random.default_rng(0)
    step, parts = max(1, _CHUNK // (1 << tools if is_listed else _RANKINGS * tools)), []
    for start in range(0, cases, step):
        these, rows = slice(start, start + step), slice(*np.searchsorted(case, [start, start + step]))
        given = appeals[these], scores[these], case[rows] - start, offered[rows]
        parts.append(_by_listing(*given) if is_listed else _by_rankings(*given, random))
    values, worths = map(np.concatenate, zip(*parts, strict=True))
    return values, worths


def _by_listing(appeals: Floats, scores: Floats, case: Ints, offered: Floats) -> tuple[Floats, Floats]:
    bits = 1 << np.arange(scores.shape[1])
    every = (bits[:, None] & np.arange(1, 2 * bits[-1]) > 0).astype(np.float64)
    table = np.pad((appeals * scores) @ every / (appeals @ every), ((0, 0), (1, 0)))
    return shapley_values(table), table[case, (offered @ bits).astype(np.int64)]


def _by_rankings(
    appeals: Floats, scores: Floats, case: Ints, offered: Floats, random: np.random.Generator
) -> tuple[Floats, Floats]:
    """The model is a lottery over rankings, and a driver that keeps to a ranking has its values in closed form."""
    cases, tools = scores.shape
    order = np.argsort(random.standard_exponential((cases, _RANKINGS, tools)) / appeals[:, None])
    places, ranked = np.empty(order.shape, np.uint8), np.take_along_axis(scores[:, None], order, 2)
    np.put_along_axis(places, order, np.arange(tools), 2)
    gains = ranked / np.arange(1, tools + 1)  # a tool counts when it arrives before all that outrank it
    losses = (gains / np.maximum(np.arange(tools), 1)).cumsum(2)  # and those share the blame for displacing it
    values = np.take_along_axis(gains - (losses[..., -1:] - losses), places, 2).mean(1)
    off_the_menu = np.where(offered, 0, tools).astype(np.uint8)
    top = (places.transpose(0, 2, 1).copy()[case] + off_the_menu[..., None]).min(1)
    return values, ranked[case[:, None], np.arange(_RANKINGS), top].mean(1)
