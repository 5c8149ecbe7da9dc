"""Running test code against a solution: its statements, then whatever tests it only defined."""

from collections.abc import Callable
from types import FunctionType, TracebackType
from typing import Any

from . import honesty

globals()["__builtins__"] = honesty.BUILTINS

TESTS = "<tests>"
Names = dict[str, Any]


class _TestNames(Names):
    """The tests' own globals, with the solution's behind them: neither can overwrite the other's helpers."""

    def __init__(self, solution: Names, entry: str, patches_undone: honesty.PatchesUndone) -> None:
        super().__init__(__name__=solution["__name__"], __builtins__=honesty.BUILTINS)
        self.solution, self.entry, self.patches_undone = solution, entry, patches_undone

    def __missing__(self, name: str) -> Any:
        if name in honesty.BUILTINS and self.entry not in ("", name):
            raise KeyError(name)
        value = self.solution[name]
        # A class stays itself, for `isinstance`, unless it stands in for a function that was asked for.
        if callable(value) and (not isinstance(value, type) or (name == self.entry and name[0].islower())):
            return honesty.guarded(self.solution, name, self.patches_undone)
        return value


def prepared(job: dict[str, Any]) -> Callable[[Names], None]:
    """The test of a solution's names. It raises at the first failure."""
    tests, entry = compile(job["tests"], TESTS, "exec"), job["entry"]
    unittest = __import__("unittest") if "unittest" in job["tests"] else None
    patches_undone = honesty.PatchesUndone(job["tests"])
    # The tests check with the problem's own helpers, whatever the solution makes of them.
    given: Names = {}
    if "def " in job["preamble"]:
        exec(job["preamble"], given)

    def test(solution: Names) -> None:
        if job["one_module"]:
            names = solution
            names[entry] = honesty.guarded(solution, entry, patches_undone)
        else:
            names = _TestNames(solution, entry, patches_undone)
            names.update({name: value for name, value in given.items() if isinstance(value, FunctionType)})
        before = dict(names)
        exec(tests, names)
        defined = {name: value for name, value in names.items() if before.get(name) is not value}
        if unittest:
            _run_unit_tests(unittest, list(defined.values()))
        if not job["one_module"]:
            _run_plain_tests(defined)

    return test


def _run_plain_tests(defined: Names) -> None:
    """Functions and classes that are named as pytest would find them."""
    for name, value in defined.items():
        if name.startswith("test") and isinstance(value, FunctionType) and not value.__code__.co_argcount:
            value()
        elif name.startswith("Test") and isinstance(value, type) and value.__bases__ == (object,):
            for method in (method for method in vars(value) if method.startswith("test")):
                getattr(value(), method)()


def _run_unit_tests(unittest: Any, defined: list[object]) -> None:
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
    if failures:
        raise failures[0]
