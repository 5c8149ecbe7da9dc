"""`bohm run`: do what a study's database lacks."""

import asyncio
import gc
import logging
import sys
import time
from collections import Counter
from collections.abc import Callable, Coroutine, Iterator
from contextlib import closing, contextmanager, nullcontext
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from bohm.background import Interrupts
from bohm.endpoints.faults import UnknownOutcome
from bohm.errors import BohmError
from bohm.present import Result, Table, listed, progress_bar
from bohm.records import Failure
from bohm.store.collected import collected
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
from bohm.study.workload import Workload

if TYPE_CHECKING:
    from bohm.study.waves import BatchCaller

TICK_SECONDS = 0.1
PROGRESS_LINE_SECONDS = 30

_Value = TypeVar("_Value")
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
    troubles = _Troubles()
    with _quick_to_answer(), journalling(db) as journal:
        async with prepared(study, db, journal.add, progress, cluster, troubles.announce) as ready:
            running = _Running(ready, journal, troubles, offline, progress)
            interrupts.halt = running.halt
            is_done = await running.in_waves(db)
    running.look_for_a_cause_to_stop()
    tally = running.tally
    for notice in tally.warnings() if tally.calls else ():
        log.warning(notice)
    return Run(
        study.name,
        db,
        complete=is_done and not journal.fault,
        simulated=any(endpoint.settings.simulated for endpoint in ready.design.members.wiring.endpoints.values()),
        calls=tally.calls,
        tokens=tally.tokens if tally.is_counted else None,
        cost=tally.cost if tally.is_priced else None,
        problems=troubles.summary(needs_calls=offline and not is_done),
    )


@contextmanager
def _quick_to_answer() -> Iterator[None]:
    """A reply that has arrived is lost to a kill until the event loop gets to it, so little else may hold that up."""
    thresholds, interval = gc.get_threshold(), sys.getswitchinterval()
    # Calls in flight hold many short-lived objects, and scanning them would take a quarter of the run's CPU.
    gc.set_threshold(50_000)
    # While the journal's thread is busy, the loop waits this long after each of its reads and writes.
    sys.setswitchinterval(0.0005)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
        sys.setswitchinterval(interval)


class _Running:
    """A run that has stored what it is about to do."""

    def __init__(self, ready: Prepared, journal: Journal, troubles: "_Troubles", offline: bool, show: bool) -> None:
        self._ready, self._journal, self._troubles, self._show = ready, journal, troubles, show
        members, stored, workload = ready.design.members, ready.stored, ready.workload
        self._run_id = record_manifest(ready.design, stored, journal.add)
        journal.publish()
        self.tally = Tally(reused=workload.with_stored_work())
        for backend in stored.fingerprints() if workload.size else ():
            self.tally.note_backend(*backend)
        self._batches: BatchCaller | None = None
        if not offline and (any(e.settings.batch for e in members.wiring.endpoints.values()) or stored.batches_out()):
            from bohm.study import waves

            self._batches = waves.BatchCaller(members, workload.replies, journal, self.tally, stored)
        self._caller = self._batches or (OfflineCaller if offline else Caller)(
            members, workload.replies, journal.add, self.tally, stored.failed_problems()
        )
        self._is_halted = False
        ready.let_go_of_the_database()
        if members.withheld:
            log.info(withheld_note(members.withheld))

    def halt(self, reason: str) -> None:
        self._is_halted = True
        self._ready.design.members.stop(reason)

    def look_for_a_cause_to_stop(self) -> None:
        budget = self._ready.budget
        if reason := self._journal.fault or (budget.exhausted if budget else None):
            self._troubles.announce(reason)
            self.halt(reason)

    async def in_waves(self, db: Path) -> bool:
        """Whether all is done. Without batches there is one wave."""
        design, batches = self._ready.design, self._batches
        with closing(batches) if batches else nullcontext():
            if batches:
                await self._watched(batches.resume(), batches.progress)
            is_done = await self._wave(self._ready.workload)
            for notice in _reuse_notice(design, self.tally):
                log.warning(notice)
            while batches:
                has_moved = await self._watched(batches.exchange(), batches.progress)
                if not has_moved or self._is_halted:
                    break
                await asyncio.to_thread(self._journal.catch_up)  # or all that it holds would be read into memory
                with collected(db, design.study.name) as stored:
                    workload = Workload(design, stored)
                with closing(workload.replies):
                    is_done = await self._wave(workload)
        return is_done

    async def _wave(self, workload: Workload) -> bool:
        design, keep, caller = self._ready.design, self._journal.add, self._caller
        caller.replies = workload.replies
        self._troubles.unknown.clear()  # this wave tries them again
        answers = Answerer(design, workload.scores, caller, self._ready.grader, keep, self._note_unknown)
        runner = RouteRunner(design, workload, caller, answers, keep)
        scheduler = Scheduler(workload, runner.do, self._ready.budget, lambda: self._is_halted)
        await self._watched(scheduler.run(), lambda: ("answers and routes", scheduler.settled, workload.size))
        return scheduler.done == workload.size

    def _note_unknown(self, role: str, actor: str, work_id: str, trial: Trial, error: UnknownOutcome) -> None:
        reason = self._caller.secrets.scrub_message(str(error).encode(errors="replace").decode())
        self._troubles.unknown[actor, reason] += 1
        self._journal.add(
            Failure(
                work_id=work_id,
                run_id=self._run_id,
                study=self._ready.design.study.name,
                role=role,
                actor=actor,
                benchmark=trial.benchmark,
                problem=trial.problem.id,
                reason=reason,
                attempts=error.attempts,
            )
        )

    async def _watched(self, work: Coroutine[Any, Any, _Value], progress: Callable[[], tuple[str, int, int]]) -> _Value:
        """Do the work, showing its progress, and halt it if there is cause to."""
        began = said = time.monotonic()
        task, last = asyncio.create_task(work), ""
        try:
            with progress_bar(self._show) as bar:
                line = bar.add_task("")
                while not (await asyncio.wait([task], timeout=TICK_SECONDS))[0]:
                    self.look_for_a_cause_to_stop()
                    what, done, total = progress()
                    bar.update(line, description=what[0].upper() + what[1:], completed=done, total=total)
                    if self._show and bar.disable and time.monotonic() > said + PROGRESS_LINE_SECONDS:
                        said, state = time.monotonic(), f"{done:,} of {total:,} {what}"
                        if state != last:
                            log.info((last := state) + _time_left(done, total, said - began))
        finally:
            task.cancel()
            value = await task
        return value


def _time_left(done: int, total: int, seconds: float) -> str:
    # The slow answers come first, so the first few say little about the pace.
    if done <= min(total / 10, 500):
        return ""
    minutes = seconds / 60 * (total / done - 1)
    return f", about {minutes:,.0f} min left" if minutes >= 1 else ", under a minute left"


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
        self.unknown: Counter[tuple[str, str]] = Counter()  # by actor and reason

    def announce(self, reason: str) -> None:
        if reason not in self._stops:
            self._stops.append(reason)
            log.warning(reason)

    def summary(self, needs_calls: bool) -> tuple[str, ...]:
        unknown = [
            f"{count:,} × no outcome from {actor}: {reason}"
            for (actor, reason), count in self.unknown.most_common()
            if not any(reason in stop for stop in self._stops)
        ][:5]
        if needs_calls:
            unknown.append("Some of the study needs calls that were never made.")
        for problem in unknown:
            log.warning(problem)
        return (*self._stops, *unknown)
