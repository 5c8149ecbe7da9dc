"""The part of a study that the database does not hold yet."""

from collections.abc import Iterator
from dataclasses import dataclass

from bohm.attribution.sampling import is_decisive
from bohm.store.collected import Collected, ReplyCache, Routed
from bohm.study.design import Cell, Design, Kind, Task


@dataclass(frozen=True, slots=True)
class CellWork:
    """What one cell lacks on one problem."""

    cell: Cell
    task: Task
    routes: int
    estimate: int  # the most calls that a sampled estimate takes, or 0
    read_back: bool
    deployed_tool: str | None
    begun: bool

    @property
    def size(self) -> int:
        return self.routes + self.estimate + self.read_back


@dataclass(frozen=True, slots=True)
class TaskWork:
    task: Task
    tools: list[int]  # those without an answer
    cells: list[CellWork]

    @property
    def size(self) -> int:
        return len(self.tools) + sum(work.size for work in self.cells)


def needs_a_call(cell: Cell, kind: Kind, menu: int, passing: int | None) -> bool:
    """Whether the driver is asked about this menu. `passing` matters only where coalitions are decisive."""
    if cell.coalitions == "decisive" and kind == "subset" and passing is not None:
        return is_decisive(menu, passing)
    return menu.bit_count() > 1


class Backlog:
    def __init__(self, design: Design, stored: Collected) -> None:
        self._design = design
        self.answers = stored.answers()
        cells = [cell for cells in design.cells.values() for cell in cells]
        routed = stored.routed(cell.config_id for cell in cells)
        self._fixed_routes = {cell: sum(1 for _ in design.fixed_menus(cell)) for cell in cells}
        self.tasks = [work for task in design.tasks if (work := self._task_work(task, routed)).size]
        self.size = sum(work.size for work in self.tasks)

        unfinished = [cell for work in self.tasks for cell in work.cells]
        self.route_ids = stored.route_ids((w.cell.config_id, w.task.key) for w in unfinished if w.begun)
        # Replies outlive configurations: a new tool or grader needs new routes, but few new calls.
        self.replies = ReplyCache()
        if self.tasks:
            wanted = [(w.cell.driver.name, w.task) for w in unfinished]
            wanted += [(name, work.task) for work in self.tasks for name in design.names]
            stored.copy_replies(((name, task.benchmark, task.problem.id) for name, task in wanted), self.replies)

    def _task_work(self, task: Task, routed: dict[tuple[str, str], Routed]) -> TaskWork:
        cells = [
            self._cell_work(cell, task, routed.get((cell.config_id, task.key), Routed()))
            for cell in self._design.cells[task.benchmark]
        ]
        tools = [tool for tool, answer_id in enumerate(task.answer_ids) if answer_id not in self.answers]
        return TaskWork(task, tools, [work for work in cells if work.size])

    def _cell_work(self, cell: Cell, task: Task, done: Routed) -> CellWork:
        sampled = cell.coalitions == "sampled"
        routes = self._fixed_routes[cell] - done.deployed - (0 if sampled else done.subsets)
        estimate = self._design.study.calls_per_estimate if sampled and not done.estimated else 0
        read_back = cell.reads_back and not done.judged and (not done.deployed or self.is_readable(done.deployed_tool))
        return CellWork(cell, task, routes, estimate, read_back, done.deployed_tool, bool(done.deployed + done.subsets))

    def is_readable(self, tool: str | None) -> bool:
        """Whether a deployed route to this tool has an answer to read. A recorded outcome has none."""
        return any(member.name == tool and member.backend for member in self._design.cast.tools)

    def missing_menus(self, work: CellWork) -> Iterator[tuple[Kind, int]]:
        for kind, menu in self._design.fixed_menus(work.cell) if work.routes else ():
            if not (work.begun and work.cell.route_id(work.task, kind, menu) in self.route_ids):
                yield kind, menu

    def passing(self, task: Task) -> int | None:
        """The tools that pass the problem, or None until that is known of all."""
        recorded = self._design.samples[task.benchmark].recorded
        mask = 0
        for tool, (name, answer_id) in enumerate(zip(self._design.names, task.answer_ids, strict=True)):
            if name in recorded:
                mask |= recorded[name][task.problem.id] << tool
            elif answer_id in self.answers:
                mask |= self.answers[answer_id].passed << tool
            else:
                return None
        return mask
