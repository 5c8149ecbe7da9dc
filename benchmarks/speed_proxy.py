"""`bohm serve` on mock_models.py: beside LiteLLM's proxy, over 200,000 requests, and killed.

    python benchmarks/speed_proxy.py peers --litellm VENV/bin/litellm [--policy FILE]
    python benchmarks/speed_proxy.py memory
    python benchmarks/speed_proxy.py kills

Both proxies check a key and route between the mock's models, and bohm also stores every route. Linux only.
"""

import asyncio
import random
import secrets
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from itertools import count, islice
from pathlib import Path

import aiohttp
import psutil
from mock_models import mock
from timing import ENVIRONMENT, options, print_table

import bohm

IN_FLIGHT = 32
WORDS = " ".join(f"word{n}" for n in range(90))
KEY = f"sk-{secrets.token_hex(32)}"
SETTINGS = {"BOHM_API_KEY": KEY, "LITELLM_MASTER_KEY": KEY}
SETTINGS |= {"LITELLM_LOCAL_MODEL_COST_MAP": "True", "LITELLM_TELEMETRY": "False", "LITELLM_LOG": "ERROR"}
SETTINGS |= {"LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True", "LITELLM_LOCAL_BLOG_POSTS": "True"}


def bohm_command(folder, url, policy=None):
    tools = bohm.Policy.load(policy).tools if policy else ("small", "large")
    table = '[tools."{0}"]\nendpoint = "mock"\nmodel = "{0}"\nprice = {{ input = 1, output = 2 }}\n'
    endpoint = f'endpoints.mock = {{ base_url = "{url}", simulated = true }}\n'
    (folder / "study.toml").write_text(endpoint + "".join(map(table.format, tools)))
    return [sys.executable, "-m", "bohm", "serve", folder / "study.toml", *(["--policy", policy] if policy else [])]


def litellm_command(folder, url, litellm):
    entry = "- {{model_name: bohm, litellm_params: {{model: openai/{}, api_base: '{}', api_key: unused}}}}\n"
    models = "".join(entry.format(model, url) for model in ("small", "large"))
    (folder / "litellm.yaml").write_text(f"model_list:\n{models}litellm_settings: {{telemetry: false}}\n")
    return [litellm, "--config", folder / "litellm.yaml", "--host", "127.0.0.1", "--telemetry", "False"]


class Proxied:
    def __init__(self, process, port, session):
        self.process, self._url, self._session = psutil.Process(process.pid), f"http://127.0.0.1:{port}/v1", session
        self._numbers = count()

    def cpu(self):
        return sum(sum(process.cpu_times()[:4]) for process in (self.process, *self.process.children(True)))

    def mb(self):
        return sum(process.memory_info().rss for process in (self.process, *self.process.children(True))) >> 20

    def peak_mb(self):
        status = dict(line.split(":", 1) for line in Path(f"/proc/{self.process.pid}/status").read_text().splitlines())
        return int(status["VmHWM"].split()[0]) >> 10

    async def ask(self, **fields):
        messages = [{"role": "user", "content": f"{next(self._numbers)} + 1: {WORDS}"}]
        body = {"model": "bohm", "messages": messages} | fields
        async with self._session.post(f"{self._url}/chat/completions", json=body) as reply:
            content = await reply.read()
            assert reply.status == 200 and (b" w99" if fields else b"finish_reason") in content, content[:500]
            return reply.headers.get("x-bohm-route-id")

    async def rate(self, route_id):
        feedback = {"route_id": route_id, "passed": random.random() < 0.7}
        async with self._session.post(f"{self._url}/feedback", json=feedback) as reply:
            assert reply.status == 200, await reply.read()

    async def first_reply(self):
        while self.process.status() != psutil.STATUS_ZOMBIE:
            with suppress(aiohttp.ClientConnectionError):
                return await self.ask()
            await asyncio.sleep(0.02)
        sys.exit("The proxy did not start.")


async def many(times, work, at_once=IN_FLIGHT):
    turns = islice(count(), times)

    async def worker():
        for _ in turns:
            await work()

    await asyncio.gather(*(worker() for _ in range(at_once)))


@contextmanager
def started(command, session):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    words = map(str, [*command, "--port", port])
    with subprocess.Popen(list(words), env=ENVIRONMENT | SETTINGS, stdout=subprocess.DEVNULL) as process:
        try:
            yield Proxied(process, port, session)
        finally:
            process.kill()


async def measure(command, session, scale):
    """The first start compiles bytecode, and makes bohm's database."""
    found = {}
    for start in ("first start", "start"):
        began = time.monotonic()
        with started(command, session) as proxy:
            await proxy.first_reply()
            found |= {f"{start}, s": time.monotonic() - began, f"{start}, CPU s": proxy.cpu()}
            if start == "first start":
                continue
            await many(100, proxy.ask)
            for name, times, fields, at_once in (
                ("request", 600, {}, IN_FLIGHT),
                ("stream", 60, {"stream": True}, IN_FLIGHT),
                ("stream with 10 ms between chunks", 32, {"stream": True, "user": "0.01"}, IN_FLIGHT),
            ):
                before = proxy.cpu()
                await many(times * scale, lambda fields=fields, proxy=proxy: proxy.ask(**fields), at_once)
                await asyncio.sleep(21 if name == "request" else 1)  # until bohm has moved its journal to the database
                found[f"{name}, CPU ms"] = 1000 * (proxy.cpu() - before) / (times * scale)
            found |= {"memory, MB": proxy.mb(), "peak memory, MB": proxy.peak_mb()}
    return found


async def peers(args, folder, url, session):
    ours, theirs = await asyncio.gather(
        measure(bohm_command(folder, url, args.policy), session, 8),
        measure(litellm_command(folder, url, args.litellm), session, 1),
    )
    rows = ((name, *(f"{x:.2f}" for x in (ours[name], theirs[name], ours[name] / theirs[name]))) for name in ours)
    print_table(("", "bohm", "LiteLLM", "Ratio"), rows)


async def memory(args, folder, url, session):
    async def rated():
        route_id = await proxy.ask()
        if random.random() < 0.25:
            await proxy.rate(route_id)

    with started(command := bohm_command(folder, url, args.policy), session) as proxy:
        await proxy.first_reply()
        for tenth in range(1, 11):
            await many(args.requests // 10, rated)
            print(f"{tenth * args.requests // 10:9,} requests: {proxy.mb()} MB, peak {proxy.peak_mb()}", flush=True)
        await asyncio.sleep(0.2)
    with started(command, session) as proxy:
        await proxy.first_reply()
        print(f"Started again after a kill, in {proxy.cpu():.1f} s of CPU and {proxy.mb()} MB")
    print(bohm.query(folder / "study.duckdb", "SELECT count(*) AS routes, count(score) AS rated FROM routes"))


async def kills(args, folder, url, session):
    routes, feedback, killed = {}, {}, []

    async def rated():
        routes[route_id := await proxy.ask()] = time.monotonic()
        await proxy.rate(route_id)
        feedback[route_id] = time.monotonic()

    for _ in range(args.kills):
        with started(bohm_command(folder, url, args.policy), session) as proxy:
            await proxy.first_reply()
            traffic = asyncio.gather(*(many(None, rated, 1) for _ in range(IN_FLIGHT)), return_exceptions=True)
            await asyncio.sleep(random.uniform(0.5, 3))
            proxy.process.kill()
            kill = time.monotonic()
            await traffic
            killed.append((kill, routes, feedback))
            routes, feedback = {}, {}
    for place, table in enumerate(("route_log", "feedback_log"), 1):
        stored = set(bohm.query(folder / "study.duckdb", f"SELECT route_id FROM {table}").to_frame()["route_id"])
        ages = [life[0] - time for life in killed for id, time in life[place].items() if id not in stored]
        total = sum(len(life[place]) for life in killed)
        print(f"{table}: lost {len(ages):,} of {total:,}, the oldest from {max(ages, default=0):.3f} s before its kill")


async def main():
    parts = {part.__name__: part for part in (peers, memory, kills)}
    parser = options(__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--litellm", default="litellm")
    parser.add_argument("--policy", help="a learnt policy to route by")
    parser.add_argument("--requests", type=int, default=200_000)
    parser.add_argument("--kills", type=int, default=10)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, mock() as url:
        async with aiohttp.ClientSession(headers={"Authorization": f"Bearer {KEY}"}) as session:
            await parts[args.part](args, Path(folder), url, session)


if __name__ == "__main__":
    asyncio.run(main())
