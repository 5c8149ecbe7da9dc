"""A run that makes no call: it does the same jobs on the stored replies, and counts each call that it would need.

Where a job cannot go on without a reply, what would follow is counted as a range.
"""

from dataclasses import dataclass
from typing import Any

import orjson

from bohm.actors.backends import Body, Exchange, Member
from bohm.actors.driver import Conduct
from bohm.attribution.picker_sampling import is_decisive, menus_to_draw
from bohm.endpoints.budget import BYTES_PER_TOKEN
from bohm.endpoints.faults import Stopped
from bohm.endpoints.replies import Reply
from bohm.grading.checks.judge import Judge
from bohm.records import RouteKind
from bohm.study.answers import Answerer
from bohm.study.caller import Caller
from bohm.study.design import StudyCell, Trial
from bohm.study.preparation import Prepared, discard
from bohm.study.route import RouteRunner
from bohm.study.tally import Tally
from bohm.study.workload import AnswerJob, Job, RouteJob, SamplingJob

# Until a model has replies in the database to go by.
USUAL_REPLY_TOKENS = {
    "pick": 15,
    "read_back": 15,
    "follow_up": 15,
    "turn": 150,
    "judge": 150,
    "answer": 500,
    "tool": 500,
}
USUAL_RESULT_TOKENS = 200  # of a tool that an agent calls
_USUAL_ANSWER = "." * USUAL_REPLY_TOKENS["answer"] * BYTES_PER_TOKEN


@dataclass
class PlanLine:
    """One driver's, tool's or judge's calls for one role, at most. A cost is None without a price."""

    role: str
    name: str
    model: str
    calls: int = 0
    prompt_tokens: float = 0
    completion_tokens: float = 0
    cost: float | None = None
    fewest_calls: int = 0
    least_cost: float | None = None


class Unpaid(Stopped):
    def __init__(self, role: str, body: Body) -> None:
        super().__init__("not asked yet")
        self.role, self.body = role, body


class Ledger(Caller):
    def __init__(self, ready: Prepared) -> None:
        super().__init__(ready.design.members, ready.workload.replies, discard, Tally(), set())
        usage = ready.stored.usage(ready.design.study.name)
        self._usual = {(use.role, use.actor, use.model): use.mean_completion for use in usage}
        self.lines: dict[tuple[str, str], PlanLine] = {}
        self.is_sure = True

    async def make(self, trial: Trial, member: Member[Any], role: str, call_id: str, body: Body) -> Reply:
        self.add(member, role, body, sure=self.is_sure)
        raise Unpaid(role, body)

    def add(self, member: Member[Any], role: str, body: Body, calls: int = 1, *, sure: bool, turns: float = 0) -> None:
        """`turns` is how many turns an agent's conversation has grown by, on average, since `body`."""
        if not (calls > 0 and (backend := member.backend) and backend.endpoint):
            return
        line = self.lines.setdefault((role, member.name), PlanLine(role, member.name, backend.model))
        received = min(
            self._usual.get((role, member.name, backend.model)) or USUAL_REPLY_TOKENS[role], body["max_tokens"]
        )
        sent = len(orjson.dumps([body["messages"], body.get("tools")])) / BYTES_PER_TOKEN
        sent += turns * (received + USUAL_RESULT_TOKENS)
        line.calls += calls
        line.fewest_calls += calls if sure else 0
        line.prompt_tokens += calls * sent
        line.completion_tokens += calls * received
        if backend.price:
            line.cost = backend.price.of(line.prompt_tokens, line.completion_tokens)
            line.least_cost = (line.least_cost or 0) + (calls * backend.price.of(sent, received) if sure else 0)


class Rehearsal(RouteRunner):
    def __init__(self, ready: Prepared) -> None:
        self.ledger = Ledger(ready)
        answers = Answerer(ready.design, ready.workload.scores, self.ledger, ready.grader, discard, discard)
        super().__init__(ready.design, ready.workload, self.ledger, answers, discard)
        self.possible_follow_ups = 0
        self.decisive_saves = [0, 0]  # at least, and at most
        self._routes = 0
        # An even split of passes and fails makes the most menus decisive.
        self._best_scores = [float(player + 1) for player in range(len(ready.design.players))]
        self._worst_scores = [float(player % 2) for player in range(len(ready.design.players))]

    async def do(self, job: Job) -> None:
        self.ledger.is_sure, self._routes = True, 0
        try:
            await super().do(job)
        except Stopped as stop:
            match job:
                case AnswerJob(trial, tool) if isinstance(stop, Unpaid) and stop.role == "answer":
                    self._foresee_grading(trial, tool, 1)
                case RouteJob(trial, cell, read_back=True):
                    await self._foresee_read_back(cell, trial, self._design.players)
                case SamplingJob(trial, cell):
                    self._foresee_sampling(cell, trial)

    async def route(self, cell: StudyCell, trial: Trial, kind: RouteKind, menu: int) -> Conduct:
        self._routes += 1
        try:
            return await super().route(cell, trial, kind, menu)
        except Unpaid as stop:
            role, body = stop.role, stop.body
            if cell.is_agent and role in ("turn", "tool"):
                self._foresee_turns(cell, trial, menu, body if role == "turn" else None)
            elif role == "pick" and kind == "subset" and cell.coalitions == "all" and "messages" in body:
                known = self._known_scores(trial)
                self.decisive_saves[0] += not is_decisive(menu, known or self._worst_scores)
                self.decisive_saves[1] += not (known and is_decisive(menu, known))
            raise

    async def foregone(self, cell: StudyCell, trial: Trial, kind: RouteKind, menu: int) -> Conduct | None:
        try:
            return await super().foregone(cell, trial, kind, menu)
        except Stopped:
            self.ledger.is_sure = False
            return None if is_decisive(menu, self._worst_scores) else Conduct()

    async def read_back(self, cell: StudyCell, trial: Trial, tool: str) -> None:
        await self._foresee_read_back(cell, trial, [tool])

    def _known_scores(self, trial: Trial) -> list[float] | None:
        ids = [self._answers.id_of(trial, tool) for tool in self._design.players]
        return [self._workload.scores[id] for id in ids] if self._workload.scores.keys() >= set(ids) else None

    def _foresee_grading(self, trial: Trial, author: Member[Any], answers: int) -> None:
        check = trial.problem.check
        if isinstance(check, Judge):
            judge = self._design.members.judges[trial.benchmark]
            self.ledger.add(judge, "judge", check.request(_USUAL_ANSWER), answers, sure=True)
        if check.follow_up and author.backend and author.backend.endpoint:
            self.possible_follow_ups += answers

    async def _foresee_read_back(self, cell: StudyCell, trial: Trial, picks: list[str]) -> None:
        """Until the pick is in, any tool's answer may be the one to read."""
        unpaid: list[Body] = []

        async def ask(body: Body) -> Exchange:
            if call := self.ledger.stored(cell.driver, trial.call_id(cell.driver, "read_back", body), body):
                return call
            raise Unpaid("read_back", body)

        for tool in (tool for name in picks if (tool := self._design.members.tools[name]).backend):
            request = tool.actor.request(trial.problem)
            answer = self.ledger.stored(tool, trial.call_id(tool, "answer", request), request)
            try:
                text = answer.reply.text if answer else _USUAL_ANSWER
                await cell.driver.actor.read_back(ask, trial.problem.statement, text)
            except Unpaid as stop:
                unpaid.append(stop.body)
        if unpaid:
            self.ledger.add(cell.driver, "read_back", unpaid[0], sure=len(unpaid) == len(picks))

    def _foresee_sampling(self, cell: StudyCell, trial: Trial) -> None:
        full, left = self._design.full_menu, cell.sampled_menus - self._routes
        body = cell.driver.actor.request(self.offer(cell, trial, "subset", self._design.names(trial, full)))
        if cell.is_agent:
            self.ledger.add(cell.driver, "turn", body, left, sure=True)
            self._foresee_turns(cell, trial, full, None, left)
        elif not self._known_scores(trial):
            self.ledger.add(cell.driver, "pick", body, menus_to_draw(self._best_scores, left), sure=False)

    def _foresee_turns(self, cell: StudyCell, trial: Trial, menu: int, body: Body | None, routes: int = 1) -> None:
        """An agent may answer in the turn that it is at, or use every turn, and call each of its tools in each."""
        driver, offer = cell.driver, self.offer(cell, trial, "subset", self._design.names(trial, menu))
        if driver.backend and driver.backend.endpoint:
            last = body or driver.actor.request(offer)
            left = driver.actor.turns - sum(message["role"] == "assistant" for message in last["messages"]) - 1
            self.ledger.add(driver, "turn", last, routes * left, sure=False, turns=(left + 1) / 2)
        waiting = [(ability, routes * driver.actor.turns) for ability in offer.episode().abilities]
        for ability, visits in waiting:
            tool = ability.tool.actor
            if ability.tool.backend and ability.tool.backend.endpoint:
                request, turns = tool.request(trial.problem), tool.turns
                self.ledger.add(ability.tool, "tool", request, visits * turns, sure=False, turns=(turns - 1) / 2)
            waiting += [(member, visits * tool.turns) for member in ability.members]
        self._foresee_grading(trial, driver, routes)
