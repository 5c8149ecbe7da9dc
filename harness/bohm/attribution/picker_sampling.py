"""Which menus to show a driver that picks one tool, on one problem, given how each tool scored on it.

The draws depend on no pick, so they can all be asked at once. The full menu is left to the deployed route.
"""

from collections import Counter
from collections.abc import Sequence
from math import ceil, comb

from bohm.attribution.menus import Draw, draw, menu_weight

# Where every tool scored the same, only an invalid pick can change the outcome. Such menus are drawn less, and
# such problems get a part of the budget. Where that score is 0, nothing can change it.
_SETTLED_INTEREST, _SETTLED_BUDGET = 0.2, 1 / 3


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
    """At most `calls` distinct menus. A larger budget with the same seed draws the same ones first."""
    tools = len(scores)

    def interest(menu: int) -> float:
        offered = _scores_on(menu, scores)
        if len(offered) > 1:
            return 1
        return _SETTLED_INTEREST if menu.bit_count() > 1 and any(offered) else 0

    discounts = [(alike, 1 - _SETTLED_INTEREST if score else 1) for score, alike in Counter(scores).items()]
    weight = sum(
        menu_weight(tools, size) * (comb(tools, size) - sum(comb(alike, size) * less for alike, less in discounts))
        for size in range(2, tools)
    )
    return draw(tools, menus_to_draw(scores, calls), seed, interest=interest, menus=open_menus(scores), weight=weight)


def _scores_on(menu: int, scores: Sequence[float]) -> set[float]:
    return {score for tool, score in enumerate(scores) if menu >> tool & 1}
