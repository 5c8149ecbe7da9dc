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

from bohm.actors.actor import Actor
from bohm.actors.drivers import DRIVER_KINDS, Driver
from bohm.actors.tools import TOOL_KINDS, Tool
from bohm.attribution.hierarchy import Hierarchy
from bohm.attribution.sampling import least_calls
from bohm.endpoints.budget import BudgetSettings
from bohm.endpoints.settings import EndpointSettings, ModelSettings, Price
from bohm.errors import suggest
from bohm.problems import BenchmarkSettings
from bohm.settings import AnyCase, Settings, Text, refuse_unknown

MAX_EXACT_TOOLS = 12
MAX_TOOLS = 64
SECTIONS = ("endpoints", "drivers", "tools", "benchmarks")

Coalitions = Literal["all", "decisive", "sampled", "none"]
_Kind = TypeVar("_Kind", bound=Actor)


def _one_of(kinds: Sequence[type[_Kind]]) -> BeforeValidator:
    def build(table: Any) -> _Kind:
        if not isinstance(table, Mapping):
            raise ValueError("this must be a table of settings, such as [tools.NAME].")
        for kind in kinds:
            if kind.marker in table:
                return kind.model_validate(table)
        refuse_unknown(table, {setting: None for kind in kinds for setting in kind.model_fields})
        raise ValueError(f"say what this is, with one of: {', '.join(kind.marker for kind in reversed(kinds))}.")

    return BeforeValidator(build)


class Study(Settings):
    name: Text
    seed: int = Field(2, ge=0, lt=2**63)
    problems: PositiveInt = 100
    coalitions: Annotated[Coalitions, AnyCase] = "all"
    sampled_calls: PositiveInt | None = None
    read_back: bool = False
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
            if self.budget.money is not None and price is None:
                raise ValueError(f"{field}.price: budget.money needs every price. Add {{ input = …, output = … }}.")
        tools = len(self.tools)
        if tools > MAX_TOOLS:
            raise ValueError(f"tools: a menu holds at most {MAX_TOOLS} tools, and this one has {tools}.")
        if tools > MAX_EXACT_TOOLS and self.coalitions in ("all", "decisive"):
            raise ValueError(
                f"coalitions: {tools} tools make {2**tools - 1:,} menus a problem, and exact values stop at "
                f'{MAX_EXACT_TOOLS} tools. Set coalitions = "sampled".'
            )
        if self.coalitions == "sampled" and self.calls_per_estimate < least_calls(tools):
            raise ValueError(f"sampled_calls: {tools} tools need at least {least_calls(tools)}.")
        self.hierarchy  # noqa: B018  (a group that clashes with a tool's name is refused now)
        return self

    @property
    def calls_per_estimate(self) -> int:
        return self.sampled_calls or max(31, 31 * len(self.tools) ** 2 // 100)

    @cached_property
    def hierarchy(self) -> Hierarchy:
        return Hierarchy.from_paths(tool.path for tool in self.tools.values())

    @cached_property
    def models(self) -> dict[str, ModelSettings]:
        """The drivers and tools that are models, by their place in the file."""
        actors = {
            f"{section}.{name}": a for section in ("drivers", "tools") for name, a in getattr(self, section).items()
        }
        return {field: actor for field, actor in actors.items() if isinstance(actor, ModelSettings)}

    @cached_property
    def prices(self) -> dict[tuple[str, str], Price | None]:
        """By endpoint and model. A price given once holds for every driver and tool on that model."""
        prices: dict[tuple[str, str], Price | None] = {}
        for model in self.models.values():
            prices[model.endpoint, model.model] = prices.get((model.endpoint, model.model)) or model.price
        return prices
