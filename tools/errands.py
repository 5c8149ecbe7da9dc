"""Tools for the agent of benchmarks/errands.toml."""

_STOCK = {"bolts": 417, "washers": 2093, "hinges": 58, "brackets": 764, "springs": 1331, "gaskets": 286}


def multiply(a: int, b: int) -> int:
    """Multiply two numbers."""
    return a * b


def stock(item: str) -> int:
    """How many of an item are in stock."""
    return _STOCK[item.strip().lower().removesuffix("s") + "s"]


def weather(city: str) -> str:
    """The weather in a city."""
    return "Cloudy."
