"""The invented agent of the demo, and its tools: one that it needs, two alike, a useless one and a harmful one."""

import json
import re
from random import Random
from typing import Any

from bohm.simulated.world import chance

_PROBLEM = re.compile(r"Order (\d+): .*?(\d+) of (?:item (\d+)|a thing that costs (\d+))")


def _price(item: int) -> int:
    return 3 + int(97 * chance("price", item))


def multiply(a: int, b: int) -> int:
    """Multiply two numbers."""
    return a * b


def catalogue(item: int) -> int:
    """The price of an item."""
    return _price(item)


def price_list(item: int) -> int:
    """Look up what an item costs."""
    return _price(item)


def old_orders(order: int) -> int:
    """The total of a similar order from last year."""
    return 100 + int(900 * chance("total", order))


def weather(city: str) -> str:
    """Today's weather in a city."""
    return "Fair."


TOOLS = {multiply: "", catalogue: "prices", price_list: "prices", old_orders: "", weather: ""}  # with their groups


def problems(count: int) -> list[dict[str, object]]:
    random, rows = Random("orders"), []
    for order in range(count):
        number, item = random.choice([1, random.randrange(2, 90), random.randrange(2, 90)]), random.randrange(1000)
        is_priced = random.random() < 0.45
        what = f"a thing that costs {_price(item)}" if is_priced else f"item {item}"
        question = f"Order {order}: what is the total for {number} of {what}?"
        rows.append({"id": order, "question": question, "answer": number * _price(item)})
    return rows


def message(request: dict[str, Any]) -> dict[str, Any]:
    """The invented agent's next turn."""
    problem = _PROBLEM.search(request["messages"][0]["content"])
    if not problem:
        return {"content": "I am simulated, and can only work out the demo's orders."}
    order, number = int(problem[1]), int(problem[2])
    offered = [tool["function"]["name"] for tool in request.get("tools", ())]
    results = {turn["tool_call_id"]: int(turn["content"]) for turn in request["messages"] if turn["role"] == "tool"}

    def call(id: str, tool: str, **arguments: int) -> dict[str, Any]:
        function = {"name": tool, "arguments": json.dumps(arguments)}
        return {"content": None, "tool_calls": [{"id": id, "type": "function", "function": function}]}

    price = int(problem[4]) if problem[4] else results.get("price")
    if "total" in results:
        return {"content": f"Answer: {results['total']}"}
    if "old_orders" in offered and chance("takes a shortcut", order) < 0.3:
        return call("total", "old_orders", order=order)
    if price is None and (sources := [tool for tool in offered if tool in ("catalogue", "price_list")]):
        return call("price", sources[0], item=int(problem[3]))
    if price and number > 1 and "multiply" in offered:
        return call("total", "multiply", a=number, b=price)
    slip = 10 if number > 1 and chance("slips", order) < 0.7 else 0
    return {"content": f"Answer: {number * (price or 1) + slip}"}
