"""An agent's facts in sentences, the decision first.

Advice to drop several tools comes only from the smallest menu, which was judged as a whole.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from bohm.analysis.agents.facts import AS_WELL, AgentFacts, Removal, ShortMenu, Worth
from bohm.analysis.statistics.gaps import Gap
from bohm.attribution.agent_sampling import default_routes
from bohm.present import Count, Finding, Money, Points, Rate, counted, listed

_SHOWN_PAIRS = 5


def findings(facts: AgentFacts) -> tuple[Finding, ...]:
    if facts.over_alone is None:
        said = [_unmeasured(facts), *_unused(facts)]
    elif not any(node.ever_used or node.hurts for node in facts.nodes) and not facts.over_alone.real:
        said = [_idle(facts)]
    else:
        said = [*_advice(facts), _over_alone(facts, facts.over_alone), *_stand_ins(facts), *_unused(facts)]
    return tuple(replace(finding, about=finding.about or facts.subject) for finding in said)


def _advice(facts: AgentFacts) -> Iterator[Finding]:
    worst, menu = facts.most_harmful, facts.smallest_menu
    hurting = sorted((tool for tool in facts.tools.values() if tool.hurts), key=lambda tool: tool is not worst)
    harms = [_harm(facts, tool) for tool in hurting]
    if menu is None:
        yield Finding("One problem cannot show which tools earn their place. Run more.", "caution", kind="undecided")
    elif worst:
        yield from harms
        if menu.drop != (worst.name,):
            yield _menu(facts, menu)
    elif menu.drop and menu.does_as_well:
        yield from (_menu(facts, menu), *harms)
    else:
        yield from (*harms, _menu(facts, menu))


def _harm(facts: AgentFacts, tool: Worth) -> Finding:
    assert tool.dropped is not None
    gap, about, worst = tool.dropped.passes, replace(facts.subject, tools=(tool.name,)), facts.most_harmful
    unseen = "" if tool.ever_used else " It is never called: being on the menu is enough."
    if tool is worst:
        sentence = f"Drop {tool.name}: that gains {gap.size.in_words}{_savings(tool.dropped)}.{unseen}"
        return Finding(sentence, "bad", kind="drop", size=gap.size, about=about)
    if worst and tool.gains_if_dropped:
        sentence = f"{tool.name} hurts too: dropping it instead gains {gap.size.in_words}.{unseen}"
        return Finding(sentence, "bad", kind="hurts", size=gap.size, about=about)
    adds = points_added(tool)
    effect = f"{'loses' if gap.real else 'has no clear effect'}: {gap.size.in_words}.{_more(gap.more_problems)}"
    sentence = f"{tool.name} hurts on the average menu: {adds.in_words}.{unseen} Dropping it from the full one {effect}"
    return Finding(sentence, "caution", kind="hurts", size=adds, about=about)


def _menu(facts: AgentFacts, menu: ShortMenu) -> Finding:
    if menu.held_out is None:
        return Finding("Keep every tool: dropping any one of them lost on these problems.", "good", kind="keep")
    gap, dropped = menu.held_out.passes, _named(menu.drop)
    left = f"{len(menu.keep)} of {counted(len(facts.tools), 'tool')}" if menu.keep else "no tools"
    judged = f"judged on problems that did not choose it, the menu of {left}"
    if menu.does_as_well:
        outcome = f"gains {gap.size.in_words}" if gap.real else f"does as well, at {gap.size.in_words}"
        lead = f"In all, drop {dropped}" if facts.most_harmful else f"Drop {dropped}"
        return Finding(f"{lead}: {judged} {outcome}{_savings(menu.held_out)}.", "good", kind="menu", size=gap.size)
    rest = "Keep the other tools" if facts.most_harmful else "Keep the menu"
    if gap.real and gap.points < 0:
        sentence = f"{rest}: {dropped} seemed spare, but {judged} loses: {gap.size.in_words}."
        return Finding(sentence, "caution", kind="keep", size=gap.size)
    more = _more(menu.more_problems, f"show whether it loses under {AS_WELL}") or _more(gap.more_problems)
    sentence = f"{rest} for now: the agent may not need {dropped}, but {judged} is at {gap.size.in_words}.{more}"
    return Finding(sentence, "caution", kind="undecided", size=gap.size)


def _over_alone(facts: AgentFacts, gap: Gap) -> Finding:
    rates = f"With all its tools the agent {_verb(facts)} {Rate(facts.full)}, and with none {Rate(facts.alone)}"
    if not gap.real:
        sentence = f"{rates}: no clear difference, at {gap.size.in_words}.{_more(gap.more_problems)}"
        return Finding(sentence, "caution", kind="alone", size=gap.size)
    if gap.points < 0:
        return Finding(f"{rates}: together they hurt, at {gap.size.in_words}.", "bad", kind="alone", size=gap.size)
    best = facts.tools[(facts.ranking or ())[0]]
    is_clear = best.shapley_interval is not None and best.shapley_interval[0] > 0
    share = f" The largest share is from {best.name}: {points_added(best).in_words}." if is_clear else ""
    return Finding(f"{rates}: they add {gap.size.in_words}.{share}", kind="alone", size=gap.size)


def _stand_ins(facts: AgentFacts) -> Iterator[Finding]:
    for pair in facts.stand_ins[:_SHOWN_PAIRS]:
        size, about = pair.interaction.size, replace(facts.subject, tools=pair.tools)
        sentence = (
            f"{listed(pair.tools)} stand in for each other: what one adds changes by {size.in_words} when the other is "
            "there. Keep at least one."
        )
        yield Finding(sentence, kind="stand_in", size=size, about=about)


def _unused(facts: AgentFacts) -> Iterator[Finding]:
    if names := [name for name, tool in facts.tools.items() if not tool.ever_used]:
        where = "" if facts.over_alone is None else ", on any menu that was run"
        yield Finding(f"The agent never called {_named(names)}{where}.", kind="unused")


def _idle(facts: AgentFacts) -> Finding:
    sentence = (
        "The agent never called a tool, on any menu: `bohm check` shows whether its model can. "
        f"It {_verb(facts)} {Rate(facts.full)} with them all, and {Rate(facts.alone)} with none."
    )
    return Finding(sentence, "caution", kind="unused")


def _unmeasured(facts: AgentFacts) -> Finding:
    routes = default_routes(len(facts.tools))
    remedy = (
        f'only the full menu was run. Set coalitions = "sampled", which takes {routes} routes a problem'
        if facts.coalitions == "none"
        else "no problem has all its menus yet. Run the study again"
    )
    rate = f"With all its tools the agent {_verb(facts)} {Rate(facts.full)}."
    return Finding(f"{rate} What each adds is not known, as {remedy}.", "caution", kind="undecided")


def points_added(node: Worth) -> Points:
    span = node.shapley_interval
    return Points(node.shapley and 100 * node.shapley, span and (100 * span[0], 100 * span[1]))


def _verb(facts: AgentFacts) -> str:
    return "scores" if facts.scored else "passes"


def _savings(removal: Removal) -> str:
    """Only what is shown to change."""
    kinds = (removal.tokens_saved, Count, "tokens"), (removal.cost_saved, Money, "in cost")
    amounts: dict[str, list[str]] = {"saves": [], "spends another": []}
    for saving, kind, unit in kinds:
        if saving and saving.real:
            amounts["saves" if saving.amount > 0 else "spends another"].append(f"{kind(abs(saving.amount))} {unit}")
    return "".join(f", and {verb} {listed(parts)} a problem" for verb, parts in amounts.items() if parts)


def _more(problems: int | None, purpose: str = "decide") -> str:
    return f" About {counted(problems, 'more problem')} would {purpose}." if problems else ""


def _named(names: Sequence[str]) -> str:
    """Advice is of no use with names left out, so a short list is given whole. The table has the longer ones."""
    return f"{', '.join(names[:-1])} and {names[-1]}" if 1 < len(names) <= 8 else listed(names)
