"""A user's own table, with a row for each problem."""

import ast
import re
from collections.abc import Callable
from dataclasses import dataclass
from string import ascii_uppercase

from bohm.errors import BohmError
from bohm.grading import choice, exact, maths, number
from bohm.grading.execution import INSTRUCTION, Fields, HeldTests
from bohm.grading.suites import Script
from bohm.grading.syntax import is_valid
from bohm.grading.verdicts import Check, Ungradable
from bohm.problems import BenchmarkSettings, Problem
from bohm.problems.benchmark import Catalogue
from bohm.problems.running import execution, given_code
from bohm.problems.settings import Role
from bohm.tables import InputTable, read_table

USUAL_NAMES: dict[Role, tuple[str, ...]] = {
    "id": ("id", "task_id", "question_id", "problem_id"),
    "question": ("question", "prompt", "statement", "problem", "input"),
    "answer": ("answer", "key", "target", "expected", "label", "output"),
    "choices": ("choices", "options"),
    "context": ("context", "subject", "category", "topic", "difficulty"),
    "tests": ("tests", "test"),
    "entry_point": ("entry_point", "function"),
    "reference": ("reference", "canonical_solution", "solution"),
}


@dataclass(frozen=True)
class Entry:
    question: str
    answer: str = ""
    choices: tuple[str, ...] = ()
    tests: str = ""
    entry_point: str = ""
    reference: str = ""


def load(settings: BenchmarkSettings) -> Catalogue:
    expected = [*settings.columns.values(), *USUAL_NAMES["question"], *USUAL_NAMES["answer"]]
    table = read_table(str(settings.path), expect=expected)
    columns = _columns(table, settings)
    ids = list(table.names(columns["id"])) if "id" in columns else [str(row) for row in range(len(table))]
    rows: dict[str, int] = {}
    for row, id in enumerate(ids):
        if rows.setdefault(id, row) != row:
            raise BohmError(f"{table.where(row)}: the id {id!r} is used twice. Give each problem its own.")
    if not rows:
        raise BohmError(f"{table.name} holds no problems.")
    contexts = list(table.optional_names(columns["context"])) if "context" in columns else [None] * len(ids)
    questions = list(table.names(columns["question"]))
    texts = {
        role: list(table.texts(columns[role]))
        for role in ("answer", "tests", "entry_point", "reference")
        if role in columns
    }
    choices = _choices(table, columns)

    def problem(id: str) -> Problem:
        row = rows[id]
        cells = {role: values[row] or "" for role, values in texts.items()}
        entry = Entry(questions[row], choices=choices[row], **cells)
        instruction, check = GRADERS[settings.grader or _usual_grader(entry)](entry, settings)
        if not (entry.answer.strip() or entry.tests.strip()):
            check = Ungradable("it has no key")
        statement = choice.question(entry.question, entry.choices) if entry.choices else entry.question
        return Problem(id, statement, instruction, check, contexts[row])

    return Catalogue(dict(zip(ids, contexts, strict=True)), problem)


def _columns(table: InputTable, settings: BenchmarkSettings) -> dict[str, str]:
    """The column of each role that the table fills. A role that is set to "" is left out."""
    found: dict[str, str] = {role: table.require(name) for role, name in settings.columns.items() if name}
    for role, names in USUAL_NAMES.items():
        if role not in settings.columns and (column := table.find(*names)) and column not in found.values():
            found[role] = column
    graded_by = "tests" if settings.grader == "python" or ("tests" in found and not settings.grader) else "answer"
    for needed in (role for role in ("question", graded_by) if role not in found):
        found[needed] = table.require(needed, advice=f'Name it with columns = {{{needed} = "..."}}.')
    return found


def _choices(table: InputTable, columns: dict[str, str]) -> list[tuple[str, ...]]:
    """Each row's options, from one column of lists or from columns named A, B, C and so on."""
    if "choices" in columns:
        return [tuple(options or ()) for options in table.lists(columns["choices"])]
    lettered = []
    for letter in ascii_uppercase:
        column = table.find(letter, f"option {letter}", f"choice {letter}")
        if column is None or column in columns.values():
            break
        lettered.append(table.optional_names(column))
    if len(lettered) < 3:
        return [()] * len(table)
    rows = zip(*lettered, strict=True)
    return [
        tuple(cell or "" for cell in row[: max((i + 1 for i, c in enumerate(row) if c), default=0)]) for row in rows
    ]


def _usual_grader(entry: Entry) -> str:
    if entry.tests:
        return "python"
    if entry.choices:
        return "choice"
    if number.is_number(entry.answer):
        return "number"
    return "math" if re.search(r"\\(?:[dt]?frac|sqrt|pi|infty|begin)\b", entry.answer) else "exact"


def _exact(entry: Entry, settings: BenchmarkSettings) -> tuple[str, Check]:
    return exact.INSTRUCTION, exact.Exact(entry.answer.strip())


def _number(entry: Entry, settings: BenchmarkSettings) -> tuple[str, Check]:
    key = entry.answer.strip()
    return number.INSTRUCTION, number.Number(key) if number.is_number(key) else Ungradable(
        f"its key {key!r} is no number"
    )


def _choice(entry: Entry, settings: BenchmarkSettings) -> tuple[str, Check]:
    key, letters = entry.answer.strip(), list(ascii_uppercase[: len(entry.choices) or 10])
    if key.strip("().").upper() in letters:
        return choice.INSTRUCTION, choice.Choice(key.strip("().").upper(), entry.choices)
    if entry.choices.count(key) == 1 and len(entry.choices) <= len(letters):
        return choice.INSTRUCTION, choice.Choice(letters[entry.choices.index(key)], entry.choices)
    return choice.INSTRUCTION, Ungradable(f"its key {key!r} is neither an option's letter nor its text")


def _math(entry: Entry, settings: BenchmarkSettings) -> tuple[str, Check]:
    return maths.INSTRUCTION, maths.Math(entry.answer.strip().strip("$"))


def _python(entry: Entry, settings: BenchmarkSettings) -> tuple[str, Check]:
    name = entry.entry_point.strip()
    if name and not name.isidentifier():
        return INSTRUCTION, Ungradable(f"its entry point {name!r} is no name")
    tests = HeldTests({"tests": entry.tests, "entry": name, "reference": entry.reference, "question": entry.question})
    return f"Name it `{name}`. {INSTRUCTION}" if name else INSTRUCTION, execution(tests, suite, settings)


def suite(row: Fields) -> Script:
    tests, entry, reference = row["tests"], row["entry"], row["reference"]
    if re.match(r"""\[\s*["']""", tests):
        tests = "\n".join(ast.literal_eval(tests))
    if (
        entry
        and re.search(r"^def check\(\w+\)", tests, re.MULTILINE)
        and not re.search(r"^check\(", tests, re.MULTILINE)
    ):
        tests += f"\ncheck({entry})"
    # A question that is itself code is there to be completed, as in HumanEval.
    opening = row["question"] if is_valid(row["question"]) and f"def {entry}(" in row["question"] else ""
    if reference[:1].isspace() and opening and f"def {entry}(" not in reference:
        reference = f"{opening}\n{reference}"
    references = [reference] if reference.strip() else []
    flaw = None if is_valid(tests) else "its tests are not valid Python"
    return Script(
        tests=tests,
        entry=entry,
        opening=opening,
        preamble=given_code(opening),
        references=references,
        flaw=flaw,
        seconds=10,
    )


GRADERS: dict[str, Callable[[Entry, BenchmarkSettings], tuple[str, Check]]] = {
    "exact": _exact,
    "number": _number,
    "choice": _choice,
    "math": _math,
    "python": _python,
}
BENCHMARK = load
