"""Recorded outcomes as a tool, which costs nothing to ask."""

import math
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import ClassVar

from bohm.actors.tool import Tool
from bohm.errors import BohmError, suggest
from bohm.ingest.outcomes import read_matrix
from bohm.settings import Text
from bohm.tables import PassMatrix


@lru_cache(maxsize=8)
def _matrix(path: Path, benchmark: str, study: str | None, threshold: float | None, modified: int) -> PassMatrix:
    return read_matrix(path, benchmark=benchmark, study=study, threshold=threshold)


class RecordedTool(Tool):
    """Outcomes that are known already, and so free. Problems without one are left out of the sample."""

    markers: ClassVar = ("recorded",)
    can_be_called: ClassVar = False

    recorded: Text | dict[str, Text]
    """A pass matrix or trace database; or one for each benchmark, as in { mmlu = "a.csv", math = "b.csv" }."""
    model: Text | None = None
    """Its name there, if not the tool's."""
    study: Text | None = None
    """Which one, of a trace database that holds several."""
    threshold: float | None = None
    """Turns scores into passes: the least score that passes."""

    def known(self, benchmark: str, benchmarks: Sequence[str]) -> dict[str, float]:
        field = f"tools.{self.name}"
        # Many benchmarks number their problems, so one benchmark's outcomes would fit another's ids.
        sources = {benchmarks[0]: self.recorded} if isinstance(self.recorded, str) else self.recorded
        if missing := [name for name in benchmarks if name not in sources]:
            raise BohmError(f'{field}.recorded: name a file for each benchmark, as in {{ {missing[0]} = "FILE", … }}.')
        if not (path := Path(sources[benchmark])).is_file():
            raise BohmError(f"{field}.recorded: there is no file {path}.")
        matrix = _matrix(path, benchmark, self.study, self.threshold, path.stat().st_mtime_ns)
        if (model := self.model or self.name) not in matrix.models:
            raise BohmError(f"{field}.model: {path.name} has no model {model!r}. {suggest(model, matrix.models)}")
        column = matrix.models.index(model)
        scores = zip(matrix.problems, matrix.scores[:, column].tolist(), strict=True)
        return {problem: score for problem, score in scores if not math.isnan(score)}
