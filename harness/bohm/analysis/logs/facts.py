"""What is found in a log. Rates run from 0 to 1, points are percentage points, and None means unknown."""

from dataclasses import dataclass
from datetime import datetime

from bohm.analysis.statistics.resampling import Interval
from bohm.present import Points


@dataclass(frozen=True)
class Edge:
    """How much more often the routes with a tool pass than those without, like for like."""

    points: float
    interval: Interval  # holds for all the tools of a table at once
    strata: int  # the tasks or contexts that have routes of both kinds

    @property
    def size(self) -> Points:
        return Points(self.points, self.interval)

    @property
    def real(self) -> bool:
        return self.interval[0] > 0 or self.interval[1] < 0


@dataclass(frozen=True)
class Usage:
    """A tool, or a group such as a sub-agent, as it was logged. Sums are over the calls that have a figure."""

    node: str  # its path
    tool: str | None  # None for a group
    calls: int
    errors: int | None
    cost: float | None
    latency: float | None  # of the mean call
    cost_per_pass: float | None
    latency_per_pass: float | None
    routes: int  # that used it
    graded: int  # of those, with a known outcome
    passes: float
    pass_rate_without: float | None  # of the other routes
    edge: Edge | None

    @property
    def pass_rate(self) -> float | None:
        return self.passes / self.graded if self.graded else None

    @property
    def name(self) -> str:
        return self.tool or self.node


@dataclass(frozen=True)
class Standing:
    """A tool or a group on the common mix of requests."""

    node: str
    tool: str | None
    group: str | None  # the path of the one that holds it
    graded: int
    raw: float | None  # on the requests that it got
    adjusted: float | None
    interval: Interval | None
    effective_sample: float
    weight: float | None  # the attribution that the substrate settles on at the tools' adjusted rates
    reason: str | None  # why there is no adjusted rate


@dataclass(frozen=True)
class Change:
    """A time in which a pass rate was not its usual self. Times are UTC."""

    tool: str | None  # None where the other routes moved too, so that no tool is to blame
    start: datetime  # of the first route in it
    end: datetime  # of the last
    before: float  # the rate at other times, on the same mix of contexts
    during: float
    routes: int
    ongoing: bool  # it lasts to the end of the log


@dataclass(frozen=True)
class RateSeries:
    """A pass rate over time, against what is usual in the same contexts. Logged rates would not compare tools."""

    tool: str | None  # None for all the routes
    times: tuple[datetime, ...]  # the middle of each period's routes
    points: tuple[float, ...]
    routes: tuple[int, ...]
