"""What is measured of an agent's tools. In every sign, more is better."""

from dataclasses import dataclass

from bohm.analysis.statistics.gaps import Gap
from bohm.analysis.statistics.resampling import Interval
from bohm.present import Subject

AS_WELL = 5  # a menu does as well as the full one if it is shown to lose no more than this many points


@dataclass(frozen=True)
class Saving:
    """For each problem."""

    amount: float
    interval: Interval | None

    @property
    def real(self) -> bool:
        return self.interval is not None and not self.interval[0] <= 0 <= self.interval[1]


@dataclass(frozen=True)
class Removal:
    """What taking some tools off the full menu does."""

    passes: Gap
    tokens_saved: Saving | None
    cost_saved: Saving | None


@dataclass(frozen=True, kw_only=True)
class Worth:
    """A tool, or a group of them."""

    name: str  # a tool's name, or a group's path
    label: str
    depth: int  # from 0
    is_group: bool
    used: float  # the share of full-menu routes that called it
    calls: int  # on those routes
    errors: int
    ever_used: bool  # on any menu
    shapley: float | None = None
    shapley_interval: Interval | None = None
    hurts: bool = False  # dropping it is shown to gain, or its Shapley value to be negative
    dropped: Removal | None = None

    @property
    def gains_if_dropped(self) -> bool:
        return self.dropped is not None and self.dropped.passes.is_gain


@dataclass(frozen=True)
class StandIns:
    """Two tools that each add less when the other is on the menu."""

    tools: tuple[str, str]
    interaction: Gap  # negative


@dataclass(frozen=True)
class ShortMenu:
    """The smallest menu that seems to do as well as the full one."""

    keep: tuple[str, ...]
    drop: tuple[str, ...]
    held_out: Removal | None  # each problem scores the menu that other problems chose; None if nothing is dropped
    does_as_well: bool  # it is shown to lose no more than AS_WELL points
    more_problems: int | None  # about how many would show that, if it is not shown and could be


@dataclass(frozen=True, kw_only=True, repr=False)
class AgentFacts:
    """One agent on one benchmark. Where only the full menu was run, only `full` and the tools' use are known."""

    subject: Subject
    coalitions: str | None
    problems: int
    scored: bool  # some outcomes lie between a fail and a pass
    exact: bool = False  # every menu was run
    full: float  # the pass rate with every tool
    alone: float | None = None
    over_alone: Gap | None = None
    ranking: tuple[str, ...] | None = None  # by Shapley value, the best first
    nodes: tuple[Worth, ...]  # in the hierarchy's order
    stand_ins: tuple[StandIns, ...] = ()
    smallest_menu: ShortMenu | None = None

    @property
    def tools(self) -> dict[str, Worth]:
        return {node.name: node for node in self.nodes if not node.is_group}

    @property
    def most_harmful(self) -> Worth | None:
        """Of the tools that it is shown to be better to drop, the one that gains most."""
        gaining = [tool for tool in self.tools.values() if tool.gains_if_dropped]
        return max(gaining, key=lambda tool: tool.dropped.passes.points if tool.dropped else 0, default=None)
