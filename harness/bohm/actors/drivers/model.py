"""A model that picks one tool, as in the paper."""

from collections.abc import Mapping
from typing import Annotated, ClassVar

from pydantic import PositiveInt

from bohm.actors import prompts
from bohm.actors.actor import ModelActor
from bohm.actors.backends import Ask, Body, Exchange
from bohm.actors.choices import Mode, Question
from bohm.actors.driver import Conduct, Driver, Offer
from bohm.grading import split_reasoning
from bohm.settings import AnyCase

_VERDICT = Question("verdict", ("correct", "incorrect"))


class ModelDriver(Driver, ModelActor):
    """A model that picks one tool from the menu."""

    markers: ClassVar = ("model",)
    reads_back: ClassVar = True

    max_tokens: PositiveInt = 1024
    """The longest reply, including any reasoning."""
    pick: Annotated[Mode, AnyCase] = "json"
    """How to ask: by a JSON schema of the names, by one function that takes a name, or in plain text."""
    prompt: Annotated[str, prompts.holding("problem", "menu")] = prompts.PICK
    """Needs {problem} and {menu}. Other braces stay as they are."""
    read_back_prompt: Annotated[str, prompts.holding("problem", "answer")] = prompts.READ_BACK
    """For `read_back`. Needs {problem} and {answer}."""

    def behaviour(self) -> object:
        return self._pick_request("{problem}", {"{name}": "{description}"}), self._read_request("{problem}", "{answer}")

    def request(self, offer: Offer) -> Body:
        return self._pick_request(offer.statement, dict(offer.menu.values()))

    async def drive(self, offer: Offer) -> Conduct:
        question = Question("tool", [shown.name for shown in offer.menu.values()], offer.all_shown)
        chosen, calls = await self._choose(offer.ask, question, self.request(offer))
        return Conduct(calls, offer.tool_shown_as(chosen))

    async def read_back(self, ask: Ask, statement: str, answer: str) -> tuple[bool | None, list[Exchange]]:
        verdict, calls = await self._choose(ask, _VERDICT, self._read_request(statement, answer))
        return None if verdict is None else verdict == "correct", calls

    def _pick_request(self, statement: str, menu: Mapping[str, str]) -> Body:
        question = prompts.fill(self.prompt, problem=statement, menu=prompts.menu_text(menu))
        return Question("tool", list(menu)).request(self, self.pick, question)

    def _read_request(self, statement: str, answer: str) -> Body:
        shown = split_reasoning(answer)[1] or "(no answer)"
        return _VERDICT.request(self, self.pick, prompts.fill(self.read_back_prompt, problem=statement, answer=shown))

    async def _choose(self, ask: Ask, question: Question, body: Body) -> tuple[str | None, list[Exchange]]:
        first = await ask(body)
        if (chosen := question.read(first.reply)) or first.reply.status == "too_long":
            return chosen, [first]
        second = await ask(question.again(body, self.pick, first.reply))
        return question.read(second.reply), [first, second]
