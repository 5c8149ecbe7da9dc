"""A model that calls tools in a loop, and gives the answer itself."""

from typing import Annotated, ClassVar

from bohm.actors import prompts
from bohm.actors.actor import Turns
from bohm.actors.backends import Backend, Body, ModelBackend, Wiring
from bohm.actors.driver import OUT_OF_TURNS, Conduct, Driver, Offer
from bohm.actors.episode import Work, offering
from bohm.endpoints.settings import ModelSettings


class Agent(Driver, ModelSettings):
    """A model that calls tools in a loop, and gives the answer itself."""

    markers: ClassVar = ("model", "steps")
    is_agent: ClassVar = True

    steps: Turns
    """The most turns on one problem. With no answer by then, the route fails as `out_of_turns`."""
    prompt: Annotated[str, prompts.holding("problem")] = prompts.ANSWER
    """Needs {problem}, and may use {instruction}, the benchmark's answer format."""

    @property
    def turns(self) -> int:
        return self.steps

    def backend(self, wiring: Wiring) -> Backend:
        return ModelBackend(self, wiring)

    def behaviour(self) -> object:
        return self.body(self.prompt), self.steps

    def request(self, offer: Offer) -> Body:
        return offering(offer.episode().abilities, self._task(offer))

    async def drive(self, offer: Offer) -> Conduct:
        work = Work()
        async with offer.episode() as episode:
            answer = await episode.converse(
                self.name, offer.ask, episode.abilities, work, self._task(offer), self.steps
            )
        return Conduct(work.calls, answer=answer, uses=work.uses, waited=work.waited, status=OUT_OF_TURNS)

    def _task(self, offer: Offer) -> Body:
        return self.body(prompts.posed(self.prompt, offer.statement, offer.instruction))
