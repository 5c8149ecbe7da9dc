"""Shapley values of one problem from few driver calls. A menu is a bit mask over the tools."""

from collections.abc import Generator
from itertools import accumulate
from random import Random


def is_decisive(menu: int, passing: int) -> bool:
    """Whether the pick matters: the menu holds both a tool that passed and one that failed."""
    return bool(menu & passing and menu & ~passing)


def least_calls(tools: int) -> int:
    """The smallest budget that `estimate_shapley` accepts."""
    return tools - 1


def estimate_shapley(
    tools: int, passing: int, calls: int, seed: int
) -> Generator[list[int], list[int | None], list[float]]:
    """Yield menus to ask, receive the picks, and return an unbiased estimate of each tool's Shapley value."""
    random = Random(seed)
    orders = [random.sample(range(tools), tools) for _ in range(calls // max(tools - 1, 1))]
    chains = [list(accumulate((1 << tool for tool in order), initial=0)) for order in orders]
    menus = sorted({menu for chain in chains for menu in chain if is_decisive(menu, passing)})
    picks = dict(zip(menus, (yield menus) if menus else [], strict=True))

    def value(menu: int) -> int:
        if menu not in picks:
            return int(bool(menu & passing))
        pick = picks[menu]
        return 0 if pick is None else passing >> pick & 1

    values = [0.0] * tools
    for order, chain in zip(orders, chains, strict=True):
        for place, tool in enumerate(order):
            values[tool] += (value(chain[place + 1]) - value(chain[place])) / len(orders)
    return values
