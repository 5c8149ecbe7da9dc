"""A scripted OpenAI-compatible server, and small studies to run against it."""

import inspect
import json
import re
import time
from dataclasses import dataclass, field

import orjson
from aiohttp import web

from bohm.identity import digest
from bohm.simulated.server import json_response
from bohm.simulated.world import completion
from bohm.store.access import reading


def number_of(body):
    return int(re.search(r"Problem #(\d+)", body["messages"][0]["content"])[1])


def menu_of(body):
    """The names on a pick request's menu. Empty for any other request."""
    return re.findall(r"^- ([^:\n]+)", body["messages"][0]["content"], re.MULTILINE)


def passes(tool, number):
    return int(digest(tool, number), 16) % 100 < {"a": 80, "b": 60, "c": 45}.get(tool, 30)


def picks(driver, number, menu):
    """A choice that depends on the problem and on what else is on the menu."""
    return max(menu, key=lambda tool: digest(driver, number, tool, len(menu)))


def usual_text(body):
    prompt, model = body["messages"][0]["content"], body["model"]
    if menu := menu_of(body):
        return json.dumps({"tool": picks(model, number_of(body), menu)})
    if "1 to 100" in prompt:  # as `bohm check` asks
        return "one"
    if "judge" in prompt:
        return '{"verdict": "correct"}'
    return f"Answer: {number_of(body) if passes(model, number_of(body)) else -1}"


def says(text, finish_reason="stop", usage=(100, 10), model="", cached=None, **message):
    body = completion(model, text or "", 0)
    body["choices"][0].update(finish_reason=finish_reason, message={"role": "assistant", "content": text, **message})
    body["usage"] = usage and {"prompt_tokens": usage[0], "completion_tokens": usage[1], "total_tokens": sum(usage)}
    if cached:
        body["usage"]["prompt_tokens_details"] = {"cached_tokens": cached[0], "cache_write_tokens": cached[1]}
    return json_response(body)


def error(status, message="no", headers=None, **fields):
    return web.json_response({"error": {"message": message, **fields}}, status=status, headers=headers)


@dataclass
class Server:
    """`script(body, request)` may give a response or a reply's text. Where it gives None, the usual reply is sent."""

    url: str = ""
    script: object = None
    bodies: list = field(default_factory=list)
    requests: list = field(default_factory=list)
    times: list = field(default_factory=list)
    in_flight: int = 0
    peak: int = 0

    async def handle(self, request):
        return await self.answer(orjson.loads(await request.read()), request)

    async def answer(self, body, request):
        self.bodies.append(body)
        self.requests.append(request)
        self.times.append(time.monotonic())
        self.in_flight += 1
        self.peak = max(self.peak, self.in_flight)
        try:
            response = self.script and self.script(body, request)
            response = await response if inspect.isawaitable(response) else response
        finally:
            self.in_flight -= 1
        if response is None:
            response = usual_text(body)
        return says(response, model=body["model"]) if isinstance(response, str) else response

    def take(self):
        """The bodies since this was last asked."""
        bodies, self.bodies = self.bodies, []
        return bodies


def make_study(folder, url, tools="abc", drivers=("one",), endpoint=None, **settings):
    """Forty problems whose key is their number, and a model named after each tool and driver."""
    rows = [
        {"id": n, "question": f"Problem #{n}. Say its number.", "answer": n, "context": "odd" if n % 2 else "even"}
        for n in range(40)
    ]
    (folder / "problems.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return {
        "name": "test",
        "problems": 4,
        "endpoints": {"main": {"base_url": url, **(endpoint or {})}},
        "drivers": {name: {"endpoint": "main", "model": name} for name in drivers},
        "tools": {
            name: {"endpoint": "main", "model": name, "group": "moe" if name in "abc" else "dense"} for name in tools
        },
        "benchmarks": {"numbers": {"kind": "custom", "path": str(folder / "problems.jsonl"), "grader": "number"}},
    } | settings


def priced(settings, **rates):
    """So that a usual reply costs 0.12."""
    for actor in (*settings["drivers"].values(), *settings["tools"].values()):
        actor.update(price={"input": 1000.0, "output": 2000.0} | rates, max_tokens=20)
    return settings


def write_toml(path, study):
    def text(value):
        if isinstance(value, dict):
            return "{" + ", ".join(f"{json.dumps(key)} = {text(inner)}" for key, inner in value.items()) + "}"
        return json.dumps(value)

    path.write_text("\n".join(f"{key} = {text(value)}" for key, value in study.items()))
    return path


def rows(db, sql):
    with reading(db) as connection:
        return connection.execute(sql).fetchall()


def results(db):
    """Everything that two runs of one study must agree on."""
    return rows(
        db, "SELECT driver, benchmark, problem, kind, menu, tool, passed, status, verdict FROM routes ORDER BY ALL"
    )
