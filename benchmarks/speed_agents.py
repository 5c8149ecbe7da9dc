"""CPU for each turn of an agent, beside Inspect AI's ReAct agent on the same mock.

    python benchmarks/speed_agents.py --peer-python VENV/bin/python

VENV has inspect-ai and openai. A route is three calls of a Python tool and an answer. Each figure is the difference
between a large and a small job, so start-up is left out; bohm's includes storing, grading and the closing replay.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from aiohttp import web

from bohm.simulated.server import completion, json_response, serving

TURNS = 4
STUDY = """
problems = {problems}
coalitions = "none"
endpoints.mock = {{ base_url = "{url}", concurrency = 64, simulated = true }}
drivers.agent = {{ endpoint = "mock", model = "mock", steps = 8 }}
tools.add = {{ function = "tools.py:add", concurrency = 64 }}
benchmarks.sums = {{ kind = "custom", path = "sums.csv" }}
"""
TOOL = '''
async def add(a: int, b: int) -> int:
    """Add two numbers.

    Args:
        a: The first.
        b: The second.
    """
    return a + b
'''
INSPECT = """
import sys
from inspect_ai import Task, eval
from inspect_ai.agent import react
from inspect_ai.dataset import Sample
from inspect_ai.scorer import match
from inspect_ai.tool import ToolDef
from tools import add

samples = [Sample(input=f"Sum number {n}?", target="3") for n in range(int(sys.argv[2]))]
[log] = eval(
    Task(dataset=samples, solver=react(tools=[ToolDef(add).as_tool()], submit=False), scorer=match()),
    model="openai-api/mock/mock", model_base_url=sys.argv[1], max_connections=64, display="none",
    log_realtime=False, log_buffer=1000, ctl_server=False,
)
assert log.results.scores[0].metrics["accuracy"].value == 1, log.error
"""


async def respond(request: web.BaseRequest) -> web.Response:
    done = sum(message["role"] == "tool" for message in (await request.json())["messages"])
    call = {
        "id": f"c{done}",
        "type": "function",
        "function": {"name": "add", "arguments": json.dumps({"a": 1, "b": 2})},
    }
    return json_response(
        completion("mock", "Answer: 3", 99) if done == TURNS - 1 else completion("mock", None, 99, tool_calls=[call])
    )


def cpu_seconds(command, url, problems):
    with tempfile.TemporaryDirectory() as name:
        (folder := Path(name)).joinpath("tools.py").write_text(TOOL)
        (folder / "peer.py").write_text(INSPECT)
        (folder / "study.toml").write_text(STUDY.format(url=url, problems=problems))
        (folder / "sums.csv").write_text("question,answer\n" + "".join(f"Sum number {n}?,3\n" for n in range(problems)))
        environment = os.environ | {"MOCK_API_KEY": "unused", "XDG_DATA_HOME": name}
        child = subprocess.Popen(command(url, str(problems)), cwd=folder, env=environment, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
    assert not status
    return usage.ru_utime + usage.ru_stime


def ms_a_turn(command, url, problems):
    cpu_seconds(command, url, 4)  # fills the caches
    return 1000 * (cpu_seconds(command, url, 4 + problems) - cpu_seconds(command, url, 4)) / (problems * TURNS)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--peer-python", default=sys.executable)
    peer = parser.parse_args().peer_python
    with serving(respond) as address:
        ours = ms_a_turn(lambda *_: [sys.executable, "-m", "bohm", "run", "study.toml"], address, 2500)
        theirs = ms_a_turn(lambda *arguments: [peer, "peer.py", *arguments], address, 300)
    print(f"CPU a turn (simulated model): bohm {ours:.2f} ms, Inspect {theirs:.2f} ms: a ratio of {ours / theirs:.3f}")
