"""Reading a user's table of problems."""

import re
from dataclasses import dataclass
from string import ascii_uppercase

from bohm.errors import BohmError
from bohm.grading.checks.number import is_number
from bohm.problems.settings import BenchmarkSettings, Role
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
    context: str | None
    choices: tuple[str, ...]
    answer: str
    """For a question with options, the right one's letter."""
    tests: str
    entry_point: str
    reference: str
    row: dict[str, object]
    """Every column, under its own name."""


def read_entries(settings: BenchmarkSettings) -> dict[str, Entry]:
    """Each row, by its id."""
    expected = [*settings.columns.values(), *USUAL_NAMES["question"], *USUAL_NAMES["answer"]]
    table = read_table(str(settings.path), expect=expected)
    columns, count = _columns(table, settings), len(table)
    if not count:
        raise BohmError(f"{table.name} holds no problems.")

    def texts(role: str) -> list[str]:
        return [text or "" for text in table.texts(columns[role])] if role in columns else [""] * count

    choices, keys = _choices(table, columns), [key.strip() for key in texts("answer")]
    if any(choices) and settings.grader in (None, "choice", "judge"):
        keys = _letters(keys, choices, table.name)
    elif settings.grader in (None, "number") and _has_decimal_commas(keys):
        keys = ["" if value is None else repr(value) for value in table.numbers(columns["answer"])]
    contexts = [context.strip() or None for context in texts("context")]
    code = texts("tests"), texts("entry_point"), texts("reference")
    rows = map(Entry, table.names(columns["question"]), contexts, choices, keys, *code, _rows(table))
    entries: dict[str, Entry] = {}
    ids = table.names(columns["id"]) if "id" in columns else map(str, range(count))
    for row, (id, entry) in enumerate(zip(ids, rows, strict=True)):
        if entries.setdefault(id, entry) is not entry:
            raise BohmError(f"{table.where(row)}: the id {id!r} is used twice. Give each problem its own.")
    return entries


def _rows(table: InputTable) -> list[dict[str, object]]:
    return [
        dict(zip(table.columns, cells, strict=True)) for cells in zip(*map(table.texts, table.columns), strict=True)
    ]


def _columns(table: InputTable, settings: BenchmarkSettings) -> dict[str, str]:
    """The column of each role that the table fills. A role that is set to "" is left out."""
    found: dict[str, str] = {role: table.require(name) for role, name in settings.columns.items() if name}
    for role, names in USUAL_NAMES.items():
        if role not in settings.columns and (column := table.find(*names)) and column not in found.values():
            found[role] = column
    graded_by = "tests" if settings.grader == "python" or ("tests" in found and not settings.grader) else "answer"
    needs = ("question",) if settings.grader == "judge" or settings.function else ("question", graded_by)
    for needed in (role for role in needs if role not in found):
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


def _letters(keys: list[str], choices: list[tuple[str, ...]], name: str) -> list[str]:
    """A key can be a letter, an option's text or its position. One alone may fit several, so the column decides."""

    def readings(key: str, options: tuple[str, ...]) -> list[str | None]:
        positions = range(len(options))
        spellings = (options, [str(n) for n in positions], [str(n + 1) for n in positions])
        by_letter = key.strip("().").upper()
        others = (ascii_uppercase[found.index(key)] if found.count(key) == 1 else None for found in spellings)
        return [by_letter if by_letter in list(ascii_uppercase[: len(options)]) else None, *others]

    if max(map(len, choices)) > len(ascii_uppercase):
        raise BohmError(f"{name} has a question with more than {len(ascii_uppercase)} options.")
    ways = list(zip(*map(readings, keys, choices), strict=True))
    most = min(way.count(None) for way in ways)
    best = [way for way in ways if way.count(None) == most]
    if best[0] is not ways[0] and len(set(best)) > 1:
        raise BohmError(
            f"{name}: the keys could be the options' texts, or count from 0 or from 1. Write them as letters."
        )
    return [chosen or letter or text or key for chosen, letter, text, key in zip(best[0], *ways[:2], keys, strict=True)]


def _has_decimal_commas(keys: list[str]) -> bool:
    numeric = all(re.fullmatch(r"-?[\d.]*(,\d+)?", key) for key in keys)
    return numeric and any("," in key and (not is_number(key) or key.startswith("0,")) for key in keys)
