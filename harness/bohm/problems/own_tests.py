"""A row of a user's own table whose answers are programs, with Python tests."""

import ast
import re

from bohm.grading.check import Check, Ungradable
from bohm.grading.checks.execution import INSTRUCTION, HeldTests, SuiteData
from bohm.grading.checks.suites import Script
from bohm.grading.extract.syntax import defined_names, is_valid, read_names
from bohm.grading.grades import NotGradable
from bohm.problems.entries import Entry
from bohm.problems.settings import BenchmarkSettings


def own_tests(entry: Entry, settings: BenchmarkSettings) -> tuple[str, Check]:
    """The instruction and the check."""
    name = entry.entry_point.strip()
    if not entry.tests.strip() or (name and not name.isidentifier()):
        return "", Ungradable("it has no tests, or its entry point is no name")
    tests = {"tests": entry.tests, "entry": name, "reference": entry.reference, "question": entry.question}
    preload = ("pytest", "unittest.mock") if "test" in entry.tests else ()
    instruction = f"Name it `{name}`. {INSTRUCTION}" if name else INSTRUCTION
    return instruction, settings.execution(HeldTests(tests), suite, preload)


def suite(row: SuiteData) -> Script:
    tests, entry, reference = row["tests"], row["entry"], row["reference"]
    if re.match(r"""\[\s*["']""", tests) and is_valid(tests):
        tests = "\n".join(ast.literal_eval(tests))
    if "doctest" in tests and ">>>" in tests:
        raise NotGradable("its tests have doctests, which are not run: write them as asserts")
    # As in HumanEval, tests may only define `check`, and a question may be code that a body completes.
    if entry and "check" in defined_names(tests) - read_names(tests):
        tests += f"\ncheck({entry})" if re.search(r"^def check\( *\w[^,]*\)", tests, re.MULTILINE) else "\ncheck()"
    opening = row["question"] if f"def {entry}(" in row["question"] and is_valid(row["question"]) else ""
    if opening and f"def {entry}(" not in reference:
        reference = reference.strip() and f"{opening}\n{reference}"
    return Script(
        tests=tests,
        entry=entry,
        asked_for=[] if entry else re.findall(r"\w+", row["question"]),
        opening=opening,
        references=[reference] if reference.strip() else [],
        seconds=10,
    )
