"""HumanEval: complete a Python function from its docstring."""

from bohm.grading.checks.execution import INSTRUCTION, SuiteData
from bohm.grading.checks.suites import Script
from bohm.problems import BenchmarkSettings, Problem
from bohm.problems.code_problems import completion_task, execution, given_code
from bohm.problems.published import Published, PublishedRow
from bohm.problems.sources import Hub


def suite(row: SuiteData) -> Script:
    return Script(
        tests=f"{row['test']}\ncheck({row['entry_point']})\n",
        entry=row["entry_point"],
        opening=row["prompt"],
        preamble=given_code(row["prompt"]),
        references=[row["prompt"] + row["canonical_solution"]] if row["canonical_solution"] else [],
        seconds=3,
    )


def pose(row: PublishedRow, settings: BenchmarkSettings) -> Problem:
    return Problem(row.id, completion_task(row["prompt"]), INSTRUCTION, execution(row.tests, suite, settings))


BENCHMARK = Published(
    Hub("openai/openai_humaneval", revision="7dce6050a7d6d172f3cc5c32aa97f52fa1a2e544"),
    pose,
    columns=("prompt",),
    test_columns=("prompt", "test", "entry_point", "canonical_solution?"),
    id_column="task_id",
)
