"""The kinds of driver: a model, a Python function, and the live substrate."""

from collections.abc import Collection, Mapping, Sequence
from typing import Annotated, ClassVar, Literal, NamedTuple

from pydantic import Field, PositiveInt

from bohm.actors import prompts
from bohm.actors.actor import Actor
from bohm.actors.backends import Ask, Backend, Body, Call, Endpoints, FunctionBackend, FunctionSettings, ModelBackend
from bohm.actors.choices import Choice, Mode
from bohm.attribution.settings import EPSILON
from bohm.endpoints.settings import ModelSettings
from bohm.grading.reasoning import split_reasoning
from bohm.settings import AnyCase

Menu = Mapping[str, str]  # name → description, in the order shown
_VERDICT = Choice("verdict", ("correct", "incorrect"))


class Decision(NamedTuple):
    """What was chosen, or None for no valid choice, and the calls that it took."""

    choice: str | None
    calls: Sequence[Call] = ()


class Driver(Actor):
    """Picks a tool from a menu. It is given a problem's statement, and so never a key or a hidden test."""

    def request(self, statement: str, menu: Menu) -> Body:
        raise NotImplementedError

    async def pick_from(self, ask: Ask, statement: str, menu: Menu, tools: Collection[str]) -> Decision:
        raise NotImplementedError


class ModelDriver(Driver, ModelSettings):
    marker: ClassVar[str] = "model"

    max_tokens: PositiveInt = 1024
    pick: Annotated[Mode, AnyCase] = "json"
    prompt: Annotated[str, prompts.holding("problem", "menu")] = prompts.PICK
    read_back_prompt: Annotated[str, prompts.holding("problem", "answer")] = prompts.READ_BACK

    def backend(self, endpoints: Endpoints) -> Backend:
        return ModelBackend(self, endpoints)

    def behaviour(self) -> object:
        return self.request("{problem}", {"{name}": "{description}"}), self.read_back_request("{problem}", "{answer}")

    def request(self, statement: str, menu: Menu) -> Body:
        question = prompts.fill(self.prompt, problem=statement, menu=prompts.menu_text(menu))
        return Choice("tool", list(menu)).request(self, self.pick, question)

    async def pick_from(self, ask: Ask, statement: str, menu: Menu, tools: Collection[str]) -> Decision:
        return await self._choose(ask, Choice("tool", list(menu), tools), self.request(statement, menu))

    def read_back_request(self, statement: str, answer: str) -> Body:
        shown = split_reasoning(answer)[1] or "(no answer)"
        return _VERDICT.request(self, self.pick, prompts.fill(self.read_back_prompt, problem=statement, answer=shown))

    async def read_back(self, ask: Ask, statement: str, answer: str) -> Decision:
        return await self._choose(ask, _VERDICT, self.read_back_request(statement, answer))

    async def _choose(self, ask: Ask, choice: Choice, body: Body) -> Decision:
        first = await ask(body)
        if (chosen := choice.read(first.reply)) or first.reply.status == "too_long":
            return Decision(chosen, [first])
        second = await ask(choice.again(body, self.pick, first.reply))
        return Decision(choice.read(second.reply), [first, second])


class FunctionDriver(Driver, FunctionSettings):
    """`function(problem: str, menu: list[str]) -> str` returns a name from the menu."""

    marker: ClassVar[str] = "function"

    def backend(self, endpoints: Endpoints) -> Backend:
        return FunctionBackend(self)

    def request(self, statement: str, menu: Menu) -> Body:
        return {"arguments": [statement, list(menu)]}

    async def pick_from(self, ask: Ask, statement: str, menu: Menu, tools: Collection[str]) -> Decision:
        call = await ask(self.request(statement, menu))
        return Decision(call.reply.text if call.reply.text in menu else None, [call])


class RouterDriver(Driver):
    """The substrate itself picks, and learns from each outcome before the next problem."""

    marker: ClassVar[str] = "router"

    router: Literal[True]
    epsilon: float = Field(EPSILON, ge=0, le=1)

    def behaviour(self) -> object:
        return self.epsilon


DRIVER_KINDS: tuple[type[Driver], ...] = (RouterDriver, FunctionDriver, ModelDriver)
