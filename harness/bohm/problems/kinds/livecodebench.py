"""LiveCodeBench: recent contest problems, solved by a program or by a method of `Solution`."""

import base64
import io
import pickle
import re
import zlib
from typing import Any, NoReturn

import orjson

from bohm.grading.checks.execution import INSTRUCTION, PROGRAM_INSTRUCTION
from bohm.grading.checks.outputs import OutputRule, unfair
from bohm.grading.checks.suites import Exchanges
from bohm.grading.grades import NotGradable
from bohm.problems.published import Hub, Problem, Published, PublishedRow, SuiteData

# What the official grader lets solutions use without importing it, as LeetCode does. Later names win.
_MODULES = (
    *("string", "re", "datetime", "collections", "heapq", "bisect", "copy", "math", "random", "statistics"),
    *("itertools", "functools", "operator", "io", "sys", "json"),
)
_PREAMBLE = "".join(f"from {module} import *\n" for module in (*_MODULES, "builtins", "typing"))
_PREAMBLE += f"import {', '.join(_MODULES)}\nsys.setrecursionlimit(600_000)\n"
# From the benchmark's errata.
_BAD_TESTS = {"abc350_c", "arc189_a", "apply-operations-to-make-string-empty", "most-frequent-ids"}
_FILES = ("test.jsonl", *(f"test{number}.jsonl" for number in range(2, 7)))
_MOST_BYTES = 2**31


class _TextOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> NoReturn:
        raise pickle.UnpicklingError(f"they name {module}.{name}, and should hold only text")


def _decoded(tests: str | list[SuiteData] | None) -> Any:
    """Tests are JSON, or base64 of zlib of a pickle of JSON."""
    if not isinstance(tests, str) or not tests:
        return tests or []
    if tests.lstrip().startswith("["):
        return orjson.loads(tests)
    try:
        pickled = zlib.decompressobj().decompress(base64.b64decode(tests), _MOST_BYTES)
        return orjson.loads(_TextOnly(io.BytesIO(pickled)).load())
    except (pickle.UnpicklingError, zlib.error, EOFError) as error:
        raise NotGradable(f"its private tests cannot be read: {error}") from None


def suite(row: SuiteData) -> Exchanges:
    starter = row["starter_code"] or ""
    metadata = orjson.loads(row["metadata"] or "{}")
    entry = metadata.get("func_name") or next(iter(re.findall(r"^ *def (\w+)", starter, re.MULTILINE)), "")
    comparison = OutputRule(keep_lines=True, keep_case=True).allowing(row["question_content"])
    known_bad = {row["question_id"], (row["question_title"] or "").lower().replace(" ", "-")} & _BAD_TESTS
    tests = _decoded(row["public_test_cases"]) + _decoded(row["private_test_cases"])
    return Exchanges(
        pairs=[(test["input"], test["output"]) for test in tests],
        same=comparison.values if entry else comparison.texts,
        entry=entry,
        opening=starter,
        preamble=_PREAMBLE,
        flaw="the benchmark's errata list its tests as faulty" if known_bad else unfair(row["question_content"]),
        seconds=6,
    )


def pose(row: PublishedRow) -> Problem:
    statement, instruction = row["question_content"].strip(), PROGRAM_INSTRUCTION
    if starter := (row["starter_code"] or "").rstrip():
        statement, instruction = f"{statement}\n\nStart from this code:\n\n```python\n{starter}\n```", INSTRUCTION
    return row.coded(statement, suite, instruction, *_MODULES)


BENCHMARK = Published(
    {f"release_v{n}": Hub("livecodebench/code_generation_lite", files=_FILES[:n]) for n in (5, 1, 2, 3, 4, 6)},
    pose,
    columns=("question_content", "starter_code"),
    test_columns=(
        *("question_id", "question_title?", "question_content", "starter_code", "metadata?"),
        *("public_test_cases", "private_test_cases?"),
    ),
    id_column="question_id",
    context_column="difficulty",
)
