"""A `[benchmarks.NAME]` table of the study file."""

import pkgutil
from collections.abc import Callable, Mapping
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from bohm.endpoints.settings import ModelSettings
from bohm.errors import suggest
from bohm.grading.checks import keyed_graders
from bohm.grading.checks.execution import Execution, SuiteData, Tests
from bohm.grading.checks.suites import Suite
from bohm.grading.sandbox.client import Sandbox
from bohm.settings import AnyCase, Settings, Text

KINDS = tuple(module.name for module in pkgutil.iter_modules([str(Path(__file__).with_name("kinds"))]))
Role = Literal[
    "id", "instruction", "passage", "question", "input", "answer", "choices", "context", "tests", "entry_point",
    "reference",
]  # fmt: skip


class JudgeSettings(ModelSettings):
    rubric: Text
    """How to score a reply. {key} and {COLUMN} stand for the problem's own."""


class BenchmarkSettings(Settings):
    """A set of problems, and how to grade them."""

    kind: Annotated[str, AnyCase]
    """A published benchmark, or "custom" for your own table. By default, the table's name."""
    path: Path | None = None
    """A local file in the hub's layout, or a copy of the hub's folder, in place of the hub."""
    data: Any = Field(None, exclude=True, repr=False)
    """A custom benchmark's problems as a data frame, a `datasets.Dataset` or a list of dicts, in place of a file."""
    problems: int | None = Field(None, ge=1)
    """How many to draw, in place of the study's count."""
    config: str | None = None
    """Which of the hub's variants: a LiveCodeBench release, or BigCodeBench's "hard" or "full"."""
    only: tuple[str, ...] = ()
    """Keep to problems with one of these contexts: MMLU's subjects, say, or LiveCodeBench's difficulties."""

    python: Path | None = None
    """The interpreter that runs solutions, where they need libraries that bohm's own lacks."""
    seconds: float | None = Field(None, gt=0, le=3600)
    """CPU time for one run of a solution, in place of the benchmark's own limit."""
    memory_mb: int = Field(4096, ge=64, le=2**20)
    """Memory for one run of a solution."""

    grader: str | Callable[..., Any] | None = None
    """How a custom table is graded: by a grader's name, or by a function. By default its columns and keys decide."""
    version: str | None = None
    """Of the grader's function. Without one, any edit of its file regrades."""
    judge: JudgeSettings | None = None
    """The model that grades, with grader = "judge"."""
    columns: dict[Role, str] = {}
    """The names of a custom table's columns, where they are not the usual ones."""

    @model_validator(mode="before")
    @classmethod
    def _files_and_frames(cls, table: Any) -> Any:
        """Either name takes either."""
        if not isinstance(table, Mapping):
            return table
        given = [table[name] for name in ("path", "data") if table.get(name) is not None]
        if len(given) > 1:
            raise ValueError("`path` and `data` both give the problems. Remove either.")
        named = {"path" if isinstance(source, str | PathLike) else "data": source for source in given}
        return {**table, "path": None, "data": None, **named}

    @field_validator("kind")
    @classmethod
    def _is_known(cls, kind: str) -> str:
        if kind not in KINDS:
            raise ValueError(
                f'{kind!r} is no kind of benchmark. {suggest(kind, KINDS)} Your own table is kind = "custom".'
            )
        return kind

    @field_validator("grader")
    @classmethod
    def _is_a_grader(cls, grader: str | Callable[..., Any] | None) -> str | Callable[..., Any] | None:
        if not isinstance(grader, str) or ":" in grader:
            return grader
        if (name := grader.strip().lower()) not in (known := [*keyed_graders(), "python", "judge"]):
            raise ValueError(f'{grader!r} is no grader. {suggest(name, known)} A function is written "file.py:name".')
        return name

    @property
    def function(self) -> str | Callable[..., Any] | None:
        """The grader, if it is the user's own function."""
        return self.grader if callable(self.grader) or ":" in (self.grader or "") else None

    def execution(self, tests: Tests, build: Callable[[SuiteData], Suite], preload: tuple[str, ...]) -> Execution:
        """The check that runs a problem's tests within this benchmark's limits."""
        python = str(self.python.absolute()) if self.python else ""
        return Execution(tests, build, Sandbox(python, self.memory_mb, preload), self.seconds, self.kind)

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if (self.grader == "judge") != (self.judge is not None):
            raise ValueError('grader = "judge" goes with [benchmarks.NAME.judge], of endpoint, model and rubric.')
        if self.version is not None and not self.function:
            raise ValueError("`version` is for a grader that is a function. A data set's variant is `config`.")
        if self.kind == "custom" and self.path is None and self.data is None:
            raise ValueError("a custom benchmark needs the file of its problems, as `path` or --problems.")
        if self.kind != "custom" and (self.grader or self.columns):
            raise ValueError(f'{self.kind} has its own grader and columns. To choose them, set kind = "custom".')
        if self.kind != "custom" and self.data is not None:
            raise ValueError(f'{self.kind} reads a file or the hub. For a data frame, set kind = "custom".')
        if self.config and self.path and self.path.suffix:
            raise ValueError("`config` chooses among the hub's files, and `path` already names one. Remove either.")
        return self
