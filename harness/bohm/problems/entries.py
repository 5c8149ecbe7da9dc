"""Reading a user's table of problems."""

import operator
import re
from dataclasses import dataclass
from itertools import dropwhile
from string import ascii_uppercase

from bohm.errors import BohmError
from bohm.grading.checks import choice
from bohm.problems.keys import accepted, as_letters, has_decimal_commas
from bohm.problems.settings import BenchmarkSettings, Role
from bohm.tables import InputTable, read_table

USUAL_NAMES: dict[Role, tuple[str, ...]] = {
    "id": ("id", "task_id", "question_id", "problem_id"),
    "question": ("question", "prompt", "statement", "problem", "instruction", "query", "input"),
    "instruction": ("instruction",),
    "passage": ("passage", "paragraph", "article", "document", "story"),
    "input": ("input",),
    "answer": ("answer", "key", "target", "expected", "label", "output", "answers"),
    "choices": ("choices", "options"),
    "context": ("context", "subject", "category", "topic", "difficulty"),
    "tests": ("tests", "test"),
    "entry_point": ("entry_point", "function"),
    "reference": ("reference", "canonical_solution", "solution"),
}
_SHOWN = ("instruction", "passage", "question", "input")
_NO_LABEL = re.compile(r".{61}|\S\s+\S.*[.!?](?:\s|$)|[。！？\n]|(?:\S+ +){7}")


@dataclass(frozen=True)
class Entry:
    question: str
    """With its instruction, passage and input."""
    context: str | None
    choices: tuple[str, ...]
    keys: tuple[str, ...]
    """The accepted answers; for a question with options, the right one's letter."""
    tests: str
    entry_point: str
    reference: str
    row: dict[str, object]
    """Every column, under its own name."""

    @property
    def statement(self) -> str:
        return choice.question(self.question, self.choices) if self.choices else self.question


def read_entries(settings: BenchmarkSettings) -> dict[str, Entry]:
    """Each row, by its id."""
    expected = [*settings.columns.values(), *USUAL_NAMES["question"], *USUAL_NAMES["answer"]]
    table = read_table(str(settings.path) if settings.data is None else settings.data, expect=expected, typed=True)
    columns, count, records = _columns(table, settings), len(table), table.records()

    def texts(role: str) -> list[str]:
        return [text or "" for text in table.texts(columns[role])] if role in columns else [""] * count

    choices, written = _choices(table, columns), texts("answer")
    cells = [row.get(columns.get("answer", "")) for row in records]
    keys = accepted(cells, written, as_written=settings.grader in (None, "exact"))
    single = [key[0] if len(key) == 1 else text.strip() for key, text in zip(keys, written, strict=True)]
    if any(choices) and settings.grader in (None, "choice", "judge"):
        lettered = zip(as_letters(single, choices, table.name), choices, keys, strict=True)
        keys = [(letter,) if options and key else key for letter, options, key in lettered]
    elif settings.grader in (None, "number") and has_decimal_commas(single):
        keys = [() if value is None else (repr(value),) for value in table.numbers(columns["answer"])]
    parts = [table.names(columns[role]) if role == "question" else texts(role) for role in _SHOWN]
    contexts = [context.strip() or None for context in texts("context")]
    code = texts("tests"), texts("entry_point"), texts("reference")
    rows = map(Entry, map(_joined, *parts), contexts, choices, keys, *code, records)
    entries: dict[str, Entry] = {}
    ids = table.names(columns["id"]) if "id" in columns else map(str, range(count))
    for row, (id, entry) in enumerate(zip(ids, rows, strict=True)):
        if entries.setdefault(id, entry) is not entry:
            raise BohmError(f"{table.where(row)}: the id {id!r} is used twice. Give each problem its own.")
    return entries


def _joined(instruction: str, passage: str, question: str, given: str) -> str:
    """A part that repeats the question, or that the question holds, is another form of the same prompt."""
    before = [part.strip() for part in (instruction, passage) if len(part) < 40 or part.strip() not in question]
    after = [] if question in given else [given.strip()]
    return "\n\n".join(filter(None, [*(part for part in before if part != question), question, *after]))


def _columns(table: InputTable, settings: BenchmarkSettings) -> dict[str, str]:
    """The column of each role that the table fills. A role that is set to "" is left out."""
    found: dict[str, str] = {role: table.require(name) for role, name in settings.columns.items() if name}
    usual = dict(USUAL_NAMES)
    if (context := table.find("context")) and _holds_passages(table, context):
        usual |= {"passage": (context, *usual["passage"]), "context": usual["context"][1:]}
    for role, names in usual.items():
        free = (column for column in map(table.find, names) if column and column not in found.values())
        if role not in settings.columns and (column := next(free, None)):
            found[role] = column
    graded_by = "tests" if settings.grader == "python" or ("tests" in found and not settings.grader) else "answer"
    if graded_by == "tests" and "input" not in settings.columns:
        found.pop("input", None)  # it may be the tests' own
    needs = ("question",) if settings.grader == "judge" or settings.function else ("question", graded_by)
    for needed in (role for role in needs if role not in found):
        found[needed] = table.require(needed, advice=f'Name it with columns = {{{needed} = "..."}}.')
    return found


def _holds_passages(table: InputTable, column: str) -> bool:
    """Labels are short, are no sentences, and repeat if they have several words."""
    texts = [text.strip() for text in table.texts(column) if text]
    never_repeat = len(set(texts)) == len(texts) and sum(len(text.split()) for text in texts) > 3.5 * len(texts)
    return never_repeat or any(map(_NO_LABEL.search, texts))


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
    backwards = (dropwhile(operator.not_, reversed(row)) for row in zip(*lettered, strict=True))
    return [tuple(cell or "" for cell in cells)[::-1] for cells in backwards]  # less the blanks at a row's end
