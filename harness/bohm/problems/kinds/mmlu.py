"""MMLU: four-option questions in 57 subjects."""

from string import ascii_uppercase

from bohm.grading.checks import choice
from bohm.problems import BenchmarkSettings, Problem
from bohm.problems.published import Published, PublishedRow
from bohm.problems.sources import Hub


def pose(row: PublishedRow, settings: BenchmarkSettings) -> Problem:
    options = tuple(map(str, row["choices"]))
    if not isinstance(row["choices"], list) or row["answer"] not in range(len(options)):
        raise ValueError("`choices` must be a list, and `answer` a position in it, counted from 0")
    check = choice.MultipleChoice(ascii_uppercase[row["answer"]], options, row["question"])
    return Problem(row.id, choice.question(row["question"], options), check.instruction, check, row.context)


BENCHMARK = Published(
    Hub("cais/mmlu", "all", revision="c30699e8356da336a370243923dbaf21066bb9fe"),
    pose,
    columns=("question", "choices", "answer"),
    context_column="subject",
)
