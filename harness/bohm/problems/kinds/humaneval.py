"""HumanEval: complete a Python function from its docstring."""

from bohm.grading.checks.suites import Script
from bohm.problems.published import Hub, Published, PublishedRow, SuiteData


def suite(row: SuiteData) -> Script:
    return Script(
        tests=f"{row['test']}\ncheck({row['entry_point']})\n",
        entry=row["entry_point"],
        opening=row["prompt"],
        references=[row["prompt"] + row["canonical_solution"]] if row["canonical_solution"] else [],
        seconds=3,
    )


def statement(row: PublishedRow) -> str:
    return f"Complete this Python function.\n\n```python\n{row['prompt'].strip()}\n```"


BENCHMARK = Published(
    Hub("openai/openai_humaneval", revision="7dce6050a7d6d172f3cc5c32aa97f52fa1a2e544"),
    lambda row: row.coded(statement(row), suite),
    columns=("prompt",),
    test_columns=("prompt", "test", "entry_point", "canonical_solution?"),
    id_column="task_id",
)
