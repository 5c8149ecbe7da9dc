"""BigCodeBench: write a function that uses several libraries, from an instruction."""

from bohm.grading.checks.execution import INSTRUCTION
from bohm.grading.checks.suites import Script
from bohm.problems.published import Hub, Problem, Published, PublishedRow, SuiteData

# Two thirds of the tasks use one of these, and importing them takes longer than most tests.
_SLOW_IMPORTS = ("unittest.mock", "pandas", "matplotlib.pyplot", "scipy.stats", "sklearn.linear_model", "seaborn")


def suite(row: SuiteData) -> Script:
    return Script(
        tests=row["test"],
        one_module=True,
        entry=row["entry_point"],
        opening=row["code_prompt"],  # its imports are given, as in the official "calibrated" mode
        references=[row["complete_prompt"] + row["canonical_solution"]],
        seconds=120,
    )


def pose(row: PublishedRow) -> Problem:
    return row.coded(row["instruct_prompt"].strip(), suite, INSTRUCTION, *_SLOW_IMPORTS)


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
