"""What a study shows of one agent's tools, for people and for programs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

from bohm.analysis.agents import wording
from bohm.analysis.agents.facts import AgentFacts, Worth
from bohm.present import ESTIMATED, Count, Dots, Finding, Label, Mark, Money, Rate, Result, Table, Term, terms

ADDS = Term("adds", "points that it adds on the average menu (its Shapley value), shared fairly among the tools")
USED = Term("used", "how often the agent calls it when every tool is offered")
KEEP = Term("keep", 'by the smallest menu; "for now" means that the tool seems spare, which is not yet shown')
TOKENS_SAVED = Term("tokens saved", "for each problem, by dropping it")
COST_SAVED = Term("cost saved", "for each problem, by dropping it")
HURTS = Mark("hurts", "the agent is shown to do worse with it")
NEVER_CALLED = Mark("never called")
_CHART = Dots([ADDS, terms.IF_DROPPED])


@dataclass(frozen=True, kw_only=True, repr=False)
class AgentFindings(AgentFacts, Result):
    findings: tuple[Finding, ...]  # the decision first

    @classmethod
    def of(cls, facts: AgentFacts) -> Self:
        return cls(**vars(facts), findings=wording.findings(facts))

    @property
    def sentences(self) -> tuple[str, ...]:
        return tuple(finding.sentence for finding in self.findings)

    def tables(self, *, detailed: bool = False) -> Sequence[Table]:
        measured = self.over_alone is not None
        marks = [ESTIMATED] if measured and not self.exact else []
        rows = [self._row(node, detailed) for node in self._best_first()]
        notes, chart = (
            (["Each line drops that one tool or group, and keeps the rest."], _CHART) if measured else ([], None)
        )
        return [
            Table("Which tools earn their place", findings=self.findings, marks=marks),
            Table.of("Each tool", rows, notes, marks=marks, chart=chart, name="agent_tools"),
        ]

    def _row(self, node: Worth, detailed: bool) -> dict[str, object]:
        row: dict[str, object] = {"tool": self._label(node), USED: Rate(node.used)}
        if detailed or not node.dropped:
            row |= {"calls": node.calls, "errors": node.errors}
        if not node.dropped:
            return row
        row |= {ADDS: wording.points_added(node), terms.IF_DROPPED: node.dropped.passes.size}
        if tokens := node.dropped.tokens_saved:
            row[TOKENS_SAVED] = Count(tokens.amount, tokens.interval if detailed else None)
        if cost := node.dropped.cost_saved:
            row[COST_SAVED] = Money(cost.amount, cost.interval if detailed else None)
        return row | {KEEP: None if node.is_group else self._kept(node.name)}

    def _kept(self, tool: str) -> str:
        menu, worst = self.smallest_menu, self.most_harmful
        if menu is None or tool in menu.keep:
            return "yes"
        return "no" if menu.does_as_well or (worst and worst.name == tool) else "for now"

    def _label(self, node: Worth) -> Label:
        marks = tuple(mark for mark, applies in ((HURTS, node.hurts), (NEVER_CALLED, not node.ever_used)) if applies)
        about = self.subject if node.is_group else replace(self.subject, tools=(node.name,))
        return Label(node.label, depth=node.depth, marks=marks, about=about)

    def _best_first(self, start: int = 0, depth: int = 0) -> Iterator[Worth]:
        """The hierarchy from this node on, with the members of each group in order of what they add."""
        end = next((n for n in range(start, len(self.nodes)) if self.nodes[n].depth < depth), len(self.nodes))
        siblings = [n for n in range(start, end) if self.nodes[n].depth == depth]
        for n in sorted(siblings, key=lambda n: (-round(self.nodes[n].shapley or 0, 12), -self.nodes[n].used)):
            yield self.nodes[n]
            yield from self._best_first(n + 1, depth + 1)
