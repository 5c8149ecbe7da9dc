"""A study, as its file describes it."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import (
    BeforeValidator,
    Field,
    PositiveInt,
    SerializeAsAny,
    ValidationInfo,
    field_validator,
    model_validator,
)

from bohm.actors.actor import Actor, kinds_in
from bohm.actors.driver import Driver
from bohm.actors.python import FunctionSettings
from bohm.actors.tool import Tool
from bohm.attribution.agent_sampling import default_routes, least_routes
from bohm.attribution.hierarchy import Hierarchy
from bohm.attribution.menus import MAX_PLAYERS
from bohm.attribution.picker_sampling import default_calls
from bohm.endpoints.budget import BudgetSettings
from bohm.endpoints.secrets import Secrets
from bohm.endpoints.settings import EndpointSettings, ModelSettings, Price
from bohm.errors import BohmError, suggest
from bohm.problems import BenchmarkSettings
from bohm.settings import AnyCase, Settings, Text, refuse_unknown

MAX_EXACT_TOOLS = 12
DRIVER_KINDS, TOOL_KINDS = kinds_in("bohm.actors.drivers", Driver), kinds_in("bohm.actors.tools", Tool)
SECTIONS = ("endpoints", "drivers", "tools", "benchmarks")

Coalitions = Literal["all", "decisive", "sampled", "none"]
_Kind = TypeVar("_Kind", bound=Actor)


def _one_of(kinds: Sequence[type[_Kind]]) -> BeforeValidator:
    def build(table: Any) -> _Kind:
        if not isinstance(table, Mapping):
            raise ValueError("this must be a table of settings, such as [tools.NAME].")
        for kind in kinds:
            if all(marker in table for marker in kind.markers):
                return kind.model_validate(table)
        refuse_unknown(table, {setting: None for kind in kinds for setting in kind.model_fields})
        markers = dict.fromkeys(kind.markers[0] for kind in reversed(kinds))
        raise ValueError(f"say what this is, with one of: {', '.join(markers)}.")

    return BeforeValidator(build)


class Study(Settings):
    name: Text
    """By default, the file's. One database can hold several studies."""
    seed: int = Field(2, ge=0, lt=2**63)
    """Draws the problems, and the order of each problem's menu."""
    problems: PositiveInt = 100
    """How many to draw from each benchmark. Raising it keeps the earlier ones; a smaller benchmark gives all it has."""
    coalitions: Annotated[Coalitions, AnyCase] = "all"
    """Which smaller menus are tried, for Shapley values: all, those where the pick matters, a sample, or none."""
    sampled_calls: PositiveInt | None = None
    """The most menus a problem, with "sampled". For K tools: K ÷ 2, or K + 2 for an agent; at least 2 and 8."""
    repeats: int = Field(1, ge=1, le=1000)
    """How often each problem is tried, with fresh calls of drivers and tools."""
    order: Annotated[Literal["shuffled", "fixed"], AnyCase] | tuple[Text, ...] = "shuffled"
    """Of a menu: drawn for each problem, as in the file, or a list of the tools that come first."""
    players: Annotated[Literal["tools", "groups"], AnyCase] = "tools"
    """With "groups", each MCP server, sub-agent and top-level group of an agent is judged as a whole."""
    read_back: bool = False
    """A model driver also judges the answer that it picked. `bohm replay --signal` can use its verdict."""
    budget: BudgetSettings = BudgetSettings()
    endpoints: dict[str, EndpointSettings] = {}
    drivers: dict[str, Annotated[SerializeAsAny[Driver], _one_of(DRIVER_KINDS)]]
    tools: dict[str, Annotated[SerializeAsAny[Tool], _one_of(TOOL_KINDS)]]
    benchmarks: dict[str, BenchmarkSettings]

    @field_validator(*SECTIONS, mode="before")
    @classmethod
    def _named(cls, section: Any, info: ValidationInfo) -> Any:
        """Check the names, and tell each table its own."""
        if not isinstance(section, Mapping) or (not section and info.field_name != "endpoints"):
            raise ValueError(f"add at least one table, written as [{info.field_name}.NAME].")
        seen: dict[str, str] = {}
        named = {}
        for name, table in section.items():
            if not (isinstance(name, str) and name.isprintable() and name == name.strip() and name and "|" not in name):
                raise ValueError(f"the name {name!r} must be plain text, with no | and no space at either end.")
            if seen.setdefault(name.casefold(), name) != name:
                raise ValueError(f"{name!r} and {seen[name.casefold()]!r} differ only in case. Rename one.")
            if isinstance(table, Mapping) and info.field_name == "benchmarks":
                table = {"kind": name, **table}
            elif isinstance(table, Mapping) and info.field_name != "endpoints":
                if "name" in table:
                    raise ValueError(f"{name!r} has a setting `name`, but its name is the table's. Remove it.")
                table = {**table, "name": name}
            named[name] = table
        return named

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        for field, model in self.models.items():
            if model.endpoint not in self.endpoints:
                hint = suggest(model.endpoint, self.endpoints)
                raise ValueError(f"{field}.endpoint: there is no endpoint {model.endpoint!r}. {hint}")
            price = self.prices[model.endpoint, model.model]
            if model.price and model.price != price:
                raise ValueError(f"{field}.price: {model.model} has another price elsewhere in the study. Keep one.")
        self.hierarchy  # noqa: B018  (a group that clashes with a tool's name is refused now)
        return self

    @model_validator(mode="after")
    def _names_its_own_tools(self) -> Self:
        named = [(f"tools.{tool.name}.tools", name) for tool in self.tools.values() for name in tool.members]
        named += [("order", name) for name in self.order if not isinstance(self.order, str)]
        for field, name in named:
            if name not in self.tools:
                raise ValueError(f"{field}: there is no tool {name!r}. {suggest(name, self.tools)}")
        shown: dict[str, str] = {}
        for name, tool in self.tools.items():
            if (other := shown.setdefault((tool.shown_as or name).casefold(), name)) != name:
                raise ValueError(f"tools.{name}.shown_as: {other} is shown under that name too. Choose another.")
        return self

    @model_validator(mode="after")
    def _suits_its_drivers(self) -> Self:
        agents = [name for name, driver in self.drivers.items() if driver.is_agent]
        pickers = [name for name in self.drivers if name not in agents]
        if agents and self.coalitions == "decisive":
            raise ValueError(
                f'coalitions: "decisive" skips menus where no pick could matter, but {agents[0]} is an agent, and any '
                'tool on its menu can change what it does. Set coalitions = "sampled" to spend less.'
            )
        if self.read_back and not pickers:
            raise ValueError("read_back: an agent gives the answer itself, so it has none to read back. Remove this.")
        if pickers and self.players == "groups":
            raise ValueError(f"players: {pickers[0]} picks a tool, and cannot pick a group. Give it `steps`.")
        for name, tool in self.tools.items():
            if pickers and not tool.can_be_picked:
                raise ValueError(
                    f"tools.{name}: only an agent can use it. Give drivers.{pickers[0]} `steps`, such as 8."
                )
            if agents and not tool.can_be_called:
                raise ValueError(f"tools.{name}: {agents[0]} is an agent, and cannot call a recorded outcome.")
        if pickers and (fault := self.size_fault(len(self.tools))):
            raise ValueError(fault)
        return self

    @model_validator(mode="after")
    def _has_its_functions(self) -> Self:
        for field, actor in self._actors.items():
            try:
                if isinstance(actor, FunctionSettings):
                    actor.callable  # noqa: B018  (a wrong name is refused now)
            except BohmError as error:
                raise ValueError(f"{field}: {Secrets().scrub_message(str(error))}") from None
        return self

    def size_fault(self, players: int) -> str | None:
        """Why the study cannot be run with so many players. An agent's are known once its servers have listed them."""
        has_agent = any(driver.is_agent for driver in self.drivers.values())
        or_groups = ' Or set players = "groups".' if has_agent else ""
        if players > MAX_PLAYERS:
            return f"tools: a menu holds at most {MAX_PLAYERS} tools, and this one has {players}.{or_groups}"
        if self.coalitions not in self.coalition_choices(players):
            return (
                f"coalitions: {players} tools make {2**players - 1:,} menus a problem, and exact values stop at "
                f'{MAX_EXACT_TOOLS} tools. Set coalitions = "sampled".{or_groups}'
            )
        if has_agent and self.coalitions == "sampled" and self.sampled_menus(players, True) < least_routes(players):
            return f"sampled_calls: an agent with {players} tools needs at least {least_routes(players)}."
        return None

    def coalition_choices(self, players: int) -> list[Coalitions]:
        """Those that the study could be run with."""
        has_agent = any(driver.is_agent for driver in self.drivers.values())
        exact: list[Coalitions] = ["all"] if has_agent else ["all", "decisive"]
        return [*(exact if players <= MAX_EXACT_TOOLS else ()), "sampled", "none"]

    def sampled_menus(self, players: int, is_agent: bool) -> int:
        """The most menus a problem, with "sampled". For an agent that includes the deployed one."""
        if is_agent:
            return min(self.sampled_calls or default_routes(players), 1 << players)
        return self.sampled_calls or default_calls(players)

    @cached_property
    def hierarchy(self) -> Hierarchy:
        return Hierarchy.from_paths(tool.path for tool in self.tools.values())

    @property
    def _actors(self) -> dict[str, Settings | None]:
        """The drivers, tools and judges, by their place in the file."""
        return {
            **{f"drivers.{name}": driver for name, driver in self.drivers.items()},
            **{f"tools.{name}": tool for name, tool in self.tools.items()},
            **{f"benchmarks.{name}.judge": benchmark.judge for name, benchmark in self.benchmarks.items()},
        }

    @cached_property
    def models(self) -> dict[str, ModelSettings]:
        return {field: actor for field, actor in self._actors.items() if isinstance(actor, ModelSettings)}

    @cached_property
    def prices(self) -> dict[tuple[str, str], Price | None]:
        """By endpoint and model. A price given once holds for every driver and tool on that model."""
        prices: dict[tuple[str, str], Price | None] = {}
        for model in self.models.values():
            prices[model.endpoint, model.model] = prices.get((model.endpoint, model.model)) or model.price
        return prices
