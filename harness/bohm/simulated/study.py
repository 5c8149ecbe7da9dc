"""The demo's studies."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import orjson
from aiohttp import web

from bohm.errors import BohmError
from bohm.simulated import agent_world, world
from bohm.simulated.server import completion, json_response, serving
from bohm.study.running import Run, run

PROBLEMS = 100
_Benchmark = Callable[[str, list[dict[str, object]]], dict[str, object]]  # the settings for some problems, by a name


def demo(db: str | Path = "demo.duckdb", *, full: bool = False, agent: bool = False, progress: bool = True) -> Run:
    """Run a study of invented drivers and tools: 3 × 3 cells of 60 problems, or with `full` 5 × 7 cells of 100.

    With `agent`, it is one agent with five tools, of which one is harmful, one useless and two redundant.
    """
    if agent and full:
        raise BohmError("--full is the paper's study, which has no agent. Give either --full or --agent.")
    with TemporaryDirectory(prefix="bohm-") as folder, serving(_respond) as url:

        def benchmark(name: str, problems: list[dict[str, object]]) -> dict[str, object]:
            (path := Path(folder, f"{name}.jsonl")).write_bytes(b"\n".join(map(orjson.dumps, problems)))
            return {"kind": "custom", "path": path, "grader": "number"}

        # The port changes from run to run, but the server does not.
        server = {"base_url": url, "same_as": "http://127.0.0.1/simulated", "simulated": True, "concurrency": 64}
        study = _of_an_agent(benchmark) if agent else _of_picks(benchmark, full)
        return run(study | {"endpoints": {"simulated": server}}, db, progress=progress)


def _model(name: str, price: float) -> dict[str, object]:
    return {"endpoint": "simulated", "model": f"simulated-{name}", "price": {"input": price, "output": 4 * price}}


def _of_picks(benchmark: _Benchmark, full: bool) -> dict[str, Any]:
    drivers, topics, problems = (5, 7, PROBLEMS) if full else (3, 3, 60)
    return {
        "name": "demo",
        "problems": problems,
        "read_back": True,
        "drivers": {name: _model(name, 0.2) for name in list(world.DRIVERS)[:drivers]},
        "tools": {
            name: _model(name, tool.price) | {"description": tool.description, "group": tool.group}
            for name, tool in world.TOOLS.items()
        },
        "benchmarks": {topic: benchmark(topic, world.problems(topic, PROBLEMS)) for topic in world.TOPICS[:topics]},
    }


def _of_an_agent(benchmark: _Benchmark) -> dict[str, Any]:
    return {
        "name": "agent-demo",
        "problems": 80,
        "drivers": {"clerk": _model("clerk", 1.0) | {"steps": 4}},
        "tools": {
            tool.__name__: {"function": tool, "version": "1", "group": group, "concurrency": 8}
            for tool, group in agent_world.TOOLS.items()
        },
        "benchmarks": {"orders": benchmark("orders", agent_world.problems(PROBLEMS))},
    }


async def _respond(request: web.BaseRequest) -> web.Response:
    body = orjson.loads(sent := await request.read())
    if body["model"] == "simulated-clerk":
        return json_response(completion(body["model"], prompt_tokens=len(sent) // 4, **agent_world.message(body)))
    return json_response(completion(body["model"], world.reply(body), len(body["messages"][-1]["content"]) // 4))
