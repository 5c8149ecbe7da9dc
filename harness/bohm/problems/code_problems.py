"""What the benchmarks that run code have in common."""

from collections.abc import Callable

from bohm.grading.checks.execution import Execution, SuiteData, Tests
from bohm.grading.checks.suites import Suite
from bohm.grading.sandbox.client import Sandbox
from bohm.problems.settings import BenchmarkSettings


def execution(
    tests: Tests, build: Callable[[SuiteData], Suite], settings: BenchmarkSettings, preload: tuple[str, ...] = ()
) -> Execution:
    python = str(settings.python.absolute()) if settings.python else ""
    return Execution(tests, build, Sandbox(python, settings.memory_mb, preload), settings.seconds, settings.kind)


def given_code(opening: str) -> str:
    """The problem's own imports and helpers, which a solution may use without repeating them."""
    return opening.rstrip().rpartition("\ndef ")[0]


def completion_task(opening: str) -> str:
    return f"Complete this Python function.\n\n```python\n{opening.strip()}\n```"
