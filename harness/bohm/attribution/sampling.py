"""Shapley values of one problem from few driver calls. A menu is a bit mask over the tools.

The values are a weighted sum of v(S) over menus, so they can be estimated as a survey estimates a total: predict
every menu from a model of the driver, ask about a random few, and add their errors, each divided by its chance of
being asked. A poor model costs precision but adds no bias, provided that it never saw the picks that correct it.
"""

from collections.abc import Generator, Mapping, Sequence
from math import ceil, comb
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bohm.attribution.arrays import Floats
from bohm.errors import BohmError

Indices = NDArray[np.intp]
MenuMasks = NDArray[np.uint64]
Picks = Mapping[int, int | None]

_CHECKS = 2  # menus on which a driver must repeat its first pick before its ranking is worth asking for
_FOLDS = 4
_PRIOR_PICKS = 0.3  # credited to every tool, so that a few picks do not make the model certain
_FITTING_STEPS = 8


class _Fold(NamedTuple):
    """A share of the menus, and those drawn to stand for it. Its model is fitted to the picks of the other folds."""

    covered: Indices
    drawn: Indices
    chances: Floats


def is_decisive(menu: int, scores: Sequence[float]) -> bool:
    """Whether the pick matters: the menu holds tools that scored differently, such as a pass and a fail."""
    return len({score for tool, score in enumerate(scores) if menu >> tool & 1}) > 1


def least_calls(tools: int) -> int:
    """The smallest budget with no bias: the full menu and, if other menus can be decisive, one drawn at random."""
    return 1 if tools <= 2 else 2


def estimate_shapley(
    scores: Sequence[float], calls: int, seed: int
) -> Generator[list[int], list[int | None], list[float]]:
    """Estimate each tool's Shapley value in the game "the score of the pick from this menu", for up to 64 tools.

    Yields batches of decisive menus, at most `calls` in all and none twice, and is sent the driver's picks, with
    None for an invalid one. The estimate is unbiased for any driver, sums to v(all), and is exact if the decisive
    menus fit in `calls`. The same seed and picks give the same menus; give each problem its own non-negative seed.
    """
    if calls < (least := least_calls(tools := len(scores))):
        raise BohmError(f"Sampled coalitions need at least {least} calls a problem, not {calls}. Allow more.")
    if not is_decisive((1 << tools) - 1, scores):
        return [scores[0] / tools] * tools
    random = np.random.default_rng(seed)
    menus, weights = _decisive_pool(scores, 2048 + 32 * calls, random)
    probed = (yield from _probe(scores, calls * 2 // 3, random)) if len(menus) > calls else {}
    is_open = ~np.isin(menus, np.array(list(probed), np.uint64))
    folds = _draw_folds(np.flatnonzero(is_open), weights * _leverage(tools, menus), calls - len(probed), random)
    batch = [menu for fold in folds for menu in menus[fold.drawn].tolist()]
    picks = probed | dict(zip(batch, (yield batch), strict=True))

    driver = _PickModel(scores, probed)
    values = np.empty(len(menus))
    values[~is_open] = driver.outcomes(menus[~is_open], picks)
    for covered, drawn, chances in folds:
        others = picks.keys() - menus[drawn].tolist()
        values[covered] = driver.predict(menus[covered], {menu: picks[menu] for menu in sorted(others)})
        values[drawn] += (driver.outcomes(menus[drawn], picks) - values[drawn]) / chances
    return driver.shapley(menus, weights, values)


def _decisive_pool(scores: Sequence[float], size: int, random: np.random.Generator) -> tuple[MenuMasks, Floats]:
    """The decisive menus, smallest first, each with its chance of being the start of a random order of the tools.

    Where there are more than `size` menus, about that many random ones stand in for all of them.
    """
    if 1 << (tools := len(scores)) <= size:
        menus = np.arange(1 << tools, dtype=np.uint64)
        weights = np.array([1 / comb(tools, held) for held in range(tools + 1)])[np.bitwise_count(menus)]
    else:
        rings = ceil(size / tools**2)
        menus, counts = np.unique([_arcs(tools, held + 1, rings, random) for held in range(tools)], return_counts=True)
        weights = counts / (rings * tools)
    alike = {sum(1 << tool for tool, score in enumerate(scores) if score == one) for one in scores}
    kept = random.permutation(np.flatnonzero(np.all([menus & ~np.uint64(same) for same in alike], axis=0)))
    kept = kept[np.argsort(np.bitwise_count(menus[kept]), kind="stable")]
    return menus[kept], weights[kept]


def _arcs(tools: int, length: int, rings: int, random: np.random.Generator) -> MenuMasks:
    """Random menus of one length that hold every tool equally often: all the arcs of some shuffled rings of tools."""
    bits = 1 << random.permuted(np.tile(np.arange(tools, dtype=np.uint64), (rings, 1)), axis=1)
    return np.asarray(bits[:, (np.arange(tools)[:, None] + np.arange(length)) % tools].sum(axis=2))


def _probe(
    scores: Sequence[float], calls: int, random: np.random.Generator
) -> Generator[list[int], list[int | None], dict[int, int | None]]:
    """Ask about the full menu. If the pick looks steady, learn the driver's ranking by removing one pick at a time."""
    menu = (1 << (tools := len(scores))) - 1
    [pick] = yield [menu]
    picks = {menu: pick}
    rivals = [menu ^ 1 << tool for tool in random.permutation(tools).tolist() if tool != pick]
    if checks := [rival for rival in rivals if is_decisive(rival, scores)][: min(_CHECKS, calls - 1)]:
        picks.update(zip(checks, (yield checks), strict=True))
    if any(picks[check] != pick for check in checks):
        return picks
    while pick is not None and len(picks) < calls and is_decisive(menu := menu ^ 1 << pick, scores):
        [pick] = yield [menu]
        picks[menu] = pick
    return picks


def _leverage(tools: int, menus: MenuMasks) -> Floats:
    """How far a menu's outcome moves the vector of values, for each unit of the menu's weight."""
    sizes = np.bitwise_count(menus).astype(np.float64)
    return np.sqrt(1 / sizes + 1 / np.maximum(tools - sizes, 1))


def _draw_folds(candidates: Indices, influence: Floats, calls: int, random: np.random.Generator) -> list[_Fold]:
    """Deal the candidates and the calls out to the folds, which draw independently of each other."""
    count = min(_FOLDS, calls)
    return [_draw(candidates[n::count], influence, len(range(n, calls, count)), random) for n in range(count)]


def _draw(covered: Indices, influence: Floats, calls: int, random: np.random.Generator) -> _Fold:
    """Draw distinct menus with chances in proportion to their influence, at even steps (Madow, 1949)."""
    if calls >= len(covered):
        return _Fold(covered, covered, np.ones(len(covered)))
    # A chance cannot pass 1, so the most influential menus are certain and the others share the calls that remain.
    remaining = np.sort(influence[covered]).cumsum()[::-1][:calls]
    chances = np.minimum(1, influence[covered] * ((calls - np.arange(calls)) / remaining).max())
    drawn = np.searchsorted(chances.cumsum()[:-1], random.random() + np.arange(calls), side="right")
    return _Fold(covered, covered[drawn], chances[drawn])


class _PickModel:
    """What a driver's picks on one problem suggest about the menus that it was not shown."""

    def __init__(self, scores: Sequence[float], probed: Picks) -> None:
        self.tools, self.scores = len(scores), np.array(scores, np.float64)
        picked = [pick for pick in probed.values() if pick is not None]
        self.ranking = list(dict.fromkeys([*picked, *range(self.tools)]))

    def outcomes(self, menus: MenuMasks, picks: Picks) -> Floats:
        """v(S) of menus that were asked about."""
        chosen = [picks[menu] for menu in menus.tolist()]
        return np.array([0 if pick is None else self.scores[pick] for pick in chosen], np.float64)

    def predict(self, menus: MenuMasks, picks: Picks) -> Floats:
        """The expected score of the pick from each menu: by the ranking while it fits, else by Luce's choice rule."""
        seen = np.array(list(picks), np.uint64)
        if np.array_equal(self._ranked(self._members(seen)), self.outcomes(seen, picks)):
            return self._ranked(self._members(menus))
        appeal, members = self._appeal(picks), self._members(menus)
        valid = sum(pick is not None for pick in picks.values()) / len(picks)
        return np.asarray(valid * (members @ (appeal * self.scores)) / (members @ appeal))

    def shapley(self, menus: MenuMasks, weights: Floats, values: Floats) -> list[float]:
        """The ranking's Shapley values, which have a closed form, corrected where `values` depart from it."""
        places = np.arange(self.tools)
        gains = self.scores[self.ranking] / (places + 1)  # a tool counts when it arrives before all that outrank it
        losses = gains / np.maximum(places, 1)  # and those share the blame for displacing it
        ranked = (gains - (losses.sum() - losses.cumsum()))[np.argsort(self.ranking)]
        members = self._members(menus)
        sizes = members.sum(axis=1)
        departures = weights * (values - self._ranked(members))
        inside, outside = departures / sizes, departures / np.maximum(self.tools - sizes, 1)
        return list((ranked + (inside + outside) @ members - outside.sum()).tolist())

    def _ranked(self, members: Floats) -> Floats:
        """v(S) if the ranking held."""
        return np.asarray(self.scores[self.ranking][members[:, self.ranking].argmax(axis=1)])

    def _appeal(self, picks: Picks) -> Floats:
        """Fit "each tool is picked in proportion to its appeal" by Hunter's (2004) iteration."""
        valid = {menu: pick for menu, pick in picks.items() if pick is not None}
        members = self._members(np.array(list(valid), np.uint64))
        wins = np.bincount(np.array(list(valid.values()), np.intp), minlength=self.tools)
        appeal = np.ones(self.tools)
        for _ in range(_FITTING_STEPS):
            appeal = (wins + _PRIOR_PICKS) / (1 / (members @ appeal) @ members + _PRIOR_PICKS)
        return appeal

    def _members(self, menus: MenuMasks) -> Floats:
        """One row a menu, with 1 for each tool on it."""
        return (menus[:, None] >> np.arange(self.tools, dtype=np.uint64) & 1).astype(np.float64)
