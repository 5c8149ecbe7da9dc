"""`bohm check`: a few calls that find a wrong setting before a study pays for thousands."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any, get_args

from bohm.actors.backends import Backend, Body, Exchange, Member
from bohm.actors.choices import Mode
from bohm.actors.driver import Conduct
from bohm.actors.drivers.model import ModelDriver
from bohm.actors.python import FunctionSettings
from bohm.actors.tool import Tool
from bohm.analysis.showing.sentences import doubt_sentence
from bohm.analysis.stored.traces import ModelDoubt
from bohm.background import Interrupts
from bohm.endpoints.budget import BudgetSettings
from bohm.endpoints.client import Endpoint, Request
from bohm.endpoints.faults import Fault
from bohm.endpoints.replies import Reply
from bohm.errors import BohmError
from bohm.present import Result, Table, listed, progress_bar
from bohm.records import Answer, Call, Keep, Record
from bohm.store.collected import collected
from bohm.study.answers import Answerer
from bohm.study.caller import Caller, Place
from bohm.study.design import StudyCell, Trial
from bohm.study.file import StudySource, database_for, load_study
from bohm.study.members import missing_keys, withheld_note
from bohm.study.money import tariffs_of
from bohm.study.preparation import Prepared, discard, prepared
from bohm.study.route import RouteRunner
from bohm.study.tally import Tally

PROBE_CAP = 16
_FOR_AN_AGENT = "If the driver is meant to call tools with arguments, give it `steps`."
_LONG_QUESTION = "Write the numbers from 1 to 100 as words, one on each line."


@dataclass(frozen=True)
class Checked:
    subject: str
    ok: bool
    detail: str
    is_note: bool = False  # it may be as the user wants it


@dataclass(frozen=True, repr=False)
class CheckResult(Result):
    findings: tuple[Checked, ...]

    @property
    def ok(self) -> bool:
        return all(finding.ok for finding in self.findings)

    def tables(self) -> list[Table]:
        rows = [(f.subject, "NOTE" if f.is_note else "ok" if f.ok else "FIX", f.detail) for f in self.findings]
        return [Table("", ("setting", "result", "detail"), rows)]

    def to_json(self) -> object:
        return {"ok": self.ok} | asdict(self)


def check(study: StudySource, *, progress: bool = True) -> CheckResult:
    """Try each driver, tool, token cap and grader once. These few calls are not stored, nor counted in a budget."""
    settings = load_study(study)
    if missing := missing_keys(settings):
        raise BohmError("\n".join(missing))

    tariffs_of(settings)  # which refuses a budget that lacks a price
    db = database_for(study, settings, None)

    async def try_all() -> CheckResult:
        async with prepared(settings.model_copy(update={"budget": BudgetSettings()}), db, discard, progress) as ready:
            ready.let_go_of_the_database()
            probes = _Probes(ready)
            with progress_bar(progress) as bar:
                tasks = [asyncio.create_task(_tried(*probe)) for probe in probes.all().items()]
                findings = [await task for task in bar.track(tasks, description="Trying")]
        with collected(db, settings.name) as stored:
            doubts = [ModelDoubt(*row[:3], tuple(row[3])) for row in stored.model_doubts(probes.calls)]
        members = ready.design.members
        findings += [Checked("models", True, doubt_sentence(doubt), is_note=True) for doubt in doubts]
        findings += [Checked("tools", True, withheld_note(members.withheld), is_note=True)] if members.withheld else []
        return CheckResult(tuple(replace(f, detail=members.wiring.secrets.scrub_message(f.detail)) for f in findings))

    return Interrupts().run(try_all())


async def _tried(subject: str, probe: Callable[[], Awaitable[str]]) -> Checked:
    try:
        return Checked(subject, True, await probe())
    except BohmError as error:
        return Checked(subject, False, str(error))


class _Prober(Caller):
    """Makes every call afresh, and each on a client of its own, so that one fault does not stop the other probes."""

    def __init__(self, ready: Prepared, keep: Keep) -> None:
        super().__init__(ready.design.members, ready.workload.replies, keep, Tally(), set())
        self._settings = ready.design.study.endpoints
        self._turns = {name: asyncio.Semaphore(settings.concurrency) for name, settings in self._settings.items()}

    def stored(self, member: Member[Any], call_id: str, body: Body) -> Exchange | None:
        return None

    async def send(self, backend: Backend, place: Place, request: Request) -> Reply:
        if not backend.endpoint:
            return await backend.send(request)
        async with self.afresh(backend.endpoint) as endpoint:
            return await endpoint.complete(request)

    @asynccontextmanager
    async def afresh(self, name: str) -> AsyncIterator[Endpoint]:
        hasty = self._settings[name].model_copy(update={"retries": min(self._settings[name].retries, 2)})
        endpoint = Endpoint(name, hasty, secrets=self.secrets)
        try:
            async with self._turns[name]:
                yield endpoint
        finally:
            await endpoint.close()


class _Probes:
    """Each says what it saw, or raises an error that names the setting to change."""

    def __init__(self, ready: Prepared) -> None:
        self.calls: list[Call] = []
        self._design, self._trial, self._caller = ready.design, ready.design.trials[0], _Prober(ready, self._keep)
        self._graded: dict[str, Answer] = {}
        self._answers = Answerer(ready.design, {}, self._caller, ready.grader, self._keep, discard)
        self._worker = RouteRunner(ready.design, ready.workload, self._caller, self._answers, discard)

    def _keep(self, record: Record) -> None:
        if isinstance(record, Answer):
            self._graded[record.answer_id] = record
        elif isinstance(record, Call):
            self.calls.append(record)

    def all(self) -> dict[str, Callable[[], Awaitable[str]]]:
        design = self._design
        models = {(m.backend.endpoint, m.backend.model): m for m in design.members if m.backend and m.backend.endpoint}
        cells = [cell for cell in design.cells[self._trial.benchmark] if cell.driver.backend]
        return {
            **{f"benchmarks.{name}": partial(self._grading, name) for name in design.samples},
            **{f"endpoints.{at}: {name}": partial(self._cap, model) for (at, name), model in models.items()},
            **{
                f"endpoints.{at}.batch": partial(self._batches, at)
                for at, _ in models
                if design.study.endpoints[at].batch
            },
            **{f"drivers.{c.driver.name}": partial(self._agent if c.is_agent else self._picker, c) for c in cells},
            **{f"tools.{tool.name}": partial(self._tool, tool) for tool in design.answering if tool.backend},
        }

    async def _grading(self, benchmark: str) -> str:
        """Drawing the sample has run its reference solutions already."""
        sample = self._design.samples[benchmark]
        found = f"{len(sample.problems)} problems can be graded, {len(sample.left_out)} left out"
        if benchmark not in self._design.members.judges:
            return found
        trial = next(trial for trial in self._design.trials if trial.benchmark == benchmark)
        grade, _ = await self._answers.judged(trial, Exchange("", {}, Reply("", text="I do not know.")))
        return f'{found}; its judge scores "I do not know." {grade.score:g}'

    async def _cap(self, model: Member[Any]) -> str:
        body = model.actor.body(_LONG_QUESTION) | {"max_tokens": PROBE_CAP}
        reply = (await self._caller.ask(self._trial, model, "answer", "", body)).reply
        length = reply.completion_tokens or len(reply.text + reply.reasoning) / 8
        if length > 2 * PROBE_CAP:
            field = self._design.study.endpoints[model.actor.endpoint].max_tokens_field
            other = "max_completion_tokens" if field == "max_tokens" else "max_tokens"
            raise BohmError(f'a cap of {PROBE_CAP} tokens was ignored. Set max_tokens_field = "{other}".')
        capped = "keeps to its token cap" if reply.status == "truncated" else "ended before the cap, which is untested"
        assert model.backend
        tariff = model.backend.tariff
        price = f"its price is {tariff.rates} {tariff.source}" if reply.prompt_tokens else "it reports no token counts"
        return f"answers, and {capped}; {price}"

    async def _batches(self, name: str) -> str:
        from bohm.endpoints.batches import BatchApi, batch_trouble

        async with self._caller.afresh(name) as endpoint:
            try:
                await BatchApi(endpoint).check()
            except Fault as fault:
                raise BohmError(batch_trouble(fault)) from None
        return "the server has the Batch API"

    async def _tool(self, tool: Member[Tool]) -> str:
        try:
            await self._answers.score(self._trial, tool.name)
        except BohmError as error:
            if isinstance(tool.actor, FunctionSettings):
                raise BohmError(f"{error} → It is given the problem's text alone. {_FOR_AN_AGENT}") from None
            raise
        return _graded_as(self._trial, self._graded[self._answers.id_of(self._trial, tool.name)])

    async def _conduct(self, cell: StudyCell) -> Conduct:
        names = self._design.names(self._trial, self._design.full_menu)
        return await cell.driver.actor.drive(self._worker.offer(cell, self._trial, "deployed", names))

    async def _agent(self, cell: StudyCell) -> str:
        conduct = await self._conduct(cell)
        called = [f"{use.tool} (an error)" if use.result.is_error else use.tool for use in conduct.uses]
        did = f"is offered {listed(self._design.players)}; calls {listed(called) if called else 'none of them'}"
        if not conduct.answer:
            return f"{did}, and runs out of turns"
        await self._answers.grade(self._trial, cell.driver, conduct.answer, answer_id=cell.config_id, tool_id="")
        return f"{did}; {_graded_as(self._trial, self._graded[cell.config_id])}"

    async def _picker(self, cell: StudyCell) -> str:
        if not isinstance(driver := cell.driver.actor, ModelDriver):
            if not (conduct := await self._conduct(cell)).tool:
                raise BohmError(f"returned {conduct.calls[0].reply.text[:80]!r}. Return a name from the menu.")
            return f"picks {conduct.tool}"
        try:
            return await self._picks_properly(cell, driver.pick)
        except BohmError as error:
            for mode in get_args(Mode):
                other = partial(self._picks_properly, cell, mode)
                if mode != driver.pick and "max_tokens" not in str(error) and (await _tried(mode, other)).ok:
                    raise BohmError(f'{str(error).partition(" → ")[0]} → Set pick = "{mode}", which works.') from None
            raise

    async def _picks_properly(self, cell: StudyCell, mode: Mode) -> str:
        driver = replace(cell.driver, actor=cell.driver.actor.model_copy(update={"pick": mode}))
        conduct = await self._conduct(replace(cell, driver=driver))
        first, asked_again = conduct.calls[0].reply, len(conduct.calls) > 1
        if first.status == "truncated" and asked_again:
            raise BohmError("its pick was cut off → Raise max_tokens, or turn thinking off in extra_body.")
        if not conduct.tool:
            raise BohmError(
                f"gave no valid pick, but {first.text[:80]!r} → Try another pick mode or prompt. {_FOR_AN_AGENT}"
            )
        if mode == "tool_call" and not first.with_written_calls(["choose_tool"]).tool_calls:
            raise BohmError("answered in prose, so the server ignores tool_choice → Try another pick mode.")
        return f"picks {conduct.tool} in {mode} mode" + (", after a re-ask" if asked_again else "")


def _graded_as(trial: Trial, answer: Answer) -> str:
    if answer.status == "too_long":
        raise BohmError(f"problem {trial.problem.id} does not fit the model's context. Lower max_tokens.")
    if answer.status == "truncated":
        raise BohmError(f"its answer to problem {trial.problem.id} was cut off. Raise max_tokens.")
    return f"its answer to {trial.benchmark} problem {trial.problem.id} is graded {answer.status}"
