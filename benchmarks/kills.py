"""Kill a study at random moments until it ends, against a flaky simulated server, and compare with an unbroken run.

python benchmarks/kills.py [--kills 60] [--agent]
"""

import asyncio
import json
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path

from timing import options

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from bohm import replay, run
from bohm.identity import digest
from bohm.simulated.server import serving
from scripted import Server, error, make_study, number_of, results, rows, write_toml
from scripted_agents import calling, offered, results_of

TOTALS = "SELECT count(*), count(DISTINCT call_id), sum(prompt_tokens + completion_tokens) FROM calls"


STEPS = "SELECT route_id, step, agent, tool, error, arguments, result FROM steps ORDER BY ALL"
TOOLS = """
tally = []
def double(n: int) -> int: return 2 * n
def note(n: int) -> int: tally.append(n); return len(tally)
def broken(n: int) -> int: raise ValueError(n)
"""


def as_an_agent(study, folder):
    """With a plain tool, one with a state, one that fails, and a sub-agent."""
    (folder / "tools.py").write_text(TOOLS)
    tools = {name: {"function": f"{folder / 'tools.py'}:{name}"} for name in ("double", "note", "broken")}
    tools["note"]["fresh"] = True
    tools["helper"] = {"endpoint": "main", "model": "helper", "steps": 3, "tools": ["double"]}
    drivers = {"agent": {"endpoint": "main", "model": "agent", "steps": 4}}
    return study | {"drivers": drivers, "tools": tools, "read_back": False, "repeats": 2}


def agent_turn(body):
    """Two rounds of calls to every tool, and an answer that depends on all their results."""
    number, names, seen = number_of(body), offered(body), results_of(body)
    if len(seen) < 2 * len(names):
        return calling(
            *(
                (name, {"n": number, "task": f"Problem #{number}."}) if name == "helper" else (name, {"n": number})
                for name in names
            )
        )
    return f"Answer: {number if int(digest(number, seen), 16) % 3 else -1}"


def timeless(result):
    return json.loads(json.dumps(result.to_json()), object_hook=lambda o: {k: o[k] for k in o if "latency" not in k})


def main(kills, agent):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job would pass on that it is ignored
    dice, server, answered = random.Random(7), Server(), defaultdict(list)

    async def flaky(body, _):
        await asyncio.sleep(0.1)
        if dice.random() < 0.2:
            return error(dice.choice([500, 502]))
        answered[json.dumps(body)].append(time.monotonic())
        return agent_turn(body) if agent else None

    with tempfile.TemporaryDirectory() as name, serving(server.handle) as url:
        folder = Path(name)
        study = make_study(
            folder, url, "abcde", ("one", "two", "three"), {"concurrency": 8}, problems=40, read_back=True
        )
        if agent:
            study, server.script = as_an_agent(study, folder), lambda body, _: agent_turn(body)
        path, unbroken, broken = (
            write_toml(folder / "broken.toml", study),
            folder / "unbroken.duckdb",
            folder / "broken.duckdb",
        )
        run(path, unbroken)
        needed = Counter(map(json.dumps, server.bodies))
        server.script, moments, while_calling = flaky, [], 0
        while len(moments) < kills:
            before = len(server.bodies)
            process = subprocess.Popen(
                [sys.executable, "-m", "bohm", "run", path], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
            )
            # A third fall anywhere from start-up on, folding included; the rest once calls have begun.
            while len(moments) % 3 and len(server.bodies) == before and process.poll() is None:
                time.sleep(0.01)
            time.sleep(dice.uniform(0, 1.8))
            assert process.poll() is None, (
                f"the run ended by itself, with {process.returncode}, after {len(moments)} kills"
            )
            process.send_signal(dice.choice([signal.SIGKILL] * 8 + [signal.SIGTERM, signal.SIGINT]))
            moments.append(time.monotonic())
            while_calling += len(server.bodies) > before
            process.wait()
        assert run(path).complete

        # Some calls read alike, such as those of the deployed and the full subset menu. Those cannot be dated.
        extra = sum(len(times) - needed[body] for body, times in answered.items())
        repeated = [sent for body, times in answered.items() if needed[body] == 1 for sent in times[:-1]]
        ages = [min(moment for moment in moments if moment > sent - 0.2) - sent for sent in repeated]
        print(f"{len(moments)} kills, {while_calling} of them during calls, with 20% of calls failing (simulated)")
        print("same routes:", results(broken) == results(unbroken))
        print("same steps:", rows(broken, STEPS) == rows(unbroken, STEPS))
        print("same replay, latencies aside:", timeless(replay(broken)) == timeless(replay(unbroken)))
        print(f"calls, distinct calls and tokens: {rows(broken, TOTALS)[0]} against {rows(unbroken, TOTALS)[0]}")
        print(f"{extra} replies were paid for again")
        if ages:
            print(f"the {len(ages)} that can be dated were sent at most {max(ages):.2f} s before a kill")


if __name__ == "__main__":
    parser = options(__doc__)
    parser.add_argument("--kills", type=int, default=60)
    parser.add_argument("--agent", action="store_true")
    main(**vars(parser.parse_args()))
