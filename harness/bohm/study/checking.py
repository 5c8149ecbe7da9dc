"""`bohm check`: a few calls that find a wrong setting before a study pays for thousands."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import asdict, astuple, dataclass, replace
from functools import partial
from typing import TypeVar, get_args

from bohm.actors.actor import Actor
from bohm.actors.backends import Ask, Body, Call
from bohm.actors.choices import Mode
from bohm.actors.drivers import Decision, Driver, ModelDriver
from bohm.actors.tools import Tool
from bohm.endpoints.client import Endpoint
from bohm.endpoints.replies import Reply
from bohm.endpoints.settings import ModelSettings
from bohm.errors import BohmError
from bohm.grading import Grader
from bohm.present import Result, Table, progress_bar
from bohm.store.collected import collected
from bohm.study.cast import Cast
from bohm.study.design import Design
from bohm.study.file import StudySource, database_for, load_study
from bohm.study.interrupts import Interrupts
from bohm.study.preparation import discard, lay_out

PROBE_CAP = 16
_LONG_QUESTION = "Write the numbers from 1 to 100 as words, one on each line."
_Outcome = TypeVar("_Outcome")


@dataclass(frozen=True)
class Finding:
    subject: str
    ok: bool
    detail: str


@dataclass(frozen=True, repr=False)
class Check(Result):
    findings: tuple[Finding, ...]

    @property
    def ok(self) -> bool:
        return all(finding.ok for finding in self.findings)

    def tables(self) -> list[Table]:
        rows = [(subject, "ok" if ok else "FIX", detail) for subject, ok, detail in map(astuple, self.findings)]
        return [Table("", ("setting", "result", "detail"), rows)]

    def to_json(self) -> object:
        return {"ok": self.ok} | asdict(self)


def check(study: StudySource, *, progress: bool = True) -> Check:
    """Try each driver, tool, token cap and grader once. These few calls are not stored, nor counted in a budget."""
    settings = load_study(study)
    cast = Cast(settings)
    cast.require_keys()

    async def try_all() -> Check:
        async with Grader() as grader:
            with collected(database_for(study, settings, None)) as stored:
                design = await lay_out(settings, cast, grader, stored, discard, progress)
            probes = _Probes(design, grader).all()
            with progress_bar(progress) as bar:
                tasks = [asyncio.create_task(_finding(*probe)) for probe in probes.items()]
                findings = [await task for task in bar.track(tasks, description="Trying")]
        return Check(tuple(replace(found, detail=cast.secrets.scrub_message(found.detail)) for found in findings))

    return Interrupts().run(try_all())


async def _finding(subject: str, probe: Callable[[], Awaitable[str]]) -> Finding:
    try:
        return Finding(subject, True, await probe())
    except BohmError as error:
        return Finding(subject, False, str(error))


class _Probes:
    """Each says what it saw, or raises an error that names the setting to change."""

    def __init__(self, design: Design, grader: Grader) -> None:
        self._design, self._grader, self._task = design, grader, design.tasks[0]
        # Each probe has a client of its own, so that one fault does not stop the others. These keep them in step.
        self._turns = {name: asyncio.Semaphore(e.settings.concurrency) for name, e in design.cast.endpoints.items()}

    def all(self) -> dict[str, Callable[[], Awaitable[str]]]:
        cast = self._design.cast
        models = {(model.endpoint, model.model): model for model in self._design.study.models.values()}
        return {
            **{f"benchmarks.{name}": partial(self._grading, name) for name in self._design.samples},
            **{f"endpoints.{at}: {name}": partial(self._cap, model) for (at, name), model in models.items()},
            **{f"drivers.{d.name}": partial(self._driver, d.actor) for d in cast.drivers if d.backend},
            **{f"tools.{t.name}": partial(self._tool, t.actor) for t in cast.tools if t.backend},
        }

    async def _asking(self, actor: Actor, use: Callable[[Ask], Awaitable[_Outcome]]) -> _Outcome:
        endpoints = {
            name: Endpoint(name, known.settings.model_copy(update={"retries": min(known.settings.retries, 2)}))
            for name, known in self._design.cast.endpoints.items()
        }
        backend = actor.backend(endpoints)
        assert backend

        async def ask(body: Body) -> Call:
            async with self._turns.get(backend.endpoint or "") or asyncio.Semaphore():
                return Call("", await backend.send(body, backend.encode(body), 0, lambda fault: None))

        try:
            return await use(ask)
        finally:
            for endpoint in endpoints.values():
                await endpoint.close()

    async def _reply(self, actor: Actor, body: Body) -> Reply:
        return (await self._asking(actor, lambda ask: ask(body))).reply

    async def _grading(self, benchmark: str) -> str:
        """Drawing the sample has run its reference solutions already."""
        sample = self._design.samples[benchmark]
        return f"{len(sample.problems)} problems can be graded, {len(sample.left_out)} left out"

    async def _cap(self, model: ModelSettings) -> str:
        assert isinstance(model, Actor)
        reply = await self._reply(model, model.body(_LONG_QUESTION) | {"max_tokens": PROBE_CAP})
        length = reply.completion_tokens or len(reply.text + reply.reasoning) / 8
        if length > 2 * PROBE_CAP:
            field = self._design.study.endpoints[model.endpoint].max_tokens_field
            other = "max_completion_tokens" if field == "max_tokens" else "max_tokens"
            raise BohmError(f'a cap of {PROBE_CAP} tokens was ignored. Set max_tokens_field = "{other}".')
        capped = "keeps to its token cap" if reply.status == "truncated" else "ended before the cap, which is untested"
        return f"answers, and {capped}" + ("" if reply.prompt_tokens else "; it reports no token counts")

    async def _tool(self, tool: Tool) -> str:
        problem = self._task.problem
        reply = await self._reply(tool, tool.request(problem))
        if reply.status == "too_long":
            raise BohmError(f"problem {problem.id} does not fit the model's context. Lower max_tokens.")
        grade = await self._grader.grade(problem.check, reply.text, truncated=reply.status == "truncated")
        if grade.status == "truncated":
            raise BohmError(f"its answer to problem {problem.id} was cut off. Raise max_tokens.")
        return f"its answer to {self._task.benchmark} problem {problem.id} is graded {grade.status}"

    async def _pick(self, driver: Driver) -> Decision:
        menu = self._design.shown(self._task, self._design.full_menu)
        return await self._asking(driver, lambda ask: driver.pick_from(ask, self._task.problem.statement, menu, menu))

    async def _driver(self, driver: Driver) -> str:
        if not isinstance(driver, ModelDriver):
            if not (decision := await self._pick(driver)).choice:
                raise BohmError(f"returned {decision.calls[0].reply.text[:80]!r}. Return a name from the menu.")
            return f"picks {decision.choice}"
        try:
            return await self._picks_properly(driver)
        except BohmError as error:
            for mode in get_args(Mode):
                other = partial(self._picks_properly, driver.model_copy(update={"pick": mode}))
                if mode != driver.pick and "max_tokens" not in str(error) and (await _finding(mode, other)).ok:
                    raise BohmError(f'{str(error).partition(" → ")[0]} → Set pick = "{mode}", which works.') from None
            raise

    async def _picks_properly(self, driver: ModelDriver) -> str:
        choice, calls = await self._pick(driver)
        first = calls[0].reply
        if first.status == "truncated" and len(calls) > 1:
            raise BohmError("its pick was cut off → Raise max_tokens, or turn thinking off in extra_body.")
        if not choice:
            raise BohmError(f"gave no valid pick, but {first.text[:80]!r} → Try another pick mode or prompt.")
        if driver.pick == "tool_call" and not first.tool_calls:
            raise BohmError("answered in prose, so the server ignores tool_choice → Try another pick mode.")
        return f"picks {choice} in {driver.pick} mode" + (", after a re-ask" if len(calls) > 1 else "")
