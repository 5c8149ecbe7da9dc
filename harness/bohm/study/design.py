"""Everything that a finished study holds: its cells, problems and menus, and the ids that they are stored under."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from bohm.actors.actor import Actor
from bohm.actors.backends import Body
from bohm.actors.drivers import Driver, Menu, ModelDriver, RouterDriver
from bohm.identity import digest
from bohm.problems import Problem
from bohm.study.cast import Cast, Member
from bohm.study.sample import Sample
from bohm.study.settings import Coalitions, Study

Kind = Literal["deployed", "subset"]
# What a call is for. The deployed menu and the full subset menu read the same, but are asked apart.
Purpose = Literal["deployed", "subset", "answer", "read_back"]


@dataclass(frozen=True, eq=False, slots=True)
class Task:
    """One problem of the study. A tool is its place in `Cast.tools`, and a menu a bit mask of those."""

    benchmark: str
    problem: Problem
    key: str
    rank: int  # its place in the sample
    priority: int  # lower goes first: every benchmark's first problem, then every second one
    order: Sequence[int]  # in which any menu shows the tools
    answer_ids: Sequence[str]

    def call_id(self, member: Member[Actor], purpose: Purpose, body: Body) -> str:
        # With the names, two tools or drivers of equal settings get independent replies.
        server = member.backend and member.backend.identity
        return digest(server, member.name, purpose, self.benchmark, self.problem.id, body)


@dataclass(frozen=True, eq=False)
class Cell:
    config_id: str
    driver: Member[Driver]
    benchmark: str
    coalitions: Coalitions
    reads_back: bool

    def route_id(self, task: Task, kind: Kind, menu: int) -> str:
        return digest(self.config_id, task.key, kind, menu)


class Design:
    def __init__(self, study: Study, cast: Cast, samples: Sequence[Sample]) -> None:
        self.study, self.cast = study, cast
        self.samples = {sample.benchmark: sample for sample in samples}
        self.names = [tool.name for tool in cast.tools]
        self.full_menu = (1 << len(self.names)) - 1
        self.tool_ids = {
            sample.benchmark: [digest(tool.identity, sample.recorded.get(tool.name)) for tool in cast.tools]
            for sample in samples
        }
        self.cells = {sample.benchmark: [self._cell(driver, sample) for driver in cast.drivers] for sample in samples}
        tasks = [
            self._task(sample.benchmark, problem, key, rank, rank * len(samples) + index)
            for index, sample in enumerate(samples)
            for rank, (key, problem) in enumerate(sample.problems.items())
        ]
        self.tasks = sorted(tasks, key=lambda task: task.priority)

    def _task(self, benchmark: str, problem: Problem, key: str, rank: int, priority: int) -> Task:
        # Each tool draws its own lot, so a new tool leaves the menus without it as they were.
        lots = [digest(self.study.seed, benchmark, problem.id, name) for name in self.names]
        order = sorted(range(len(lots)), key=lots.__getitem__)
        return Task(
            benchmark, problem, key, rank, priority, order, [digest(id, key) for id in self.tool_ids[benchmark]]
        )

    def _cell(self, driver: Member[Driver], sample: Sample) -> Cell:
        study, live = self.study, isinstance(driver.actor, RouterDriver)
        coalitions = "none" if live else study.coalitions
        grading = study.benchmarks[sample.benchmark].model_dump(
            mode="json", exclude={"path", "problems"}, exclude_defaults=True
        )
        config_id = digest(
            [study.name, study.seed, driver.identity, sample.benchmark, grading],
            [self.tool_ids[sample.benchmark], [tool.actor.description for tool in self.cast.tools]],
            [coalitions, coalitions == "sampled" and study.calls_per_estimate],
            # What the substrate picks depends on its tree and on every earlier problem.
            live and [study.hierarchy.to_nested(), list(sample.problems)],
        )
        return Cell(
            config_id, driver, sample.benchmark, coalitions, study.read_back and isinstance(driver.actor, ModelDriver)
        )

    def fixed_menus(self, cell: Cell) -> Iterator[tuple[Kind, int]]:
        """The routes that every problem of the cell has. Sampled menus come on top."""
        yield "deployed", self.full_menu
        if cell.coalitions in ("all", "decisive"):
            yield from (("subset", menu) for menu in range(self.full_menu, 0, -1))

    def shown(self, task: Task, menu: int) -> Menu:
        tools = self.cast.tools
        return {tools[tool].name: tools[tool].actor.description for tool in task.order if menu >> tool & 1}
