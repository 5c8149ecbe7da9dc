"""What is due: the part of a study that the database lacks. `run` does these jobs, and `plan` counts them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from bohm.actors.backends import Member
from bohm.actors.tool import Tool
from bohm.records import RouteKind
from bohm.store.collected import Collected, ReplyCache, Routed
from bohm.study.design import Design, StudyCell, Trial


class AnswerJob(NamedTuple):
    trial: Trial
    tool: Member[Tool]


class RouteJob(NamedTuple):
    trial: Trial
    cell: StudyCell
    kind: RouteKind
    menu: int
    read_back: bool = False


class SamplingJob(NamedTuple):
    """The routes of one trial whose menus are chosen as they go."""

    trial: Trial
    cell: StudyCell


Job = AnswerJob | RouteJob | SamplingJob


def size(job: Job) -> int:
    """In answers and routes."""
    return job.cell.sampled_menus if isinstance(job, SamplingJob) else 1


@dataclass(frozen=True, slots=True)
class CellDue:
    """What one cell lacks on one trial. Its jobs are spelt out only when their turn comes, as they are many."""

    cell: StudyCell
    routes: int
    sampling: bool
    read_back: bool
    begun: bool

    @property
    def size(self) -> int:
        return self.routes + (self.cell.sampled_menus if self.sampling else 0)


@dataclass(frozen=True, slots=True)
class TrialDue:
    trial: Trial
    answers: list[AnswerJob]
    cells: list[CellDue]

    @property
    def size(self) -> int:
        return len(self.answers) + sum(due.size for due in self.cells)


class Workload:
    def __init__(self, design: Design, stored: Collected) -> None:
        self._design = design
        self.scores = stored.scores()
        cells = [cell for cells in design.cells.values() for cell in cells]
        self._routed = stored.routed(cell.config_id for cell in cells)
        self._menus = {cell: sum(1 for _ in design.fixed_menus(cell)) for cell in cells}
        # A driver that learns has to go through its earlier problems again, to get to where it was.
        self._rerun = {
            cell
            for trial in design.trials
            for cell in design.cells[trial.benchmark]
            if cell.driver.actor.in_order and not self._done(cell, trial).deployed
        }
        self.due = [due for trial in design.trials if (due := self._trial_due(trial)).size]
        self.size = sum(due.size for due in self.due)
        self.calls_a_job = max(cell.driver.actor.turns for cell in cells)

        unfinished = [(cell_due, due.trial) for due in self.due for cell_due in due.cells]
        self.route_ids = stored.route_ids({(due.cell.config_id, trial.key) for due, trial in unfinished if due.begun})
        self.steps = stored.steps_without_a_route() if unfinished else set()
        sampled = {due.cell.format_1_id for due, _ in unfinished if due.sampling}
        self.estimates = stored.estimates(sampled) if sampled else {}
        # Replies outlive configurations: a new tool or grader needs new routes, but few new calls.
        self.replies = ReplyCache()
        if self.due:
            actors = {due.cell.driver.name for due, _ in unfinished}
            actors |= {member.name for member in design.members if member not in design.members.drivers}
            stored.copy_replies(actors, {place for due in self.due for place in self.places(due.trial)}, self.replies)

    def jobs(self, trial: Trial, due: CellDue) -> Iterator[RouteJob | SamplingJob]:
        for kind, menu in self._design.fixed_menus(due.cell) if due.routes else ():
            read_back = due.read_back and kind == "deployed"
            is_stored = due.begun and due.cell.route_id(trial, kind, menu) in self.route_ids
            if read_back or due.cell in self._rerun or not is_stored:
                yield RouteJob(trial, due.cell, kind, menu, read_back)
        if due.sampling:
            yield SamplingJob(trial, due.cell)

    def with_stored_work(self) -> set[str]:
        """The drivers and tools whose stored answers or routes are part of the study."""
        design, names = self._design, set()
        for trial in design.trials:
            names |= {n for n, id in design.tool_ids[trial.benchmark].items() if trial.answer_id(id) in self.scores}
            for cell in (cell for cell in design.cells[trial.benchmark] if any(self._done(cell, trial))):
                names |= {cell.driver.name, *(design.members.tools if cell.is_agent else ())}
        return names

    def places(self, trial: Trial) -> list[tuple[str, str]]:
        ids = self._design.samples[trial.benchmark].stored_ids.get(trial.problem.statement, ())
        return [(trial.benchmark, id) for id in (trial.problem.id, *ids)]

    def _done(self, cell: StudyCell, trial: Trial) -> Routed:
        return self._routed.get((cell.config_id, trial.key, trial.repeat), Routed())

    def _trial_due(self, trial: Trial) -> TrialDue:
        design, ids = self._design, self._design.tool_ids[trial.benchmark]
        answers = [AnswerJob(trial, t) for t in design.answering if trial.answer_id(ids[t.name]) not in self.scores]
        cells = (self._cell_due(cell, self._done(cell, trial)) for cell in design.cells[trial.benchmark])
        return TrialDue(trial, answers, [due for due in cells if due.size])

    def _cell_due(self, cell: StudyCell, done: Routed) -> CellDue:
        # An invalid pick or a recorded outcome leaves nothing to read.
        has_answer = done.deployed_tool and self._design.members.tools[done.deployed_tool].backend
        read_back = cell.reads_back and not done.read_back and bool(has_answer or not done.deployed)
        deployed = 0 if read_back or cell in self._rerun else done.deployed
        is_sampled = cell.coalitions == "sampled"
        routes = max(self._menus[cell] - deployed - (0 if is_sampled else done.subsets), 0)
        return CellDue(cell, routes, is_sampled and not done.sampled, read_back, bool(done.deployed + done.subsets))
