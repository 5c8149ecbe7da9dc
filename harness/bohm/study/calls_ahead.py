"""Counting calls that are not made yet. What depends on replies that are not in is counted as a range."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any

import orjson

from bohm.actors.backends import Body, Member
from bohm.actors.driver import Offer
from bohm.attribution.picker_sampling import decisive_menus, menus_to_draw
from bohm.endpoints.budget import BYTES_PER_TOKEN, NOTHING, Spend
from bohm.grading.checks.judge import Judge
from bohm.study.design import StudyCell, Trial
from bohm.study.preparation import Prepared
from bohm.study.route import RouteRunner
from bohm.study.settings import Coalitions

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
USUAL_ANSWER = "." * USUAL_REPLY_TOKENS["answer"] * BYTES_PER_TOKEN

UsualReplies = Mapping[tuple[str, str, str], float | None]  # tokens, by role, actor and model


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

    @property
    def tokens(self) -> float:
        return self.prompt_tokens + self.completion_tokens


class CallsAhead:
    def __init__(self, ready: Prepared, runner: RouteRunner, usual: UsualReplies) -> None:
        self._design, self._scores, self._runner, self._usual = ready.design, ready.workload.scores, runner, usual
        self.lines: dict[tuple[str, str], PlanLine] = {}
        self.possible_follow_ups = 0
        self.holds: dict[tuple[str, str], Spend] = {}  # what one call of each line sets aside of a budget, at most
        self.held_in_batches = NOTHING

    def add(
        self, member: Member[Any], role: str, body: Body, fewest: int, most: int, *, turns: float = 0, less: float = 0
    ) -> None:
        """Calls like `body`, but on average longer by some `turns` of an agent, or shorter by `less` tokens."""
        if not (most > 0 and (backend := member.backend) and backend.endpoint):
            return
        line = self.lines.setdefault((role, member.name), PlanLine(role, member.name, backend.model))
        usual = self._usual.get((role, member.name, backend.model)) or USUAL_REPLY_TOKENS[role]
        received = min(usual, body["max_tokens"])
        sent = _tokens(body) + turns * (received + USUAL_RESULT_TOKENS) - less
        line.calls += most
        line.fewest_calls += fewest
        line.prompt_tokens += most * sent
        line.completion_tokens += most * received
        hold = backend.tariff.most(len(orjson.dumps(body)), body["max_tokens"], batch=backend.tariff.in_batches)
        self.holds[role, member.name] = max(hold, self.holds.get((role, member.name), NOTHING), key=lambda h: h.tokens)
        if backend.tariff.in_batches:
            self.held_in_batches += hold * most
        if backend.price:
            line.cost = (line.cost or 0) + most * backend.price.of(sent, received)
            line.least_cost = (line.least_cost or 0) + fewest * backend.price.of(sent, received)

    def add_grading(self, trial: Trial, author: Member[Any], answers: int) -> None:
        check = trial.problem.check
        if isinstance(check, Judge):
            judge = self._design.members.judges[trial.benchmark]
            self.add(judge, "judge", check.request(USUAL_ANSWER), answers, answers)
        if check.follow_up and author.backend and author.backend.endpoint:
            self.possible_follow_ups += answers

    def add_cell(self, cell: StudyCell, trials: Sequence[Trial], coalitions: Coalitions) -> tuple[int, int]:
        """All the routes of these trials, from the start. Gives the fewest and most menus that the driver is shown."""
        fewest, most = self.subset_menus(cell, trials, coalitions)
        length = round(fmean(len(trial.problem.statement.encode()) for trial in trials))
        usual = replace(trials[0], problem=replace(trials[0].problem, statement="." * length))
        if cell.is_agent:
            self.add_agents_routes(cell, usual, len(trials) + most)
        elif len(self._design.players) > 1:
            self.add(cell.driver, "pick", self._request(cell, usual, self._design.full_menu), len(trials), len(trials))
            self.add_picks(cell, usual, fewest, most)
        return len(trials) + fewest, len(trials) + most

    def add_picks(self, cell: StudyCell, trial: Trial, fewest: int, most: int) -> None:
        """From subset menus, which hold a little over half of the tools on average."""
        if most and cell.driver.backend and cell.driver.backend.endpoint:
            tools, every = len(self._design.players), self._design.full_menu
            full, empty = (self._request(cell, trial, menu) for menu in (every, 0))
            absent = 1 - (2 ** (tools - 1) - 1) / (every - tools)
            self.add(cell.driver, "pick", full, fewest, most, less=absent * (_tokens(full) - _tokens(empty)))

    def add_agents_routes(self, cell: StudyCell, trial: Trial, routes: int) -> None:
        full = self._design.full_menu
        self.add(cell.driver, "turn", self._request(cell, trial, full), routes, routes)
        self.add_later_turns(cell, trial, full, None, routes)

    def add_later_turns(self, cell: StudyCell, trial: Trial, menu: int, body: Body | None, routes: int = 1) -> None:
        """An agent may answer in the turn that it is at, or use every turn, and call each of its tools in each."""
        driver, offer = cell.driver, self._offer(cell, trial, menu)
        if driver.backend and driver.backend.endpoint:
            last = body or driver.actor.request(offer)
            left = driver.actor.turns - sum(message["role"] == "assistant" for message in last["messages"]) - 1
            self.add(driver, "turn", last, 0, routes * left, turns=(left + 1) / 2)
        waiting = [(ability, routes * driver.actor.turns) for ability in offer.episode().abilities]
        for ability, visits in waiting:
            tool = ability.tool.actor
            if ability.tool.backend and ability.tool.backend.endpoint:
                request, turns = tool.request(trial.problem), tool.turns
                self.add(ability.tool, "tool", request, 0, visits * turns, turns=(turns - 1) / 2)
            waiting += [(member, visits * tool.turns) for member in ability.members]
        self.add_grading(trial, driver, routes)

    def subset_menus(self, cell: StudyCell, trials: Sequence[Trial], coalitions: Coalitions) -> tuple[int, int]:
        """The fewest and most that the driver is asked about on these trials."""
        tools, every = len(self._design.players), self._design.full_menu
        budget = self._design.study.sampled_menus(tools, cell.is_agent)
        if coalitions == "none" or cell.driver.actor.in_order:
            return 0, 0
        if cell.is_agent or coalitions == "all":
            # A picker is not asked about one tool or none. An agent's budget includes its deployed route.
            each = budget - 1 if coalitions == "sampled" else every + 1 if cell.is_agent else every - tools
            return each * len(trials), each * len(trials)

        def menus(scores: Sequence[float]) -> int:
            return decisive_menus(scores) if coalitions == "decisive" else menus_to_draw(scores, budget)

        known = [scores for trial in trials if (scores := self.known_scores(trial))]
        fewest = sum(map(menus, known))
        worst = self.worst_scores(cell) if coalitions == "decisive" else range(1, tools + 1)
        return fewest, fewest + (len(trials) - len(known)) * menus(worst)

    def known_scores(self, trial: Trial) -> list[float] | None:
        scores = []
        for tool_id in self._design.tool_ids[trial.benchmark].values():
            if (score := self._scores.get(trial.answer_id(tool_id))) is None:
                return None
            scores.append(score)
        return scores

    def worst_scores(self, cell: StudyCell) -> list[int]:
        """Those that make the most menus decisive: all different, or an even split of passes and fails."""
        benchmark, tools = self._design.study.benchmarks[cell.benchmark], len(self._design.players)
        kinds = tools if benchmark.function or benchmark.judge or self._design.samples[cell.benchmark].recorded else 2
        return [tool % kinds for tool in range(tools)]

    def _offer(self, cell: StudyCell, trial: Trial, menu: int) -> Offer:
        return self._runner.offer(cell, trial, "subset", self._design.names(trial, menu))

    def _request(self, cell: StudyCell, trial: Trial, menu: int) -> Body:
        return cell.driver.actor.request(self._offer(cell, trial, menu))


def _tokens(body: Body) -> float:
    return len(orjson.dumps([body["messages"], body.get("tools")])) / BYTES_PER_TOKEN
