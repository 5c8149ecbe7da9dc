"""Kill a study at random moments until it ends, against a flaky simulated server, and compare with an unbroken run.

python benchmarks/kills.py [--kills 60]
"""

import argparse
import asyncio
import json
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from bohm import replay, run
from bohm.simulated.server import serving
from scripted import Server, error, make_study, results, rows, write_toml

TOTALS = "SELECT count(*), count(DISTINCT call_id), sum(prompt_tokens + completion_tokens) FROM calls"


def timeless(result):
    return json.loads(json.dumps(result.to_json()), object_hook=lambda o: {k: o[k] for k in o if "latency" not in k})


def main(kills):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job would pass on that it is ignored
    dice, server, answered = random.Random(7), Server(), defaultdict(list)

    async def flaky(body, _):
        await asyncio.sleep(0.1)
        if dice.random() < 0.2:
            return error(dice.choice([500, 502]))
        answered[json.dumps(body)].append(time.monotonic())
        return None

    with tempfile.TemporaryDirectory() as name, serving(server.handle) as url:
        folder = Path(name)
        study = make_study(
            folder, url, "abcde", ("one", "two", "three"), {"concurrency": 8}, problems=40, read_back=True
        )
        path, unbroken, broken = (
            write_toml(folder / "broken.toml", study),
            folder / "unbroken.duckdb",
            folder / "broken.duckdb",
        )
        run(path, unbroken)
        asked_twice = {body for body in map(json.dumps, server.bodies) if server.bodies.count(json.loads(body)) > 1}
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

        # The deployed and the full subset menu read alike, so the server cannot tell a repeat of those.
        repeated = [sent for body, times in answered.items() if body not in asked_twice for sent in times[:-1]]
        ages = [min(moment for moment in moments if moment > sent - 0.2) - sent for sent in repeated]
        print(f"{len(moments)} kills, {while_calling} of them during calls, with 20% of calls failing (simulated)")
        print("same routes:", results(broken) == results(unbroken))
        print("same replay, latencies aside:", timeless(replay(broken)) == timeless(replay(unbroken)))
        print(f"calls, distinct calls and tokens: {rows(broken, TOTALS)[0]} against {rows(unbroken, TOTALS)[0]}")
        print(f"{len(repeated)} replies were paid for again, sent at most {max(ages, default=0):.2f} s before a kill")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--kills", type=int, default=60)
    main(parser.parse_args().kills)
