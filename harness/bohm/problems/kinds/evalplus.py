"""HumanEval+: HumanEval's functions under some eighty times the tests."""

from bohm.grading.checks.suites import Cases
from bohm.problems.evalplus_scripts import plus_cases
from bohm.problems.kinds.humaneval import statement
from bohm.problems.published import Hub, Published, SuiteData


def suite(row: SuiteData) -> Cases:
    return plus_cases(row["test"], row["entry_point"], row["prompt"] + row["canonical_solution"], row["prompt"])


BENCHMARK = Published(
    Hub("evalplus/humanevalplus"),
    lambda row: row.coded(statement(row), suite),
    columns=("prompt",),
    test_columns=("prompt", "canonical_solution", "entry_point", "test"),
    id_column="task_id",
)
