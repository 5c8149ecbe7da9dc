"""MMLU: four-option questions in 57 subjects."""

from string import ascii_uppercase

from bohm.grading.checks import choice
from bohm.problems.published import Hub, Problem, Published, PublishedRow


def pose(row: PublishedRow) -> Problem:
    options = tuple(map(str, row["choices"]))
    if not isinstance(row["choices"], list) or row["answer"] not in range(len(options)):
        raise ValueError("`choices` must be a list, and `answer` a position in it, counted from 0")
    check = choice.MultipleChoice(ascii_uppercase[row["answer"]], row["question"], options)
    return row.keyed(choice.question(row["question"], options), check)


BENCHMARK = Published(
    Hub("cais/mmlu", "all", revision="c30699e8356da336a370243923dbaf21066bb9fe"),
    pose,
    columns=("question", "choices", "answer"),
    context_column="subject",
)
