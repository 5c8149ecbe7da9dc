"""A user's own table, with a row for each problem."""

import ast
import re
from string import ascii_uppercase

from bohm.grading import choice, exact, maths, number
from bohm.grading.execution import INSTRUCTION, Fields, HeldTests
from bohm.grading.suites import Script
from bohm.grading.syntax import is_valid
from bohm.grading.verdicts import Check, Ungradable
from bohm.problems import BenchmarkSettings, Problem
from bohm.problems.benchmark import Catalogue
from bohm.problems.entries import Entry, read_entries
from bohm.problems.running import execution, given_code


def load(settings: BenchmarkSettings) -> Catalogue:
    entries = read_entries(settings)

    def problem(id: str) -> Problem:
        entry = entries[id]
        statement = choice.question(entry.question, entry.choices) if entry.choices else entry.question
        return Problem(id, statement, *_grading(entry, settings), entry.context)

    return Catalogue({id: entry.context for id, entry in entries.items()}, problem)


def _grading(entry: Entry, settings: BenchmarkSettings) -> tuple[str, Check]:
    """The instruction and the check."""
    key, name = entry.answer, entry.entry_point.strip()
    match settings.grader or _usual_grader(entry):
        case "python" if entry.tests.strip() and (not name or name.isidentifier()):
            tests = {"tests": entry.tests, "entry": name, "reference": entry.reference, "question": entry.question}
            return f"Name it `{name}`. " * bool(name) + INSTRUCTION, execution(HeldTests(tests), suite, settings)
        case "choice" if key.upper() in list(ascii_uppercase[: len(entry.choices) or 10]):
            return choice.INSTRUCTION, choice.Choice(key.upper(), entry.choices)
        case "number" if number.is_number(key):
            return number.INSTRUCTION, number.Number(key, number.units_named(entry.question))
        case "math" if key:
            return maths.INSTRUCTION, maths.Math(key.strip("$"), number.units_named(entry.question))
        case "exact" if key:
            return exact.INSTRUCTION, exact.Exact(key)
        case "python":
            return "", Ungradable("it has no tests, or its entry point is no name")
        case grader:
            return "", Ungradable(f"its key {key!r} does not suit the {grader} grader" if key else "it has no key")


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
