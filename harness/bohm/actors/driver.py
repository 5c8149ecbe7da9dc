"""The protocol of every driver."""

from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, ClassVar, NamedTuple

from bohm.actors import prompts
from bohm.actors.actor import Actor, LoopingActor
from bohm.actors.backends import Ask, Body, Exchange, Member
from bohm.actors.episode import Episode, StudyCalls, ToolUse
from bohm.attribution.hierarchy import Hierarchy

OUT_OF_TURNS = "out_of_turns"


class Shown(NamedTuple):
    """A tool on a menu, as the driver sees it."""

    name: str
    description: str


@dataclass(frozen=True, slots=True)
class Offer:
    """What a driver is given for one route. It never holds a key or a hidden test."""

    statement: str
    instruction: str
    menu: Mapping[str, Shown]  # by the tools' own names, in the order shown
    all_shown: Collection[str]  # the names of the study's tools, on this menu or not
    driver: Member["Driver"]
    purpose: object  # keeps this route's calls apart from those of another that asks the same
    calls: StudyCalls
    score: Callable[[str], Awaitable[float]]  # how a tool did, for a driver that learns from its pick
    episode: Callable[[], Episode]  # the menu as tools to call

    def ask(self, body: Body) -> Awaitable[Exchange]:
        return self.calls.ask(self.driver, self.driver.actor.role, self.purpose, body)

    def tool_shown_as(self, name: str | None) -> str | None:
        return next((tool for tool, shown in self.menu.items() if shown.name == name), None)


@dataclass(frozen=True, slots=True)
class Conduct:
    """What a driver did. It ends in a `tool` that was picked, an `answer` of its own, or neither, with a `status`."""

    calls: Sequence[Exchange] = ()
    tool: str | None = None
    propensity: float | None = None
    answer: Exchange | None = None
    uses: Sequence[ToolUse] = ()
    waited: float = 0.0  # for tools, on top of its own calls' time
    status: str = "invalid"
    score: float = 0.0


Drive = Callable[[Offer], Awaitable[Conduct]]


class Driver(Actor):
    is_agent: ClassVar[bool] = False
    reads_back: ClassVar[bool] = False
    in_order: ClassVar[bool] = False  # it learns as it goes, and so has deployed routes only

    @property
    def role(self) -> str:
        """That of its calls."""
        return "turn" if self.is_agent else "pick"

    def has_seen(self, statement: str) -> bool:
        """Whether it learnt from this problem, and so cannot be fairly scored on it."""
        return False

    def request(self, offer: Offer) -> Body:
        """The first that it makes on a route, if it makes any."""
        return {}

    async def drive(self, offer: Offer) -> Conduct:
        raise NotImplementedError

    def begin(self, hierarchy: Hierarchy, seed: int) -> Drive:
        """How it drives one benchmark, from the first problem on."""
        return self.drive

    async def read_back(self, ask: Ask, statement: str, answer: str) -> tuple[bool | None, list[Exchange]]:
        """If it `reads_back`: its own verdict on a tool's answer, and the calls that this took."""
        raise NotImplementedError


class Agent(Driver, LoopingActor):
    """It calls the tools of its offer's `episode`, and gives the answer itself."""

    is_agent: ClassVar = True

    prompt: Annotated[str, prompts.holding("problem")] = prompts.ANSWER
    """What the agent is asked. Needs {problem}, and may use {instruction}, the benchmark's answer format."""

    def task(self, offer: Offer) -> str:
        return prompts.posed(self.prompt, offer.statement, offer.instruction)
