"""Which problems a study takes from each benchmark."""

import asyncio
import logging
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import islice

from bohm.errors import BohmError
from bohm.grading import Grader
from bohm.identity import digest
from bohm.problems import Problem, shuffled
from bohm.study.settings import Study

Record = Callable[[str, dict[str, object]], None]  # adds a row to a table
Screens = Mapping[tuple[str, str], str | None]

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Sample:
    benchmark: str
    problems: dict[str, Problem]  # by key, in the order drawn
    left_out: dict[str, str]  # problem id → reason
    recorded: dict[str, dict[str, bool]]  # tool → problem id → passed


def problem_key(benchmark: str, problem: Problem) -> str:
    """Changes with the problem's text, key, tests and grader."""
    return digest(benchmark, problem.id, problem.statement, problem.instruction, problem.context, problem.fingerprint)


async def draw(study: Study, benchmark: str, grader: Grader, screens: Screens, record: Record) -> Sample:
    """The first problems, in the seed's order, that every tool can be scored on."""
    settings = study.benchmarks[benchmark]
    outcomes = {name: tool.known(benchmark, list(study.benchmarks)) for name, tool in study.tools.items()}
    sample = Sample(benchmark, {}, {}, {name: known for name, known in outcomes.items() if known is not None})

    async def screen(key: str, problem: Problem) -> str | None:
        for tool, known in sample.recorded.items():
            if problem.id not in known:
                return f"no recorded outcome for {tool}"
        if len(sample.recorded) == len(outcomes):
            return None
        environment = grader.environment(problem.check)
        if (key, environment) in screens:
            return screens[key, environment]
        reason = await grader.screen(problem.check)
        record("screen_log", {"problem_key": key, "environment": environment, "left_out": reason})
        return reason

    try:
        order = shuffled(settings, study.seed)
        while batch := list(islice(order, (settings.problems or study.problems) - len(sample.problems))):
            keys = [problem_key(benchmark, problem) for problem in batch]
            for key, problem, reason in zip(keys, batch, await asyncio.gather(*map(screen, keys, batch)), strict=True):
                if reason:
                    sample.left_out[problem.id] = reason
                else:
                    sample.problems[key] = problem
    except BohmError as error:
        raise BohmError(f"benchmarks.{benchmark}: {error}") from None

    reasons = "; ".join(f"{reason} ({count})" for reason, count in Counter(sample.left_out.values()).most_common(3))
    if not sample.problems:
        raise BohmError(f"benchmarks.{benchmark}: no problem can be used. {reasons or 'It is empty'}.")
    if sample.left_out:
        log.info(f"{benchmark}: left out {len(sample.left_out)} problems and took {len(sample.problems)}: {reasons}.")
    return sample
