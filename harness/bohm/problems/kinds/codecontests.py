"""CodeContests: Codeforces problems, solved by a program that reads standard input."""

from decimal import Decimal

from bohm.grading.checks.execution import PROGRAM_INSTRUCTION
from bohm.grading.checks.outputs import OutputRule, unfair
from bohm.grading.checks.suites import Exchanges
from bohm.problems.published import Hub, Problem, Published, PublishedRow, SuiteData

_PYTHON_3 = 3
_GROUPS = ("public_tests", "private_tests", "generated_tests", "tests")
_OPTIONAL = (*_GROUPS, "solutions", "time_limit", "input_file", "output_file")


def suite(row: SuiteData) -> Exchanges:
    groups = [row[name] for name in _GROUPS if row[name]]
    solutions = row["solutions"] or {"language": [], "solution": []}
    accepted = zip(solutions["language"], solutions["solution"], strict=True)
    uses_files = row["input_file"] or row["output_file"]
    return Exchanges(
        pairs=[pair for group in groups for pair in zip(group["input"], group["output"], strict=True)],
        same=OutputRule(absolute=Decimal("1e-5")).allowing(row["description"]).texts,
        references=[code for language, code in accepted if language == _PYTHON_3][:3],
        flaw="it reads or writes named files" if uses_files else unfair(row["description"]),
        # The contest's limit was set for compiled code.
        seconds=max(6, 3 * (row["time_limit"] or {}).get("seconds", 0)),
    )


def pose(row: PublishedRow) -> Problem:
    return row.coded(row["description"].strip(), suite, PROGRAM_INSTRUCTION)


BENCHMARK = Published(
    Hub("deepmind/code_contests", revision="802411c3010cb00d1b05bad57ca77365a3c699d6"),
    pose,
    columns=("description",),
    test_columns=("description", *(f"{name}?" for name in _OPTIONAL)),
    id_column="name",
)
