"""GSM8K: school word problems with a number for an answer."""

from bohm.grading.checks.number import Number
from bohm.grading.extract.numerals import amount
from bohm.problems.published import Hub, Problem, Published, PublishedRow


def pose(row: PublishedRow) -> Problem:
    key = str(row["answer"]).rpartition("####")[2].strip()
    if amount(key) is None:
        raise ValueError('`answer` must end with "#### " and a number')
    return row.keyed(row["question"].strip(), Number(key, row["question"]))


BENCHMARK = Published(
    Hub("openai/gsm8k", "main", revision="cc7b047b6e5bb11b4f1af84efc572db110a51b3c"),
    pose,
    columns=("question", "answer"),
)
