"""GSM8K: school word problems with a number for an answer."""

from bohm.grading.checks.number import Number
from bohm.grading.extract.numerals import amount
from bohm.problems import BenchmarkSettings, Problem
from bohm.problems.published import Published, PublishedRow
from bohm.problems.sources import Hub


def pose(row: PublishedRow, settings: BenchmarkSettings) -> Problem:
    key = str(row["answer"]).rpartition("####")[2].strip()
    if amount(key) is None:
        raise ValueError('`answer` must end with "#### " and a number')
    check = Number(key, row["question"])
    return Problem(row.id, row["question"].strip(), check.instruction, check)


BENCHMARK = Published(
    Hub("openai/gsm8k", "main", revision="cc7b047b6e5bb11b4f1af84efc572db110a51b3c"),
    pose,
    columns=("question", "answer"),
)
