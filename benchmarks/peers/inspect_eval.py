"""Inspect AI with its lightest logging: a call for each problem or, given `agent`, its ReAct agent with one tool.

python inspect_eval.py BASE_URL PROBLEMS.jsonl [agent]
"""

import os
import runpy
import sys
from pathlib import Path

os.environ |= {"MOCK_API_KEY": "unused", "XDG_DATA_HOME": str(Path.cwd())}

from inspect_ai import Task, eval
from inspect_ai.agent import react
from inspect_ai.dataset import FieldSpec, json_dataset
from inspect_ai.scorer import match
from inspect_ai.solver import generate
from inspect_ai.tool import ToolDef

url, problems, *agent = sys.argv[1:]
solver = react(tools=[ToolDef(runpy.run_path("tools.py")["add"]).as_tool()], submit=False) if agent else generate()
[log] = eval(
    Task(json_dataset(problems, FieldSpec(input="question", target="answer")), solver=solver, scorer=match()),
    model="openai-api/mock/mock",
    model_base_url=url,
    max_connections=64,
    display="none",
    log_realtime=False,
    log_buffer=1000,
    ctl_server=False,
)
assert log.status == "success", log.error
