"""`bohm plan`: the calls that a run would make, and what they would cost."""

import logging
from collections.abc import Iterator
from contextlib import closing
from dataclasses import asdict, dataclass
from pathlib import Path

from bohm.actors.actor import Actor
from bohm.actors.backends import Body
from bohm.actors.choices import Choice
from bohm.actors.drivers import ModelDriver
from bohm.actors.tools import Tool
from bohm.attribution.sampling import is_decisive
from bohm.endpoints.budget import BYTES_PER_TOKEN
from bohm.grading import Grader
from bohm.present import Result, Table
from bohm.store.collected import Collected, collected
from bohm.study.backlog import Backlog, CellWork, needs_a_call
from bohm.study.caller import ROLES, stored_call
from bohm.study.cast import Cast, Member
from bohm.study.design import Design, Purpose, Task
from bohm.study.file import StudySource, database_for, load_study
from bohm.study.interrupts import Interrupts
from bohm.study.preparation import budget_of, discard, lay_out

# Until a model has replies in the database to go by.
USUAL_REPLY_TOKENS = {"pick": 15, "read_back": 15, "answer": 500}

log = logging.getLogger(__name__)


@dataclass
class PlanLine:
    """One driver's or tool's calls for one role. Tokens and cost are estimates; a cost is None without a price."""

    role: str
    name: str
    model: str
    calls: int = 0
    prompt_tokens: float = 0
    completion_tokens: float = 0
    cost: float | None = None


@dataclass(frozen=True, repr=False)
class Plan(Result):
    study: str
    lines: tuple[PlanLine, ...]
    exact: bool
    """False where the calls depend on answers or picks that are not in yet; they are then the most that it takes."""
    decisive_saves: tuple[int, int] | None
    """The fewest and most calls that coalitions = "decisive" would spare."""
    notes: tuple[str, ...]

    @property
    def calls(self) -> int:
        return sum(line.calls for line in self.lines)

    @property
    def tokens(self) -> int:
        return round(sum(line.prompt_tokens + line.completion_tokens for line in self.lines))

    @property
    def cost(self) -> float | None:
        costs = [line.cost for line in self.lines]
        return None if None in costs else sum(filter(None, costs))

    def tables(self) -> list[Table]:
        def money(cost: float | None) -> str:
            return "unknown" if cost is None else f"{cost:.4f}"

        rows = [
            (a.role, a.name, a.model, a.calls, round(a.prompt_tokens + a.completion_tokens), money(a.cost))
            for a in self.lines
        ]
        rows.append(("total", "", "", self.calls, self.tokens, money(self.cost)))
        notes = [f"{'' if self.exact else 'At most '}{self.calls:,} calls to make, apart from retries and re-asks."]
        if unpriced := sorted({line.model for line in self.lines if line.cost is None}):
            notes.append(f"The cost is unknown without a price for: {', '.join(unpriced)}.")
        if self.decisive_saves:
            fewest, most = self.decisive_saves
            saving = f"{most:,}" if fewest == most else f"{fewest:,} to {most:,}"
            notes.append(f'coalitions = "decisive" would save {saving} of these calls, for the same Shapley values.')
            if fewest < most:
                notes.append('It depends on how often the tools agree. After a run with "none", the figure is exact.')
        columns = ("role", "name", "model", "calls", "tokens (estimate)", "cost (estimate)")
        return [Table(f"Still to run in study {self.study}", columns, rows, [*notes, *self.notes])]

    def to_json(self) -> object:
        return {"calls": self.calls, "tokens": self.tokens, "cost": self.cost} | asdict(self)


def plan(study: StudySource, db: str | Path | None = None, *, progress: bool = True) -> Plan:
    """Count what `run` would pay for. Makes no call and stores nothing. Python functions are not counted."""
    settings = load_study(study)
    cast = Cast(settings)
    for missing in cast.missing_keys:
        log.warning(missing)

    async def count() -> Plan:
        async with Grader() as grader:
            with collected(database_for(study, settings, db)) as stored:
                design = await lay_out(settings, cast, grader, stored, discard, progress)
                backlog = Backlog(design, stored)
                with closing(backlog.replies):
                    return _Count(design, backlog, stored).plan()

    return Interrupts().run(count())


class _Count:
    def __init__(self, design: Design, backlog: Backlog, stored: Collected) -> None:
        self._design, self._backlog = design, backlog
        self._budget = budget_of(design.study, stored)
        self._usual = {(use.role, use.actor, use.model): use.mean_completion for use in stored.usage(design.study.name)}
        self._lines: dict[tuple[str, str], PlanLine] = {}
        self._exact = True
        self._saves = [0, 0]
        # An even split of passes and fails makes the most menus decisive.
        self._worst_passing = (1 << len(design.names) // 2) - 1

    def plan(self) -> Plan:
        for work in self._backlog.tasks:
            for tool in (self._design.cast.tools[place] for place in work.tools):
                if tool.backend:
                    self._add_unless_stored(tool, work.task, "answer", tool.actor.request(work.task.problem))
            for cell_work in work.cells:
                if isinstance(driver := cell_work.cell.driver.actor, ModelDriver):
                    self._count_picks(cell_work)
                    self._count_read_back(cell_work, driver)
        lines = tuple(self._lines[key] for key in sorted(self._lines))
        saves = (self._saves[0], self._saves[1]) if self._saves[1] else None
        return Plan(self._design.study.name, lines, self._exact, saves, tuple(self._budget_notes()))

    def _count_picks(self, work: CellWork) -> None:
        cell, task, known = work.cell, work.task, self._backlog.passing(work.task)
        passing = self._worst_passing if known is None else known
        self._exact &= cell.coalitions in ("all", "none") or (cell.coalitions == "decisive" and known is not None)
        for kind, menu in self._backlog.missing_menus(work):
            if not needs_a_call(cell, kind, menu, passing):
                continue
            body = cell.driver.actor.request(task.problem.statement, self._design.shown(task, menu))
            if self._add_unless_stored(cell.driver, task, kind, body) and kind == "subset" and cell.coalitions == "all":
                self._saves[0] += not is_decisive(menu, passing)
                self._saves[1] += known is None or not is_decisive(menu, passing)
        passers = passing.bit_count()
        decisive_menus = (2**passers - 1) * (2 ** (len(self._design.names) - passers) - 1)
        if work.estimate and decisive_menus:
            body = cell.driver.actor.request(task.problem.statement, self._design.shown(task, self._design.full_menu))
            self._add(cell.driver, "pick", body, calls=min(work.estimate, decisive_menus))

    def _count_read_back(self, work: CellWork, driver: ModelDriver) -> None:
        if not work.read_back:
            return
        picked = work.deployed_tool or self._stored_pick(work, driver)
        # Until the pick is in, any tool's answer may be the one to read.
        tools = [tool for tool in self._design.cast.tools if picked in (None, tool.name)]
        unjudged = [body for tool in tools if (body := self._unpaid_read_back(work, driver, tool))]
        if unjudged:
            self._exact &= len(unjudged) == len(tools)
            self._add(work.cell.driver, "read_back", unjudged[0])

    def _unpaid_read_back(self, work: CellWork, driver: ModelDriver, tool: Member[Tool]) -> Body | None:
        if not tool.backend:
            return None
        task, replies = work.task, self._backlog.replies
        call = stored_call(replies, tool, task.call_id(tool, "answer", tool.actor.request(task.problem)))
        answer = call.reply.text if call else "." * USUAL_REPLY_TOKENS["answer"] * BYTES_PER_TOKEN
        body = driver.read_back_request(task.problem.statement, answer)
        return None if replies.get(task.call_id(work.cell.driver, "read_back", body)) else body

    def _stored_pick(self, work: CellWork, driver: ModelDriver) -> str | None:
        """The deployed pick, where it was paid for under an earlier configuration."""
        menu, member = self._design.shown(work.task, self._design.full_menu), work.cell.driver
        call_id = work.task.call_id(member, "deployed", driver.request(work.task.problem.statement, menu))
        call = stored_call(self._backlog.replies, member, call_id)
        return call and Choice("tool", list(menu)).read(call.reply)

    def _add_unless_stored(self, member: Member[Actor], task: Task, purpose: Purpose, body: Body) -> bool:
        missing = not self._backlog.replies.get(task.call_id(member, purpose, body))
        if missing:
            self._add(member, ROLES[purpose], body)
        return missing

    def _add(self, member: Member[Actor], role: str, body: Body, calls: int = 1) -> None:
        if not ((backend := member.backend) and backend.endpoint):
            return
        line = self._lines.setdefault((role, member.name), PlanLine(role, member.name, backend.model))
        reply_tokens = self._usual.get((role, member.name, backend.model)) or USUAL_REPLY_TOKENS[role]
        line.calls += calls
        line.prompt_tokens += (
            calls * sum(len(message["content"].encode()) for message in body["messages"]) / BYTES_PER_TOKEN
        )
        line.completion_tokens += calls * min(reply_tokens, body["max_tokens"])
        line.cost = backend.price.of(line.prompt_tokens, line.completion_tokens) if backend.price else None

    def _budget_notes(self) -> Iterator[str]:
        for unit, limit in self._design.study.budget if self._budget else ():
            if self._budget and limit is not None:
                yield f"Budget: {getattr(self._budget.spent, unit):,.10g} of {limit:,} in {unit} is spent."
