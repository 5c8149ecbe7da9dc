"""MBPP+: MBPP's sound tasks under some thirty-five times the tests."""

from bohm.grading.checks.suites import CaseSuite
from bohm.problems.kinds.evalplus import plus_cases
from bohm.problems.kinds.mbpp import entry_point, statement
from bohm.problems.published import Hub, Published, SuiteData


def suite(row: SuiteData) -> CaseSuite:
    return plus_cases(row["test"], entry_point(row), row["code"])


BENCHMARK = Published(
    Hub("evalplus/mbppplus"),
    lambda row: row.coded(statement(row), suite),
    columns=("prompt", "test_list"),
    test_columns=("code", "test_list", "test"),
    id_column="task_id",
)
