"""All that a log shows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import orjson

from bohm.analysis.logs.facts import Change, RateSeries, Standing, Usage
from bohm.analysis.logs.tables import LogTables
from bohm.analysis.resampling import Interval
from bohm.present import Finding, Result, Subject, Table

_SHOWN_ROWS = 20


@dataclass(frozen=True, kw_only=True, repr=False)
class LogFindings(Result):
    """One cell of an imported log, or of the proxy's. Tools are keyed by name, the best first."""

    subject: Subject
    kind: Literal["picks", "chains", "agent"]  # a route is one pick, tries until one passes, or any calls
    findings: tuple[Finding, ...]  # the answer first
    notes: tuple[str, ...]  # what was adjusted for, and what was left out
    ranking: tuple[str, ...]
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
        made = LogTables(self.subject, self.uses, None if detailed else _SHOWN_ROWS, self.kind == "picks")
        tables = list(made.associations(self.notes) if self.kind == "agent" else made.standings(self.nodes, self.notes))
        if detailed or self.kind != "picks" or not tables:
            tables += made.use("fails" if self.kind == "chains" else "errors", [] if tables else self.notes)
        tables += made.over_time([*self.changes, *self.shared_changes], self.series)
        return [Table("What the log shows", findings=self.findings), *tables]

    def to_json(self) -> object:
        return orjson.loads(orjson.dumps(self, option=orjson.OPT_SERIALIZE_NUMPY))
