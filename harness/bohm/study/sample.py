"""Which problems a study takes from each benchmark."""

import asyncio
import logging
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice

from bohm.errors import BohmError
from bohm.grading import Grader
from bohm.identity import digest
from bohm.problems import Problem
from bohm.problems.sampling import with_first_ids
from bohm.records import Keep, Screening
from bohm.store.collected import Collected
from bohm.study.settings import Study

log = logging.getLogger(__name__)

Screens = Mapping[tuple[str, str], str | None]  # why a problem was left out, by its key and the grader's environment


@dataclass(frozen=True)
class Sample:
    benchmark: str
    problems: dict[str, Problem]  # by key, in the order drawn
    left_out: dict[str, str]  # problem id → reason
    recorded: dict[str, dict[str, float]]  # tool → problem id → score
    # A reply belongs to its problem's content, wherever in the file that has moved to.
    first_ids: dict[str, str]  # key → the id that the ids of its calls are made from
    stored_ids: dict[str, dict[str, str]]  # statement → the ids under which it has been stored


def problem_key(benchmark: str, problem: Problem) -> str:
    """Changes with the problem's text, key, tests and grader."""
    return digest(benchmark, problem.id, problem.statement, problem.instruction, problem.context, problem.fingerprint)


async def draw(study: Study, benchmark: str, grader: Grader, stored: Collected, screens: Screens, keep: Keep) -> Sample:
    """The first distinct problems, in the seed's order, that every tool can be scored on."""
    settings = study.benchmarks[benchmark]
    outcomes = {name: tool.known(benchmark, list(study.benchmarks)) for name, tool in study.tools.items()}
    recorded = {name: known for name, known in outcomes.items() if known is not None}
    sample = Sample(benchmark, {}, {}, recorded, {}, stored.statements(benchmark))
    contents = set()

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
        keep(Screening(problem_key=key, environment=environment, left_out=reason))
        return reason

    try:
        order = with_first_ids(settings, study.seed, sample.stored_ids)
        while batch := list(islice(order, (settings.problems or study.problems) - len(sample.problems))):
            keys = [problem_key(benchmark, problem) for _, problem in batch]
            reasons = await asyncio.gather(
                *(screen(key, problem) for key, (_, problem) in zip(keys, batch, strict=True))
            )
            for key, (first_id, problem), reason in zip(keys, batch, reasons, strict=True):
                content = problem.statement, problem.fingerprint
                if reason or content in contents:
                    sample.left_out[problem.id] = reason or "it repeats another problem"
                else:
                    contents.add(content)
                    sample.problems[key], sample.first_ids[key] = problem, first_id
    except BohmError as error:
        raise BohmError(f"benchmarks.{benchmark}: {error}") from None

    why = "; ".join(f"{reason} ({count})" for reason, count in Counter(sample.left_out.values()).most_common(3))
    if not sample.problems:
        raise BohmError(f"benchmarks.{benchmark}: no problem can be used. {why or 'It is empty'}.")
    if sample.left_out:
        log.info(f"{benchmark}: left out {len(sample.left_out)} problems and took {len(sample.problems)}: {why}.")
    return sample
