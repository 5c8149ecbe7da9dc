"""MBPP+: MBPP's sound tasks under some thirty-five times the tests."""

from bohm.grading.checks.execution import INSTRUCTION, SuiteData
from bohm.grading.checks.suites import Cases
from bohm.problems import BenchmarkSettings, Problem
from bohm.problems.code_problems import execution
from bohm.problems.evalplus_scripts import plus_cases
from bohm.problems.kinds.mbpp import entry_point, statement
from bohm.problems.published import Published, PublishedRow
from bohm.problems.sources import Hub


def suite(row: SuiteData) -> Cases:
    return plus_cases(row["test"], entry_point(row), row["code"])


def pose(row: PublishedRow, settings: BenchmarkSettings) -> Problem:
    return Problem(row.id, statement(row), INSTRUCTION, execution(row.tests, suite, settings))


BENCHMARK = Published(
    Hub("evalplus/mbppplus"),
    pose,
    columns=("prompt", "test_list"),
    test_columns=("code", "test_list", "test"),
    id_column="task_id",
)
