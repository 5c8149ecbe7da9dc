"""One model of a picker for a whole cell: it picks each option in proportion to its appeal (Luce, 1959).

The options are the tools on the menu and, last, an invalid pick. The logarithm of an option's appeal on a problem is a
term of its own, plus terms for its score, for its place in the order shown, and for having been the deployed pick.
Besides, a share of all picks are slips, which are invalid whatever the menu.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from bohm.attribution.arrays import Flags, Floats, Ints
from bohm.attribution.shapley import shapley_values

# Before any pick is seen, each term is taken to be normal: its mean, and 1 ÷ its variance.
_TOOL_PRIOR, _INVALID_PRIOR = (0, 1), (-5, 0.1)
_TRAIT_PRIORS = {"score": (0, 1), "place": (0, 0.125), "was deployed": (2.5, 0.2)}
_MOST_STEPS, _LONGEST_STEP, _CLOSE = 50, 2.0, 0.02
_MOST_LISTED = 12  # tools whose every menu is worked out. With more, random rankings stand in for the model
_RANKINGS = 128
_CHUNK = 1 << 20  # numbers at a time


class ChoiceModel(NamedTuple):
    terms: Floats  # the options' own, and then the traits'
    slips: float

    def appeals(self, traits: Floats) -> Floats:
        options = traits.shape[1]
        return np.exp(self.terms[:options] + traits @ self.terms[options:])


@dataclass(frozen=True)
class Choices:
    """Picks, a row each."""

    traits: Floats  # (picks, options, traits)
    offered: Floats  # (picks, tools): 1 or 0
    pick: Ints  # -1 if invalid

    def where(self, rows: Flags) -> Self:
        return type(self)(self.traits[rows], self.offered[rows], self.pick[rows])

    def fitted(self, start: Floats | None = None) -> ChoiceModel:
        """The likeliest model, by Newton's method. At each step, an invalid pick counts as far as it seems no slip."""
        picks, options, count = self.traits.shape
        prior, firmness = np.transpose([_TOOL_PRIOR] * (options - 1) + [_INVALID_PRIOR, *_TRAIT_PRIORS.values()])
        picked_traits, is_invalid = self.traits[np.arange(picks), self.pick], self.pick < 0
        model = ChoiceModel(prior if start is None else start, is_invalid.sum() / (2 * picks + 1))
        counts = np.ones(picks)
        for _ in range(_MOST_STEPS):
            chances = pick_chances(model.appeals(self.traits), self.offered)
            chosen = (1 - model.slips) * chances[is_invalid, -1]
            counts[is_invalid] = chosen / (chosen + model.slips)
            observed = np.concatenate([np.bincount(self.pick % options, counts, options), counts @ picked_traits])
            weights = counts[:, None] * chances
            weighted = self.traits * weights[..., None]
            means, mixed = np.hstack([chances, (chances[:, None] @ self.traits)[:, 0]]), weighted.sum(0)
            squares = weighted.reshape(-1, count).T @ self.traits.reshape(-1, count)
            curvature = np.block([[np.diag(weights.sum(0)), mixed], [mixed.T, squares]]) - (means.T * counts) @ means
            slope = observed - counts @ means - firmness * (model.terms - prior)
            step = np.linalg.solve(curvature + np.diag(firmness), slope)
            longest = np.abs(step).max()
            model = ChoiceModel(model.terms + step / max(1, longest / _LONGEST_STEP), (1 - counts).sum() / (picks + 1))
            if longest < _CLOSE:
                break
        return model


def traits_of(scores: Floats, places: Floats, deployed: Ints | None = None) -> Floats:
    """(cases, options, traits), for the deployed routes or, given their picks, for the others."""
    cases, tools = scores.shape
    traits = np.zeros((cases, tools + 1, len(_TRAIT_PRIORS)))
    traits[:, :tools, 0], traits[:, :tools, 1] = scores, places / tools
    traits[:, tools] = traits[:, :tools].mean(1)
    if deployed is not None:
        traits[np.arange(cases), deployed, 2] = 1
    return traits


def pick_chances(appeals: Floats, offered: Floats) -> Floats:
    """Of each option, given the tools on offer, and no slip."""
    weights = appeals.copy()
    weights[:, :-1] *= offered
    return np.asarray(weights / weights.sum(1, keepdims=True))


def predictions(appeals: Floats, worth: Floats, case: Ints, offered: Floats) -> tuple[Floats, Floats]:
    """The game "the worth of the pick": each case's Shapley values, and its value on these menus, sorted by case."""
    cases, tools = worth.shape
    is_listed, random = tools <= _MOST_LISTED, np.random.default_rng(0)
    step, parts = max(1, _CHUNK // (1 << tools if is_listed else _RANKINGS * tools)), []
    for start in range(0, cases, step):
        these, rows = slice(start, start + step), slice(*np.searchsorted(case, [start, start + step]))
        given = appeals[these], worth[these], case[rows] - start, offered[rows]
        parts.append(_by_listing(*given) if is_listed else _by_rankings(*given, random))
    values, predicted = map(np.concatenate, zip(*parts, strict=True))
    return values, predicted


def _by_listing(appeals: Floats, worth: Floats, case: Ints, offered: Floats) -> tuple[Floats, Floats]:
    bits, own, invalid = 1 << np.arange(worth.shape[1]), appeals[:, :-1], appeals[:, -1:]
    every = (bits[:, None] & np.arange(1, 2 * bits[-1]) > 0).astype(np.float64)
    table = np.pad((own * worth) @ every / (own @ every + invalid), ((0, 0), (1, 0)))
    return shapley_values(table), table[case, (offered @ bits).astype(np.int64)]


def _by_rankings(
    appeals: Floats, worth: Floats, case: Ints, offered: Floats, random: np.random.Generator
) -> tuple[Floats, Floats]:
    """The model is a lottery over rankings, and a driver that keeps to a ranking has its values in closed form."""
    cases, tools = worth.shape
    liking = appeals[:, None] / random.standard_exponential((cases, _RANKINGS, tools + 1))
    order, is_valid = np.argsort(-liking[..., :-1]), liking[..., :-1] > liking[..., -1:]
    ranked = np.take_along_axis(np.where(is_valid, worth[:, None], 0), order, 2)
    places = np.empty(order.shape, np.uint8)
    np.put_along_axis(places, order, np.arange(tools), 2)
    gains = ranked / np.arange(1, tools + 1)  # a tool counts when it arrives before all that outrank it
    losses = (gains / np.maximum(np.arange(tools), 1)).cumsum(2)  # and those share the blame for displacing it
    values = np.take_along_axis(gains - (losses[..., -1:] - losses), places, 2).mean(1)
    off_the_menu = np.where(offered, 0, tools).astype(np.uint8)
    top = (places.transpose(0, 2, 1).copy()[case] + off_the_menu[..., None]).min(1)
    return values, ranked[case[:, None], np.arange(_RANKINGS), top].mean(1)
