"""From a reply to its stored grade, with the follow-up and the judge that this may take."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from bohm.actors.backends import Body, Exchange, Member, bill, totals
from bohm.actors.tool import Tool
from bohm.endpoints.faults import Stopped, UnknownOutcome
from bohm.endpoints.replies import Reply
from bohm.grading import Grade, Grader, GraderError, Status, split_reasoning
from bohm.grading.grades import scored
from bohm.records import Answer, Keep
from bohm.study.caller import Caller
from bohm.study.design import Design, Trial

# Told of work with an unknown outcome: its role, its actor's name, its id, the trial and the cause.
ReportUnknown = Callable[[str, str, str, Trial, UnknownOutcome], None]

_NO_ANSWER = {"refused": "the model or its server refused", "too_long": "the problem does not fit the model's context"}


class Answerer:
    """Each tool answers a trial once, for whichever job first needs it. `scores` has those that are stored, by id."""

    def __init__(
        self,
        design: Design,
        scores: dict[str, float],
        caller: Caller,
        grader: Grader,
        keep: Keep,
        report: ReportUnknown,
    ) -> None:
        self._design, self._scores, self._caller, self._grader = design, scores, caller, grader
        self._keep, self._report = keep, report
        self._under_way: dict[str, asyncio.Task[None]] = {}
        self._stopped: set[str] = set()
        self._last_scored: tuple[Trial | None, list[float]] = None, []

    @contextmanager
    def reporting(self, role: str, actor: str, work_id: str, trial: Trial) -> Iterator[None]:
        """An unknown outcome is reported where it arises. The work that needed it is merely stopped."""
        try:
            yield
        except Stopped:
            raise
        except UnknownOutcome as error:
            self._report(role, actor, work_id, trial, error)
            raise Stopped(str(error)) from None

    def id_of(self, trial: Trial, tool: str) -> str:
        return trial.answer_id(self._design.tool_ids[trial.benchmark][tool])

    async def score(self, trial: Trial, tool: str) -> float:
        id = self.id_of(trial, tool)
        if id not in self._scores and id not in self._stopped:
            if id not in self._under_way:
                self._under_way[id] = asyncio.create_task(self._answer(trial, self._design.members.tools[tool], id))
            try:
                await self._under_way[id]
            except Stopped:
                self._stopped.add(id)
                raise
            finally:
                self._under_way.pop(id, None)
        if id in self._stopped:
            raise Stopped(f"{tool} has not answered")
        return self._scores[id]

    async def scores(self, trial: Trial) -> list[float]:
        """Of every player, in their order."""
        if trial is not self._last_scored[0]:  # each of a trial's menus asks, and they come one after another
            self._last_scored = trial, [await self.score(trial, tool) for tool in self._design.players]
        return self._last_scored[1]

    async def reply_of(self, trial: Trial, tool: Member[Tool]) -> Exchange:
        return await self._caller.ask(trial, tool, "answer", "answer", tool.actor.request(trial.problem))

    async def _answer(self, trial: Trial, tool: Member[Tool], id: str) -> None:
        ids = {"answer_id": id, "tool_id": self._design.tool_ids[trial.benchmark][tool.name]}
        with self.reporting("answer", tool.name, id, trial):
            if tool.backend:
                await self.grade(trial, tool, await self.reply_of(trial, tool), **ids)
            else:
                score = self._design.samples[trial.benchmark].recorded[tool.name][trial.problem.id]
                self._store(trial, scored(score, "a recorded outcome"), **ids)

    async def grade(self, trial: Trial, author: Member[Any], call: Exchange, **ids: str) -> list[Exchange]:
        """Grade a tool's or an agent's reply, and store that. Gives the author's follow-up call, if it took one."""
        reply, check, backend = call.reply, trial.problem.check, author.backend
        assert backend
        follow_ups: list[Exchange] = []
        grade, judgements = await self.judged(trial, call)
        if grade.guessed and check.follow_up and call.follows_up and backend.endpoint:
            turns = [reply.message, {"role": "user", "content": check.follow_up}]
            body = call.body | {"messages": [*call.body["messages"], *turns]}
            follow_ups.append(await self._caller.ask(trial, author, "follow_up", call.stem, body))
            surer, _ = await self.judged(trial, follow_ups[0])
            grade = grade if surer.status in (Status.UNPARSED, Status.TRUNCATED) else surer
        self._store(
            trial,
            grade,
            **ids,
            **bill([call, *follow_ups]),
            **totals([call, *follow_ups], "latency"),
            status=reply.status if reply.status in _NO_ANSWER else grade.status.value,
            response=reply.text,
            reasoning=reply.reasoning or split_reasoning(reply.text)[0] or None,
            call_id=call.id,
            later_call_ids=[later.id for later in (*follow_ups, *judgements)],
            endpoint=backend.endpoint,
            model=backend.model,
        )
        return follow_ups

    async def judged(self, trial: Trial, call: Exchange) -> tuple[Grade, list[Exchange]]:
        """The grade, and the judge's calls for it. A stored judgement that cannot be read is asked for afresh."""
        if reason := _NO_ANSWER.get(call.reply.status):
            return Grade(Status.UNPARSED, reason), []
        judgements: list[Exchange] = []
        attempt = 0

        async def ask(body: Body) -> Reply:
            judge = self._design.members.judges[trial.benchmark]
            judgements.append(await self._caller.ask(trial, judge, "judge", [call.stem, attempt], body))
            return judgements[-1].reply

        while True:
            try:
                is_cut = call.reply.status == "truncated"
                return await self._grader.grade(trial.problem.check, call.reply.text, is_cut, ask), judgements
            except GraderError as error:
                if not judgements or any(judgement.is_new for judgement in judgements):
                    raise UnknownOutcome(f"could not be graded: {error}") from None
            judgements.clear()
            attempt += 1

    def _store(self, trial: Trial, grade: Grade, **fields: Any) -> None:
        if fields["answer_id"] in self._scores:  # an agent's, from before a kill that took its route
            return
        self._scores[fields["answer_id"]] = grade.score
        fields = {"status": grade.status.value} | fields
        self._keep(
            Answer(
                **fields,
                problem_key=trial.key,
                repeat=trial.repeat,
                passed=grade.passed,
                score=grade.score,
                reason=self._caller.secrets.scrub(grade.reason),
                extracted=grade.extracted,
                key_passed=grade.key_passed,
            )
        )
