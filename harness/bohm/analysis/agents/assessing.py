"""Everything that a study's routes show of one agent's tools."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np

from bohm.analysis.agents.facts import AS_WELL, AgentFacts, Removal, Saving, ShortMenu, StandIns, Worth
from bohm.analysis.agents.findings import AgentFindings
from bohm.analysis.agents.games import game_of, group_values, menus_of_nodes
from bohm.analysis.agents.trimming import Trimmer, more_to_show_no_loss
from bohm.analysis.sampled.cases import masks_of
from bohm.analysis.statistics.gaps import Gap, contrast, each_gap
from bohm.analysis.statistics.resampling import Resamples, Values, interval
from bohm.analysis.stored.evidence import Evidence
from bohm.analysis.stored.trees import Tree
from bohm.attribution.agent_games import MenuGame, WholeGame
from bohm.attribution.arrays import Floats
from bohm.attribution.ranking import dense_ranks
from bohm.present import Subject


@dataclass(frozen=True)
class Assessment:
    findings: AgentFindings
    shapley: Values | None  # by tool
    groups: Mapping[str, Values]  # by path, with one column each


def assess(evidence: Evidence, resamples: Resamples) -> Assessment | None:
    """None unless the cell is an agent in a study, with a complete problem."""
    trace = evidence.trace
    if not (trace.is_agent and trace.origin == "study" and len(evidence.problems) and evidence.tools):
        return None
    evidence, game = game_of(evidence)
    found = AgentFacts(
        subject=Subject(trace.study, trace.driver, trace.benchmark, trace.context),
        coalitions=trace.coalitions,
        problems=len(evidence.problems),
        scored=bool((evidence.routes.score % 1).any()),
        full=float(evidence.scores.mean()),
        nodes=tuple(_usage(evidence)),
    )
    if game is None:
        return Assessment(AgentFindings.of(found), None, {})
    return _Assessor(game, trace.tree, resamples.only(evidence.problems)).add_to(found)


def _usage(evidence: Evidence) -> Iterator[Worth]:
    tree, deployed, masks = evidence.trace.tree, evidence.deployed, masks_of(evidence.trace.menus)
    steps = evidence.steps.where(np.isin(evidence.steps.route, deployed.route) & (evidence.steps.tool >= 0))
    called, hierarchy = np.uint64(1) << steps.tool.astype(np.uint64), tree.hierarchy
    logged = evidence.trace.steps.tool
    ever = sum(1 << tool for tool in np.unique(logged[logged >= 0]).tolist())
    for node, menu in enumerate(menus_of_nodes(tree)):
        is_group, is_its = node in hierarchy.children, called & np.uint64(menu) > 0
        name = hierarchy.keys[node] if is_group else tree.tools[menu.bit_length() - 1]
        # A sub-agent can be called and use none of its tools.
        by_need = masks[deployed.needed] & np.uint64(menu) > 0
        was_used = by_need if is_group else np.isin(deployed.route, steps.route[is_its])
        yield Worth(
            name=name,
            label=hierarchy.paths[node][-1],
            depth=int(hierarchy.depth[node]) - 1,
            is_group=is_group,
            used=float(evidence.per_problem(deployed, was_used.astype(np.float64)).mean()),
            calls=int(is_its.sum()),
            errors=int((steps.error[is_its] == 1).sum()),
            ever_used=bool(ever & menu or was_used.any()),
        )


@dataclass(frozen=True)
class _Assessor:
    game: MenuGame
    tree: Tree
    resamples: Resamples

    def add_to(self, found: AgentFacts) -> Assessment:
        game, tools = self.game, self.tree.tools
        estimates, by_problem = game.shapley()
        shapley = Values(estimates, self.resamples.means(by_problem))
        groups = {path: self.resamples.values(values) for path, values in group_values(game, self.tree)}
        nodes = tuple(self._valued(found.nodes, shapley, groups, each_gap(by_problem)))
        found = replace(
            found,
            exact=isinstance(game, WholeGame),
            full=float(self._full[:, 0].mean()),
            alone=float(game.at(0)[:, 0].mean()),
            over_alone=contrast((self._full - game.at(0))[:, 0]).judged(),
            ranking=tuple(tools[tool] for tool in np.argsort(-dense_ranks(estimates), kind="stable")),
            nodes=nodes,
            stand_ins=tuple(self._stand_ins(nodes)),
        )
        found = replace(found, smallest_menu=self._smallest_menu(found, by_problem))
        return Assessment(AgentFindings.of(found), shapley, groups)

    @cached_property
    def _full(self) -> Floats:
        return self.game.at((1 << self.game.players) - 1)

    def _valued(
        self, nodes: Sequence[Worth], shapley: Values, groups: Mapping[str, Values], tested: Sequence[Gap]
    ) -> Iterator[Worth]:
        full, menus = (1 << self.game.players) - 1, menus_of_nodes(self.tree)
        changes = [self.game.at(full ^ menu) - self._full for menu in menus]
        gaps = each_gap(np.column_stack([change[:, 0] for change in changes]))
        for node, menu, change, gap in zip(nodes, menus, changes, gaps, strict=True):
            values, column = (groups[node.name], 0) if node.is_group else (shapley, menu.bit_length() - 1)
            value = float(values.observed[column])
            span = interval(value, values.resampled[:, column], self.resamples.units)
            is_negative = not node.is_group and tested[column].real and span is not None and span[1] < 0
            hurts = is_negative or gap.is_gain
            yield replace(node, shapley=value, shapley_interval=span, hurts=hurts, dropped=self._removal(gap, change))

    def _removal(self, passes: Gap, change: Floats) -> Removal:
        def saving(saved: Floats) -> Saving | None:
            if not np.isfinite(saved).all():
                return None
            amount, resampled = float(saved.mean()) + 0.0, self.resamples.means(saved[:, None])[:, 0]
            return Saving(amount, interval(amount, resampled, self.resamples.units))

        return Removal(passes, saving(-change[:, 1]), saving(-change[:, 2]))

    def _stand_ins(self, nodes: Sequence[Worth]) -> Iterator[StandIns]:
        """A harmful tool also makes the others add less, by spoiling their work. That is not standing in."""
        if self.game.players < 2:
            return
        helpful = {node.name for node in nodes if not (node.is_group or node.hurts) and (node.shapley or 0) > 0}
        gaps = each_gap(np.hstack([self.game.interactions(player) for player in range(self.game.players - 1)]))
        pairs = zip(combinations(self.tree.tools, 2), gaps, strict=True)
        for pair, gap in sorted(pairs, key=lambda paired: paired[1].points):
            if gap.real and gap.points < 0 and helpful.issuperset(pair):
                yield StandIns(pair, gap)

    def _smallest_menu(self, found: AgentFacts, values: Floats) -> ShortMenu | None:
        if found.problems < 2:
            return None
        tools, partners = self.tree.tools, dict[int, int]()
        for pair in found.stand_ins:
            for one, other in pair.tools, pair.tools[::-1]:
                partners[tools.index(one)] = partners.get(tools.index(one), 0) | 1 << tools.index(other)
        trimmer = Trimmer(self.game, values, partners)
        worst = tools.index(found.most_harmful.name) if found.most_harmful else None
        menu = trimmer.chosen(np.ones(found.problems, np.bool_), worst)
        keep = tuple(name for tool, name in enumerate(tools) if menu >> tool & 1)
        if keep == tools:
            return ShortMenu(keep, (), None, True, None)
        outcomes = trimmer.held_out()
        change = outcomes - self._full
        gaps = [gap := contrast(change[:, 0]).judged()]
        if worst is not None:  # what dropping that tool gains must not hide a loss from dropping the others
            gaps.append(contrast((outcomes - self.game.at((1 << len(tools)) - 1 ^ 1 << worst))[:, 0]).judged())
        loses = any(one.real and one.points < 0 for one in gaps)
        as_well = not loses and gap.interval is not None and gap.interval[0] >= -AS_WELL
        more = None if as_well or loses else more_to_show_no_loss(change[:, 0])
        drop = tuple(name for name in tools if name not in keep)
        return ShortMenu(keep, drop, self._removal(gap, change), as_well, more)
