"""CPU per driver call, throughput, memory and resume time of `bohm run`, beside its peers.

    python benchmarks/speed_calls.py PEERS_FOLDER --peer-python VENV/bin/python [PART...]

PEERS_FOLDER holds mock_server.py, measure.py and the drive_*.py scripts; VENV has inspect-ai and lm-eval[api].
Every figure is for the whole command, with each reply parsed, graded, stored and replayed. The replies are a mock's.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import urllib.request
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

from timing import timed

TOOLS = [f"tool_{letter}" for letter in "abcde"]
# The same mock, but with a pick that is on the menu, so that no call is a re-ask.
PICKING_MOCK = """
import argparse, asyncio, collections, re, sys
sys.path.insert(0, sys.argv[1])
import mock_server as mock
class Picking(mock.Mock):
    def data_received(self, data):
        if found := re.search(rb'"enum":\\["(tool_.)', data):
            self.pick = found[1]
        super().data_received(data)
    def reply(self):
        fixed, mock.REPLY = mock.REPLY, mock.REPLY.replace(b"tool_a", getattr(self, "pick", b"tool_a"))
        super().reply()
        mock.REPLY = fixed
mock.Mock = Picking
asyncio.run(mock.serve(argparse.Namespace(port=0, latency_ms=float(sys.argv[2]), lifetime=3000)))
"""


@contextmanager
def mock(peers, latency_ms=0):
    command = [sys.executable, "-B", "-c", PICKING_MOCK, peers, str(latency_ms)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.terminate()


def write_study(folder, url, *, drivers, benchmarks, problems, coalitions="all", concurrency=64, matrix=None):
    """Problems of 600 bytes, like the peers' prompts. With `matrix`, tools have real outcomes, as `decisive` needs."""
    lines = [f'problems = {problems}\ncoalitions = "{coalitions}"']
    lines.append(f'[endpoints.mock]\nbase_url = "{url}"\nconcurrency = {concurrency}\nsimulated = true')
    lines += [f'[drivers.driver_{n}]\nendpoint = "mock"\nmodel = "mock"' for n in range(drivers)]
    ids = list(range(problems))
    if matrix:
        from bohm.ingest.outcomes import read_matrix

        outcomes = read_matrix(matrix)
        ids, models = outcomes.problems, random.Random(0).sample(outcomes.models, len(TOOLS))
        sources = ", ".join(f'set_{n} = "{matrix}"' for n in range(benchmarks))
    for place, tool in enumerate(TOOLS):
        source = (
            f'recorded = {{ {sources} }}\nmodel = "{models[place]}"' if matrix else 'endpoint = "mock"\nmodel = "mock"'
        )
        lines.append(f'[tools.{tool}]\n{source}\ngroup = "{"moe" if place < 3 else "dense"}"')
    for n in range(benchmarks):
        words = random.Random(n)
        rows = (
            {
                "id": id,
                "question": " ".join(f"w{words.randrange(10**4):04}" for _ in range(100)),
                "answer": f"tool_{'ab'[i % 2]}",
            }
            for i, id in enumerate(ids)
        )
        (folder / f"{n}.jsonl").write_text("\n".join(map(json.dumps, rows)))
        lines.append(f'[benchmarks.set_{n}]\nkind = "custom"\ngrader = "exact"\npath = "{n}.jsonl"')
    (folder / "study.toml").write_text("\n".join(lines))
    return folder / "study.toml"


def run_study(url, **study):
    with tempfile.TemporaryDirectory() as folder:
        cpu = timed(folder, "-m", "bohm", "run", write_study(Path(folder), url, **study)).cpu
    seen = json.load(urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url))
    return SimpleNamespace(cpu=cpu, calls=seen["requests"], seconds=seen["last"] - seen["first"])


def peer_ms(args, script, requests, *options):
    command = [
        sys.executable,
        "-B",
        "measure.py",
        "-n",
        str(requests),
        "--timeout",
        "300",
        "--",
        args.peer_python,
        "-B",
        script,
        *options,
    ]
    done = subprocess.run(command, cwd=args.peers, capture_output=True, text=True, check=True)
    return json.loads(done.stdout.splitlines()[-1])["cpu_ms"]


def beside(args, name, *peer):
    with mock(args.peers) as url:
        run_study(url, drivers=1, benchmarks=1, problems=2)  # fills the compiler's cache
        few, many = (run_study(url, drivers=2, benchmarks=2, problems=problems) for problems in (2, 200))
    ours, theirs = 1000 * (many.cpu - few.cpu) / (many.calls - few.calls), peer_ms(args, *peer)
    print(f"CPU per call: bohm {ours:.3f} ms, {name} {theirs:.3f} ms; bohm takes {ours / theirs:.3f} of that")


def cpu(args):
    beside(args, "a plain openai loop", "drive_openai.py", 20_000)


def inspect(args):
    beside(args, "Inspect AI", "drive_inspect.py", 2000, "--tuned")


def decisive(args):
    matrix = args.peers.parent / "data" / "matrices" / "livecodebench_v5.csv.gz"
    with mock(args.peers) as url:
        ours = run_study(url, drivers=5, benchmarks=7, problems=100, coalitions="decisive", matrix=matrix)
    theirs = 112 * peer_ms(args, "drive_lm_eval.py", 20_000)
    print(f"Decisive: {ours.calls:,} calls in {ours.cpu:.1f} s of CPU; lm-eval's 112,000 calls take {theirs:.1f} s")


def latency(args):
    with mock(args.peers, 1000) as url:
        ours = run_study(url, drivers=5, benchmarks=2, problems=60, concurrency=512)
    rate = ours.calls / ours.seconds
    print(
        f"At 1 s of latency and 512 in flight: {rate:.0f} calls a second ({rate / 512:.1%}), over {ours.calls:,} calls"
    )


def real_problems(args):
    """The paper's shape on real problems, from an empty cache: loading, screening in the sandbox, and long prompts."""
    files = {
        "livecodebench": "livecodebench_public_tests.jsonl.gz",
        "mbpp": "mbpp_sanitized_test.jsonl",
        "bigcodebench": "bigcodebench.jsonl.gz",
        "evalplus": "humaneval_plus_hub.jsonl.gz",
        "mbppplus": "mbpp_plus_hub.jsonl.gz",  # in place of CodeContests, of which the data has too few
        "mmlu": "mmlu_test.jsonl.gz",
        "math": "math500.jsonl.gz",
    }
    with mock(args.peers) as url, tempfile.TemporaryDirectory() as folder:
        os.environ["XDG_CACHE_HOME"] = folder
        path = write_study(Path(folder), url, drivers=5, benchmarks=0, problems=100)
        tables = (
            f'\n[benchmarks.{kind}]\npath = "{args.peers.parent}/data/problems/{file}"' for kind, file in files.items()
        )
        path.write_text(path.read_text() + "".join(tables))
        first, again = (timed(folder, "-m", "bohm", "run", path) for _ in range(2))
        del os.environ["XDG_CACHE_HOME"]
    print(f"The paper's size on real problems: {first.wall:.0f} s, {first.mb:.0f} MB, {again.wall:.1f} s again")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (cpu, inspect, decisive, latency, real_problems)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("peers", type=lambda text: Path(text).resolve())
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; all by default")
    parser.add_argument("--peer-python", default=sys.executable)
    arguments = parser.parse_intermixed_args()
    for chosen in arguments.parts or parts:
        parts[chosen](arguments)
