"""Answers that are programs, judged by running them."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Protocol

from bohm.grading.check import WorkerCheck
from bohm.grading.checks.suites import Ending, Exchanges, Suite
from bohm.grading.extract.programs import extract_program
from bohm.grading.grades import Grade, GraderError, NotGradable, Status
from bohm.grading.sandbox.client import Sandbox
from bohm.grading.workers import Workers
from bohm.identity import digest

INSTRUCTION = "Reply with the complete solution, imports included, in one ```python code block."
PROGRAM_INSTRUCTION = (
    "Reply with a complete Python 3 program in one ```python code block. "
    "It must read from standard input and write to standard output."
)
SuiteData = dict[str, Any]
_INTROSPECTION = re.compile(r"\.f_(?:locals|globals)\b|\bgetargvalues\(|\bgc\.get_(?:objects|referrers)")


class Tests(Protocol):
    """A problem's test data, fetched by calling it."""

    @property
    def digest(self) -> str: ...

    def __call__(self) -> SuiteData: ...


@dataclass(frozen=True)
class HeldTests:
    fields: SuiteData

    @property
    def digest(self) -> str:
        return digest(self.fields)

    def __call__(self) -> SuiteData:
        return self.fields


@dataclass(frozen=True)
class Execution(WorkerCheck):
    tests: Tests
    build: Callable[[SuiteData], Suite]
    """A module's function, so that it can be named to another machine. It raises NotGradable on unusable data."""
    sandbox: Sandbox
    seconds: float | None = None
    """In place of the suite's own limit."""
    kind: str = ""
    """Of the benchmark. It stands for `build` in stored fingerprints, so that code can move without a regrading."""
    id = "code"

    def identity(self) -> object:
        # The interpreter by its environment's name: a study's folder can then move without a regrading.
        python = self.python.split("/")[-3:]
        return [self.tests.digest, self.kind, self.seconds, self.sandbox.memory_mb, python]

    @property
    def python(self) -> str:
        return self.sandbox.python

    def portable(self) -> "Execution":
        return replace(self, tests=HeldTests(self.tests()))

    def judge(self, answer: str, workers: Workers) -> Grade:
        suite = self._suite()
        reads_input = isinstance(suite, Exchanges) and not suite.entry
        program = extract_program(answer, suite.entry, suite.opening, reads_input)
        if program is None:
            return Grade(Status.UNPARSED, "the reply holds no code")
        status, reason = self._run(suite, program, workers)
        if status == "unfit":
            raise NotGradable(reason)
        if status != "denied":
            return Grade(Status(status), reason, program)
        if flaw := self.screen(workers):
            raise NotGradable(flaw)
        raise GraderError(f"No grade: the solution needs something that the sandbox does not allow ({reason}).")

    def screen(self, workers: Workers) -> str | None:
        try:
            suite = self._suite()
        except NotGradable as error:
            return str(error)
        if suite.flaw:
            return suite.flaw
        # Besides finding tests that test nothing, this finds a machine with no sandbox before any money is spent.
        stub = f"def {suite.entry}(*arguments, **keywords): pass" if suite.entry else ""
        match self._run(suite, stub, workers):
            case "passed", _:
                return "its tests pass a solution that does nothing"
            case "unfit", reason:
                return reason
            case "timed_out", reason if not suite.references:
                return f"its tests time out with a solution that does nothing ({reason}); raise `seconds`"
            case "denied", reason:
                return f"its tests need something that the sandbox does not allow ({reason})"
        endings = [self._run(suite, reference, workers) for reference in suite.references]
        # A contest's accepted solution may need PyPy's speed or an older Python, but its output is never wrong.
        excused = any(status == "passed" for status, _ in endings)
        for status, reason in endings:
            if status == "wrong" or not excused:
                return f"its reference solution fails here ({status}: {reason})"
        return None

    def _suite(self) -> Suite:
        try:
            suite = self.build(self.tests())
        except (ValueError, TypeError, LookupError, AttributeError) as error:
            raise NotGradable(f"its tests are malformed: {type(error).__name__}: {error}") from error
        if isinstance(suite, Exchanges) and not suite.pairs:
            raise NotGradable("it has no tests")
        return suite

    def _run(self, suite: Suite, program: str, workers: Workers) -> Ending:
        common = {
            "code": program,
            "entry": suite.entry,
            "preamble": suite.preamble or suite.opening.rstrip().rpartition("\ndef ")[0],
            "seconds": self.seconds or suite.seconds,
            # Unless there is nothing to see, or the problem's own solution shows that it asks for a look.
            "hide_frames": not isinstance(suite, Exchanges) and not any(map(_INTROSPECTION.search, suite.references)),
        }
        return suite.run(lambda job: self.sandbox.run(common | job, workers))
