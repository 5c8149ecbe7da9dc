"""What a log shows, in sentences."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

import numpy as np

from bohm.analysis.logs.facts import Change, Edge, Usage
from bohm.analysis.logs.rates import difference
from bohm.analysis.logs.standardising import LEAST_EFFECTIVE, blend
from bohm.analysis.logs.standings import Contest
from bohm.analysis.statistics.paired import ALPHA
from bohm.analysis.stored.traces import Routes
from bohm.attribution.arrays import Floats
from bohm.present import Finding, Money, Points, Rate, Seconds, counted, listed

ADD_OUTCOMES = "Add them with `bohm import --outcomes FILE --db DB`, from a table of trace or session ids and `passed`."
SEND_FEEDBACK = "Send them to the proxy's `/v1/feedback`, with `route_id` and `passed`."
_MOST_NAMED = 3
_MOST_PAIRED = 200  # tools among which a reversal is looked for
_CHEAPER = 0.8
_BRIEF = timedelta(minutes=5)  # a shorter time is given to the second


def ranking(contest: Contest, task: str = "") -> Iterator[Finding]:
    """Who leads, allowing for the choice of the leader, and any reversal."""
    names, rates, ranked = contest.tree.tools, contest.tools.rates, contest.ranked
    if not len(ranked):
        advice = f"That takes {LEAST_EFFECTIVE} problems or more for a tool, with some of every kind."
        yield Finding(f"No tool can be rated fairly from this log. {advice}", "caution", kind="use")
        return
    best, rivals, is_fair = int(ranked[0]), ranked[1:], contest.is_adjusted
    name, rate = names[best], Rate(rates.mean[best], tuple(rates[[best]].bounds()[:, 0]))
    passes = f"{rate}{task}{' on a common mix of requests' if is_fair else ' of the requests that it got'}"
    if not len(rivals):
        alone = "" if len(names) == 1 else f" No other tool was tried widely enough to be rated.{_wait(contest)}"
        yield Finding(f"{name} passes {passes}.{alone}", kind="use", size=rate)
        return
    gaps, bounds = difference(rates[[best]], rates[rivals], ALPHA / max(len(ranked) / 2, 1))
    if close := [names[rival] for rival in rivals[bounds[0] <= 0]]:
        doubt = f"but the log cannot tell it from {listed(close)}"
        yield Finding(f"No tool is clearly best. {name} passes {passes}, {doubt}.", kind="use", size=rate)
    else:
        lead = Points(100 * gaps[0], tuple(100 * bounds[:, 0]))
        best_of = "is best" if is_fair else "passes most"
        among = "" if len(ranked) == len(names) else " of the tools that can be rated"
        sentence = f"{name} {best_of}{among}: it passes {passes}, {lead.in_words} over {names[rivals[0]]}."
        caveat = "" if is_fair else " It may only have got easier requests: no context or propensity was logged."
        yield Finding(sentence + caveat, "good" if is_fair else "caution", kind="use", size=lead)
    yield from _reversal(contest)


def _wait(contest: Contest) -> str:
    """How long until the next tool has enough routes."""
    sizes = np.where(contest.tools.effective < LEAST_EFFECTIVE, contest.tools.effective, 0)[:-1]
    if not sizes.any():
        return ""
    more = max(round(len(contest.traffic.tool) * (LEAST_EFFECTIVE / sizes.max() - 1)), 1)
    return f" At this pace {contest.tree.tools[sizes.argmax()]} needs about {counted(more, 'more route')} in the log."


def against_router(contest: Contest, cost: Floats | None, task: str = "") -> Iterator[Finding]:
    """What using the leader alone would do, allowing for its choice. `cost` is that of each route of the traffic."""
    if not len(contest.ranked) or not np.ptp(contest.traffic.tool):
        return
    traffic, name = contest.traffic, contest.tree.tools[contest.ranked[0]]
    shares = np.arange(len(contest.tools.effective)) == contest.ranked[0]
    alone = blend(traffic, contest.tools, shares.astype(np.float64))
    gain, (low, high) = alone.lead(ALPHA / len(contest.ranked))
    points, logged = Points(100 * gain, (100 * low, 100 * high)), f"the router's {Rate(traffic.pass_rate)}{task}"
    effect = f"every request to {name} would change {logged} by {points.in_words}"
    if cost is not None and not np.isnan(cost).any():
        own = Money(float(np.average(cost, weights=alone.weight)))
        effect += f", and a route would cost {own} against {Money(float(traffic.share @ cost))}"
    if not contest.is_adjusted:
        yield Finding(f"If the tools got alike requests, sending {effect}.", "caution", kind="router", size=points)
    elif low > 0:
        yield Finding(f"The router loses passes: sending {effect}.", "good", kind="switch", size=points)
    elif high < 0:
        yield Finding(f"Keep the router: sending {effect}.", "good", kind="keep", size=points)
    else:
        yield Finding(f"No one tool clearly passes more than the router: sending {effect}.", kind="router", size=points)


def _reversal(contest: Contest) -> Iterator[Finding]:
    """The plainest pair whose logged rates are in one order and whose fair rates are clearly in the other."""
    tools = contest.ranked[np.sort(np.argsort(-contest.tools.effective[contest.ranked])[:_MOST_PAIRED])]
    better, worse = (tools[side] for side in np.triu_indices(len(tools), 1))
    rates, raw, names = contest.tools.rates, contest.logged.mean, contest.tree.tools
    turned, alpha = raw[better] < raw[worse] - 1e-9, ALPHA / len(better)
    if not turned.any():
        return
    better, worse = better[turned], worse[turned]
    gaps, bounds = difference(rates[better], rates[worse], alpha)
    misleading = difference(contest.logged[worse], contest.logged[better], alpha)[1][0] > 0
    if not (notable := (bounds[0] > 0) | (misleading & (gaps > 0))).any():
        return
    pair = int(np.where(notable, bounds[0], -np.inf).argmax())
    first, second, points = better[pair], worse[pair], Points(100 * gaps[pair], tuple(100 * bounds[:, pair]))
    looks = f"{names[second]} looks better than {names[first]} ({Rate(raw[second])} against {Rate(raw[first])})"
    fair = f"{names[first]} passes {Rate(rates.mean[first])} and {names[second]} {Rate(rates.mean[second])}"
    doubt = "" if bounds[0, pair] > 0 else ", which the log cannot tell apart"
    more = f" So it is with {counted(int(notable.sum()) - 1, 'more pair')}." if notable.sum() > 1 else ""
    sentence = f"The order reverses: {looks}, but it got easier requests. On the same mix, {fair}{doubt}.{more}"
    yield Finding(sentence, "caution", kind="reversal", size=points)


def cheapest(contest: Contest, usage: Sequence[Usage]) -> Iterator[Finding]:
    costs = {use.tool: use.cost_per_pass for use in usage}
    priced = [(cost, name) for tool in contest.ranked if (cost := costs[name := contest.tree.tools[tool]]) is not None]
    if priced and min(priced)[0] < _CHEAPER * priced[0][0]:
        (least, name), (cost, leader) = min(priced), priced[0]
        sentence = f"{name} cost least per pass on the requests that it got: {Money(least)}, against {Money(cost)}"
        yield Finding(f"{sentence} for {leader}.", kind="cost", size=Money(least))


def adjustment(contest: Contest) -> str:
    traffic, contexts = contest.traffic, np.count_nonzero(contest.traffic.mix)
    known = [f"the {contexts:,} contexts"] if contexts > 1 else ["the context"] if contest.is_of_a_context else []
    known += ["the logged propensities"] if traffic.propensity is not None else []
    if not known:
        return (
            "No context or propensity tells these routes apart, so the rates are associations: a tool that got "
            "easier requests looks better. To allow for that, import a column as `context` or `propensity`."
        )
    rest = "If the router went by anything else, the rest is association."
    if traffic.propensity is not None:
        rest = "That is fair if each is the true chance of its pick; otherwise the rest is association."
    each = " --by-context names the best tool for each." if contexts > 1 else ""
    return f"Fair rates are adjusted for {' and '.join(known)}. {rest}{each}"


def overall(subject: str, rate: Rate, routes: int, problems: int) -> Finding:
    basis = counted(routes, "route") + (f" on {counted(problems, 'task')}" if problems < routes else "")
    return Finding(f"{subject} passes {rate} of {basis}.", kind="rate", size=rate)


def spending(routes: Routes) -> Iterator[Finding]:
    """Of whole routes, where the log has a figure."""
    parts = []
    for verb, kind, values in ("costs", Money, routes.cost), ("takes", Seconds, routes.latency):
        if (known := ~np.isnan(values)).any():
            graded = known & ~np.isnan(routes.score)
            passes = routes.score[graded].sum()
            per_pass = f" ({kind(values[graded].sum() / passes)} per pass)" if passes else ""
            basis = "" if known.all() else f", going by the {int(known.sum()):,} of {len(known):,} that say so"
            parts.append(f"{verb} {kind(values[known].mean())}{per_pass}{basis}")
    if parts:
        yield Finding(f"The mean route {' and '.join(parts)}.", kind="spending")


def rescues(first_try: float, in_all: float) -> Finding:
    gain = Points(100 * (in_all - first_try))
    return Finding(
        f"The first try passes {Rate(first_try)}; falling back adds {gain.in_words}.", kind="chain", size=gain
    )


def association(*, by_task: bool) -> str:
    caution = "the task decides which tools are needed. Several trials of each task would allow for that."
    if by_task:
        caution = "trials of the same task are compared, but an agent may call a tool because it is already lost."
    return f"These are associations, not causes: {caution} Intervals allow for the number of tools."


def associations(usage: Sequence[Usage], *, by_task: bool) -> Iterator[Finding]:
    within = "trials of the same task" if by_task else "comparable routes"
    edges = sorted(((use.edge, use) for use in usage if use.edge), key=lambda pair: pair[0].points)
    harmful = [(edge, use) for edge, use in edges if edge.real and edge.points < 0]
    helpful = [(edge, use) for edge, use in reversed(edges) if edge.real and edge.points > 0]
    for edge, use in harmful[:_MOST_NAMED] + helpful[:1]:
        bad = edge.points < 0
        sentence = f"{use.name} goes with {'failure' if bad else 'success'}: {_edge(edge, within)}."
        yield Finding(sentence, "bad" if bad else "good", kind="association", size=edge.size)
    if edges and not harmful:
        edge, use = min(edges, key=lambda pair: pair[0].points / (pair[0].interval[1] - pair[0].interval[0]))
        nearest = f" The nearest is {use.name}: {_edge(edge, within)}." if edge.points < 0 else ""
        yield Finding(f"No tool goes with failure by more than chance could explain.{nearest}", kind="association")


def _edge(edge: Edge, within: str) -> str:
    return f"{edge.size.in_words} where it is used, against {within} without it"


def errors(usage: Sequence[Usage], changes: Sequence[Change]) -> Iterator[Finding]:
    tools = [use for use in usage if use.tool]
    if total := sum(use.errors or 0 for use in tools):
        worst = max(tools, key=lambda use: use.errors or 0)
        own = f"{worst.errors:,} of its {counted(worst.calls, 'call')}"
        others = f", out of {total:,} errors in all" if total != worst.errors else ""
        yield Finding(f"{worst.name} has the most errors: {own} had one{others}.", "caution", kind="errors")
    for change in changes[:_MOST_NAMED]:
        rose = change.during < change.before
        moved = f"{'rose' if rose else 'fell'} from {Rate(1 - change.before)} to {Rate(1 - change.during)} of its calls"
        yield Finding(f"The errors of {change.tool} {moved} {when(change)}.", "bad" if rose else "plain", kind="errors")


def no_outcomes(routes: int, calls: int, is_proxys: bool) -> Finding:
    advice = SEND_FEEDBACK if is_proxys else ADD_OUTCOMES
    held = f"The log has {counted(routes, 'route')} and {counted(calls, 'tool call')}, but no outcomes"
    return Finding(f"{held}, so it cannot say what works. {advice}", "caution", kind="no outcomes")


def changes(found: Sequence[Change]) -> Iterator[Finding]:
    for change in found[:_MOST_NAMED]:
        fell = change.during < change.before
        moved = f"{'fell' if fell else 'rose'} from {Rate(change.before)} to {Rate(change.during)}"
        what = f"{moved} {when(change)} ({counted(change.routes, 'route')})"
        sentence = f"The logged pass rate of {change.tool} {what}."
        if change.tool is None:
            sentence = f"The pass rate {what}. No one tool accounts for it, so the requests may have changed."
        if change.ongoing:
            since = _moment(change.start, "T", "minutes" if change.end - change.start >= _BRIEF else "auto")
            sentence += f" To judge by that time alone, give `--since {since}`."
        size = Points(100 * (change.during - change.before))
        yield Finding(sentence, "bad" if fell else "plain", kind="change", size=size)


def when(change: Change) -> str:
    """By days, unless the change took only a part of its first or last."""
    start, end = change.start, change.end
    gap = max(8 * (end - start) / change.routes, timedelta(minutes=1))  # routes this far apart may be neighbours
    whole_days = (start - gap).date() < start.date() or start.time() == end.time()
    if change.ongoing:
        return f"since {start.date() if whole_days else f'{_moment(start)} UTC'}"
    if whole_days and ((end + gap).date() > end.date() or start.time() == end.time()):
        return f"on {start.date()}" if start.date() == end.date() else f"between {start.date()} and {end.date()}"
    if start.date() == end.date():
        clock = "%H:%M" if end - start >= _BRIEF else "%H:%M:%S"
        return f"on {start.date()}, between {start:{clock}} and {end:{clock}} UTC"
    return f"between {_moment(start)} and {_moment(end)} UTC"


def _moment(time: datetime, separator: str = " ", timespec: str = "minutes") -> str:
    return time.isoformat(separator, timespec)
