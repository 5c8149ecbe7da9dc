"""A user's own table, with a row for each problem."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from bohm.grading.check import Check, Ungradable
from bohm.grading.checks import choice, keyed_graders, number
from bohm.grading.checks.function import Marked, Marker
from bohm.grading.checks.judge import Judge, filled
from bohm.identity import digest
from bohm.problems import BenchmarkSettings, Problem
from bohm.problems.benchmark import Catalogue
from bohm.problems.entries import Entry, read_entries
from bohm.problems.own_tests import own_tests


def load(settings: BenchmarkSettings) -> Catalogue:
    entries = read_entries(settings)
    marker = _marker(settings.function, settings.version) if settings.function else None

    def problem(id: str) -> Problem:
        entry = entries[id]
        statement = choice.question(entry.question, entry.choices) if entry.choices else entry.question
        check: Check
        if marker:
            check = Marked(marker, entry.row)
        elif settings.judge:
            fields = {name: str(value or "") for name, value in entry.row.items()} | {"key": entry.answer}
            rubric = filled(settings.judge.rubric, fields)
            by_key = _keyed(entry, _usual_grader(entry)) if entry.answer and not entry.tests else None
            check = Judge(settings.judge.body, rubric, statement, by_key)
        elif (grader := str(settings.grader or _usual_grader(entry))) == "python":
            return Problem(id, statement, *own_tests(entry, settings), entry.context)
        else:
            check = _keyed(entry, grader)
        return Problem(id, statement, check.instruction, check, entry.context)

    return Catalogue({id: entry.context for id, entry in entries.items()}, problem)


def _marker(function: str | Callable[..., Any], version: str | None) -> Marker:
    if callable(function):
        return Marker(function, getattr(function, "__name__", "function"), version or "")
    from bohm.functions import load_function

    loaded, source = load_function(function)
    return Marker(loaded, Path(function).name, version or digest(source.replace(b"\r\n", b"\n").hex()))


def _keyed(entry: Entry, grader: str) -> Check:
    if not entry.answer:
        return Ungradable("it has no key")
    try:
        return keyed_graders()[grader](entry.answer, entry.question, entry.choices)
    except ValueError as error:
        return Ungradable(f"its key {entry.answer!r} does not suit the {grader} grader: {error}")


def _usual_grader(entry: Entry) -> str:
    if entry.tests:
        return "python"
    if entry.choices:
        return "choice"
    if number.is_number(entry.answer):
        return "number"
    return "math" if re.search(r"\\(?:[dt]?frac|sqrt|pi|infty|begin)", entry.answer) else "exact"


BENCHMARK = load
