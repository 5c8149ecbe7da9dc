"""The order of a study's work: problem by problem across all cells, each job as soon as what it needs is there."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator
from functools import partial
from itertools import groupby
from typing import NamedTuple

from bohm.actors.actor import Actor
from bohm.actors.drivers import RouterDriver
from bohm.endpoints.budget import Budget
from bohm.endpoints.faults import UnknownOutcome
from bohm.study.backlog import Backlog, CellWork, TaskWork, needs_a_call
from bohm.study.cast import Member
from bohm.study.design import Cell, Design, Kind, Task
from bohm.study.jobs import Jobs
from bohm.study.lanes import Job, Lane

# Jobs in a lane beyond its endpoint's concurrency, so that those which wait to retry or be graded leave no slot idle.
SPARE_JOBS = 96


class Failure(NamedTuple):
    work_id: str
    role: str
    actor: str
    task: Task
    error: UnknownOutcome


class Scheduler:
    def __init__(
        self, design: Design, backlog: Backlog, jobs: Jobs, budget: Budget | None, report: Callable[[Failure], None]
    ) -> None:
        self._design, self._backlog, self._jobs, self._budget, self._report = design, backlog, jobs, budget, report
        self.done = 0
        self.settled = 0  # done, or given up on
        self._halted = False
        self._progressed = asyncio.Event()
        self._group = asyncio.TaskGroup()
        self._lanes: dict[tuple[Member[Actor], str], Lane] = {}
        self._unanswered: dict[Task, int] = {}
        self._after_answers: dict[Task, list[Callable[[], None]]] = defaultdict(list)
        self._live: dict[Cell, set[Task]] = defaultdict(set)

    async def run(self) -> None:
        async with self._group:
            opened = 0
            for _, works in groupby(self._backlog.tasks, lambda work: work.task.rank):
                round = list(works)
                size = sum(work.size for work in round)
                # Near the end of a budget, finish the problems in hand rather than spread it over many.
                while self._budget and opened > self.settled and not self._halted:
                    if self._budget.surely_covers(opened - self.settled + size):
                        break
                    self._progressed.clear()
                    await self._progressed.wait()
                opened += size
                for work in round:
                    self._open(work)
        for cell, tasks in self._live.items():
            self.done += self._jobs.route_live(cell, tasks)

    def halt(self, reason: str) -> None:
        """Start nothing more, and let the calls on their way come back."""
        self._halted = True
        self._design.cast.stop(reason)
        self._progressed.set()
        for lane in self._lanes.values():
            lane.close()

    def _queue(self, member: Member[Actor], role: str, task: Task, jobs: Iterator[Job]) -> None:
        if self._halted:
            return
        if (member, role) not in self._lanes:
            width = SPARE_JOBS + (member.backend.concurrency if member.backend else 0)
            self._lanes[member, role] = Lane(self._group, width)
        self._lanes[member, role].put(task.priority, jobs)

    def _settle(self, size: int, done: bool) -> None:
        self.settled += size
        self.done += size * done
        self._progressed.set()

    async def _try(self, job: Awaitable[object], size: int, failure: Callable[[UnknownOutcome], Failure]) -> None:
        try:
            await job
        except UnknownOutcome as error:
            self._report(failure(error))
            self._settle(size, False)
        else:
            self._settle(size, True)

    def _open(self, work: TaskWork) -> None:
        task = work.task
        self._unanswered[task] = len(work.tools)
        for tool in work.tools:
            self._queue(self._design.cast.tools[tool], "answer", task, iter([partial(self._answer, task, tool)]))
        for cell_work in work.cells:
            cell = cell_work.cell
            start = partial(self._queue, cell.driver, "pick", task, self._routes(cell_work))
            if isinstance(cell.driver.actor, RouterDriver):
                self._live[cell].add(task)
                self._settle(cell_work.size, False)
            elif cell.coalitions in ("decisive", "sampled"):
                self._once_answered(task, start)
            else:
                start()

    def _once_answered(self, task: Task, then: Callable[[], None]) -> None:
        if self._unanswered[task]:
            self._after_answers[task].append(then)
        else:
            then()

    async def _answer(self, task: Task, tool: int) -> None:
        failure = partial(Failure, task.answer_ids[tool], "answer", self._design.names[tool], task)
        await self._try(self._jobs.answer(task, tool), 1, failure)
        self._unanswered[task] -= 1
        if not self._unanswered[task]:
            for then in self._after_answers.pop(task, ()):
                then()

    def _routes(self, work: CellWork) -> Iterator[Job]:
        cell, task, passing = work.cell, work.task, self._backlog.passing(work.task)
        if cell.driver.backend and cell.driver.backend.stopped():
            self._settle(work.size, False)
            return
        if work.deployed_tool:
            self._deployed(work, work.deployed_tool)
        for kind, menu in self._backlog.missing_menus(work):
            if cell.coalitions == "decisive" and kind == "subset" and passing is None:
                self._settle(1, False)
            elif needs_a_call(cell, kind, menu, passing):
                yield partial(self._route, work, kind, menu)
            else:
                tool = self._jobs.route_unasked(cell, task, kind, menu, passing or 0)
                self._settle(1, True)
                if kind == "deployed":
                    self._deployed(work, tool)
        if work.estimate and passing is None:
            self._settle(work.estimate, False)
        elif work.estimate and passing is not None:
            failure = partial(Failure, cell.route_id(task, "subset", 0), "pick", cell.driver.name, task)
            yield lambda: self._try(self._jobs.estimate(cell, task, passing), work.estimate, failure)

    async def _route(self, work: CellWork, kind: Kind, menu: int) -> None:
        cell, task = work.cell, work.task
        try:
            tool = await self._jobs.route(cell, task, kind, menu)
        except UnknownOutcome as error:
            self._report(Failure(cell.route_id(task, kind, menu), "pick", cell.driver.name, task, error))
            self._settle(1 + (kind == "deployed" and work.read_back), False)
        else:
            self._settle(1, True)
            if kind == "deployed":
                self._deployed(work, tool)

    def _deployed(self, work: CellWork, tool: str | None) -> None:
        if work.read_back and tool and self._backlog.is_readable(tool):
            jobs = iter([partial(self._read_back, work.cell, work.task, tool)])
            self._once_answered(work.task, partial(self._queue, work.cell.driver, "read_back", work.task, jobs))
        elif work.read_back:
            self._settle(1, True)

    async def _read_back(self, cell: Cell, task: Task, tool: str) -> None:
        if answer := self._backlog.answers.get(task.answer_ids[self._design.names.index(tool)]):
            route_id = cell.route_id(task, "deployed", self._design.full_menu)
            failure = partial(Failure, route_id, "read_back", cell.driver.name, task)
            await self._try(self._jobs.read_back(cell, task, tool, answer), 1, failure)
        else:
            self._settle(1, False)
