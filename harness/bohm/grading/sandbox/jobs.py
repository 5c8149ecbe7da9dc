"""The things that a confined process can be asked to do with a solution."""

import atexit
import json
import marshal
import os
import random
import sys
from contextlib import suppress
from types import ModuleType
from typing import Any

from . import cases, frames
from .failures import BUILTINS, SOLUTION, described
from .patches import PatchesUndone
from .rewriting import rewritten
from .scripts import Namespace, ScriptRun

globals()["__builtins__"] = BUILTINS

SandboxJob = dict[str, Any]


def do(job: SandboxJob) -> bytes:
    """The status, a space and the reason."""
    random.seed(0)
    try:
        outcome = _KINDS[job["kind"]](job)
    except BaseException as error:
        outcome = described(error, job.get("tests", ""))
    return outcome.encode(errors="replace")


def _module(name: str, job: SandboxJob) -> Namespace:
    module = sys.modules[name] = ModuleType(name)
    names = vars(module)
    names.update(__file__="solution.py", __builtins__=sys.modules["builtins"])
    exec(job["preamble"], names)
    return names


def _loaded(job: SandboxJob) -> Namespace:
    """The solution's names. It is imported, not run, so a demonstration under `__main__` stays out of it."""
    names = _module("solution", job)
    if job["hide_frames"]:
        frames.hide()
    with PatchesUndone(job.get("tests", "")):
        exec(compile(job["code"], SOLUTION, "exec"), names)
    if job["entry"] and job["entry"] not in names and not (job["kind"] == "call" and "Solution" in names):
        raise NameError(f"the solution does not define {job['entry']}")
    return names


def _open_streams() -> None:
    sys.stdin = sys.__stdin__ = open(0, encoding="utf-8")  # type: ignore[misc]  # noqa: SIM115
    sys.stdout = sys.__stdout__ = open(1, "w", encoding="utf-8", closefd=False)  # type: ignore[misc]  # noqa: SIM115


def _program(job: SandboxJob) -> str:
    """Run it as `python solution.py < input` would."""
    _open_streams()
    names = _module("__main__", job)
    with suppress(SystemExit):
        exec(compile(job["code"], SOLUTION, "exec"), names)
    if "threading" in sys.modules:
        sys.modules["threading"]._shutdown()
    atexit._run_exitfuncs()
    streams = (sys.stdout, sys.__stdout__)
    for stream in streams:
        with suppress(ValueError, AttributeError):  # closed or replaced
            stream.flush()  # type: ignore[union-attr]
    names.clear()  # which flushes any stream that it opened for itself
    return "ran "


def _call(job: SandboxJob) -> str:
    """Call it on the JSON arguments of standard input, and write the result. The expected one is never here."""
    with open(0, "rb", closefd=False) as given:
        arguments = [json.loads(line) for line in given if line.strip()]
    with open(os.dup(1), "w") as output:
        os.dup2(2, 1)  # what it prints is no part of its result
        names = _loaded(job)
        function = getattr(names["Solution"](), job["entry"]) if "Solution" in names else names[job["entry"]]
        result = function(*arguments)
        try:
            output.write(json.dumps(result, default=lambda array: array.tolist()))
        except AttributeError:
            return f"wrong it returned a {type(result).__name__}"
    return "ran "


def _cases(job: SandboxJob) -> str:
    run = cases.prepared(job)
    run(_loaded(job)[job["entry"]])
    return "passed "


def _summaries(job: SandboxJob) -> str:
    with open(1, "w") as output:
        json.dump(cases.summaries(job), output)
    return "ran "


def _script(job: SandboxJob) -> str:
    try:
        statements = marshal.loads(job.get("rewritten") or rewritten(job["tests"]))
    except SyntaxError as error:
        return f"unfit line {error.lineno} of its tests is not valid Python: {error.msg}"
    ScriptRun(job, statements).run(_loaded(job))
    return "passed "


_KINDS = {"program": _program, "call": _call, "cases": _cases, "summaries": _summaries, "script": _script}
