"""CPU for each unit of work, in bohm and in the scripts of peers/. All inputs are made up, and replies are a mock's.

    python benchmarks/beside_peers.py [calls] [agents] [kernel] [shapley] [--peer-python VENV/bin/python] [--scale 1]

VENV has inspect-ai, openai, shap and shapiq; a peer that it lacks is left out. For a whole process, the figure is the
difference between a large and a small job, which leaves out start-up. bohm's calls are graded, stored and replayed.
For the kernel without AVX-512, set NUMBA_CPU_NAME=haswell NUMBA_CPU_FEATURES=+avx2,+fma,+bmi,+bmi2.
"""

import json
import sys
from functools import partial
from http.client import HTTPConnection
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

import numpy as np
from made_up_files import write_agent, write_study
from mock_models import mock
from peers.plain_kernel import route
from timing import HERE, least, options, print_table, timed, timed_call

import bohm

PEERS = HERE / "peers"
TREE, SEEDS, PLAYERS = (4, 3, 5, 8), 10, 16


def requests_so_far(url):
    (connection := HTTPConnection(urlsplit(url).netloc)).request("GET", "/")
    return json.load(connection.getresponse())["requests"]


def cpu_a_request(url, write, problems, *arguments, python=sys.executable):
    def job(count):
        with TemporaryDirectory() as folder:
            write(Path(folder), count)
            before = requests_so_far(url)
            return timed(folder, *arguments, python=python).cpu, requests_so_far(url) - before

    _, few, many = map(np.array, map(job, (2, 2, 2 + round(problems))))  # the first fills the caches
    return np.divide(*(many - few))


def installed(package, python):
    try:
        return timed(HERE, "-c", f"import importlib.metadata as m; m.version({package!r})", python=python)
    except ChildProcessError:
        return None


def calls(python, scale):
    with mock() as url:
        each = partial(cpu_a_request, url, lambda folder, problems: write_study(folder, url, 2, 1, problems))
        ours = each(300 * scale, "-m", "bohm", "run", "study.toml")
        yield "A call", ours, "a plain SDK loop", each(10_000 * scale, PEERS / "sdk_loop.py", url, "study.0.jsonl")
        if installed("inspect-ai", python):
            theirs = each(1000 * scale, PEERS / "inspect_eval.py", url, "study.0.jsonl", python=python)
            yield "A call", ours, "Inspect AI", theirs


def agents(python, scale):
    if installed("inspect-ai", python):
        with mock() as url:
            each = partial(cpu_a_request, url, lambda folder, problems: write_agent(folder, url, 1, problems, "none"))
            ours = each(2500 * scale, "-m", "bohm", "run", "agent.toml")
            theirs = each(300 * scale, PEERS / "inspect_eval.py", url, "agent.0.jsonl", "agent", python=python)
            yield "An agent's turn", ours, "Inspect AI", theirs


def kernel(python, scale):
    """The two take turns, so that both meet the same load on the machine."""
    import pandas

    rates = np.random.default_rng(0).permutation(np.linspace(0.05, 0.95, np.prod(TREE)))
    leaves, rounds = pandas.DataFrame(product(*map(range, TREE)), columns=list("abcd")), round(10_000_000 * scale)
    table = leaves.assign(q=rates)
    simulate = partial(bohm.simulate, table, "a,b,c,d", "q", rounds=rounds, seeds=SEEDS, threads=1, progress=False)
    plain = partial(route, np.array(TREE), rates, rounds)
    ours, theirs = np.min([(timed_call(simulate).cpu / SEEDS, timed_call(plain).cpu) for _ in range(4)], axis=0)
    yield "A round of `simulate`", ours / rounds, "plain Numba", theirs / rounds


def shapley(python, scale):
    table = np.random.default_rng(0).random(2**PLAYERS)
    ours = least(partial(timed_call, partial(bohm.shapley_values, table)), 50).cpu
    with TemporaryDirectory() as folder:
        np.save(Path(folder, "table.npy"), table)
        np.save(Path(folder, "values.npy"), bohm.shapley_values(table))
        for peer, times in ("shap", 1 + round(50 * scale)), ("shapiq", 1 + round(10 * scale)):
            if installed(peer, python):
                job = partial(timed, folder, PEERS / "exact_shapley.py", peer, python=python)
                _, few, many = (job(count).cpu for count in (1, 1, 1 + times))
                yield f"Shapley values of {PLAYERS} tools", ours, peer, (many - few) / times


def spelt(seconds):
    return f"{seconds * 1e9:.0f} ns" if abs(seconds) < 1e-5 else f"{seconds * 1e3:.2f} ms"


def main():
    parts = {part.__name__: part for part in (calls, agents, kernel, shapley)}
    parser = options(__doc__)
    parser.add_argument("parts", nargs="*", default=parts)
    parser.add_argument("--peer-python", default=sys.executable)
    parser.add_argument("--scale", type=float, default=1, help="for smaller or larger jobs")
    given = parser.parse_args()
    found = (row for name in given.parts for row in parts[name](given.peer_python, given.scale))
    rows = ((work, spelt(ours), f"{peer}: {spelt(its)}", f"{its / ours:.1f}×") for work, ours, peer, its in found)
    print_table(("CPU for", "bohm", "Peer", "As fast"), rows)


if __name__ == "__main__":
    main()
