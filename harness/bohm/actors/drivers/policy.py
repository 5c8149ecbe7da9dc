"""A policy that `bohm learn` wrote. It picks the best tool on the menu, and neither explores nor learns."""

from functools import cached_property
from hashlib import sha256
from typing import TYPE_CHECKING, ClassVar

from bohm.actors.driver import Conduct, Drive, Driver, Offer
from bohm.attribution.hierarchy import Hierarchy
from bohm.errors import BohmError
from bohm.settings import Text

if TYPE_CHECKING:
    from bohm.policy.live import Policy


class PolicyDriver(Driver):
    """A learnt router. It picks the best tool on the menu, with no model call."""

    markers: ClassVar = ("policy",)

    policy: Text
    """The file that `bohm learn` wrote."""

    @cached_property
    def loaded(self) -> "Policy":
        from bohm.policy.live import Policy

        try:
            return Policy.load(self.policy)
        except BohmError as error:
            raise BohmError(f"drivers.{self.name}.policy: {error}") from None

    def behaviour(self) -> object:
        return sha256(self.loaded.to_bytes()).hexdigest()

    def has_seen(self, statement: str) -> bool:
        return self.loaded.has_seen(statement)

    def begin(self, hierarchy: Hierarchy, seed: int) -> Drive:
        if set(self.loaded.tools).isdisjoint(hierarchy.leaves):
            raise BohmError(
                f"drivers.{self.name}.policy: it picks among {', '.join(self.loaded.tools)}, and the study has none "
                "of them. Give the tools those names, or learn a policy from this study."
            )
        return self.drive

    async def drive(self, offer: Offer) -> Conduct:
        absent = [tool for tool in self.loaded.tools if tool not in offer.menu]
        if len(absent) == len(self.loaded.tools):  # it knows nothing of these
            return Conduct(tool=min(offer.menu), propensity=1.0)
        choice = self.loaded.choose(offer.statement, exclude=absent)
        return Conduct(tool=choice.tool, propensity=choice.probability)
