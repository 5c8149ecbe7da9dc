"""Which menus to offer an agent on one problem, when there are too many to try. A menu is a bit mask over the players.

A route that was offered S and needed only U predicts every menu between U and S. So a search runs the largest menu
that nothing predicts yet, again and again. A tool can also sway an agent that never calls it, which no such prediction
sees, so the rest of the budget goes to menus drawn at random with known chances.
"""

from collections import Counter
from collections.abc import Collection, Generator, Iterator, Mapping
from heapq import heappop, heappush
from math import comb
from typing import NamedTuple

from bohm.attribution.menus import Draw, draw, menu_weight

_LEAST_ROUTES = 4  # the full menu, the empty one and two at random
_REGIONS_PER_ROUTE = 4  # one route may predict many regions; this bounds the work


class Region(NamedTuple):
    """The menus that hold all of `present` and none of `absent`."""

    present: int
    absent: int
    source: int | None  # the menu whose route predicts them, if there is one


def default_routes(players: int) -> int:
    """Routes for each problem, counting the deployed one.

    >>> [default_routes(players) for players in (2, 3, 6, 10, 20)]
    [4, 8, 8, 12, 22]
    """
    return min(1 << players, max(8, players + 2))


def least_routes(players: int) -> int:
    return min(1 << players, _LEAST_ROUTES)


def choose_menus(players: int, routes: int, seed: int) -> Generator[list[int], list[int], list[Draw]]:
    """Yield batches of menus to run, at most `routes` in all and none twice, and return those that were random.

    It is sent, for each menu of a batch, the players that the route's outcome rests on. The same seed and replies give
    the same menus, and a larger budget keeps most of them. Give each problem and repeat its own seed.
    """
    full = (1 << players) - 1
    if routes > full:
        yield list(range(full, -1, -1))
        return []
    needed = dict(zip((full, 0), (yield [full, 0]), strict=True))
    # The calls of an agent that calls every tool predict nothing.
    searched = 0 if needed[full] == full else routes - max(routes // 3, 2)
    while len(needed) < searched and (menu := _unpredicted(players, needed)) is not None:
        [needed[menu]] = yield [menu]
    draws = _draws(players, routes - len(needed), needed, seed)
    yield [menu for menu, _ in draws]
    return draws


def regions(players: int, needed: Mapping[int, int]) -> list[Region]:
    """Cut all menus into regions that do not overlap, largest menus first, given what each searched route needed.

    The route that predicts a region's largest menu predicts all of its menus that hold what it needed. The others are
    cut up by the first needed player that they lack (Lawler, 1972).

    >>> regions(2, {0b11: 0b01, 0b10: 0b00})
    [Region(present=1, absent=0, source=3), Region(present=0, absent=1, source=2)]
    """
    full, found, waiting = (1 << players) - 1, list[Region](), [(0, 0, 0, 0)]
    for _ in range(_REGIONS_PER_ROUTE * len(needed)):
        if not waiting:
            break
        *_, absent, present = heappop(waiting)
        largest = full ^ absent
        sources = [menu for menu, used in needed.items() if not (largest & ~menu or used & menu & absent)]
        source = min(sources, default=None)
        for player in bits(0 if source is None else needed[source] & largest & ~present):
            heappush(waiting, (absent.bit_count() + 1, present.bit_count(), absent | player, present))
            present |= player
        found.append(Region(present, absent, source))
    return found + [Region(present, absent, None) for *_, absent, present in sorted(waiting)]


def bits(menu: int) -> Iterator[int]:
    """Each player of a menu, as a menu of its own."""
    while menu:
        yield (lowest := menu & -menu)
        menu ^= lowest


def _unpredicted(players: int, needed: Mapping[int, int]) -> int | None:
    largest = ((1 << players) - 1 ^ region.absent for region in regions(players, needed) if region.source is None)
    return next((menu for menu in largest if menu not in needed), None)


def _draws(players: int, count: int, run: Collection[int], seed: int) -> list[Draw]:
    left = Counter({size: comb(players, size) for size in range(1, players)}) - Counter(map(int.bit_count, run))
    weight = sum(menus * menu_weight(players, size) for size, menus in left.items())
    return draw(players, count, seed, interest=lambda menu: 0 if menu in run else 1, menus=left.total(), weight=weight)
