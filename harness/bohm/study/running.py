"""`bohm run`: do what a study's database lacks."""

import asyncio
import gc
import logging
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

from bohm.background import Interrupts
from bohm.endpoints.faults import UnknownOutcome
from bohm.errors import BohmError
from bohm.present import Result, Table, listed, progress_bar
from bohm.records import Failure
from bohm.store.journal import Journal, journalling
from bohm.study.answers import Answerer
from bohm.study.caller import Caller, OfflineCaller
from bohm.study.design import Design, Trial
from bohm.study.file import StudySource, database_for, load_study
from bohm.study.manifest import record_manifest
from bohm.study.members import missing_keys, withheld_note
from bohm.study.preparation import Prepared, prepared
from bohm.study.route import RouteRunner
from bohm.study.scheduler import Scheduler
from bohm.study.settings import Study
from bohm.study.tally import Tally

TICK_SECONDS = 0.1
PROGRESS_LINE_SECONDS = 30

log = logging.getLogger(__name__)


@dataclass(frozen=True, repr=False)
class Run(Result):
    """What one run did. `tokens` and `cost` are None unless they are known for every call."""

    study: str
    db: Path
    complete: bool
    simulated: bool
    calls: int
    tokens: int | None
    cost: float | None
    problems: tuple[str, ...]
    """Why the study is not complete."""

    def tables(self) -> list[Table]:
        tokens = "an unknown number of" if self.tokens is None else f"{self.tokens:,}"
        cost = "unknown" if self.cost is None else f"{self.cost:,.4f}"
        calls = f"{self.calls:,} simulated calls" if self.simulated else f"{self.calls:,} calls"
        paid = f"{calls}, {tokens} tokens, cost {cost}" if self.calls else "no calls"
        state = "complete" if self.complete else "INCOMPLETE"
        return [Table("", (), (), [f"Study {self.study} is {state} in {self.db}. This run made {paid}."])]

    def to_json(self) -> object:
        return asdict(self) | {"db": str(self.db)}


def run(
    study: StudySource,
    db: str | Path | None = None,
    *,
    cluster: str | None = None,
    offline: bool = False,
    progress: bool = True,
) -> Run:
    """Run whatever is missing from a study, given as a file or as a dict of the same settings.

    `db` defaults to the study file's name with .duckdb. `cluster` is a Dask scheduler to grade on. With `offline`
    no call is made, and stored replies are graded afresh where a grader or limit has changed.
    Look at `complete` in the result: a spent budget or a dead endpoint raises nothing, and running again carries on.
    """
    settings = load_study(study)
    if not offline and (missing := missing_keys(settings)):
        raise BohmError("\n".join(missing))
    interrupts = Interrupts()
    return interrupts.run(_run(settings, database_for(study, settings, db), cluster, offline, progress, interrupts))


async def _run(
    study: Study, db: Path, cluster: str | None, offline: bool, progress: bool, interrupts: Interrupts
) -> Run:
    troubles, tally = _Troubles(), Tally()
    with journalling(db) as journal:
        async with prepared(study, db, journal.add, progress, cluster, troubles.announce) as ready:
            design, workload, members = ready.design, ready.workload, ready.design.members
            run_id = record_manifest(design, ready.stored, journal.add)
            journal.publish()
            failed_before = ready.stored.failed_problems(study.name)
            for served in ready.stored.served_by(study.name) if workload.size else ():
                tally.note_server(*served)
            ready.let_go_of_the_database()
            tally.reused |= workload.with_stored_work()
            if members.withheld:
                log.info(withheld_note(members.withheld))

            caller = (OfflineCaller if offline else Caller)(
                members, workload.replies, journal.add, tally, failed_before
            )
            report = partial(troubles.failed, design, journal, run_id)
            answers = Answerer(design, workload.scores, caller, ready.grader, journal.add, report)
            scheduler = Scheduler(
                workload, RouteRunner(design, workload, caller, answers, journal.add).do, ready.budget
            )

            def halt(reason: str) -> None:
                scheduler.halt()
                members.stop(reason)

            interrupts.halt = halt
            await _watched(scheduler, ready, partial(troubles.cause_to_stop, journal, ready), halt, progress)
    troubles.cause_to_stop(journal, ready)
    missing = workload.size - scheduler.done
    for notice in (*_reuse_notice(design, tally), *(tally.warnings() if tally.calls else ())):
        log.warning(notice)
    return Run(
        study.name,
        db,
        complete=not missing and not journal.fault,
        simulated=any(endpoint.settings.simulated for endpoint in members.wiring.endpoints.values()),
        calls=tally.calls,
        tokens=tally.tokens if tally.is_counted else None,
        cost=tally.cost if tally.is_priced else None,
        problems=troubles.summary(needs_calls=bool(missing and offline)),
    )


async def _watched(
    scheduler: Scheduler,
    ready: Prepared,
    cause_to_stop: Callable[[], str | None],
    halt: Callable[[str], None],
    show: bool,
) -> None:
    """Run the scheduler, showing its progress, until it is done or has to stop."""
    total, began = ready.workload.size, time.monotonic()
    said, thresholds = began, gc.get_threshold()
    # Calls in flight hold many short-lived objects, and scanning them would take a quarter of the run's CPU.
    gc.set_threshold(50_000)
    work = asyncio.create_task(scheduler.run())
    try:
        with progress_bar(show) as bar:
            line = bar.add_task("Answers and routes", total=total)
            while not (await asyncio.wait([work], timeout=TICK_SECONDS))[0]:
                if reason := cause_to_stop():
                    halt(reason)
                bar.update(line, completed=scheduler.settled)
                if show and bar.disable and time.monotonic() > said + PROGRESS_LINE_SECONDS:
                    said = time.monotonic()
                    log.info(_progress_line(scheduler.settled, total, said - began))
    finally:
        gc.set_threshold(*thresholds)
        work.cancel()
        await work


def _progress_line(settled: int, total: int, seconds: float) -> str:
    line = f"{settled:,} of {total:,} answers and routes"
    # The slow answers come first, so the first few say little about the pace.
    if settled < min(total / 10, 500):
        return line
    minutes = seconds / 60 * (total / settled - 1)
    return f"{line}, {f'about {minutes:,.0f} min' if minutes >= 1 else 'under a minute'} left"


def _reuse_notice(design: Design, tally: Tally) -> Iterator[str]:
    """bohm cannot see a change in a file that a function reads, or inside a server."""
    local = [m.name for m in design.members if m.name in tally.reused and m.backend and not m.backend.endpoint]
    if tally.reused:
        local += [f"the grader of {name}" for name, benchmark in design.study.benchmarks.items() if benchmark.function]
    if local:
        yield (
            f"Reused the stored results of {listed(local)}. If a data file, module or server behind one has changed, "
            'give it a new `version`, such as "2", and run again.'
        )


class _Troubles:
    """Why a run is not complete."""

    def __init__(self) -> None:
        self._stops: list[str] = []
        self._unknown: Counter[str] = Counter()

    def announce(self, reason: str) -> None:
        if reason not in self._stops:
            self._stops.append(reason)
            log.warning(reason)

    def cause_to_stop(self, journal: Journal, ready: Prepared) -> str | None:
        if reason := journal.fault or (ready.budget.exhausted if ready.budget else None):
            self.announce(reason)
        return reason

    def failed(
        self,
        design: Design,
        journal: Journal,
        run_id: str,
        role: str,
        actor: str,
        work_id: str,
        trial: Trial,
        error: UnknownOutcome,
    ) -> None:
        reason = design.members.wiring.secrets.scrub_message(str(error).encode(errors="replace").decode())
        self._unknown[f"{actor}: {reason}"] += 1
        work: dict[str, Any] = {"work_id": work_id, "run_id": run_id, "role": role, "actor": actor}
        place: dict[str, Any] = {"study": design.study.name, "benchmark": trial.benchmark, "problem": trial.problem.id}
        journal.add(Failure(**work, **place, reason=reason, attempts=error.attempts))

    def summary(self, needs_calls: bool) -> tuple[str, ...]:
        unknown = [
            f"{count:,} × no outcome from {reason}"
            for reason, count in self._unknown.most_common()
            if not any(reason.partition(": ")[2] in stop for stop in self._stops)
        ][:5]
        if needs_calls:
            unknown.append("Some of the study needs calls that were never made.")
        for problem in unknown:
            log.warning(problem)
        return (*self._stops, *unknown)
