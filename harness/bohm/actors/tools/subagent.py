"""An agent as another agent's tool: a group whose members are its own tools."""

from collections.abc import Sequence
from typing import ClassVar

from bohm.actors.actor import LoopingActor
from bohm.actors.backends import Body, Exchange
from bohm.actors.tool import Visit
from bohm.actors.tools.model import ModelTool
from bohm.settings import Text


class SubAgent(ModelTool, LoopingActor):
    """An agent that another agent gives a task. It is a group of its tools, and leaves a menu with the last of them."""

    markers: ClassVar = ("model", "steps")
    can_be_picked: ClassVar = False

    tools: tuple[Text, ...] = ()
    """The study's tools that it calls. They are then reached through it alone."""

    @property
    def members(self) -> Sequence[str]:
        return self.tools

    def behaviour(self) -> object:
        return super().behaviour(), self.steps

    async def work_on(self, body: Body, visit: Visit) -> Exchange | None:
        return await visit.converse(body, self.steps)
