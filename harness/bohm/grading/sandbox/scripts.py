"""Running test code against a solution: its statements, then the tests that it defines. None may be left out."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from types import FunctionType, ModuleType, SimpleNamespace
from typing import Any

from . import runners
from .equality import honest
from .failures import BUILTINS, SOLUTION, TESTS, Dishonest, UnfitTests, last_lines
from .patches import PatchesUndone, guarded
from .rewriting import CHECKED, RUNNING, SEARCHED, CompiledStatement, Test

globals()["__builtins__"] = BUILTINS

Namespace = dict[str, Any]
_RESUMABLE = 0x2A0  # the flags of generators and coroutines


class _Background(Namespace):
    """The built-in names of the tests, and behind those the solution's: neither can overwrite the other's helpers."""

    def add(self, replaced: Iterable[str], look_up: Callable[[str], object]) -> None:
        self.look_up = look_up
        for name in replaced:
            self.pop(name, None)

    def __missing__(self, name: str) -> object:
        return self.look_up(name)


_BACKGROUND = _Background(BUILTINS)  # made before the fork, in which a copy would touch some fifty pages


class ScriptRun:
    """It is built before the solution is loaded, from nothing that the solution can patch."""

    def __init__(self, job: dict[str, Any], statements: list[CompiledStatement]) -> None:
        self.job, self.statements, self.source = job, statements, job["tests"]
        self.failures: list[BaseException] = []
        self.started: set[int] = set()
        self.patches_undone = PatchesUndone(self.source)
        self.unittest = __import__("unittest") if "unittest" in self.source else None
        # The tests check with the problem's own helpers, whatever the solution makes of them.
        self.given: Namespace = {}
        if "def " in job["preamble"]:
            exec(job["preamble"], self.given)

    def run(self, solution: Namespace) -> None:
        """Raises unless every test ran and passed."""
        entry, hooks = self.job["entry"], {CHECKED: self._checked, SEARCHED: self._searched, RUNNING: self._running}
        if self.job["one_module"]:
            solution |= hooks | {entry: guarded(solution, entry, self.patches_undone)}
            before = dict(solution)
            for code, _ in self.statements:
                exec(code, solution)
            defined = [value for name, value in solution.items() if before.get(name) is not value]
            self.failures += runners.with_unittest(self.unittest, defined)
        else:
            module = ModuleType("__main__")
            helpers = {name: value for name, value in self.given.items() if isinstance(value, FunctionType)}
            _BACKGROUND.add(solution.keys() & self.job["asked_for"], lambda name: self._guard(solution, name))
            vars(module).update(helpers | hooks, __builtins__=_BACKGROUND, __file__="test_solution.py")
            sys.modules["__main__"] = sys.modules["solution"]  # for patch("__main__.helper"), as if in one file
            self._run_all(module)
        if self.failures:
            raise max(self.failures, key=lambda error: (isinstance(error, Dishonest), isinstance(error, UnfitTests)))

    def _run_all(self, module: ModuleType) -> None:
        """It goes on after a failure, so that any solution, even an empty one, shows a test that cannot be run."""
        tests = self._run_statements(vars(module))
        collected: set[int] = set()
        done = {name for name, line, _ in tests if line in self.started}
        left = (value for name, value in vars(module).items() if name.lower().startswith("test") and name not in done)
        if self.unittest or "pytest" in self.source or any(map(callable, left)):
            collected = runners.with_pytest(module, done, self.failures)
        for name, line, is_called in tests:
            failed_first = self.failures and (is_called or line in collected)
            if line not in self.started and not failed_first:
                reason = f"`{name}` (line {line} of its tests) is never called, and pytest does not run it"
                self.failures.append(UnfitTests(reason))

    def _run_statements(self, names: Namespace) -> list[Test]:
        # A runner that the tests start for themselves would find none of them, and ours follows.
        if unittest := self.unittest:
            vars(unittest)["main"] = lambda *_, **__: SimpleNamespace(result=unittest.TestResult())
        if pytest := sys.modules.get("pytest"):
            vars(pytest)["main"] = lambda *_, **__: 0
        tests = []
        for code, defined in self.statements:
            try:
                exec(code, names)
            except SystemExit as error:
                if SOLUTION in last_lines(error):
                    raise
                if error.code:
                    self.failures.append(AssertionError(f"the tests exited with {error.code!r}"))
            except BaseException as error:
                self.failures.append(runners.interpreted(error))
                continue
            tests += defined
        return tests

    def _guard(self, solution: Namespace, name: str) -> object:
        value = solution[name]
        # Tests may look at what else it is: a class, a cache, a generator or a coroutine function.
        is_plain = type(value) is FunctionType and not value.__code__.co_flags & _RESUMABLE
        return guarded(solution, name, self.patches_undone) if is_plain else value

    def _checked(self, value: object) -> object:
        return honest(value, self._is_own_wildcard)

    def _searched(self, values: Any) -> object:
        """A search by hash meets no liar, and must stay quick."""
        if isinstance(values, Iterator):
            return map(self._checked, values)
        return values if type(values) in (set, frozenset, dict) else self._checked(values)

    def _is_own_wildcard(self, kind: type) -> bool:
        """The tests may say that any value will do."""
        file = getattr(getattr(kind.__eq__, "__code__", None), "co_filename", "")
        library = kind.__module__.partition(".")[0]
        word = "ANY" if kind.__name__ == "_ANY" else {"_pytest": "approx", "unittest": "Mock"}.get(library)
        return file == TESTS or (word is not None and word in self.source)

    @contextmanager
    def _running(self, line: int) -> Iterator[None]:
        self.started.add(line)
        try:
            yield
        except BaseException as error:
            # Noted here too, since a runner takes a skip for the tests' own, and a solution may have patched it.
            noted = runners.interpreted(error)
            if isinstance(noted, Dishonest if self.job["one_module"] else AssertionError):
                self.failures.append(noted)
            raise
