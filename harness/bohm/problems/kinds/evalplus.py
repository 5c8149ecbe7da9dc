"""HumanEval+: HumanEval's functions under some eighty times the tests."""

from bohm.grading.checks.execution import INSTRUCTION, SuiteData
from bohm.grading.checks.suites import Cases
from bohm.problems import BenchmarkSettings, Problem
from bohm.problems.code_problems import completion_task, execution, given_code
from bohm.problems.evalplus_scripts import plus_cases
from bohm.problems.published import Published, PublishedRow
from bohm.problems.sources import Hub


def suite(row: SuiteData) -> Cases:
    reference = row["prompt"] + row["canonical_solution"]
    return plus_cases(row["test"], row["entry_point"], reference, row["prompt"], given_code(row["prompt"]))


def pose(row: PublishedRow, settings: BenchmarkSettings) -> Problem:
    return Problem(row.id, completion_task(row["prompt"]), INSTRUCTION, execution(row.tests, suite, settings))


BENCHMARK = Published(
    Hub("evalplus/humanevalplus"),
    pose,
    columns=("prompt",),
    test_columns=("prompt", "canonical_solution", "entry_point", "test"),
    id_column="task_id",
)
