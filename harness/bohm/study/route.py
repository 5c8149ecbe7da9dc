"""One route from top to bottom, and the jobs that are made of routes."""

import asyncio
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from bohm.actors.backends import bill, totals
from bohm.actors.driver import Conduct, Offer
from bohm.actors.episode import Episode, ToolUse, each
from bohm.attribution.agent_sampling import choose_menus
from bohm.attribution.menus import Draw
from bohm.attribution.picker_sampling import draw_menus, is_decisive
from bohm.identity import digest
from bohm.records import Keep, ReadBack, Route, RouteKind, SampledMenus, Step, repeated
from bohm.store.collected import estimate_key
from bohm.study.answers import Answerer
from bohm.study.caller import Caller, TrialCalls
from bohm.study.design import Design, StudyCell, Trial
from bohm.study.workload import AnswerJob, Job, RouteJob, SamplingJob, Workload

ROUTES_WITH_FRESH_TOOLS = 16  # at a time


class RouteRunner:
    """Does a study's jobs. One whose outcome is unknown raises Stopped, and leaves no record but its calls."""

    def __init__(self, design: Design, workload: Workload, caller: Caller, answers: Answerer, keep: Keep) -> None:
        self._design, self._workload, self._caller, self._answers, self._keep = design, workload, caller, answers, keep
        self._rooms = asyncio.Semaphore(ROUTES_WITH_FRESH_TOOLS)
        self._all_shown = [shown.name for shown in design.shown.values()]
        self._drives = {
            (cell, repeat): cell.driver.actor.begin(design.members.hierarchy, design.study.seed + repeat)
            for cells in design.cells.values()
            for cell in cells
            for repeat in range(design.study.repeats)
        }

    async def do(self, job: Job) -> None:
        match job:
            case AnswerJob(trial, tool):
                await self._answers.score(trial, tool.name)
            case RouteJob(trial, cell, kind, menu, read_back):
                conduct = await self.route(cell, trial, kind, menu)
                if read_back and conduct.tool:
                    await self.read_back(cell, trial, conduct.tool)
            case SamplingJob(trial, cell):
                await (self._sample_an_agent if cell.is_agent else self._sample_picks)(cell, trial)

    async def route(self, cell: StudyCell, trial: Trial, kind: RouteKind, menu: int) -> Conduct:
        """Show the driver a menu, grade what comes of it, and store the route."""
        route_id, names = cell.route_id(trial, kind, menu), self._design.names(trial, menu)
        with self._answers.reporting(cell.driver.actor.role, cell.driver.name, route_id, trial):
            conduct = await self.foregone(cell, trial, kind, menu)
            conduct = conduct or await self._drives[cell, trial.repeat](self.offer(cell, trial, kind, names))
            calls = list(conduct.calls)
            if conduct.answer:
                author = digest(cell.config_id, kind, menu)
                ids = {"answer_id": trial.answer_id(author), "tool_id": author}
                calls += await self._answers.grade(trial, cell.driver, conduct.answer, **ids)
                outcome: dict[str, Any] = {"answer_id": ids["answer_id"]}
            elif conduct.tool:
                outcome = {"answer_id": self._answers.id_of(trial, conduct.tool)}
            else:
                outcome = {"status": conduct.status, "score": conduct.score, "passed": conduct.score == 1}
        if route_id in self._workload.route_ids:
            return conduct
        for number, use in enumerate(_flattened(conduct.uses)):
            if (route_id, number) not in self._workload.steps:
                self._keep(self._step(cell, route_id, number, use))
        spent = bill(calls) | totals(calls, "latency")
        if spent["latency"] is not None:
            spent["latency"] += conduct.waited
        self._keep(
            Route(
                route_id=route_id,
                config_id=cell.config_id,
                problem=trial.problem.id,
                problem_key=trial.key,
                context=trial.problem.context,
                kind=kind,
                repeat=trial.repeat,
                sequence=trial.rank,
                menu=names,
                tool=conduct.tool,
                propensity=conduct.propensity,
                needed=sorted(self._needed(conduct.uses)) if cell.is_agent else None,
                call_ids=[call.id for call in calls],
                **outcome,
                **spent,
            )
        )
        return conduct

    async def foregone(self, cell: StudyCell, trial: Trial, kind: RouteKind, menu: int) -> Conduct | None:
        """The outcome of a menu on which no pick could change it, and the driver need not be asked."""
        if cell.is_agent:
            return None
        last = menu.bit_length() - 1
        if menu.bit_count() == 1:
            return Conduct(tool=self._design.players[last])
        if cell.coalitions == "decisive" and kind == "subset":
            scores = await self._answers.scores(trial)
            return None if is_decisive(menu, scores) else Conduct(status="skipped", score=scores[last])
        return None

    def offer(self, cell: StudyCell, trial: Trial, kind: RouteKind, names: Sequence[str]) -> Offer:
        design, calls = self._design, TrialCalls(self._caller, trial)
        return Offer(
            trial.problem.statement,
            trial.problem.instruction,
            {} if cell.is_agent else {name: design.shown[name] for name in names},
            self._all_shown,
            cell.driver,
            # The deployed menu and the full subset menu read the same, and so may two menus of a sub-agent's tools.
            [kind, sorted(names)] if cell.is_agent else kind,
            calls,
            partial(self._answers.score, trial),
            lambda: Episode(design.members.offered(names), calls, self._rooms),
        )

    def _step(self, cell: StudyCell, route_id: str, number: int, use: ToolUse) -> Step:
        calls, scrub = use.work.calls, self._caller.secrets.scrub
        backend = use.ability.tool.backend if use.ability and calls else None
        return Step(
            route_id=route_id,
            config_id=cell.config_id,
            step=number,
            agent=use.agent,
            tool=use.tool,
            player=self._design.members.player_at.get(use.ability.path) if use.ability else None,
            error=use.result.is_error,
            arguments=scrub(use.arguments),
            result=use.result.text,
            call_ids=[call.id for call in calls],
            endpoint=backend.endpoint if backend else None,
            model=backend.model if backend else None,
            latency=use.work.latency,
            **bill(calls),
        )

    def _needed(self, uses: Sequence[ToolUse]) -> set[str]:
        """The players that were called. A sub-agent that called none of its own would still have gone with them."""
        player_at = self._design.members.player_at
        found = (
            self._needed(use.work.uses) or {player_at[leaf] for leaf in use.ability.leaves}
            for use in uses
            if use.ability
        )
        return set().union(*found)

    async def read_back(self, cell: StudyCell, trial: Trial, tool: str) -> None:
        author, route_id = self._design.members.tools[tool], cell.route_id(trial, "deployed", self._design.full_menu)
        if not author.backend:
            return
        await self._answers.score(trial, tool)
        with self._answers.reporting("read_back", cell.driver.name, route_id, trial):
            answer = await self._answers.reply_of(trial, author)
            ask = partial(self._caller.ask, trial, cell.driver, "read_back", "read_back")
            verdict, calls = await cell.driver.actor.read_back(ask, trial.problem.statement, answer.reply.text)
        self._keep(ReadBack(route_id=route_id, verdict=verdict, call_ids=[call.id for call in calls]))

    async def _sample_picks(self, cell: StudyCell, trial: Trial) -> None:
        players, scores = self._design.players, await self._answers.scores(trial)
        by_tool = {players[player]: scores[player] for player in trial.order}
        key = estimate_key(cell.format_1_id, trial.first_id, trial.problem.statement, by_tool.items())
        if not trial.repeat and (paid := self._workload.estimates.get(key)):
            await each(self.route(cell, trial, "subset", self._design.menu_of(names)) for names in paid.menus)
            self._end_sampling(cell, trial, [], shapley=paid.shapley)
            return
        draws = draw_menus(scores, cell.sampled_menus, self._seed(trial))
        await each(self.route(cell, trial, "subset", draw.menu) for draw in draws)
        self._end_sampling(cell, trial, draws, offered=[{"tool": tool, "score": by_tool[tool]} for tool in by_tool])

    async def _sample_an_agent(self, cell: StudyCell, trial: Trial) -> None:
        design = self._design

        async def needed(menu: int) -> int:
            conduct = await self.route(cell, trial, "deployed" if menu == design.full_menu else "subset", menu)
            return design.menu_of(self._needed(conduct.uses))

        search = choose_menus(len(design.players), cell.sampled_menus, self._seed(trial))
        try:
            menus = next(search)
            while True:
                menus = search.send(await each(map(needed, menus)))
        except StopIteration as finished:
            self._end_sampling(cell, trial, finished.value)

    def _end_sampling(self, cell: StudyCell, trial: Trial, draws: Sequence[Draw], **rest: Any) -> None:
        drawn = [{"menu": self._design.names(trial, menu), "chance": chance} for menu, chance in draws]
        place: dict[str, Any] = {"config_id": cell.config_id, "problem_key": trial.key, "repeat": trial.repeat}
        self._keep(SampledMenus(**place, **rest, draws=drawn))

    def _seed(self, trial: Trial) -> int:
        return int(digest(self._design.study.seed, trial.benchmark, repeated(trial.first_id, trial.repeat)), 16)


def _flattened(uses: Sequence[ToolUse]) -> Iterator[ToolUse]:
    for use in uses:
        yield use
        yield from _flattened(use.work.uses)
