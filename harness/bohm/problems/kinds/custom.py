"""A user's own table, with a row for each problem."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any
from uuid import uuid4

from bohm.errors import BohmError, suggest
from bohm.functions import load_function
from bohm.grading.check import AnyOf, Check, Ungradable
from bohm.grading.checks import keyed_graders
from bohm.grading.checks.function import Marked, Marker
from bohm.grading.checks.includes import Includes
from bohm.grading.checks.judge import PLACEHOLDER, Judge
from bohm.grading.checks.number import Number
from bohm.grading.extract.numerals import amount
from bohm.identity import digest
from bohm.problems.benchmark import Catalogue, Problem
from bohm.problems.entries import Entry, read_entries
from bohm.problems.keys import holds_codes, usual_grader
from bohm.problems.own_tests import own_tests
from bohm.problems.settings import BenchmarkSettings, JudgeSettings

_LONGEST_KEY = 6  # words; a longer one is a model answer, which no right reply need repeat

log = logging.getLogger(__name__)


def load(settings: BenchmarkSettings) -> Catalogue:
    entries = read_entries(settings)
    marker = _marker(settings.function, settings.version) if settings.function else None
    codes = holds_codes([(key, entry.question) for entry in entries.values() for key in entry.keys])
    if codes and not settings.grader:
        log.info('The keys look like codes or versions, so they are compared as text. grader = "number" goes by value.')

    def problem(id: str) -> Problem:
        entry = entries[id]
        grading = ("", Marked(marker, entry.row)) if marker else _grading(entry, settings, codes)
        return Problem(id, entry.statement, *grading, entry.context)

    return Catalogue({id: entry.context for id, entry in entries.items()}, problem)


def _marker(function: str | Callable[..., Any], version: str | None) -> Marker:
    if callable(function):
        # Nothing tells one run's function from the next one's, so without a version its grades are never reused.
        return Marker(function, getattr(function, "__name__", "function"), version or uuid4().hex)
    loaded, source = load_function(function)
    return Marker(loaded, Path(function).name, version or digest(source.hex()))


def _grading(entry: Entry, settings: BenchmarkSettings, codes: bool) -> tuple[str, Check]:
    """The instruction and the check. With `codes`, the keys' digits are text."""
    named, usual = settings.grader, ["choice" if entry.choices else usual_grader(key, codes) for key in entry.keys]
    if settings.judge:
        return "", _judged(settings.judge, entry, usual)
    if named == "python" or (entry.tests and not named):
        return own_tests(entry, settings)
    check = _keyed(entry, [str(named)] * len(entry.keys) if named else usual)
    # A code of digits is asked for as a number, so that a new row never changes what the others are asked.
    is_digits = not named and len(entry.keys) == 1 and amount(entry.keys[0]) and not entry.keys[0][-1].isalpha()
    return Number.instruction if is_digits and codes else check.instruction, check


def _judged(judge: JudgeSettings, entry: Entry, graders: list[str]) -> Check:
    fields = {name.casefold(): "" if cell is None else str(cell) for name, cell in entry.row.items()}
    fields |= {"key": " OR ".join(entry.keys), "question": entry.statement}
    for name in PLACEHOLDER.findall(judge.rubric):
        if name.casefold() not in fields:
            advice = f"{suggest(name, fields)} The reply needs none: the judge is always shown it."
            raise BohmError(f"judge.rubric: {{{name}}} is no column of the problems. {advice}")
        if name.casefold() in ("key", "answer") and not fields[name.casefold()]:
            return Ungradable("it has no key, and the rubric needs one")
    rubric = PLACEHOLDER.sub(lambda found: fields[found[1].casefold()], judge.rubric)
    # A judged reply was asked for no "Answer:" line, so words are looked for anywhere in it.
    by_key = _keyed(entry, [Includes.id if name == "exact" else name for name in graders])
    is_usable = not isinstance(by_key, Ungradable) and all(len(key.split()) <= _LONGEST_KEY for key in entry.keys)
    return Judge(judge.body, rubric, entry.statement, by_key if is_usable else None)


def _keyed(entry: Entry, graders: list[str]) -> Check:
    """The check of the entry's keys, each by its grader."""
    checks = []
    # The first check's instruction is sent, and must suit them all: "exact" sorts before "math" and "number".
    for grader, key in sorted(zip(graders, entry.keys, strict=True)):
        try:
            checks.append(keyed_graders()[grader].of(key, entry.question, entry.choices))
        except ValueError as error:
            return Ungradable(f"its key {key!r} does not suit the {grader} grader: {error}")
    if not checks:
        return Ungradable("it has no key")
    return checks[0] if len(checks) == 1 else AnyOf(tuple(checks))


BENCHMARK = load
