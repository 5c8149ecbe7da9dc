"""Which menus to show a driver that picks one tool, on one problem, given how each tool scored on it.

The draws depend on no pick, so they can all be asked at once. The full menu is left to the deployed route.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from math import ceil, comb
from random import Random

from bohm.attribution.menus import Draw, leverage

# Where every tool scored the same, only an invalid pick can change the outcome. Such menus get a smaller weight, and
# such problems a part of the budget.
_SETTLED_WEIGHT, _SETTLED_BUDGET = 0.2, 1 / 3


def default_calls(tools: int) -> int:
    """The most menus drawn for each problem.

    >>> [default_calls(tools) for tools in (3, 5, 10, 64)]
    [2, 2, 5, 32]
    """
    return max(2, tools // 2)


def is_decisive(menu: int, scores: Sequence[float]) -> bool:
    """Whether a valid pick matters: the menu holds tools that scored differently, such as a pass and a fail."""
    return len(_scores_on(menu, scores)) > 1


def decisive_menus(scores: Sequence[float]) -> int:
    """
    >>> decisive_menus([1, 1, 0, 0, 0])
    21
    """
    return int(2 ** len(scores) - 1 - sum(2**alike - 1 for alike in Counter(scores).values()))


def open_menus(scores: Sequence[float]) -> int:
    """How many could be drawn: all of several tools but the full one, and those on which every tool scored 0."""
    tools, zeros = len(scores), scores.count(0)
    return max(int(2**tools - tools - 1 - (2**zeros - zeros - 1)) - 1, 0)


def menus_to_draw(scores: Sequence[float], calls: int) -> int:
    """How many `draw_menus` gives."""
    return min(open_menus(scores), calls if len(set(scores)) > 1 else ceil(calls * _SETTLED_BUDGET))


def draw_menus(scores: Sequence[float], calls: int, seed: int) -> list[Draw]:
    """At most `calls` distinct menus. A larger budget with the same seed draws the same ones first.

    They are drawn one by one in proportion to their weights. The chances are those that make a sum over such draws
    unbiased, and they come to 1 as the menus run out (Farquhar, Gal and Rainforth, 2021).
    """
    tools, count, every = len(scores), menus_to_draw(scores, calls), open_menus(scores)
    if count == every:
        menus = range((1 << tools) - 1 if count else 0)
        return [Draw(menu, 1.0) for menu in menus if menu.bit_count() > 1 and _weight(menu, scores)]
    draws, weight_left = [], _total_weight(scores)
    for done, menu in enumerate(islice(_fresh_menus(scores, Random(seed)), count), 1):
        weight, left = _weight(menu, scores) * menu_weight(tools, menu.bit_count()), every - done
        stands_for = every / count / left * (count - done + (every - count) / (left + 1) * weight_left / weight)
        draws.append(Draw(menu, 1 / stands_for))
        weight_left -= weight
    return draws


def menu_weight(tools: int, size: int) -> float:
    """That of one decisive menu of this size."""
    return leverage(tools, size) / comb(tools, size)


def _scores_on(menu: int, scores: Sequence[float]) -> set[float]:
    return {score for tool, score in enumerate(scores) if menu >> tool & 1}


def _weight(menu: int, scores: Sequence[float]) -> float:
    """Against a decisive menu of its size. One on which every tool scored 0 is worth 0, whatever the driver does."""
    offered = _scores_on(menu, scores)
    return 1 if len(offered) > 1 else _SETTLED_WEIGHT if any(offered) else 0


def _total_weight(scores: Sequence[float]) -> float:
    tools, total = len(scores), 0.0
    discounts = [(alike, 1 - _SETTLED_WEIGHT if score else 1) for score, alike in Counter(scores).items() if alike > 1]
    for size in range(2, tools):
        menus = comb(tools, size) - sum(comb(alike, size) * discount for alike, discount in discounts)
        total += menus * menu_weight(tools, size)
    return total


def _fresh_menus(scores: Sequence[float], random: Random) -> Iterator[int]:
    tools, seen = len(scores), set()
    leverages = [leverage(tools, size) for size in range(2, tools)]
    while True:
        [size] = random.choices(range(2, tools), leverages)
        menu = sum(1 << tool for tool in random.sample(range(tools), size))
        if random.random() < _weight(menu, scores) and menu not in seen:
            seen.add(menu)
            yield menu
