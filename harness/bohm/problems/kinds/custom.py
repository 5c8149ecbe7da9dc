"""A user's own table, with a row for each problem."""

import ast
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from bohm.grading.check import Check, Ungradable
from bohm.grading.checks import choice, keyed_graders, number
from bohm.grading.checks.function import Marked, Marker
from bohm.grading.checks.judge import Judge, filled
from bohm.grading.execution import INSTRUCTION, Fields, HeldTests
from bohm.grading.suites import Script
from bohm.grading.syntax import is_valid
from bohm.identity import digest
from bohm.problems import BenchmarkSettings, Problem
from bohm.problems.benchmark import Catalogue
from bohm.problems.entries import Entry, read_entries
from bohm.problems.running import execution, given_code


def load(settings: BenchmarkSettings) -> Catalogue:
    entries = read_entries(settings)
    marker = _marker(settings.function, settings.version) if settings.function else None

    def problem(id: str) -> Problem:
        entry = entries[id]
        statement = choice.question(entry.question, entry.choices) if entry.choices else entry.question
        check: Check
        if marker:
            check = Marked(marker, entry.row)
        elif settings.judge:
            fields = {name: str(value or "") for name, value in entry.row.items()} | {"key": entry.answer}
            rubric = filled(settings.judge.rubric, fields)
            by_key = _keyed(entry, _usual_grader(entry)) if entry.answer and not entry.tests else None
            check = Judge(settings.judge.body, rubric, statement, by_key)
        elif (grader := str(settings.grader or _usual_grader(entry))) == "python":
            return Problem(id, statement, *_tested(entry, settings), entry.context)
        else:
            check = _keyed(entry, grader)
        return Problem(id, statement, check.instruction, check, entry.context)

    return Catalogue({id: entry.context for id, entry in entries.items()}, problem)


def _marker(function: str | Callable[..., Any], version: str | None) -> Marker:
    if callable(function):
        return Marker(function, getattr(function, "__name__", "function"), version or "")
    from bohm.functions import load_function

    loaded, source = load_function(function)
    return Marker(loaded, Path(function).name, version or digest(source.replace(b"\r\n", b"\n").hex()))


def _keyed(entry: Entry, grader: str) -> Check:
    if not entry.answer:
        return Ungradable("it has no key")
    try:
        return keyed_graders()[grader](entry.answer, entry.question, entry.choices)
    except ValueError as error:
        return Ungradable(f"its key {entry.answer!r} does not suit the {grader} grader: {error}")


def _tested(entry: Entry, settings: BenchmarkSettings) -> tuple[str, Check]:
    """The instruction and the check."""
    name = entry.entry_point.strip()
    if not entry.tests.strip() or (name and not name.isidentifier()):
        return "", Ungradable("it has no tests, or its entry point is no name")
    tests = {"tests": entry.tests, "entry": name, "reference": entry.reference, "question": entry.question}
    return (f"Name it `{name}`. " if name else "") + INSTRUCTION, execution(HeldTests(tests), suite, settings)


def _usual_grader(entry: Entry) -> str:
    if entry.tests:
        return "python"
    if entry.choices:
        return "choice"
    if number.is_number(entry.answer):
        return "number"
    return "math" if re.search(r"\\(?:[dt]?frac|sqrt|pi|infty|begin)", entry.answer) else "exact"


def suite(row: Fields) -> Script:
    tests, entry, reference = row["tests"], row["entry"], row["reference"]
    if re.match(r"""\[\s*["']""", tests) and is_valid(tests):
        tests = "\n".join(ast.literal_eval(tests))
    # As in HumanEval, tests may only define `check`, and a question may be code that a body completes.
    if entry and re.findall(r"^(def )?check\(\w+\)", tests, re.MULTILINE) == ["def "]:
        tests += f"\ncheck({entry})"
    opening = row["question"] if f"def {entry}(" in row["question"] and is_valid(row["question"]) else ""
    if opening and f"def {entry}(" not in reference:
        reference = reference.strip() and f"{opening}\n{reference}"
    return Script(
        tests=tests,
        entry=entry,
        opening=opening,
        preamble=given_code(opening),
        references=[reference] if reference.strip() else [],
        flaw=_flaw(tests),
        seconds=10,
    )


def _flaw(tests: str) -> str | None:
    if re.search(r"^\s*@pytest\.|^unittest\.main\(|^\s*async def test", tests, re.MULTILINE):
        return "its tests need a runner of their own: pytest's decorators, `async def` or `unittest.main`"
    return None if is_valid(tests) else "its tests are not valid Python"


BENCHMARK = load
