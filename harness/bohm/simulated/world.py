"""The invented models and problems of the demo. Every draw is a hash, so each run gives the same results."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from random import Random
from typing import Any

from bohm.identity import digest

TOPICS = ("sums", "products", "remainders", "differences", "squares", "maxima", "halves")


@dataclass(frozen=True)
class InventedTool:
    group: str
    description: str
    price: float
    skill: tuple[float, ...]  # its pass rate on each topic


@dataclass(frozen=True)
class InventedDriver:
    insight: float  # how often it picks the best tool on offer
    favourite: str | None = None  # what it picks otherwise, where it can
    likes_first_place: bool = False


TOOLS = {
    "atlas": InventedTool("moe", "A large generalist.", 2.0, (0.88, 0.62, 0.80, 0.90, 0.55, 0.85, 0.70)),
    "borealis": InventedTool("moe", "Reasons at length.", 3.0, (0.70, 0.86, 0.62, 0.72, 0.78, 0.70, 0.60)),
    "cirrus": InventedTool("moe", "Quick at routine work.", 1.0, (0.62, 0.55, 0.55, 0.65, 0.45, 0.60, 0.88)),
    "dune": InventedTool(
        "dense", "The newest model, and a famous one.", 0.6, (0.50, 0.45, 0.40, 0.55, 0.30, 0.52, 0.48)
    ),
    "ember": InventedTool("dense", "Small and cheap.", 0.1, (0.30, 0.22, 0.25, 0.35, 0.15, 0.30, 0.28)),
}
DRIVERS = {
    "shrewd": InventedDriver(0.9),
    "starstruck": InventedDriver(0.15, favourite="dune"),
    "hasty": InventedDriver(0.25, likes_first_place=True),
    "steady": InventedDriver(0.6),
    "loyal": InventedDriver(0.3, favourite="borealis"),
}

_PROBLEM = re.compile(r"Exercise \d+ on (\w+)\. .*?(\d+) and (\d+)")
_SUMS: dict[str, tuple[str, Callable[[int, int], int]]] = {
    "sums": ("Add {} and {}.", lambda a, b: a + b),
    "products": ("Multiply {} and {}.", lambda a, b: a * b),
    "remainders": ("Take {} and {}. What remains of the first after division by the second?", lambda a, b: a % b),
    "differences": ("How far apart are {} and {}?", lambda a, b: abs(a - b)),
    "squares": ("Add the squares of {} and {}.", lambda a, b: a * a + b * b),
    "maxima": ("Which of {} and {} is larger?", lambda a, b: max(a, b)),
    "halves": ("Add {} and {}, halve the sum and round it down.", lambda a, b: (a + b) // 2),
}


def chance(*facts: object) -> float:
    return int(digest(*facts), 16) / 2**64


def _is_hard(first: int) -> bool:
    return first >= 500


def problems(topic: str, count: int) -> list[dict[str, object]]:
    random, (wording, solve) = Random(topic), _SUMS[topic]
    pairs = [(random.randrange(10, 1000), random.randrange(2, 100)) for _ in range(count)]
    return [
        {
            "id": number,
            "question": f"Exercise {number} on {topic}. {wording.format(a, b)}",
            "answer": solve(a, b),
            "context": "hard" if _is_hard(a) else "easy",
        }
        for number, (a, b) in enumerate(pairs)
    ]


def completion(model: str, content: str | None, prompt_tokens: int, **fields: object) -> dict[str, object]:
    message = {"role": "assistant", "content": content, **fields}
    received = len(content or str(fields or "")) // 4 + 1
    usage = {"prompt_tokens": prompt_tokens, "completion_tokens": received, "total_tokens": prompt_tokens + received}
    return {
        "id": "simulated",
        "object": "chat.completion",
        "created": 0,
        "model": model,
        "choices": [{"index": 0, "finish_reason": "tool_calls" if fields else "stop", "message": message}],
        "usage": usage,
    }


def reply(request: dict[str, Any]) -> str:
    """What the invented model says to a chat request."""
    model, prompt = request["model"].removeprefix("simulated-"), request["messages"][-1]["content"]
    problem = _PROBLEM.search(str(prompt))
    if not problem or problem[1] not in TOPICS:
        return 'I am simulated, and can only do exercises such as "Exercise 1 on sums. Add 17 and 25."'
    topic, first, second = problem[1], int(problem[2]), int(problem[3])
    key, column = _SUMS[topic][1](first, second), TOPICS.index(topic)
    if model in TOOLS:
        skill = TOOLS[model].skill[column] + (-0.08 if _is_hard(first) else 0.08)
        # Most of the luck is the problem's, so tools tend to fail together, as real ones do.
        luck = chance(problem[0]) if chance(model, problem[0], "shared") < 0.6 else chance(model, problem[0])
        return f"Answer: {key if luck < skill else key + 1}"

    driver, schema = DRIVERS[model], request["response_format"]["json_schema"]["schema"]
    [(field, wanted)] = schema["properties"].items()
    menu = wanted["enum"]
    if field == "verdict":
        sees_truly = chance(model, prompt) < 0.6 + driver.insight / 3
        choice = "correct" if (f"Answer: {key}\n" in prompt) == sees_truly else "incorrect"
    elif chance(model, problem[0]) < driver.insight:
        choice = max(menu, key=lambda tool: TOOLS[tool].skill[column])
    elif driver.favourite and driver.favourite in menu:
        choice = driver.favourite
    else:
        choice = menu[0] if driver.likes_first_place else max(menu, key=lambda tool: chance(model, problem[0], tool))
    return json.dumps({field: choice})
