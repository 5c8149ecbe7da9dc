"""The forms that a program's tests take."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from bohm.files import cache_folder, replacing
from bohm.grading.check import VERSION
from bohm.grading.grades import NotGradable, shortened
from bohm.identity import digest

RunJob = Callable[[dict[str, object]], tuple[str, str, bytes]]
"""Does a job in the sandbox with the solution at hand."""
Ending = tuple[str, str]
"""A grade's status, or "denied" by the sandbox, or "unfit" for tests that cannot all be run; and the reason."""


@dataclass(frozen=True, kw_only=True)
class Suite(ABC):
    seconds: float
    """CPU time for one run."""
    entry: str = ""
    """The function that the tests call, if they name one."""
    opening: str = ""
    """The code that the problem starts the solution with, up to the body of `entry`."""
    preamble: str = ""
    """What is run before every solution. By default, the imports and helpers in `opening`."""
    references: Sequence[str] = ()
    """Known solutions. One must pass, and none may be judged wrong."""
    flaw: str | None = None
    """Why a right answer might fail these tests."""

    @abstractmethod
    def run(self, run: RunJob) -> Ending: ...


@dataclass(frozen=True, kw_only=True)
class Script(Suite):
    """Python code that raises if the solution is wrong: statements, and tests for pytest or unittest."""

    tests: str
    one_module: bool = False
    """Whether they are unittest classes that must share the solution's globals, as when they patch them."""
    asked_for: Sequence[str] = ()
    """Names besides `entry` that are the solution's in the tests, even if Python has them built in."""

    def run(self, run: RunJob) -> Ending:
        job = {"tests": self.tests, "one_module": self.one_module, "asked_for": [self.entry, *self.asked_for]}
        return run({"kind": "script", **job})[:2]


@dataclass(frozen=True, kw_only=True)
class CaseSuite(Suite):
    """Arguments and results, each a list written as a Python literal."""

    inputs: str
    results: str
    tolerance: float
    call_seconds: float
    support: str
    """Code that may define `ref_func`, in place of results, and `accepts(result, expected, *arguments)`."""

    def run(self, run: RunJob) -> Ending:
        job = {name: getattr(self, name) for name in ("inputs", "tolerance", "call_seconds", "support")}
        return run(job | {"kind": "cases", "results": self.results or self._summaries(job, run)})[:2]

    def _summaries(self, job: dict[str, object], run: RunJob) -> str:
        """Stand-ins for the results of `ref_func`, kept on disk: running it again would double every grading."""
        file = cache_folder("results") / f"{digest(VERSION, self.inputs, self.support)}.json"
        if not file.exists():
            status, reason, output = run(job | {"kind": "summaries", "stdin": b"", "code": "", "seconds": 300})
            if status != "ran":
                raise NotGradable(f"its expected results cannot be computed here ({status}: {reason})")
            with replacing(file, force=True) as draft:
                draft.write_bytes(output)
        return file.read_text()


@dataclass(frozen=True, kw_only=True)
class Exchanges(Suite):
    """An input and an output for each run. They are compared here, so the solution never sees what is expected.

    With an `entry`, the input is its JSON arguments, one a line. Without, the solution is a program that reads it.
    """

    pairs: Sequence[tuple[str, str]]
    same: Callable[[str, str], bool]

    def run(self, run: RunJob) -> Ending:
        for number, (given, expected) in enumerate(self.pairs, 1):
            status, reason, output = run({"kind": "call" if self.entry else "program", "stdin": given.encode()})
            if status != "ran":
                return status, f"test {number}: {reason}"
            if not self.same(text := output.decode(errors="replace"), expected):
                shown = (shortened(side.strip(), 80) for side in (expected, text))
                return "wrong", "test {}: expected {!r}, got {!r}".format(number, *shown)
        return "passed", ""
