"""BigCodeBench: write a function that uses several libraries, from an instruction."""

from bohm.grading.checks.execution import INSTRUCTION, SuiteData
from bohm.grading.checks.suites import Script
from bohm.problems import BenchmarkSettings, Problem
from bohm.problems.code_problems import execution, given_code
from bohm.problems.published import Published, PublishedRow
from bohm.problems.sources import Hub

# Two thirds of the tasks use one of these, and importing them takes longer than most tests.
_SLOW_IMPORTS = ("unittest.mock", "pandas", "matplotlib.pyplot", "scipy.stats", "sklearn.linear_model", "seaborn")


def suite(row: SuiteData) -> Script:
    return Script(
        tests=row["test"],
        one_module=True,
        entry=row["entry_point"],
        opening=row["code_prompt"],
        preamble=given_code(row["code_prompt"]),  # the official "calibrated" mode
        references=[row["complete_prompt"] + row["canonical_solution"]],
        seconds=120,
    )


def pose(row: PublishedRow, settings: BenchmarkSettings) -> Problem:
    return Problem(
        row.id, row["instruct_prompt"].strip(), INSTRUCTION, execution(row.tests, suite, settings, _SLOW_IMPORTS)
    )


BENCHMARK = Published(
    {
        "hard": Hub("bigcode/bigcodebench-hard", split="v0.1.4"),
        "full": Hub("bigcode/bigcodebench", split="v0.1.4", revision="b74c0d0bf70d2c0bc459be537895cca163007f1a"),
    },
    pose,
    columns=("instruct_prompt",),
    test_columns=("complete_prompt", "code_prompt", "canonical_solution", "entry_point", "test"),
    id_column="task_id",
)
