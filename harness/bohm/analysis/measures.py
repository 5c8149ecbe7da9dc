"""What a replay measures. Rates and shares run from 0 to 1, points are percentage points, and None means unknown.

Every interval is a 95% interval over problems. The noise of the replay's seeds is reported apart.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal

from bohm.analysis.agents.findings import AgentFindings
from bohm.analysis.logs.facts import Change
from bohm.analysis.logs.findings import LogFindings
from bohm.analysis.sampled.picks import SamplingPrecision
from bohm.analysis.statistics.gaps import Gap
from bohm.analysis.statistics.resampling import Interval
from bohm.analysis.stored.selection import Selection
from bohm.analysis.stored.traces import ModelDoubt
from bohm.attribution.settings import ETA
from bohm.present import INCOMPLETE, INVALID_PICKS, MODEL_CHANGED, SIMULATED, Finding, Mark, Subject

SMALL_LOSS, LARGE_LOSS = 5, 15  # points
TRAINED = Mark("seen in training", "a policy learnt from some of these problems, so its pass rate flatters it")
_DOUBTS = {
    "changed": MODEL_CHANGED,
    "shared": Mark("model shared", "one model answered under two names, so a difference between them is chance"),
    "trained": TRAINED,
}


class Rating(StrEnum):
    """What the data shows of a driver, against the best single tool and a random pick."""

    BEATS_BEST = "beats the best tool"
    GOOD = "good"  # no loss is shown, and it is seen or shown to be small
    BEATS_UNIFORM = "better than chance"  # no loss is shown, though the one seen is not small
    JUST_BEHIND = "just behind the best tool"
    BEHIND_BEST = "behind the best tool"
    FAR_BEHIND = "far behind the best tool"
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
    verdict: Rating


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
class BohmPath:
    """Mean attribution as the replay goes on. A long log's replay may stop short of its length; see `Cell.rounds`."""

    rounds: tuple[int, ...]
    nodes: Mapping[str, tuple[float, ...]]


@dataclass(frozen=True)
class Repeats:
    """How the deployed routes vary when a problem is tried again."""

    tries: int
    problems: int  # that were tried at least so often: the basis of all the rest
    pass_rates: tuple[float, ...]  # of each try in turn
    spread: float  # the standard deviation, in points, of one run's pass rate on these same problems
    varying: float  # the share of problems on which the tries differ
    pass_at_k: Mapping[int, float]  # some one of k tries passes; with scores, the best of k
    pass_hat_k: Mapping[int, float]  # all k pass; with scores, the worst of k


@dataclass(frozen=True)
class JudgeAgreement:
    """A judge against the keys, on the answers that have both. Half marks or more count as its pass."""

    agreement: float
    interval: Interval
    answers: int
    false_passes: int  # the judge passed what the key fails
    false_fails: int


@dataclass(frozen=True)
class Outlay:
    """What one more problem takes, with its subset routes and repeats."""

    cost: float | None
    calls: float

    def __add__(self, other: "Outlay") -> "Outlay":
        cost = None if self.cost is None or other.cost is None else self.cost + other.cost
        return Outlay(cost, self.calls + other.calls)


@dataclass(frozen=True, kw_only=True, repr=False)
class CellMeasures:
    """One driver on one benchmark. Tools are keyed by name, and the hierarchy's nodes by path."""

    study: str
    driver: str
    benchmark: str
    context: str | None
    config_id: str  # stands for all the settings that its routes depend on
    origin: Literal["study", "import", "proxy"]
    is_agent: bool
    simulated: bool
    coalitions: str | None

    problems: int  # the complete ones, on which all but the counts of picks is computed
    planned: int  # problems in its sample, or in its log
    planned_repeats: int
    lacks_repeats: bool  # some problem has fewer repeats than planned
    copies: int  # stored problems that count as one with another, whose content they share
    unknown_routes: int  # with no outcome, as after an outage
    left_out: Mapping[str, str]  # problems that could not be graded, with the reason
    model_doubts: tuple[ModelDoubt, ...]  # models that changed, or answered under two names

    routes: int  # deployed, with a known outcome, on the complete problems
    pass_rate: float | None  # or the mean score, of the routes with the whole menu
    pass_rate_interval: Interval | None
    repeats: Repeats | None
    judge: JudgeAgreement | None
    logged_routes: int  # all the deployed ones: the basis of the picks and their shares
    picks: Mapping[str, int]  # by tool
    node_picks: Mapping[str, int]  # for every node, in the hierarchy's order
    untried: tuple[str, ...]  # never picked: their BOHM weight is left over, not earned
    top_picks: tuple[str, ...] = ()  # all that tie
    top_pick: str | None = None  # the first of them by name
    top_share: float | None = None  # of all the picks
    best_tools: tuple[str, ...] = ()  # all that tie for the highest pass rate
    top_is_best: bool | None = None  # the cell's side in Δ
    top_is_pooled_best: bool | None = None  # best over all the cells of the benchmark
    same_family: bool | None = None  # the driver and its top pick

    hierarchy: object  # nested lists and dicts
    leaves: Mapping[str, str]  # each tool's path
    bohm: Mapping[str, float] | None = None  # each tool's share of the trust
    learnt_from: Mapping[str, tuple[float, int]] | None = None  # the passes and the picks that moved the weights
    unearned: tuple[str, ...] = ()  # picked, but with none of that, or leading on few picks or a worse record
    bohm_interval: Mapping[str, Interval] | None = None
    bohm_seed_error: Mapping[str, float] | None = None  # standard error of the mean over seeds
    nodes: Mapping[str, float] | None = None  # the same by path, groups included
    node_interval: Mapping[str, Interval] | None = None
    seeds: int = 0  # 0 for a replay in logged order
    rounds: int = 0  # replayed per seed: fewer than the routes where the older ones leave no trace in the weights
    trajectory: BohmPath | None = None
    bohm_flat: Mapping[str, float] | None = None  # with no groups
    bohm_by_verdict: Mapping[str, float] | None = None  # learnt from the driver's read-back

    shapley: Mapping[str, float] | None = None  # what each tool adds to the pass rate
    shapley_interval: Mapping[str, Interval] | None = None
    shapley_kind: Literal["exact", "approximate", "estimate"] | None = None
    sampling: SamplingPrecision | None = None  # with a picker's sampled menus: what more calls would buy
    group_shapley: Mapping[str, float] | None = None  # from the game among the nodes of the group's level
    group_shapley_interval: Mapping[str, Interval] | None = None

    tau: float | None = None  # Kendall's τ-b between `bohm` and `shapley`
    tau_interval: Interval | None = None
    tau_seed_interval: Interval | None = None  # what other seeds would give, on these problems
    tau_best_pick: float | None = None  # for a driver that always picks the best tool on its menu
    tau_uniform: float | None = None  # for a driver that picks by chance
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
    outlay: Outlay

    ranking: tuple[str, ...]  # best first, by the best evidence that the cell has
    alone: float | None = None  # an agent's pass rate with no tools
    adjusted: Mapping[str, float | None] | None = None  # a log's pass rates on one common mix of requests
    adjusted_interval: Mapping[str, Interval | None] | None = None
    changes: tuple[Change, ...] = ()  # a log's shifts in pass rate over time
    log: LogFindings | None = None
    agent: AgentFindings | None = None

    @property
    def stratum(self) -> tuple[str, str, str | None]:
        """Cells with the same stratum share their problems."""
        return self.study, self.benchmark, self.context

    @property
    def column(self) -> str:
        """The benchmark, with the context if there is one."""
        return self.benchmark if self.context is None else f"{self.benchmark} [{self.context}]"

    @property
    def subject(self) -> Subject:
        return Subject(self.study, self.driver, self.benchmark, self.context)

    @property
    def marks(self) -> tuple[Mark, ...]:
        """The cautions that go with every result that rests on this cell."""
        is_short = self.log is None and (self.problems < self.planned or self.lacks_repeats)
        return marks_for(self.simulated, is_short, self.habits.invalid > 0, self.model_doubts)


def marks_for(simulated: bool, incomplete: bool, invalid: bool, doubts: Sequence[ModelDoubt]) -> tuple[Mark, ...]:
    holds = {SIMULATED: simulated, INCOMPLETE: incomplete, INVALID_PICKS: invalid}
    holds |= {_DOUBTS[found.doubt]: True for found in doubts}
    return tuple(mark for mark in holds if holds[mark])


@dataclass(frozen=True)
class DriverRecord:
    """One driver over its cells, in which each benchmark counts the same. `routing` is over those that have it."""

    study: str
    driver: str
    simulated: bool
    cells: int
    pass_rate: float | None
    pass_rate_interval: Interval | None
    cost: float | None  # per problem
    mean_tau: float | None
    routing: Routing | None
    sentence: str


@dataclass(frozen=True)
class Remedy:
    """Giving a driver fewer tools on a benchmark. With one tool left, it has nothing to pick."""

    driver: str
    benchmark: str
    context: str | None
    menu: tuple[str, ...]
    gain: Gap  # allows for the choice among the cells


@dataclass(frozen=True)
class Decision:
    """What to do about a study."""

    leader: str | None  # the driver that passes most, of those that can be compared
    driver: str | None  # the same, if it is shown to be ahead of every other
    leads: Mapping[str, Gap]  # the leader less each other driver, on the problems that they share; the nearest first
    change: Remedy | None  # the one that gains the leader most, if any is shown to gain
    worst: Remedy | None  # the same among all the drivers
    findings: tuple[Finding, ...]

    @property
    def sentences(self) -> tuple[str, ...]:
        return tuple(finding.sentence for finding in self.findings)


@dataclass(frozen=True)
class Amounts:
    """Two drivers' cost or seconds per problem, on the problems where both are known."""

    a: float
    b: float
    difference: float  # A less B
    interval: Interval | None
    p: float
    problems: int


@dataclass(frozen=True, repr=False)
class Paired(Gap):
    """A less B, on the problems that both have in one benchmark, or in all."""

    benchmark: str | None
    problems: int
    pass_rate_a: float
    pass_rate_b: float
    a_ahead: int  # problems
    b_ahead: int
    cost: Amounts | None
    latency: Amounts | None
    outlay: Outlay


@dataclass(frozen=True)
class Disagreement:
    """A problem on which two drivers differ, with each one's mean score."""

    benchmark: str
    problem: str
    a: float
    b: float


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
class ReplaySettings(Selection):
    """What the replay was asked for."""

    hierarchy: object = None
    eta: float = ETA
    seeds: int | None = None
    in_order: bool = False
    signal: Literal["grader", "verdict"] = "grader"
