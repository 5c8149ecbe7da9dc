"""The order of a study's work: problem by problem across all cells, with a queue for each driver and tool."""

import asyncio
import heapq
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

from bohm.actors.backends import Member
from bohm.endpoints.budget import Budget
from bohm.endpoints.faults import Stopped
from bohm.study.design import StudyCell
from bohm.study.workload import AnswerJob, Job, Workload, size

# Jobs in a lane beyond its endpoint's concurrency, so that those which wait to retry or be graded leave no slot idle.
SPARE_JOBS = 96


@dataclass
class _Lane:
    """One driver's or tool's jobs, so that a slow one holds up no other. They are drawn only as they can start."""

    member: Member[Any]
    free: int
    queue: list[int] = field(default_factory=list)  # a heap of trials, each by its place in what is due
    in_hand: Iterator[tuple[int, Job]] = field(default_factory=lambda: iter(()))


def _waits_for_answers(cell: StudyCell) -> bool:
    """Such a cell's routes would fill its lane while they waited."""
    return not cell.is_agent and cell.coalitions in ("decisive", "sampled")


class Scheduler:
    def __init__(
        self,
        workload: Workload,
        do: Callable[[Job], Awaitable[None]],
        budget: Budget | None,
        is_halted: Callable[[], bool],
    ) -> None:
        self._workload, self._do, self._budget, self._is_halted = workload, do, budget, is_halted
        self.done = 0
        self.settled = 0  # done, or given up on
        self._progressed = asyncio.Event()
        self._group = asyncio.TaskGroup()
        self._lanes: dict[Member[Any], _Lane] = {}
        self._unanswered = [len(due.answers) for due in workload.due]

    async def run(self) -> None:
        opened, all_due = 0, self._workload.due
        async with self._group:
            for _, same_rank in groupby(range(len(all_due)), lambda place: all_due[place].trial.rank):
                places = list(same_rank)
                more = sum(all_due[place].size for place in places)
                # Near the end of a budget, finish the problems in hand rather than spread it over many.
                while self._budget and opened > self.settled and not self._is_halted():
                    if self._budget.surely_covers((opened - self.settled + more) * self._workload.calls_a_job):
                        break
                    self._progressed.clear()
                    await self._progressed.wait()
                opened += more
                for place in places:
                    self._open(place)

    def _open(self, place: int) -> None:
        due = self._workload.due[place]
        for job in due.answers:
            self._queue(job.tool, place)
        for cell in (cell_due.cell for cell_due in due.cells):
            if not (due.answers and _waits_for_answers(cell)):
                self._queue(cell.driver, place, cell.driver.actor.in_order)

    def _queue(self, member: Member[Any], place: int, in_order: bool = False) -> None:
        if member not in self._lanes:
            concurrency = member.backend.concurrency if member.backend else 0
            self._lanes[member] = _Lane(member, free=1 if in_order else SPARE_JOBS + concurrency)
        heapq.heappush(self._lanes[member].queue, place)
        self._fill(self._lanes[member])

    def _jobs(self, member: Member[Any], place: int) -> Iterator[tuple[int, Job]]:
        due = self._workload.due[place]
        yield from ((place, job) for job in due.answers if job.tool is member)
        for cell_due in due.cells:
            if cell_due.cell.driver is member:
                yield from ((place, job) for job in self._workload.jobs(due.trial, cell_due))

    def _fill(self, lane: _Lane) -> None:
        while lane.free and not self._is_halted():
            if drawn := next(lane.in_hand, None):
                lane.free -= 1
                self._group.create_task(self._carry_out(lane, *drawn))
            elif lane.queue:
                lane.in_hand = self._jobs(lane.member, heapq.heappop(lane.queue))
            else:
                return

    async def _carry_out(self, lane: _Lane, place: int, job: Job) -> None:
        try:
            await self._do(job)
            self.done += size(job)
        except Stopped:
            pass
        self.settled += size(job)
        self._progressed.set()
        if isinstance(job, AnswerJob):
            self._unanswered[place] -= 1
            for cell in (due.cell for due in self._workload.due[place].cells if not self._unanswered[place]):
                if _waits_for_answers(cell):
                    self._queue(cell.driver, place)
        lane.free += 1
        self._fill(lane)
