import asyncio
from pathlib import Path

import pytest

from bohm.grading import Grader
from bohm.grading.checks.execution import Execution, HeldTests
from bohm.grading.checks.outputs import OutputRule
from bohm.grading.checks.suites import Exchanges, Script
from bohm.grading.sandbox.client import Sandbox


@pytest.fixture(scope="module")
def grader():
    with asyncio.Runner() as runner:
        grader = runner.run(Grader().__aenter__())
        yield runner, grader
        runner.run(grader.__aexit__())


@pytest.fixture(scope="module")
def judge(grader):
    runner, grader = grader
    return lambda check, reply, **options: runner.run(grader.grade(check, reply, **options))


@pytest.fixture(scope="module")
def screen(grader):
    runner, grader = grader
    return lambda check: runner.run(grader.screen(check))


@pytest.fixture
def script():
    """A check that runs test code against the function `f`."""

    def check(tests="assert f(2) == 4\nassert f(3) == 6", memory_mb=4096, **options):
        fields = {"tests": tests, "entry": "f", "seconds": 5} | options
        return Execution(HeldTests(fields), lambda fields: Script(**fields), Sandbox(memory_mb=memory_mb))

    return check


@pytest.fixture
def exchanges():
    """A check that gives a program each input and compares its output."""

    def check(*pairs, **options):
        fields = {"pairs": pairs, "seconds": 5} | options
        same = OutputRule().values if "entry" in options else OutputRule().texts
        return Execution(HeldTests(fields), lambda fields: Exchanges(**fields, same=same), Sandbox())

    return check


@pytest.fixture
def processes_in():
    """The live processes whose working folder is under this one."""

    def find(folder):
        for link in Path("/proc").glob("[0-9]*/cwd"):
            try:
                if link.readlink().is_relative_to(folder):
                    yield int(link.parent.name)
            except OSError:
                continue

    return lambda folder: list(find(folder))
