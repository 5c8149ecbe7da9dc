"""`bohm run`: do what a study's database lacks."""

import asyncio
import gc
import logging
import time
from collections import Counter
from contextlib import AsyncExitStack, closing
from dataclasses import asdict, dataclass
from pathlib import Path

from bohm.endpoints.budget import Budget
from bohm.endpoints.faults import Stopped
from bohm.grading import Grader
from bohm.present import Result, Table, progress_bar
from bohm.records import RECORDS
from bohm.store.collected import collected
from bohm.store.journal import journalling
from bohm.study.backlog import Backlog
from bohm.study.caller import Caller, Tally, now, served_by
from bohm.study.cast import Cast
from bohm.study.file import StudySource, database_for, load_study
from bohm.study.interrupts import Interrupts
from bohm.study.jobs import Jobs
from bohm.study.manifest import record_manifest
from bohm.study.preparation import budget_of, lay_out
from bohm.study.scheduler import Failure, Scheduler
from bohm.study.settings import Study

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
        paid = (
            f"{self.calls:,} {'simulated ' * self.simulated}calls, {tokens} tokens, cost {cost}"
            if self.calls
            else "no calls"
        )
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
    interrupts = Interrupts()
    runner = _Runner(settings, database_for(study, settings, db), interrupts, offline, progress)
    return interrupts.run(runner.run(cluster))


def _progress_line(settled: int, total: int, seconds: float) -> str:
    line = f"{settled:,} of {total:,} answers and routes"
    # The slow answers come first, so the first few say little about the pace.
    if settled < min(total / 10, 500):
        return line
    return f"{line}, about {seconds / 60 * (total / settled - 1):,.0f} min left"


class _Runner:
    def __init__(self, study: Study, db: Path, interrupts: Interrupts, offline: bool, progress: bool) -> None:
        self._study, self._db, self._interrupts, self._offline, self._progress = (
            study,
            db,
            interrupts,
            offline,
            progress,
        )
        self._cast = Cast(study)
        if not offline:
            self._cast.require_keys()
        self._stops: list[str] = []
        self._unknown: Counter[str] = Counter()

    async def run(self, cluster: str | None) -> Run:
        study, record = self._study, self._record
        async with AsyncExitStack() as stack:
            self._journal = stack.enter_context(journalling(self._db))
            grader = await stack.enter_async_context(Grader(cluster))
            with collected(self._db) as stored:
                budget = budget_of(study, stored)
                cast = self._cast = Cast(study, budget, self._announce)
                stack.push_async_callback(cast.close)
                design = await lay_out(study, cast, grader, stored, record, self._progress)
                backlog = Backlog(design, stored)
                stack.enter_context(closing(backlog.replies))
                served = stored.served_by(study.name) if backlog.size else []
                failed = stored.failed_problems(study.name)
                self._run_id = record_manifest(design, stored, record)
            caller = Caller(study.name, cast, backlog.replies, record, self._offline, failed)
            for actor, model, served_model, fingerprint in served:
                caller.tally.served_by[actor, model].add(served_by(served_model, fingerprint))
            scheduler = Scheduler(design, backlog, Jobs(design, backlog, caller, grader, record), budget, self._failed)
            self._interrupts.halt = scheduler.halt
            watcher = asyncio.create_task(self._watch(scheduler, backlog.size, budget))
            stack.callback(watcher.cancel)
            # Calls in flight hold many short-lived objects, and scanning them would take a quarter of the run's CPU.
            stack.callback(gc.set_threshold, *gc.get_threshold())
            gc.set_threshold(50_000)
            await scheduler.run()
        self._look_for_stops(budget)
        return self._summary(caller.tally, backlog.size - scheduler.done)

    def _record(self, table: str, row: dict[str, object]) -> None:
        self._journal.add(RECORDS[table](**row))

    def _announce(self, reason: str) -> None:
        if reason not in self._stops:
            self._stops.append(reason)
            log.warning(reason)

    def _look_for_stops(self, budget: Budget | None) -> str | None:
        if reason := self._journal.fault or (budget.exhausted if budget else None):
            self._announce(reason)
        return reason

    def _failed(self, failure: Failure) -> None:
        if isinstance(failure.error, Stopped):
            return
        reason = self._cast.secrets.scrub_message(str(failure.error).encode(errors="replace").decode())
        self._unknown[f"{failure.actor}: {reason}"] += 1
        work = {"work_id": failure.work_id, "role": failure.role, "actor": failure.actor}
        place = {"study": self._study.name, "benchmark": failure.task.benchmark, "problem": failure.task.problem.id}
        self._record(
            "failure_log",
            work
            | place
            | {"run_id": self._run_id, "time": now(), "reason": reason, "attempts": failure.error.attempts},
        )

    async def _watch(self, scheduler: Scheduler, total: int, budget: Budget | None) -> None:
        began = said = time.monotonic()
        with progress_bar(self._progress) as bar:
            line = bar.add_task("Answers and routes", total=total)
            while True:
                await asyncio.sleep(TICK_SECONDS)
                if reason := self._look_for_stops(budget):
                    scheduler.halt(reason)
                bar.update(line, completed=scheduler.settled)
                if self._progress and bar.disable and time.monotonic() > said + PROGRESS_LINE_SECONDS:
                    said = time.monotonic()
                    log.info(_progress_line(scheduler.settled, total, said - began))

    def _summary(self, tally: Tally, missing: int) -> Run:
        if tally.calls:
            tally.warn()
        unknown = [
            f"{count:,} × no outcome from {reason}"
            for reason, count in self._unknown.most_common()
            if not any(reason.partition(": ")[2] in stop for stop in self._stops)
        ][:5]
        if missing and self._offline:
            unknown.append("Some of the study needs calls that were never made.")
        for problem in unknown:
            log.warning(problem)
        return Run(
            self._study.name,
            self._db,
            complete=not missing and not self._journal.fault,
            simulated=any(endpoint.settings.simulated for endpoint in self._cast.endpoints.values()),
            calls=tally.calls,
            tokens=None if tally.uncounted else tally.tokens,
            cost=None if tally.unpriced else tally.cost,
            problems=(*self._stops, *unknown),
        )
