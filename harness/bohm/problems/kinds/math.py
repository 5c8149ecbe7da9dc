"""MATH-500: competition mathematics, with an expression for an answer."""

from bohm.grading.checks.math import Math
from bohm.grading.extract.expressions import marked_expression
from bohm.problems.published import Hub, Problem, Published, PublishedRow


def pose(row: PublishedRow) -> Problem:
    key = marked_expression(row["solution"]) if row["answer"] is None else str(row["answer"])
    if not key:
        raise ValueError("it has no key")
    return row.keyed(row["problem"].strip(), Math(key, row["problem"]))


BENCHMARK = Published(
    {
        "500": Hub("HuggingFaceH4/MATH-500"),
        "full": Hub(
            "DigitalLearningGmbH/MATH-lighteval", "default", revision="0530c78699ea5e8eb5530600900e1f328b48acad"
        ),
    },
    pose,
    columns=("problem", "answer?", "solution?"),
    id_column="unique_id?",
    context_column="subject",
)
