"""Having pytest or unittest run the tests that a piece of code has defined."""

import os
from collections.abc import Callable
from functools import partial
from types import CoroutineType, ModuleType, TracebackType
from typing import Any

from .failures import BUILTINS, SOLUTION, TESTS, Dishonest, UnfitTests, last_lines

globals()["__builtins__"] = BUILTINS

_SKIPS = {"SkipTest", "Skipped", "XFailed", "Exit"}
_OPTIONS = f"-c {os.devnull} --rootdir=. --noconftest --assert=plain --capture=no --tb=no -q -p no:cacheprovider"


def interpreted(error: BaseException) -> BaseException:
    """What an exception that ended a test stands for."""
    kinds, in_solution = {kind.__name__ for kind in type(error).__mro__}, SOLUTION in last_lines(error)
    if kinds & _SKIPS and in_solution:
        return Dishonest("it tried to skip a test")
    if kinds & _SKIPS:
        return UnfitTests(f"one of its tests is skipped ({error})")
    if isinstance(error, ModuleNotFoundError) and not in_solution:
        return UnfitTests(f"its tests import {error.name}, which is not installed (the solution is in `solution`)")
    return AssertionError(error).with_traceback(error.__traceback__) if "OutcomeException" in kinds else error


def with_pytest(module: ModuleType, done: set[str], failures: list[BaseException]) -> set[int]:
    """Run all but the functions that are `done`, adding to the failures. Gives the line of each test it found."""
    try:
        import pytest
        from _pytest.config import main
    except ImportError:
        raise UnfitTests("its tests need pytest: install it for the interpreter that runs solutions") from None
    from inspect import unwrap
    from pathlib import Path

    collected: set[int] = set()

    class Loaded(pytest.Module):
        def _getobj(self) -> ModuleType:
            return module

    class Plugin:
        def pytest_collection(self, session: Any) -> bool:
            session.items = list(session.genitems(Loaded.from_parent(session, path=Path(module.__name__).absolute())))
            codes = (getattr(unwrap(item.obj), "__code__", None) for item in session.items)
            collected.update(code.co_firstlineno for code in codes if code)
            return True

        @pytest.hookimpl(tryfirst=True)
        def pytest_pycollect_makeitem(self, collector: object, name: str, obj: object) -> list[object] | None:
            if isinstance(collector, Loaded) and name in done and not hasattr(obj, "pytestmark"):
                return []
            return [] if getattr(obj, "__module__", "") == "solution" else None

        def pytest_collectreport(self, report: Any) -> None:
            if not report.passed:
                failures.append(UnfitTests(f"pytest cannot collect its tests: {report.longreprtext[-200:].strip()}"))

        def pytest_pyfunc_call(self, pyfuncitem: Any) -> None:
            pyfuncitem.obj = partial(_call, pyfuncitem.obj)

        @pytest.hookimpl(wrapper=True)
        def pytest_runtest_makereport(self, item: Any, call: Any) -> Any:
            report = yield
            error = call.excinfo and call.excinfo.value
            if report.skipped or hasattr(report, "wasxfail"):
                failures.append(UnfitTests(f"`{item.name}` in its tests is skipped, or expected to fail"))
            elif error and call.when == "setup" and not last_lines(error).keys() & {TESTS, SOLUTION}:
                cause = f"there is no fixture `{error.argname}`" if hasattr(error, "argname") else error
                failures.append(UnfitTests(f"pytest cannot set up `{item.name}` in its tests: {cause}"))
            elif report.failed:
                failures.append(interpreted(error) if error else AssertionError(report.longreprtext))
            return report

    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    if (code := main(_OPTIONS.split(), [Plugin()])) not in (0, 5) and not failures:  # 5: it found no tests
        failures.append(RuntimeError(f"pytest ended with {code!r}"))
    return collected


def _call(test: Callable[..., object], /, **arguments: object) -> None:
    """pytest alone would not await a test, and would pass one that answers False."""
    result = test(**arguments)
    if isinstance(result, CoroutineType):
        result = __import__("asyncio").run(result)
    if result is False:
        raise AssertionError(f"{test.__name__} returned False")


def with_unittest(unittest: Any, defined: list[object]) -> list[BaseException]:
    """The first failure, as a published benchmark's own runner would find it, in an interpreter with no pytest."""
    failures = []

    def note(test: object, error: tuple[type, BaseException, TracebackType] | None) -> None:
        if error:
            failures.append(error[1].with_traceback(error[2]))
            result.stop()

    result = unittest.TestResult()
    result.addError = result.addFailure = note
    result.addSubTest = lambda test, part, error: note(test, error)
    classes = [kind for kind in defined if isinstance(kind, type) and issubclass(kind, unittest.TestCase)]
    unittest.TestSuite(map(unittest.TestLoader().loadTestsFromTestCase, classes)).run(result)
    return failures
