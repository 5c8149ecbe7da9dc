"""Each piece of a study's work, and the row that it leaves. A job whose outcome is unknown raises and leaves none."""

import asyncio
from collections.abc import Collection
from functools import partial

from bohm.actors.drivers import Decision, ModelDriver, RouterDriver
from bohm.attribution.sampling import estimate_shapley
from bohm.endpoints.faults import UnknownOutcome
from bohm.endpoints.replies import Reply
from bohm.grading import Grader, GraderError
from bohm.grading.reasoning import split_reasoning
from bohm.identity import digest
from bohm.store.collected import Answer
from bohm.study.backlog import Backlog
from bohm.study.caller import Caller, now, stored_call
from bohm.study.design import Cell, Design, Kind, Task
from bohm.study.sample import Record

_NO_ANSWER = {"refused": "the model or its server refused", "too_long": "the problem does not fit the model's context"}


def _total(values: list[float | None]) -> float | None:
    return None if None in values else sum(filter(None, values))


class Jobs:
    def __init__(self, design: Design, backlog: Backlog, caller: Caller, grader: Grader, record: Record) -> None:
        self._design, self._backlog, self._caller, self._grader, self._record = design, backlog, caller, grader, record
        self._place = {name: place for place, name in enumerate(design.names)}

    async def answer(self, task: Task, tool: int) -> None:
        member = self._design.cast.tools[tool]
        call_id = None
        row: dict[str, object]
        if member.backend is None:
            passed = self._design.samples[task.benchmark].recorded[member.name][task.problem.id]
            row = {"status": "passed" if passed else "wrong", "reason": "a recorded outcome"}
        else:
            call_id, reply = await self._caller.ask(member, task, "answer", member.actor.request(task.problem))
            row = await self._graded(task, reply) | {"endpoint": member.backend.endpoint, "model": member.backend.model}
        answer = self._backlog.answers[task.answer_ids[tool]] = Answer(row["status"] == "passed", call_id)
        ids = {"answer_id": task.answer_ids[tool], "tool_id": self._design.tool_ids[task.benchmark][tool]}
        self._record("answer_log", row | ids | answer._asdict() | {"problem_key": task.key, "time": now()})

    async def _graded(self, task: Task, reply: Reply) -> dict[str, object]:
        row: dict[str, object] = {
            "response": reply.text,
            "reasoning": reply.reasoning or split_reasoning(reply.text)[0] or None,
            "prompt_tokens": reply.prompt_tokens,
            "completion_tokens": reply.completion_tokens,
            "latency": reply.latency,
        }
        if reply.status in _NO_ANSWER:
            return row | {"status": reply.status, "reason": _NO_ANSWER[reply.status]}
        try:
            grade = await self._grader.grade(task.problem.check, reply.text, truncated=reply.status == "truncated")
        except GraderError as error:
            raise UnknownOutcome(f"could not be graded: {error}") from None
        return row | {"status": grade.status, "reason": grade.reason, "extracted": grade.extracted}

    async def route(self, cell: Cell, task: Task, kind: Kind, menu: int) -> str | None:
        """Ask the driver, and give its pick."""
        ask = partial(self._caller.ask, cell.driver, task, kind)
        shown = self._design.shown(task, menu)
        decision = await cell.driver.actor.pick_from(ask, task.problem.statement, shown, self._design.names)
        self._log_route(cell, task, kind, menu, decision)
        return decision.choice

    def route_unasked(self, cell: Cell, task: Task, kind: Kind, menu: int, passing: int) -> str | None:
        """Log a route whose outcome no pick could change."""
        if menu.bit_count() > 1:
            self._log_route(cell, task, kind, menu, Decision(None), skipped_as=bool(menu & passing))
            return None
        self._log_route(cell, task, kind, menu, Decision(tool := self._design.names[menu.bit_length() - 1]))
        return tool

    def _log_route(
        self, cell: Cell, task: Task, kind: Kind, menu: int, made: Decision, skipped_as: bool | None = None
    ) -> None:
        if (route_id := cell.route_id(task, kind, menu)) in self._backlog.route_ids:
            return
        names, replies = self._design.names, [call.reply for call in made.calls]
        row: dict[str, object] = {
            "route_id": route_id,
            "config_id": cell.config_id,
            "problem": task.problem.id,
            "problem_key": task.key,
            "context": task.problem.context,
            "kind": kind,
            "menu": [names[tool] for tool in task.order if menu >> tool & 1],
            "sequence": task.rank,
            "time": now(),
            "call_ids": [call.id for call in made.calls],
            "prompt_tokens": _total([reply.prompt_tokens for reply in replies]),
            "completion_tokens": _total([reply.completion_tokens for reply in replies]),
            "latency": _total([reply.latency for reply in replies]),
        }
        if made.choice:
            row.update(tool=made.choice, answer_id=task.answer_ids[self._place[made.choice]])
        else:
            row.update(passed=bool(skipped_as), status="invalid" if skipped_as is None else "skipped")
        self._record("route_log", row)

    async def estimate(self, cell: Cell, task: Task, passing: int) -> None:
        study, names = self._design.study, self._design.names
        seed = int(digest(study.seed, task.benchmark, task.problem.id), 16)
        estimator = estimate_shapley(len(names), passing, study.calls_per_estimate, seed)
        try:
            menus = next(estimator)
            while True:
                asked = (self.route(cell, task, "subset", menu) for menu in menus)
                picks: list[int | None] = []
                # Every call is seen to its end, since it is paid for even if another fails.
                for pick in await asyncio.gather(*asked, return_exceptions=True):
                    if isinstance(pick, BaseException):
                        raise pick
                    picks.append(self._place[pick] if pick else None)
                menus = estimator.send(picks)
        except StopIteration as finished:
            values = [{"tool": name, "value": value} for name, value in zip(names, finished.value, strict=True)]
        self._record("estimate_log", {"config_id": cell.config_id, "problem_key": task.key, "shapley": values})

    async def read_back(self, cell: Cell, task: Task, tool: str, answer: Answer) -> None:
        call = stored_call(self._backlog.replies, self._design.cast.tools[self._place[tool]], answer.call_id or "")
        assert call and isinstance(cell.driver.actor, ModelDriver)
        ask = partial(self._caller.ask, cell.driver, task, "read_back")
        verdict, calls = await cell.driver.actor.read_back(ask, task.problem.statement, call.reply.text)
        self._record(
            "verdict_log",
            {
                "route_id": cell.route_id(task, "deployed", self._design.full_menu),
                "verdict": None if verdict is None else verdict == "correct",
                "call_ids": [call.id for call in calls],
            },
        )

    def route_live(self, cell: Cell, missing: Collection[Task]) -> int:
        """Let the substrate route the cell's problems in order, as far as answers are known. Gives the new routes."""
        from bohm.attribution.router import Router

        design, added = self._design, 0
        assert isinstance(cell.driver.actor, RouterDriver)
        router = Router(design.study.hierarchy, epsilon=cell.driver.actor.epsilon, seed=design.study.seed)
        for task in (task for task in design.tasks if task.benchmark == cell.benchmark):
            tool = router.choose().leaf
            if (answer := self._backlog.answers.get(task.answer_ids[self._place[tool]])) is None:
                break
            router.report(tool, answer.passed)
            if task in missing:
                self._log_route(cell, task, "deployed", design.full_menu, Decision(tool))
                added += 1
        return added
