"""What every kind of tool offers."""

from collections.abc import Sequence

from bohm.actors.actor import Actor
from bohm.actors.backends import Body
from bohm.problems import Problem


class Tool(Actor):
    """Either it has a backend, which is sent `request`, or its outcomes are `known`."""

    description: str = ""
    group: str = ""

    @property
    def path(self) -> list[str]:
        """Its place in the hierarchy."""
        return [*filter(None, map(str.strip, self.group.split("/"))), self.name]

    def request(self, problem: Problem) -> Body:
        raise NotImplementedError

    def known(self, benchmark: str, benchmarks: Sequence[str]) -> dict[str, bool] | None:
        """Outcomes by problem id, on one of the study's benchmarks. None if it has to be asked."""
        return None
