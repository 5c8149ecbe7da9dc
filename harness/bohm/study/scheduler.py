"""The order of a study's work: problem by problem across all cells, with a queue for each driver and tool."""

import asyncio
import heapq
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator
from functools import partial
from itertools import count, groupby
from typing import Any

from bohm.actors.backends import Member
from bohm.endpoints.budget import Budget
from bohm.endpoints.faults import Stopped
from bohm.study.design import Trial
from bohm.study.workload import AnswerJob, Job, TrialDue, Workload, size

# Jobs in a lane beyond its endpoint's concurrency, so that those which wait to retry or be graded leave no slot idle.
SPARE_JOBS = 96


class _Lane:
    """One driver's or tool's jobs, so that a slow one holds up no other. They are drawn only as they can start."""

    def __init__(self, width: int) -> None:
        self.free = width
        self.queue: list[tuple[int, int, Iterator[Job]]] = []


class Scheduler:
    def __init__(
        self,
        workload: Workload,
        do: Callable[[Job], Awaitable[None]],
        budget: Budget | None,
        is_halted: Callable[[], bool],
    ) -> None:
        self._workload, self._do, self._budget = workload, do, budget
        self.done = 0
        self.settled = 0  # done, or given up on
        self._is_halted = is_halted  # after which nothing more is started
        self._progressed = asyncio.Event()
        self._group = asyncio.TaskGroup()
        self._lanes: dict[Member[Any], _Lane] = {}
        self._tickets = count()
        self._unanswered: dict[Trial, int] = {}
        self._after_answers: dict[Trial, list[Callable[[], None]]] = defaultdict(list)

    async def run(self) -> None:
        async with self._group:
            opened = 0
            for _, same_rank in groupby(self._workload.due, lambda due: due.trial.rank):
                round = list(same_rank)
                round_size = sum(due.size for due in round)
                # Near the end of a budget, finish the problems in hand rather than spread it over many.
                while self._budget and opened > self.settled and not self._is_halted():
                    if self._budget.surely_covers((opened - self.settled + round_size) * self._workload.calls_a_job):
                        break
                    self._progressed.clear()
                    await self._progressed.wait()
                opened += round_size
                for due in round:
                    self._open(due)

    def _open(self, due: TrialDue) -> None:
        trial = due.trial
        self._unanswered[trial] = len(due.answers)
        for job in due.answers:
            self._queue(job.tool, trial, iter([job]))
        for cell_due in due.cells:
            cell = cell_due.cell
            start = partial(
                self._queue, cell.driver, trial, self._workload.jobs(trial, cell_due), cell.driver.actor.in_order
            )
            # Their routes depend on the answers, and would fill the lane while they waited.
            if due.answers and not cell.is_agent and cell.coalitions in ("decisive", "sampled"):
                self._after_answers[trial].append(start)
            else:
                start()

    def _queue(self, member: Member[Any], trial: Trial, jobs: Iterator[Job], in_order: bool = False) -> None:
        if member not in self._lanes:
            concurrency = member.backend.concurrency if member.backend else 0
            self._lanes[member] = _Lane(1 if in_order else SPARE_JOBS + concurrency)
        heapq.heappush(self._lanes[member].queue, (trial.priority, next(self._tickets), jobs))
        self._fill(self._lanes[member])

    def _fill(self, lane: _Lane) -> None:
        while lane.free and lane.queue and not self._is_halted():
            if job := next(lane.queue[0][2], None):
                lane.free -= 1
                self._group.create_task(self._carry_out(job, lane))
            else:
                heapq.heappop(lane.queue)

    async def _carry_out(self, job: Job, lane: _Lane) -> None:
        try:
            await self._do(job)
            self.done += size(job)
        except Stopped:
            pass
        self.settled += size(job)
        self._progressed.set()
        if isinstance(job, AnswerJob):
            self._unanswered[job.trial] -= 1
            for start in () if self._unanswered[job.trial] else self._after_answers.pop(job.trial, ()):
                start()
        lane.free += 1
        self._fill(lane)
