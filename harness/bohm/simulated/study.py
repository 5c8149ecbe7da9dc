"""The demo's studies."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import orjson
from aiohttp import web

from bohm.errors import BohmError
from bohm.files import check_replaceable, creating, replacing
from bohm.simulated import agent_world, world
from bohm.simulated.server import json_response, serving
from bohm.simulated.world import completion
from bohm.study.running import Run, run

PROBLEMS = 100
_Benchmark = Callable[[str, list[dict[str, object]]], dict[str, object]]  # the settings for some problems, by a name


def demo(db: str | Path = "demo.duckdb", *, full: bool = False, agent: bool = False, progress: bool = True) -> Run:
    """Run a study of invented drivers and tools: 3 × 3 cells of 60 problems, or with `full` 5 × 7 cells of 100.

    With `agent`, it is one agent with five tools, of which one is harmful, one useless and two redundant.
    """
    with TemporaryDirectory(prefix="bohm-") as folder, serving(_respond) as url:
        return run(_study(url, Path(folder), full, agent), db, progress=progress)


@contextmanager
def demo_models(path: Path, *, full: bool = False, agent: bool = False, force: bool = False) -> Iterator[str]:
    """Keep the demo's models up at the address given, and write their study file, so that any command can be tried."""
    check_replaceable(path, force=force)
    with serving(_respond) as url:
        study = _study(url, path.absolute().with_name(f"{path.stem}-problems"), full, agent)
        with replacing(path, force=force) as draft:
            draft.write_text(_as_toml(study), "utf-8")
        yield url


def _as_toml(table: dict[str, Any], heading: str = "") -> str:
    values = [
        f"{key} = {orjson.dumps(value).decode()}\n" for key, value in table.items() if not isinstance(value, dict)
    ]
    inner = [_as_toml(value, f"{heading}{key}.") for key, value in table.items() if isinstance(value, dict)]
    return "".join([f"\n[{heading[:-1]}]\n" if heading and values else "", *values, *inner])


def _study(url: str, folder: Path, full: bool, agent: bool) -> dict[str, Any]:
    """The settings, with the problems written into `folder`."""
    if agent and full:
        raise BohmError("--full is the paper's study, which has no agent. Give either --full or --agent.")

    def benchmark(name: str, problems: list[dict[str, object]]) -> dict[str, object]:
        # The same problems are written every time, so a file that is there is left as it is.
        with suppress(FileExistsError), creating(folder / f"{name}.jsonl") as draft:
            draft.write_bytes(b"\n".join(map(orjson.dumps, problems)))
        return {"kind": "custom", "path": str(folder / f"{name}.jsonl"), "grader": "number"}

    # The port changes from run to run, but the server does not.
    server = {"base_url": url, "same_as": "http://127.0.0.1/simulated", "simulated": True, "concurrency": 64}
    return {"endpoints": {"simulated": server}} | (_of_an_agent(benchmark) if agent else _of_picks(benchmark, full))


def _model(name: str, price: float) -> dict[str, object]:
    return {"endpoint": "simulated", "model": f"simulated-{name}", "price": {"input": price, "output": 4 * price}}


def _of_picks(benchmark: _Benchmark, full: bool) -> dict[str, Any]:
    drivers, topics, problems = (5, 7, PROBLEMS) if full else (3, 3, 60)
    return {
        "name": "demo",
        "problems": problems,
        "coalitions": "all" if full else "decisive",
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
        "problems": 40,
        "drivers": {"clerk": _model("clerk", 1.0) | {"steps": 4}},
        "tools": {
            tool.__name__: {
                "function": f"{tool.__module__}:{tool.__name__}",
                "version": "1",
                "group": group,
                "concurrency": 8,
            }
            for tool, group in agent_world.TOOLS.items()
        },
        "benchmarks": {"orders": benchmark("orders", agent_world.problems(PROBLEMS))},
    }


async def _respond(request: web.BaseRequest) -> web.Response:
    body = orjson.loads(sent := await request.read())
    if body.get("stream"):
        return json_response({"error": {"message": "The simulated models answer only in one piece."}}, 400)
    if body["model"] == "simulated-clerk":
        return json_response(completion(body["model"], prompt_tokens=len(sent) // 4, **agent_world.message(body)))
    return json_response(completion(body["model"], world.reply(body), len(body["messages"][-1]["content"]) // 4))
