"""Everything that a finished study holds: its cells, problems and menus, and the ids that they are stored under.

Paid replies are found by these ids, so a change to any recipe here makes users pay again.
"""

import asyncio
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from bohm.actors.backends import Body, Member
from bohm.actors.driver import Driver, Shown
from bohm.grading import Grader
from bohm.identity import digest
from bohm.present import progress_bar
from bohm.problems import Problem
from bohm.records import Keep, RouteKind, repeated
from bohm.store.collected import Collected
from bohm.study.members import Members
from bohm.study.sample import Sample, draw
from bohm.study.settings import Coalitions


@dataclass(frozen=True, eq=False, slots=True)
class Trial:
    """One repeat of one problem."""

    benchmark: str
    problem: Problem
    key: str
    first_id: str
    repeat: int
    rank: int  # the problem's place in the sample
    priority: int  # lower goes first: every benchmark's first problem, then every second one
    order: Sequence[int]  # in which any menu shows the players

    def call_id(self, member: Member[Any], purpose: object, body: Body) -> str:
        # With the names, two tools or drivers of equal settings get independent replies.
        server = member.backend and member.backend.identity
        return repeated(digest(server, member.name, purpose, self.benchmark, self.first_id, body), self.repeat)

    def answer_id(self, author: str) -> str:
        return repeated(digest(author, self.key), self.repeat)


@dataclass(frozen=True, eq=False)
class StudyCell:
    config_id: str
    format_1_id: str  # differs with "sampled", whose default budget was larger
    driver: Member[Driver]
    benchmark: str
    coalitions: Coalitions
    sampled_menus: int
    reads_back: bool
    learnt_from: int  # problems of the sample

    @property
    def is_agent(self) -> bool:
        return self.driver.actor.is_agent

    def route_id(self, trial: Trial, kind: RouteKind, menu: int) -> str:
        return repeated(digest(self.config_id, trial.key, kind, menu), trial.repeat)


class Design:
    def __init__(self, members: Members, samples: Sequence[Sample]) -> None:
        self.study, self.members, self.players = members.study, members, members.players
        self.samples = {sample.benchmark: sample for sample in samples}
        self.full_menu = (1 << len(self.players)) - 1
        self.shown = {name: Shown(tool.shown_as or name, tool.description) for name, tool in self.study.tools.items()}
        has_picker = not all(driver.actor.is_agent for driver in members.drivers)
        # An agent's tools give no answers of their own.
        self.answering = [members.tools[name] for name in self.players] if has_picker else []
        self.tool_ids = {
            sample.benchmark: {t.name: digest(t.identity, sample.recorded.get(t.name)) for t in self.answering}
            for sample in samples
        }
        self.cells = {
            sample.benchmark: [self._cell(driver, sample) for driver in members.drivers] for sample in samples
        }
        trials = (trial for place, sample in enumerate(samples) for trial in self._trials(sample, place))
        self.trials = sorted(trials, key=lambda trial: trial.priority)

    def _trials(self, sample: Sample, place: int) -> Iterator[Trial]:
        for rank, (key, problem) in enumerate(sample.problems.items()):
            first_id, priority = sample.first_ids[key], rank * len(self.samples) + place
            order = self._order(sample.benchmark, first_id)
            for repeat in range(self.study.repeats):
                yield Trial(sample.benchmark, problem, key, first_id, repeat, rank, priority, order)

    def _order(self, benchmark: str, problem: str) -> list[int]:
        if self.study.order == "shuffled":
            # Each player draws its own lot, so a new one leaves the menus without it as they were.
            lots: list[Any] = [digest(self.study.seed, benchmark, problem, name) for name in self.players]
        else:
            lots = [self._fixed_order.index(name) for name in self.players]
        return sorted(range(len(lots)), key=lots.__getitem__)

    @property
    def _fixed_order(self) -> list[str]:
        """The tools that `order` names, and then the others as the file has them."""
        names = [*(() if isinstance(self.study.order, str) else self.study.order), *self.study.tools]
        tree = self.members.hierarchy
        places = {
            leaf: min((names.index(part) for part in path if part in names), default=len(names))
            for leaf, path in zip(tree.leaves, tree.leaf_paths, strict=True)
        }
        return sorted(places, key=places.__getitem__)

    def _cell(self, driver: Member[Driver], sample: Sample) -> StudyCell:
        study, actor, benchmark = self.study, driver.actor, self.study.benchmarks[sample.benchmark]
        coalitions = "none" if actor.in_order else study.coalitions
        sampled_menus = study.sampled_menus(len(self.players), actor.is_agent)
        # The problems' keys stand for their file, and for a judge or a grading function.
        in_the_keys = {"path", "problems", "judge", "version", *(["grader"] if benchmark.function else [])}
        grading = benchmark.model_dump(mode="json", exclude=in_the_keys, exclude_defaults=True)
        if actor.is_agent:
            tools: list[object] = [self.players, sorted(digest(ability.identity) for ability in self.members.abilities)]
        else:
            descriptions = [tool.actor.description for tool in self.answering]
            tools = [list(self.tool_ids[sample.benchmark].values()), descriptions]
        renamed = {name: shown.name for name, shown in self.shown.items() if shown.name != name}
        if renamed or study.order != "shuffled":
            tools += [renamed, study.order != "shuffled" and self._fixed_order]

        def id_with(budget: int) -> str:
            return digest(
                [study.name, study.seed, driver.identity, sample.benchmark, grading],
                tools,
                [coalitions, coalitions == "sampled" and budget],
                # What a driver that learns picks depends on its tree and on every earlier problem.
                actor.in_order and [self.members.hierarchy.to_nested(), list(sample.problems)],
            )

        ids = id_with(sampled_menus), id_with(study.sampled_calls or max(31, 31 * len(self.players) ** 2 // 100))
        reads_back = study.read_back and actor.reads_back
        seen = sum(actor.has_seen(problem.statement) for problem in sample.problems.values())
        return StudyCell(*ids, driver, sample.benchmark, coalitions, sampled_menus, reads_back, seen)

    def fixed_menus(self, cell: StudyCell) -> Iterator[tuple[RouteKind, int]]:
        """The routes that every trial of the cell has. Sampled menus come on top, and bring an agent's deployed one."""
        if not (cell.is_agent and cell.coalitions == "sampled"):
            yield "deployed", self.full_menu
        if cell.coalitions in ("all", "decisive"):
            yield from (("subset", menu) for menu in range(self.full_menu, -1 if cell.is_agent else 0, -1))

    def menu_of(self, names: Iterable[str]) -> int:
        return sum(1 << self.players.index(name) for name in names)

    def names(self, trial: Trial, menu: int) -> list[str]:
        """The menu's players, in the order shown."""
        return [self.players[player] for player in trial.order if menu >> player & 1]


async def lay_out(members: Members, grader: Grader, stored: Collected, keep: Keep, progress: bool) -> Design:
    samples, screens = [], stored.screens()
    with progress_bar(progress) as bar:
        line = bar.add_task("", total=len(members.study.benchmarks))
        for name in members.study.benchmarks:
            bar.update(line, description=f"Drawing problems from {name} and trying their graders")
            samples.append(await draw(members.study, name, grader, stored, screens, keep))
            bar.advance(line)
            await asyncio.sleep(0)  # a moment at which to be interrupted
    return Design(members, samples)
