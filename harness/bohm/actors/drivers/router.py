"""The substrate itself as a driver. It learns from each outcome before the next problem."""

from typing import ClassVar, Literal

from pydantic import Field

from bohm.actors.driver import Conduct, Drive, Driver, Offer
from bohm.attribution.hierarchy import Hierarchy
from bohm.attribution.settings import EPSILON
from bohm.endpoints.faults import Stopped


class RouterDriver(Driver):
    """The paper's own router, which picks by BOHM weights. It takes problems in order, with the whole menu only."""

    markers: ClassVar = ("router",)
    in_order: ClassVar = True

    router: Literal[True]
    """Says that the driver is of this kind."""
    epsilon: float = Field(EPSILON, ge=0, le=1)
    """How often it picks by chance, to explore."""

    def behaviour(self) -> object:
        return self.epsilon

    def begin(self, hierarchy: Hierarchy, seed: int) -> Drive:
        router, awaited = None, None

        async def drive(offer: Offer) -> Conduct:
            from bohm.attribution.router import Router

            nonlocal router, awaited
            if awaited:
                raise Stopped(f"the router cannot go on without the answer of {awaited}")
            router = router or Router(hierarchy, epsilon=self.epsilon, seed=seed)
            tool = awaited = router.choose().leaf
            router.report(tool, await offer.score(tool))
            awaited = None
            return Conduct(tool=tool)

        return drive
