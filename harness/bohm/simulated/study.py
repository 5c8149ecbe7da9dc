"""The demo's study."""

from pathlib import Path
from tempfile import TemporaryDirectory

import orjson
from aiohttp import web

from bohm.simulated import world
from bohm.simulated.server import completion, json_response, serving
from bohm.study.running import Run, run

PROBLEMS = 100


async def _respond(request: web.BaseRequest) -> web.Response:
    body = orjson.loads(await request.read())
    return json_response(completion(body["model"], world.reply(body), len(body["messages"][-1]["content"]) // 4))


def demo(db: str | Path = "demo.duckdb", *, full: bool = False, progress: bool = True) -> Run:
    """Run a study of invented drivers and tools: 3 × 3 cells of 60 problems, or with `full` 5 × 7 cells of 100."""
    drivers, topics, problems = (5, 7, PROBLEMS) if full else (3, 3, 60)

    def model(name: str, price: float) -> dict[str, object]:
        return {"endpoint": "simulated", "model": f"simulated-{name}", "price": {"input": price, "output": 4 * price}}

    with TemporaryDirectory(prefix="bohm-") as folder, serving(_respond) as url:
        paths = {topic: Path(folder, f"{topic}.jsonl") for topic in world.TOPICS[:topics]}
        for topic, path in paths.items():
            path.write_bytes(b"\n".join(map(orjson.dumps, world.problems(topic, PROBLEMS))))
        # The port changes from run to run, but the server does not.
        server = {"base_url": url, "same_as": "http://127.0.0.1/simulated", "simulated": True, "concurrency": 64}
        study = {
            "name": "demo",
            "problems": problems,
            "read_back": True,
            "endpoints": {"simulated": server},
            "drivers": {name: model(name, 0.2) for name in list(world.DRIVERS)[:drivers]},
            "tools": {
                name: model(name, tool.price) | {"description": tool.description, "group": tool.group}
                for name, tool in world.TOOLS.items()
            },
            "benchmarks": {
                topic: {"kind": "custom", "path": path, "grader": "number"} for topic, path in paths.items()
            },
        }
        return run(study, db, progress=progress)
