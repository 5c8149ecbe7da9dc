"""A Python function that picks one tool."""

import inspect
from contextlib import suppress
from functools import cached_property
from typing import ClassVar

from bohm.actors.backends import Body
from bohm.actors.driver import Conduct, Driver, Offer
from bohm.actors.python import FunctionSettings


class FunctionDriver(Driver, FunctionSettings):
    """`function(problem: str, menu: list[str]) -> str` gives a name from the menu. It may also take `descriptions`."""

    markers: ClassVar = ("function",)

    @cached_property
    def _takes_descriptions(self) -> bool:
        with suppress(ValueError):  # a built-in has no signature
            return "descriptions" in inspect.signature(self.callable).parameters
        return False

    def request(self, offer: Offer) -> Body:
        menu = dict(offer.menu.values())
        body: Body = {"arguments": [offer.statement, list(menu)]}
        if self._takes_descriptions:
            body["keywords"] = {"descriptions": menu}
        return body

    async def drive(self, offer: Offer) -> Conduct:
        call = await offer.ask(self.request(offer))
        return Conduct([call], offer.tool_shown_as(call.reply.text))
