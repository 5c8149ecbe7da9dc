"""What a replay finds. Rates and shares run from 0 to 1, points are percentage points, and None means unknown.

Every interval is a 95% interval over problems. The noise of the replay's seeds is reported apart.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal

import orjson

from bohm.analysis.gaps import Gap as Gap
from bohm.analysis.resampling import Interval as Interval
from bohm.attribution.settings import ETA
from bohm.present import Result, Table

Names = str | Sequence[str] | None


class Verdict(StrEnum):
    """What the data supports about a driver, against the best single tool and a uniform pick."""

    BEATS_BEST = "beats the best tool"
    GOOD = "good"  # ahead of a uniform pick, by at least three times what it trails the best tool
    BEATS_UNIFORM = "better than chance"
    BEHIND_BEST = "behind the best tool"  # and not told apart from a uniform pick
    HARMFUL = "worse than chance"
    UNDECIDED = "undecided"


@dataclass(frozen=True)
class Routing:
    """The driver's pass rate, and what other ways to pick would get from the same answers."""

    driver: float
    best_tool: float
    uniform: float
    oracle: float  # some tool passes
    lost: Gap  # the best tool less the driver: the points lost to routing
    over_uniform: Gap  # the driver less a uniform pick
    verdict: Verdict


@dataclass(frozen=True)
class Menus:
    """What the driver would pass with fewer tools to choose from, against the full menu."""

    full: float
    best: tuple[str, ...]  # the smallest, of menus that tie
    gain: Gap
    without: Mapping[str, Gap]


@dataclass(frozen=True)
class Habits:
    """How the driver picks and judges. A rate is None where there was nothing to count."""

    invalid: int  # of the `asked` routes: those with a choice to make
    asked: int
    positions: tuple[float, ...] | None  # the share of picks from a full menu that fall on each place
    first_place: Gap | None  # picks of the first entry, less chance; None if the menus were not shuffled
    self_consistency: float | None  # the deployed and the full-menu subset route pick the same tool
    asked_twice: int
    read_back_agreement: float | None  # the driver's verdict is the grader's
    read_back: int
    false_passes: int  # the driver accepted what the grader failed
    false_fails: int


@dataclass(frozen=True)
class Spending:
    """Money and seconds. If any part is unknown, so is the whole."""

    cost: float | None = None  # per problem
    cost_per_pass: float | None = None
    latency: float | None = None
    latency_per_pass: float | None = None


@dataclass(frozen=True)
class ToolRecord:
    """One tool by itself."""

    pass_rate: float | None
    graded: int  # problems; the same ones for every tool only if the cell has any `compared`
    failures: Mapping[str, int]  # by status
    spending: Spending


@dataclass(frozen=True)
class Trajectory:
    """Mean attribution as the replay goes on. A long log's replay may stop short of its length; see `Cell.rounds`."""

    rounds: tuple[int, ...]
    nodes: Mapping[str, tuple[float, ...]]


@dataclass(frozen=True, kw_only=True, repr=False)
class Cell(Result):
    """One driver on one benchmark. Tools are keyed by name, and the hierarchy's nodes by path."""

    study: str
    driver: str
    benchmark: str
    context: str | None
    config_id: str
    simulated: bool
    coalitions: str | None

    problems: int  # the complete ones, on which all but the counts of picks is computed
    planned: int
    unknown_routes: int
    left_out: Mapping[str, str]  # problems that could not be graded, with the reason
    sentence: str = ""
    notes: tuple[str, ...] = ()

    routes: int  # deployed, with a known outcome, on the complete problems
    pass_rate: float | None
    logged_routes: int  # all the deployed ones: the basis of the picks and their shares
    picks: Mapping[str, int]
    node_picks: Mapping[str, int]  # for every node, in the hierarchy's order
    untried: tuple[str, ...]  # never picked: their BOHM weight is left over, not earned
    top_picks: tuple[str, ...] = ()  # all that tie
    top_pick: str | None = None  # the first of them by name
    top_share: float | None = None
    best_tools: tuple[str, ...] = ()
    top_is_best: bool | None = None
    top_is_pooled_best: bool | None = None  # best over all the cells of the benchmark
    same_family: bool | None = None  # the driver and its top pick

    hierarchy: object  # nested lists and dicts
    leaves: Mapping[str, str]  # each tool's path
    bohm: Mapping[str, float] | None = None
    learnt_from: Mapping[str, tuple[float, int]] | None = None  # the passes and the picks that moved the weights
    unearned: tuple[str, ...] = ()  # picked, but with none of that, or leading on few picks or a worse record
    bohm_interval: Mapping[str, Interval] | None = None
    bohm_seed_error: Mapping[str, float] | None = None  # standard error of the mean over seeds
    nodes: Mapping[str, float] | None = None
    node_interval: Mapping[str, Interval] | None = None
    seeds: int = 0  # 0 for a replay in logged order
    rounds: int = 0  # replayed per seed: fewer than the routes where the older ones leave no trace in the weights
    trajectory: Trajectory | None = None
    bohm_flat: Mapping[str, float] | None = None
    bohm_by_verdict: Mapping[str, float] | None = None

    shapley: Mapping[str, float] | None = None
    shapley_interval: Mapping[str, Interval] | None = None
    shapley_kind: Literal["exact", "approximate", "estimate"] | None = None
    group_shapley: Mapping[str, float] | None = None  # from the game among the nodes of the group's level
    group_shapley_interval: Mapping[str, Interval] | None = None

    tau: float | None = None
    tau_interval: Interval | None = None
    tau_seed_interval: Interval | None = None  # what other seeds would give, on these problems
    tau_best_pick: float | None = None  # for a driver that always picks the best tool on its menu
    tau_uniform: float | None = None
    tau_siblings: Mapping[str, float | None] = field(default_factory=dict)  # by group; "" is the root
    tau_flat: float | None = None
    tau_by_verdict: float | None = None

    tools: Mapping[str, ToolRecord]
    compared: int  # problems on which every tool was graded: the basis of `best_tools` and `routing`
    routing: Routing | None
    menus: Menus | None
    habits: Habits
    spending: Spending  # of the deployed routes: the driver's call and the picked tool's answer
    driver_spending: Spending  # the driver's call alone

    @property
    def stratum(self) -> tuple[str, str, str | None]:
        """Cells with the same stratum share their problems."""
        return self.study, self.benchmark, self.context

    @property
    def column(self) -> str:
        """The benchmark, with the context if there is one."""
        return self.benchmark if self.context is None else f"{self.benchmark} [{self.context}]"

    def tables(self) -> Sequence[Table]:
        from bohm.analysis.details import cell_tables

        return [Table("", (), (), [f"On {self.column}, {self.driver} {self.sentence}."]), *cell_tables(self)]

    def to_json(self) -> object:
        return orjson.loads(orjson.dumps(self))


@dataclass(frozen=True)
class Driver:
    """One driver over its cells. `routing` is over those that have it, and each benchmark counts the same in it."""

    study: str
    driver: str
    simulated: bool
    cells: int
    mean_tau: float | None
    routing: Routing | None
    sentence: str


@dataclass(frozen=True)
class Split:
    """Mean τ where the top pick is the best tool and where it is not, and the difference, Δ."""

    delta: float | None
    p: float | None  # one-sided, from permuting within each benchmark
    tau_top_is_best: float | None
    tau_top_is_not_best: float | None
    cells_top_is_best: int
    cells_top_is_not_best: int


@dataclass(frozen=True)
class Summary(Split):
    """The paper's Δ over a set of cells, with its robustness checks."""

    delta_interval: Interval | None
    real: bool  # p ≤ 0.05, and the interval is above 0
    sentence: str
    cells: int
    complete: bool
    simulated: bool
    checks: Mapping[str, Split]  # flat, pooled_best, same_family, cross_family, by_verdict


@dataclass(frozen=True)
class Settings:
    """What the replay was asked for."""

    study: str | None = None
    driver: Names = None
    benchmark: Names = None
    context: Names = None
    by_context: bool = False
    hierarchy: object = None
    eta: float = ETA
    seeds: int | None = None
    in_order: bool = False
    signal: Literal["grader", "verdict"] = "grader"
    since: str | None = None
    until: str | None = None
