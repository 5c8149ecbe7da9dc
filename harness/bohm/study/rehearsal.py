"""A run that makes no call: it does the same jobs on the stored replies, and counts each call that it would need."""

import asyncio
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from bohm.actors.backends import Body, Exchange, Member
from bohm.actors.driver import Conduct
from bohm.attribution.picker_sampling import is_decisive
from bohm.endpoints.faults import Stopped
from bohm.endpoints.replies import Reply
from bohm.records import RouteKind
from bohm.study.answers import Answerer
from bohm.study.caller import Caller
from bohm.study.calls_ahead import USUAL_ANSWER, CallsAhead
from bohm.study.design import StudyCell, Trial
from bohm.study.preparation import Prepared, discard
from bohm.study.route import RouteRunner
from bohm.study.tally import Tally
from bohm.study.workload import AnswerJob, Job, RouteJob, SamplingJob


class Unpaid(Stopped):
    def __init__(self, role: str, body: Body) -> None:
        super().__init__("not asked yet")
        self.role, self.body = role, body


class _CountingCaller(Caller):
    def __init__(self, ready: Prepared, count: Callable[[Member[Any], str, Body], None]) -> None:
        super().__init__(ready.design.members, ready.workload.replies, discard, Tally(), set())
        self._count = count

    async def make(self, trial: Trial, member: Member[Any], role: str, call_id: str, body: Body) -> Reply:
        self._count(member, role, body)
        raise Unpaid(role, body)


class Rehearsal(RouteRunner):
    def __init__(self, ready: Prepared) -> None:
        design, workload = ready.design, ready.workload
        caller = _CountingCaller(ready, self._count_call)
        answers = Answerer(design, workload.scores, caller, ready.grader, discard, discard)
        super().__init__(design, workload, caller, answers, discard)
        self.usual = ready.stored.usual_replies()
        self.ahead = CallsAhead(ready, self, self.usual)
        self.decisive_saves = [0, 0]  # at least, and at most
        self._asked = ready.stored.problems_asked()
        self._is_sure, self._routes = True, 0  # of the job in hand

    async def count(self) -> None:
        """Routes are gone through one by one only where the driver has replies stored, which they might reuse."""
        untouched: dict[StudyCell, list[Trial]] = defaultdict(list)
        for due in self._workload.due:
            trial, places = due.trial, self._workload.places(due.trial)
            # The pause is a moment at which to be interrupted.
            await asyncio.gather(asyncio.sleep(0), *map(self.do, due.answers))
            for cell_due in due.cells:
                cell = cell_due.cell
                if cell_due.begun or any((cell.driver.name, *place) in self._asked for place in places):
                    for job in self._workload.jobs(trial, cell_due):
                        await self.do(job)
                else:
                    untouched[cell].append(trial)
                    if cell.reads_back:
                        await self._count_read_back(cell, trial, self._design.players)
        for cell, trials in untouched.items():
            self.ahead.add_cell(cell, trials, cell.coalitions)
            if cell.coalitions == "all" and ("pick", cell.driver.name) in self.ahead.lines:
                every, _ = self.ahead.subset_menus(cell, trials, "all")
                fewest, most = self.ahead.subset_menus(cell, trials, "decisive")
                self._note_savings(every - most, every - fewest)

    async def do(self, job: Job) -> None:
        self._is_sure, self._routes = True, 0
        try:
            await super().do(job)
        except Stopped as stop:
            match job:
                case AnswerJob(trial, tool) if isinstance(stop, Unpaid) and stop.role == "answer":
                    self.ahead.add_grading(trial, tool, 1)
                case RouteJob(trial, cell, read_back=True):
                    await self._count_read_back(cell, trial, self._design.players)
                case SamplingJob(trial, cell) if cell.is_agent:
                    self.ahead.add_agents_routes(cell, trial, cell.sampled_menus - self._routes)
                case SamplingJob(trial, cell) if not self.ahead.known_scores(trial):
                    self.ahead.add_picks(cell, trial, *self.ahead.subset_menus(cell, [trial], "sampled"))

    async def route(self, cell: StudyCell, trial: Trial, kind: RouteKind, menu: int) -> Conduct:
        self._routes += 1
        try:
            return await super().route(cell, trial, kind, menu)
        except Unpaid as stop:
            role, body = stop.role, stop.body
            if cell.is_agent and role in ("turn", "tool"):
                self.ahead.add_later_turns(cell, trial, menu, body if role == "turn" else None)
            elif role == "pick" and kind == "subset" and cell.coalitions == "all" and "messages" in body:
                known = self.ahead.known_scores(trial)
                may_matter = is_decisive(menu, known or self.ahead.worst_scores(cell))
                self._note_savings(0 if may_matter else 1, 0 if may_matter and known else 1)
            raise

    async def foregone(self, cell: StudyCell, trial: Trial, kind: RouteKind, menu: int) -> Conduct | None:
        try:
            return await super().foregone(cell, trial, kind, menu)
        except Stopped:
            self._is_sure = False
            return None if is_decisive(menu, self.ahead.worst_scores(cell)) else Conduct()

    async def read_back(self, cell: StudyCell, trial: Trial, tool: str) -> None:
        await self._count_read_back(cell, trial, [tool])

    def _count_call(self, member: Member[Any], role: str, body: Body) -> None:
        self.ahead.add(member, role, body, 1 if self._is_sure else 0, 1)

    def _note_savings(self, fewest: int, most: int) -> None:
        self.decisive_saves = [self.decisive_saves[0] + fewest, self.decisive_saves[1] + most]

    async def _count_read_back(self, cell: StudyCell, trial: Trial, picks: list[str]) -> None:
        """Until the pick is in, any tool's answer may be the one to read."""
        unpaid: list[Body] = []

        async def ask(body: Body) -> Exchange:
            if call := self._caller.stored(cell.driver, trial.call_id(cell.driver, "read_back", body), body):
                return call
            raise Unpaid("read_back", body)

        for tool in (tool for name in picks if (tool := self._design.members.tools[name]).backend):
            request = tool.actor.request(trial.problem)
            answer = self._caller.stored(tool, trial.call_id(tool, "answer", request), request)
            try:
                text = answer.reply.text if answer else USUAL_ANSWER
                await cell.driver.actor.read_back(ask, trial.problem.statement, text)
            except Unpaid as stop:
                unpaid.append(stop.body)
        if unpaid:
            self.ahead.add(cell.driver, "read_back", unpaid[0], 1 if len(unpaid) == len(picks) else 0, 1)
