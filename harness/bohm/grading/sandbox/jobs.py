"""The four things that a confined process can be asked to do with a solution."""

import atexit
import errno
import json
import os
import random
import sys
from contextlib import suppress
from types import FunctionType, ModuleType, TracebackType
from typing import Any

from . import cases, honesty

__builtins__ = honesty.BUILTINS

Job = dict[str, Any]
Names = dict[str, Any]
_SOLUTION, _TESTS = "<solution>", "<tests>"


def do(job: Job) -> bytes:
    """The status, a space and the reason."""
    random.seed(0)
    with suppress(AttributeError):
        sys.set_int_max_str_digits(0)
    try:
        outcome = _KINDS[job["kind"]](job)
    except BaseException as error:
        outcome = _failure(error, error.__traceback__, job)
    return outcome.encode(errors="replace")


def _failure(error: BaseException, trace: TracebackType | None, job: Job) -> str:
    """Wrong if a test objected to a result; crashed if the solution gave none."""
    lines = {}
    while trace:
        lines[trace.tb_frame.f_code.co_filename] = trace.tb_lineno
        trace = trace.tb_next
    message = str(error)[:300]
    if isinstance(error, SystemExit):
        return "crashed it exited before the tests had finished"
    if isinstance(error, OSError) and error.errno == errno.EFBIG:
        return "crashed it wrote more than the limit for one file or for its output"
    if isinstance(error, OSError) and error.errno == errno.ENOSPC:
        return "fault the disk that holds temporary files is full"
    if isinstance(error, AssertionError) and _SOLUTION not in lines:
        line = job["tests"].split("\n")[lines[_TESTS] - 1].strip()[:300] if _TESTS in lines else ""
        return f"wrong {message if isinstance(error, honesty.Dishonest) else ': '.join(filter(None, (line, message)))}"
    where = f" (line {lines[_SOLUTION]})" if _SOLUTION in lines else ""
    return f"crashed {type(error).__name__}: {message}".rstrip(": ") + where


def _module(name: str, job: Job) -> Names:
    module = sys.modules[name] = ModuleType(name)
    names = vars(module)
    names.update(__file__="solution.py", __builtins__=sys.modules["builtins"])
    exec(job["preamble"], names)
    return names


def _loaded(job: Job) -> Names:
    """The solution's names. It is imported, not run, so a demonstration under `__main__` stays out of it."""
    names = _module("solution", job)
    with honesty.patches_undone():
        exec(compile(job["code"], _SOLUTION, "exec"), names)
    return names


def _entry(names: Names, name: str) -> Any:
    if name not in names:
        raise NameError(f"the solution does not define {name}")
    return names[name]


def _open_streams() -> None:
    sys.stdin = sys.__stdin__ = open(0, encoding="utf-8")  # type: ignore[misc]  # noqa: SIM115
    sys.stdout = sys.__stdout__ = open(1, "w", encoding="utf-8", closefd=False)  # type: ignore[misc]  # noqa: SIM115


def _program(job: Job) -> str:
    """Run it as `python solution.py < input` would."""
    _open_streams()
    names = _module("__main__", job)
    with suppress(SystemExit):
        exec(compile(job["code"], _SOLUTION, "exec"), names)
    if "threading" in sys.modules:
        sys.modules["threading"]._shutdown()
    atexit._run_exitfuncs()
    streams = (sys.stdout, sys.__stdout__)
    for stream in streams:
        with suppress(ValueError, AttributeError):  # closed or replaced
            stream.flush()  # type: ignore[union-attr]
    names.clear()  # which flushes any stream that it opened for itself
    return "ran "


def _call(job: Job) -> str:
    """Call it on the JSON arguments of standard input, and write the result. The expected one is never here."""
    with open(0, "rb") as given:
        arguments = [json.loads(line) for line in given if line.strip()]
    output, write = open(os.dup(1), "w"), json.JSONEncoder(default=lambda value: value.tolist()).encode  # noqa: SIM115
    os.dup2(2, 1)
    names = _loaded(job)
    function = getattr(names["Solution"](), job["entry"]) if "Solution" in names else _entry(names, job["entry"])
    result = function(*arguments)
    try:
        with output:
            output.write(write(result))
    except AttributeError:
        return f"wrong it returned a {type(result).__name__}"
    return "ran "


def _cases(job: Job) -> str:
    run = cases.prepared(job)
    run(_entry(_loaded(job), job["entry"]))
    return "passed "


class _TestNames(dict[str, Any]):
    """The tests' own globals, with the solution's behind them: neither can overwrite the other's helpers."""

    def __init__(self, solution: Names, entry: str) -> None:
        super().__init__(__name__=solution["__name__"], __builtins__=dict(honesty.BUILTINS))
        self.solution, self.entry = solution, entry

    def __missing__(self, name: str) -> Any:
        if name in honesty.BUILTINS and self.entry not in ("", name):
            raise KeyError(name)
        value = self.solution[name]
        if isinstance(value, FunctionType) or name == self.entry:
            return honesty.guarded(value, self.solution, name)
        return value


def _script(job: Job) -> str:
    """Run test code: its statements, then whatever tests it only defined."""
    tests, entry = compile(job["tests"], _TESTS, "exec"), job["entry"]
    unittest = __import__("unittest") if "unittest" in job["tests"] else None
    names = solution = _loaded(job)
    function = entry and _entry(solution, entry)
    if job["one_module"]:
        solution[entry] = honesty.guarded(function, solution, entry)
    else:
        names = _TestNames(solution, entry)
    before = dict(names)
    exec(tests, names)
    defined = {name: value for name, value in names.items() if before.get(name) is not value}
    for name, value in defined.items():
        is_test = name.startswith("test") and isinstance(value, FunctionType) and not value.__code__.co_argcount
        if is_test and not job["one_module"]:
            value()
    return _unit_tests(unittest, list(defined.values()), job) if unittest else "passed "


def _unit_tests(unittest: Any, defined: list[object], job: Job) -> str:
    failures = []

    def note(test: object, error: Any) -> None:
        if error:
            failures.append(_failure(error[1], error[2], job))
            result.stop()

    result = unittest.TestResult()
    result.addError = result.addFailure = note
    result.addSubTest = lambda test, part, error: note(test, error)
    classes = [kind for kind in defined if isinstance(kind, type) and issubclass(kind, unittest.TestCase)]
    suite = unittest.TestSuite(map(unittest.TestLoader().loadTestsFromTestCase, classes))
    planned = suite.countTestCases()
    suite.run(result)
    if not failures and result.testsRun + len(result.skipped) < planned:
        return "crashed it stopped the tests before they had finished"
    return failures[0] if failures else "passed "


_KINDS = {"program": _program, "call": _call, "cases": _cases, "script": _script}
