"""Menus as bit masks over the players, and what sampling them needs, for pickers and agents alike.

Shapley values are a weighted sum of outcomes over menus, so they can be estimated as a survey estimates a total:
predict every menu, run a random few, and add their errors, each divided by its chance (Horvitz and Thompson, 1952).
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from math import comb, factorial, sqrt
from random import Random
from typing import NamedTuple, Self

import numpy as np

from bohm.attribution.arrays import Flags, Floats, Ints, Masks

MAX_PLAYERS = 64
_CAUTION = 2  # a correction counts once its square is this many times what noise alone would give
_DUST = 1e-12


class Draw(NamedTuple):
    """A menu that was run because it was drawn at random. It stands for 1 ÷ `chance` menus."""

    menu: int
    chance: float


def menu_weight(players: int, size: int) -> float:
    """How far the outcome of one menu of this size can move the values. It is most for the shortest and longest."""
    return sqrt(1 / size + 1 / (players - size)) / comb(players, size)


def draw(
    players: int, count: int, seed: int, *, interest: Callable[[int], float], menus: int, weight: float
) -> list[Draw]:
    """Distinct menus, neither empty nor full. A larger count with the same seed draws the same ones first.

    They are drawn one by one, in proportion to `menu_weight` times their `interest`, from 0 to 1. That product adds up
    to `weight`, over so many `menus`. The chances are those that make a sum over such draws unbiased, and they come
    to 1 as the menus run out (Farquhar, Gal and Rainforth, 2021).
    """
    if count == menus:
        return [Draw(menu, 1.0) for menu in range(1, (1 << players) - 1 if count else 0) if interest(menu)]
    random, sizes, chances = Random(seed), range(1, players), dict[int, float]()
    by_size = [comb(players, size) * menu_weight(players, size) for size in sizes]
    while len(chances) < count:
        [size] = random.choices(sizes, by_size)
        menu = sum(1 << player for player in random.sample(range(players), size))
        if random.random() < interest(menu) and menu not in chances:
            own, turn = interest(menu) * menu_weight(players, size), len(chances) + 1
            later = count - turn + (menus - count) / (menus - turn + 1) * weight / own
            chances[menu] = count / menus * (menus - turn) / later
            weight -= own
    return [Draw(menu, chance) for menu, chance in chances.items()]


@dataclass(frozen=True)
class Regions:
    """Sets of menus, each those of one case that hold all of `present` and none of `absent`.

    A case is one repeat of one problem.
    """

    case: Ints
    present: Masks
    absent: Masks

    @classmethod
    def single(cls, players: int, case: Ints, menus: Masks) -> Self:
        return cls(case, menus, menus ^ np.uint64((1 << players) - 1))

    def where(self, rows: Ints) -> Self:
        return type(self)(self.case[rows], self.present[rows], self.absent[rows])

    def holding(self, menu: int) -> Flags:
        return np.asarray((self.present & ~np.uint64(menu) | self.absent & np.uint64(menu)) == 0)

    def mass(self) -> Floats:
        """The chance that a menu is in each, when every size is equally likely."""
        return order_chances()[np.bitwise_count(self.present), np.bitwise_count(self.absent)]

    def shapley(self, players: int) -> Floats:
        """(regions, players): the Shapley values of the game that is worth 1 in the region and 0 elsewhere."""
        present, absent = (np.bitwise_count(masks).astype(np.int64) for masks in (self.present, self.absent))
        gains, losses = order_chances()[present - 1, absent], order_chances()[present, absent - 1]
        return members(self.present, players) * gains[:, None] - members(self.absent, players) * losses[:, None]

    def interactions(self, players: int, player: int) -> Floats:
        """In that same game, each other player's Shapley value in what this one adds."""
        tool = np.uint64(1 << player)
        sign = np.select([self.present & tool > 0, self.absent & tool > 0], [1, -1])
        released = Regions(self.case, self.present & ~tool, self.absent & ~tool)
        return np.asarray(sign[:, None] * released.shapley(players))

    def group_value(self, group: int, others: Sequence[int]) -> Floats:
        """In that same game played by groups, whose members come and go together: one group's Shapley value."""
        groups = np.array([group, *others], np.uint64)
        present, absent = ((masks[:, None] & groups) > 0 for masks in (self.present, self.absent))
        sign = np.select([(present & absent).any(1), present[:, 0], absent[:, 0]], [0, 1, -1])
        return np.asarray(sign * order_chances()[present[:, 1:].sum(1), absent[:, 1:].sum(1)])


def reconciled(modelled: Floats, unbiased: Floats) -> tuple[Floats, Floats]:
    """The closest estimate from two, each (problems, players), and figures whose resampled means give its interval.

    The model is steady but may be biased, and its correction is noisy. So the correction is shrunk by its own noise
    (after James and Stein, 1961). The interval lies halfway between the unbiased estimate and the closest one. It is
    as wide as the unbiased one needs, with that move as a further error, so it holds if either is right.
    """
    corrections, centre = unbiased - modelled, unbiased.mean(0)
    correction, noise = corrections.mean(0), _CAUTION * corrections.var(0).sum() / len(corrections)
    doubted = correction * ((noise / size) ** 2 if (size := correction @ correction) > noise else 1)
    stretch = np.sqrt(1 + (doubted / 2) ** 2 / (unbiased.var(0) / len(unbiased) + _DUST))
    return centre - doubted, centre - doubted / 2 + (unbiased - centre) * stretch


def members(menus: Masks, players: int) -> Floats:
    """One row a menu, with 1 for each player on it."""
    as_bytes = np.ascontiguousarray(menus, "<u8").view(np.uint8).reshape(-1, 8)
    return np.unpackbits(as_bytes, axis=1, count=players, bitorder="little").astype(np.float64)


def sum_by(groups: Ints, rows: Floats, count: int = 0) -> Floats:
    return np.column_stack([np.bincount(groups, column, count) for column in rows.T]).astype(np.float64, copy=False)


def mean_by(groups: Ints, rows: Floats) -> Floats:
    return sum_by(groups, rows) / np.bincount(groups)[:, None]


@cache
def order_chances() -> Floats:
    """Entry (a, b): the chance that in a random order a given players come before another, and b given ones after."""
    counts = range(MAX_PLAYERS + 1)
    return np.array([[factorial(a) * factorial(b) / factorial(a + b + 1) for b in counts] for a in counts])
