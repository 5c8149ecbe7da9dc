"""What `bohm learn` found, in words, tables and data."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import orjson

from bohm.analysis.statistics.resampling import Interval
from bohm.policy.live import Policy
from bohm.policy.scoring import Performance
from bohm.present import SIMULATED, Dots, Finding, Result, Scatter, Table, Term, counted, listed
from bohm.present.values import Label, Money, Points, Rate

_COST = "cost per 1,000 problems"
_VS_BEST = Term("vs best tool", "points of pass rate gained (+) or lost (−) against the one tool that is best overall")
_SHARE = Term("share", "the problems that the policy sends to this tool")


@dataclass(frozen=True, repr=False, kw_only=True)
class Learnt(Result):
    """A policy, and how it did on problems that were held out from it."""

    policy: Policy
    problems: int
    allow: float | None
    best_tool: str
    single_tool: str | None  # the tool that it always picks, if routing was not shown to do better
    held_out: Performance  # of the policy
    routed: Performance  # of routing for the most passes, whether or not that was kept
    tools: Mapping[str, Performance]
    shares: Mapping[str, float]
    curve: Sequence[tuple[float, float]]  # the cost of a problem and the pass rate, at each trade-off
    is_estimated: bool  # not every tool had every problem
    simulated: bool
    notes: Sequence[str]

    @property
    def gain(self) -> float | None:
        """In points, over the best single tool."""
        return self.held_out.gain

    @property
    def gain_interval(self) -> Interval | None:
        return self.held_out.gain_interval

    @property
    def saved(self) -> float | None:
        """The share of the best single tool's cost."""
        return self.held_out.saved

    def to_json(self) -> Any:
        plain = ("single_tool", "best_tool", "allow", "problems", "is_estimated", "simulated", "notes", "routed")
        data = asdict(self.held_out) | {name: getattr(self, name) for name in plain}
        data["tools"] = {tool: asdict(own) | {"share": self.shares[tool]} for tool, own in self.tools.items()}
        data["curve"] = [{"cost": cost, "pass_rate": rate} for cost, rate in self.curve]
        return orjson.loads(orjson.dumps(data))

    def tables(self) -> list[Table]:
        marks = [SIMULATED] if self.simulated else []
        ranked = sorted(self.tools.items(), key=lambda pair: (pair[0] != self.best_tool, -(pair[1].pass_rate or 0)))
        rows = [_row(tool, own) | {_SHARE: Rate(self.shares[tool])} for tool, own in ranked]
        if self.single_tool is None:
            rows.insert(0, _row("the policy", self.held_out))
        notes = [f"On {counted(self.problems, 'problem')}, each routed by what was learnt from the others."]
        if self.is_estimated:
            notes.append("Not every tool had every problem, so each outcome is weighted by its chance of being there.")
        summary = Table.of(
            "The policy against single tools",
            rows,
            [*notes, *self._tradeoffs(), *self.notes],
            findings=[*self._findings(), *self._ties()],
            marks=marks,
            chart=Dots(["passes"]),
            name="policy",
        )
        if not self.curve:
            return [summary]
        points: list[list[object]] = [[Label("routing by text"), Money(1000 * x), Rate(y)] for x, y in self.curve]
        points += [[row["way"], row[_COST], row["passes"]] for row in rows]
        chart = Scatter(_COST, "passes", alone=True)
        curve = Table("Cost against quality", ["way", _COST, "passes"], points, marks=marks, chart=chart, name="curve")
        return [replace(summary, chart=None), curve]

    def figure(self) -> str:
        """As SVG: cost against quality, or where costs are not known, the pass rates."""
        return self.tables()[-1].to_svg() or ""

    def _findings(self) -> Iterator[Finding]:
        own, best = self.held_out, f"{self.best_tool}, the best single tool"
        gain = Points(own.gain, own.gain_interval)
        if self.single_tool == self.best_tool:
            yield Finding(f"Send everything to {best}. {self._why_not()}", kind="single")
            return
        advice = f"Send everything to {self.single_tool}" if self.single_tool else "Route by this policy"
        if self.allow is None:
            effect = f"gains {gain.in_words} on {best}" + ("" if own.saved is None else f", and {_saving(own)}")
        else:
            effect = f"{_saving(own)}, at {gain.in_words} against {best}"
        yield Finding(f"{advice}. It {effect}.", "good", kind="single" if self.single_tool else "routes", size=gain)

    def _ties(self) -> Iterator[Finding]:
        best = self.tools[self.best_tool]
        tied = {tool: own.saved or 0 for tool, own in self.tools.items() if own.pass_rate == best.pass_rate}
        if (saved := tied[tool := max(tied, key=tied.__getitem__)]) > 0 and tool != self.single_tool:
            sentence = f"{tool} alone passed as many as {self.best_tool}, for {Rate(saved)} less."
            yield Finding(f"{sentence} More problems would show whether that tie holds.", "caution", kind="tie")

    def _tradeoffs(self) -> Iterator[str]:
        best = self.tools[self.best_tool]
        if not (self.curve and best.cost and best.pass_rate):
            return
        costs, rates = np.array(self.curve).T
        shares = [share for share in (0.25, 0.5, 0.75) if costs[0] <= (1 - share) * best.cost <= costs[-1]]
        gains = 100 * (np.interp([(1 - share) * best.cost for share in shares], costs, rates) - best.pass_rate)
        if steps := [f"{Rate(share)} at {Points(gain)} points" for share, gain in zip(shares, gains, strict=True)]:
            yield f"On these problems, luck included, routing by text saved {listed(steps)}."

    def _why_not(self) -> str:
        if self.routed.gain_interval is None:
            return "The tools were too seldom tried on the problems that routing would send them, so it has no score."
        gain = Points(self.routed.gain, self.routed.gain_interval).in_words
        if self.allow is None:
            return f"Routing by text gave {gain}, which does not show a gain beyond luck."
        return f"Nothing cheaper was shown to stay within --allow {self.allow:g}. Routing by text gave {gain}."


def _saving(own: Performance) -> str:
    if own.saved is None or own.saved_interval is None:
        return "saves an unknown share of the cost"
    low, high = own.saved_interval
    if own.saved >= 0:
        return f"saves {Rate(own.saved, (low, high))} of the cost"
    return f"costs {Rate(-own.saved, (-high, -low))} more"


def _row(name: str, own: Performance) -> dict[str, object]:
    return {
        "way": Label(name),
        "passes": Rate(own.pass_rate, own.pass_rate_interval),
        _VS_BEST: Points(own.gain, own.gain_interval),
        _COST: Money(None if own.cost is None else 1000 * own.cost),
    }
