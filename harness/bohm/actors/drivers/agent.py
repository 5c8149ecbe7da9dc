"""A model that calls tools in a loop, and gives the answer itself."""

from typing import ClassVar

from bohm.actors.actor import ModelActor
from bohm.actors.backends import Body
from bohm.actors.driver import OUT_OF_TURNS, Agent, Conduct, Offer
from bohm.actors.episode import Work, offering


class ModelAgent(Agent, ModelActor):
    """A model that calls tools in a loop, and gives the answer itself."""

    markers: ClassVar = ("model", "steps")

    def behaviour(self) -> object:
        return self.body(self.prompt), self.steps

    def request(self, offer: Offer) -> Body:
        return offering(offer.episode().abilities, self.body(self.task(offer)))

    async def drive(self, offer: Offer) -> Conduct:
        work, body = Work(), self.body(self.task(offer))
        async with offer.episode() as episode:
            answer = await episode.converse(self.name, offer.ask, episode.abilities, work, body, self.steps)
        return Conduct(work.calls, answer=answer, uses=work.uses, waited=work.waited, status=OUT_OF_TURNS)
