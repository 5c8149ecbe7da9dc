"""A driver that is a plain function: it takes a problem's text and the menu's names, and returns one name."""

import re


def by_keyword(problem: str, menu: list[str]) -> str:
    """Send written arithmetic to the calculator, and the rest to the first other tool."""
    if "calculator" in menu and re.search(r"\d\s*[-+*/×÷]\s*\(?\d", problem):
        return "calculator"
    return next(name for name in menu if name != "calculator")
