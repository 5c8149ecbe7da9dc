"""MBPP, sanitized: write a short Python function from one sentence."""

import re

from bohm.grading.checks.suites import Script
from bohm.grading.grades import NotGradable
from bohm.problems.published import Hub, Published, PublishedRow, SuiteData


def statement(row: PublishedRow) -> str:
    """Only the asserts give the function's name, so the first is shown. The rest stay hidden."""
    return f"{row['prompt'].strip()}\n\nIt must pass this test:\n\n```python\n{row['test_list'][0].strip()}\n```"


def entry_point(row: SuiteData) -> str:
    """The function that the first assert calls and the reference defines; the outermost call may be just `set`."""
    defined = re.findall(r"^def +(\w+)", row["code"], re.MULTILINE)
    for name in re.findall(r"(\w+) *\(", row["test_list"][0]):
        if name in defined:
            return str(name)
    raise NotGradable("its tests call no function of its reference solution")


def suite(row: SuiteData) -> Script:
    imports = "\n".join(row["test_imports"] or ())
    tests = "\n".join([imports, *row["test_list"]])
    return Script(tests=tests, entry=entry_point(row), preamble=imports, references=[row["code"]], seconds=30)


BENCHMARK = Published(
    Hub("google-research-datasets/mbpp", "sanitized", revision="4bb6404fdc6cacfda99d4ac4205087b89d32030c"),
    lambda row: row.coded(statement(row), suite),
    columns=("prompt", "test_list"),
    test_columns=("code", "test_imports?", "test_list"),
    id_column="task_id",
)
