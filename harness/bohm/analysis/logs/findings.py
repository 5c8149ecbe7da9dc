"""All that a log shows, and its tables and figures."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from bohm.analysis.logs.facts import Change, RateSeries, Standing, Usage
from bohm.analysis.logs.wording import when
from bohm.analysis.statistics.resampling import Interval
from bohm.present import (
    UNTRIED,
    Count,
    Dots,
    Finding,
    Label,
    Lines,
    Money,
    Points,
    Quantity,
    Rate,
    Result,
    Seconds,
    Subject,
    Table,
    Term,
    terms,
)

_SHOWN_ROWS = 20
WEIGHT = Term("BOHM", "the share of trust that BOHM settles on when it does the routing itself, at these rates")
WITH = Term("with", "the pass rate of the routes that used it")
WITHOUT = Term("without", "the pass rate of the other routes")
LIKE_FOR_LIKE = Term("like for like", "points of pass rate with it, less without it, where enough routes are alike")
AGAINST_USUAL = Term("points from usual", "a tool's pass rate at that time, less its usual one in the same contexts")
_SHOWN_SIBLINGS = 6
_ALL_ROUTES = "all routes"


@dataclass(frozen=True, kw_only=True, repr=False)
class LogFindings(Result):
    """One cell of an imported log, or of the proxy's. Tools are keyed by name, the best first."""

    subject: Subject
    kind: Literal["picks", "chains", "agent"]  # a route is one pick, tries until one passes, or any calls
    findings: tuple[Finding, ...]  # the answer first
    notes: tuple[str, ...]  # what was adjusted for, and what was left out
    ranking: tuple[str, ...]
    is_adjusted: bool  # for contexts or propensities. If not, the adjusted rates are the logged ones
    adjusted: Mapping[str, float | None]  # of a chain's first tries
    adjusted_interval: Mapping[str, Interval | None]
    weights: Mapping[str, float | None]  # what BOHM settles on at those rates
    nodes: tuple[Standing, ...]
    uses: tuple[Usage, ...]
    changes: tuple[Change, ...]
    shared_changes: tuple[Change, ...]  # for which no one tool is to blame
    error_changes: tuple[Change, ...]  # in the share of a tool's calls that had no error
    series: tuple[RateSeries, ...]

    @property
    def sentences(self) -> tuple[str, ...]:
        return tuple(finding.sentence for finding in self.findings)

    def tables(self, *, detailed: bool = False) -> Sequence[Table]:
        limit = None if detailed else _SHOWN_ROWS
        made = _LogTables(self.subject, self.uses, limit, self.kind == "picks", self.is_adjusted)
        tables = list(made.associations(self.notes) if self.kind == "agent" else made.standings(self.nodes, self.notes))
        if detailed or self.kind != "picks" or not tables:
            tables += made.use("fails" if self.kind == "chains" else "errors", [] if tables else self.notes)
        tables += made.over_time([*self.changes, *self.shared_changes], self.series)
        return [Table("What the log shows", findings=self.findings), *tables]


def _by_edge(use: Usage) -> tuple[bool, float]:
    return (False, -use.edge.points) if use.edge else (True, -use.graded)


@dataclass(frozen=True)
class _LogTables:
    """Makes one log's tables, each of at most `limit` rows."""

    subject: Subject
    usage: Sequence[Usage]
    limit: int | None
    of_picks: bool  # so that use and standing rest on the same routes
    is_adjusted: bool

    @property
    def _rate(self) -> Term:
        return terms.ADJUSTED if self.is_adjusted else terms.RAW

    def standings(self, standings: Sequence[Standing], notes: Sequence[str]) -> Iterator[Table]:
        """Tools with no fair rate stand apart, so that their place says nothing."""
        usage, flat = {use.node: use for use in self.usage}, all(standing.tool for standing in standings)
        rated = [standing for standing in standings if standing.adjusted is not None]
        has_rivals = sum(1 for standing in rated if standing.tool) > 1
        for kind, is_group in [("tool", False), ("group", True)] if has_rivals else [("tool", False)]:
            part = [self._standing(kind, s, usage[s.node], flat) for s in rated if (s.tool is None) == is_group]
            title = f"{kind.title()}s, {'best first' if self.is_adjusted else 'by their logged rates'}"
            yield from self._table(title, part, [] if is_group else notes, chart=Dots([self._rate]), name=f"{kind}s")
        unrated = [(s, usage[s.node]) for s in standings if s.tool and s.adjusted is None]
        records = [
            self._standing("tool", s, use, flat) | {LIKE_FOR_LIKE: use.edge and use.edge.size, "why": s.reason}
            for s, use in sorted(unrated, key=lambda pair: _by_edge(pair[1]))
        ]
        yield from self._table("Not ranked", records, [] if any(s.tool for s in rated) else notes, name="not ranked")
        if has_rivals and not flat:
            yield from self._weights(standings)

    def _standing(self, kind: str, standing: Standing, use: Usage, flat: bool) -> dict[str, object]:
        rate, raw = Rate(standing.adjusted, standing.interval), Rate(standing.raw)
        spent = {
            "errors": Count(use.errors),
            "cost per pass": Money(use.cost_per_pass),
            "latency per pass": Seconds(use.latency_per_pass),
        }
        return {
            kind: self._label(use),
            "in group": standing.tool and standing.group,
            **({terms.ADJUSTED: rate, terms.RAW: raw} if self.is_adjusted else {terms.RAW: rate if rate.ends else raw}),
            "routes": Count(standing.graded if self.of_picks or standing.graded else None),
            WEIGHT: Quantity(standing.weight if flat else None),
            **(spent if self.of_picks else {}),
        }

    def _weights(self, standings: Sequence[Standing]) -> Iterator[Table]:
        """A row for each group: a tool's weight depends on how many share its group, so only siblings compare."""
        members: dict[str | None, list[tuple[float, str]]] = {None: []}
        for standing in sorted(standings, key=lambda standing: -(standing.weight or 0)):
            if standing.weight is not None:
                members.setdefault(standing.group, []).append((standing.weight, standing.tool or standing.node))
        records = [
            {"within": group or "the top level", WEIGHT: self._shares(weights)}
            for group, weights in members.items()
            if weights
        ]
        yield from self._table("BOHM's weights at each level", records, name="weights")

    def _shares(self, weights: Sequence[tuple[float, str]]) -> str:
        shown = weights[: self.limit and _SHOWN_SIBLINGS]
        more = f" and {len(weights) - len(shown):,} more" if len(shown) < len(weights) else ""
        return ", ".join(f"{name} {Quantity(weight)}" for weight, name in shown) + more

    def associations(self, notes: Sequence[str]) -> Iterator[Table]:
        compared = [use for use in sorted(self.usage, key=_by_edge) if use.graded and use.pass_rate_without is not None]
        for kind, is_group in ("tool", False), ("sub-agent", True):
            records = [
                {
                    kind: self._label(use),
                    LIKE_FOR_LIKE: use.edge and use.edge.size,
                    WITH: Rate(use.pass_rate),
                    WITHOUT: Rate(use.pass_rate_without),
                    "passed with it": Count(use.passes, of=use.graded),
                }
                for use in compared
                if (use.tool is None) == is_group
            ]
            chart = Dots([LIKE_FOR_LIKE]) if any(record[LIKE_FOR_LIKE] for record in records) else None
            title, said = f"With and without each {kind}", [] if is_group else notes
            yield from self._table(title, records, said, chart=chart, name=f"{kind} associations")

    def use(self, failures: str, notes: Sequence[str] = ()) -> Iterator[Table]:
        for kind, is_group in ("tool", False), ("group", True):
            records = [
                {
                    kind: self._label(use),
                    "routes": Count(use.routes),
                    "calls": Count(use.calls),
                    failures: Count(use.errors),
                    "cost": Money(use.cost),
                    "cost per pass": Money(use.cost_per_pass),
                    "latency per call": Seconds(use.latency),
                }
                for use in sorted(self.usage, key=lambda use: -use.calls)
                if (use.tool is None) == is_group
            ]
            title = f"Use of each {'sub-agent or group' if is_group else 'tool'}, most called first"
            yield from self._table(title, records, [] if is_group else notes, name=f"{kind} use")

    def over_time(self, changes: Sequence[Change], series: Sequence[RateSeries]) -> Iterator[Table]:
        records = [
            {
                "tool": change.tool or _ALL_ROUTES,
                "when": when(change),
                "at other times": Rate(change.before),
                "then": Rate(change.during),
                "routes": Count(change.routes),
            }
            for change in changes
        ]
        yield from self._table("Changes over time", records if self.limit is None or len(changes) > 3 else [])
        points = [
            [line.tool or _ALL_ROUTES, time, Points(shift), Count(routes)]
            for line in series
            if len(line.times) > 1
            for time, shift, routes in zip(line.times, line.points, line.routes, strict=True)
        ]
        if points:
            chart = Lines("time", AGAINST_USUAL, [(change.start, change.end) for change in changes])
            notes = ["Times are UTC, and changes are shaded."]
            yield Table("Pass rates over time", ["tool", "time", AGAINST_USUAL, "routes"], points, notes, chart=chart)

    def _label(self, use: Usage) -> Label:
        about = replace(self.subject, tools=(use.tool,)) if use.tool else None
        return Label(use.name, about=about, marks=() if use.routes else (replace(UNTRIED, meaning="never used"),))

    def _table(
        self, title: str, records: Sequence[Mapping[str, object]], notes: Sequence[str] = (), **rest: Any
    ) -> Iterator[Table]:
        if self.limit is not None and len(records) > self.limit:
            notes = [f"The first {self.limit} of {len(records):,} are shown; `--details` has all.", *notes]
        if records:
            yield Table.of(title, records[: self.limit], notes, **rest)
