"""Cells and drivers in plain words. A gap is stated as a fact only if it is real."""

from collections.abc import Iterator, Sequence

from bohm.analysis.measures import CellMeasures, Outlay, Rating, ReplaySettings, Routing, Split
from bohm.analysis.statistics.gaps import Gap
from bohm.analysis.statistics.paired import rounded_up
from bohm.analysis.statistics.resampling import Interval
from bohm.analysis.stored.traces import ModelDoubt
from bohm.present import Money, Points, PValue, Rate, Signed, counted, listed

MANY_INVALID = 0.05


def points(gap: Gap, between: str = "") -> str:
    """The size of a gap, for words that give its direction, such as "30 points more (19 to 41)"."""
    size = gap.size if gap.points >= 0 else gap.reversed
    return f"{size.text} points{between} {size.aside}".replace("+", "").strip()


def to_decide(gap: Gap, outlay: Outlay) -> str:
    """Such as "about 240 more problems (cost 1.20) would show a gap of 8 points"."""
    more = gap.more_problems or 0
    if outlay.cost:
        price = f" (cost {Money(float(f'{more * outlay.cost:.2g}'))})"
    else:
        price = f" ({counted(rounded_up(more * outlay.calls), 'call')})" if outlay.calls else ""
    size = Points(gap.decidable).text.removeprefix("+")
    return f"about {counted(more, 'more problem')}{price} would show a gap of {size} points"


def cell_sentence(cell: CellMeasures) -> str:
    """Goes after the driver's name."""
    if not cell.logged_routes:
        return "has no deployed routes" if cell.problems else "has no complete problem yet"
    clauses = [*_invalid([cell]), _habit(cell)]
    if not cell.routes:
        return "; ".join([*clauses, "has no known outcome" if cell.log else "has no complete problem yet"])
    if cell.routing and cell.top_picks and len(cell.tools) > 1:
        clauses += _claims(cell.routing, f"always using {cell.best_tools[0]}", cell.outlay)
    else:
        basis = f" of the {cell.routes:,} counted" if cell.routes < cell.logged_routes else ""
        alone = "" if cell.alone is None else f", against {Rate(cell.alone)} with no tools"
        clauses[-1] += f" and passes {Rate(cell.pass_rate)}{basis}{alone}"
    if cell.problems < cell.planned:
        clauses.append(f"this result and its BOHM rest on {cell.problems:,} of {counted(cell.planned, 'problem')}")
    return "; ".join(clauses)


def _invalid(cells: Sequence[CellMeasures]) -> Iterator[str]:
    invalid, asked = sum(cell.habits.invalid for cell in cells), sum(cell.habits.asked for cell in cells)
    if invalid and invalid >= MANY_INVALID * asked:
        yield f"names no tool on the menu in {invalid:,} of {counted(asked, 'pick')}, which count as fails"


def _habit(cell: CellMeasures) -> str:
    if not cell.top_picks:
        return "uses no tool" if cell.is_agent else "makes no valid pick"
    tools = f"each of {listed(cell.top_picks)}" if len(cell.top_picks) > 1 else cell.top_picks[0]
    is_one_each = cell.logged_routes == cell.problems == cell.planned == cell.routes
    whole = "problems" if is_one_each else f"its {counted(cell.logged_routes, 'route')}"
    if cell.is_agent:
        return f"uses {tools} on {Rate(cell.top_share)} of {whole}"
    if any(_invalid([cell])):
        return f"sends {Rate(max(cell.picks.values()) / sum(cell.picks.values()))} of its valid picks to {tools}"
    return f"sends {Rate(cell.top_share)} of {whole} to {tools}"


def driver_sentence(
    cells: Sequence[CellMeasures], pass_rate: float | None, routing: Routing | None, outlay: Outlay
) -> str:
    claims = _claims(routing, f"always using {best_tools(cells)}", outlay) if routing else ()
    return "; ".join([*_invalid(cells), f"passes {Rate(pass_rate)}", *claims])


def best_tools(cells: Sequence[CellMeasures]) -> str:
    """Such as "big", or "each benchmark's best tool (big on sums and small on dates)"."""
    best = {cell.column: cell.best_tools[0] for cell in cells if cell.routing}
    if len(set(best.values())) == 1:
        return next(iter(best.values()))
    part = "benchmark" if cells[0].context is None else "context"
    return f"each {part}'s best tool ({listed([f'{tool} on {column}' for column, tool in best.items()])})"


def _claims(routing: Routing, best_tool: str, outlay: Outlay) -> Iterator[str]:
    lost, over_uniform = routing.lost, routing.over_uniform
    if lost.real:
        yield (
            f"beats {best_tool} by {points(lost)}"
            if lost.points < 0
            else f"{best_tool} would pass {points(lost, ' more')}"
        )
    if routing.verdict is Rating.HARMFUL:
        yield f"even a random pick would pass {points(over_uniform, ' more')}"
    elif not lost.real:
        if over_uniform.real:
            yield f"beats a random pick by {points(over_uniform)}"
        yield f"the data cannot tell it from {best_tool}, at {lost.reversed.in_words}"
        yield to_decide(lost, outlay)


def unearned_weight(cell: CellMeasures) -> str | None:
    """The caution for tools that were picked, and whose weight is left over all the same."""
    if not (cell.unearned and cell.learnt_from):
        return None
    records, facts = cell.learnt_from, []
    if unheard := [tool for tool in cell.unearned if not records[tool][1]]:
        facts.append(f"BOHM could count no pick of {listed(unheard)}")
    for tool in (tool for tool in cell.unearned if records[tool][1]):
        passes, picks = records[tool]
        better = [name for name, (more, of) in records.items() if more * picks > passes * of]
        doubt = f"though {listed(better)} passed more often when picked" if better else "on few picks"
        facts.append(f"BOHM favours {tool} ({passes:,.0f} of {picks:,} passed), {doubt}")
    return f"{'; '.join(facts)}. Such weight can be left over from the others' failures."


def other_findings(cell: CellMeasures) -> Iterator[str]:
    """What else the data shows, each to go after the driver's name."""
    if menus := cell.menus:
        tool, gap = max(menus.without.items(), key=lambda item: item[1].points)
        if menus.gain.real and len(menus.best) > 1:
            yield f"would pass {points(menus.gain, ' more')} with a menu of only {listed(menus.best)}"
        elif gap.is_gain:
            yield f"would pass {points(gap, ' more')} without {tool} on the menu"
    if (first := cell.habits.first_place) and first.real:
        yield f"{'favours' if first.points > 0 else 'shuns'} the menu's first entry, by {points(first, ' from chance')}"


def delta_sentence(split: Split, interval: Interval | None, real: bool) -> str:
    if split.delta is None:
        if not split.cells_top_is_best + split.cells_top_is_not_best:
            return (
                "Δ, the gain in τ where the top pick is best, is undefined: no cell has both a τ and a known best tool."
            )
        which = "every" if split.cells_top_is_best else "no"
        return f"Δ, the gain in τ where the top pick is best, is undefined: it is best in {which} cell that has a τ."
    finding = "τ is higher" if real else "the data does not show that τ is higher"
    shown = Signed(split.delta, interval)
    return f"Δ = {shown}, p = {PValue(split.p)}: {finding} where the top pick is the best tool."


def doubt_sentence(found: ModelDoubt) -> str:
    if found.doubt == "trained":
        seen = f"{counted(found.problems, 'problem')} of {found.names[0]}"
        return f"{found.actor} learnt from {seen}, so its results there are no reason to use it."
    if found.doubt == "changed":
        return f"{found.actor} was answered by {', then '.join(found.names)}, so its results mix those models."
    return f"{found.actor} asks for {found.model}, but the model that answered also answers for {listed(found.names)}."


def cell_notes(cell: CellMeasures, settings: ReplaySettings, has_subset_routes: bool) -> Iterator[str]:
    """What limits the cell's numbers."""
    yield from map(doubt_sentence, cell.model_doubts)
    if cell.problems < cell.planned:
        yield f"Incomplete: computed on {cell.problems:,} of {counted(cell.planned, 'problem')}."
    if cell.lacks_repeats:
        yield f"Incomplete: its problems have {cell.routes:,} of {cell.problems * cell.planned_repeats:,} repeats."
    if cell.copies:
        yield f"Problems with the same content count as one: the sample holds {counted(cell.copies, 'duplicate')}."
    if cell.routes and cell.routes < cell.logged_routes:
        yield f"Picks are counted over all {cell.logged_routes:,} deployed routes, and outcomes over {cell.routes:,}."
    if cell.shapley and cell.origin != "study" and cell.logged_routes - cell.unknown_routes > 2 * cell.routes:
        yield "Most problems lack subset routes. For BOHM over all, import only deployed routes as another --study."
    if 0 < cell.compared < cell.problems:
        yield f"The tools are compared on the {counted(cell.compared, 'problem')} where all of them were graded."
    if cell.unknown_routes:
        yield f"{counted(cell.unknown_routes, 'route')} of unknown outcome: left out, not counted as failed."
    if cell.left_out:
        yield f"{counted(len(cell.left_out), 'problem')} could not be graded, and never entered the sample."
    if cell.habits.invalid:
        yield f"{cell.habits.invalid:,} of {counted(cell.habits.asked, 'pick')} invalid: a fail, with no BOHM update."
    if cell.shapley_kind == "estimate" and not cell.sampling:
        yield "Shapley values are estimates from sampled menus. Their intervals include the sampling error."
    if cell.shapley_kind == "approximate":
        yield "Shapley values are approximate: skipped menus assume a valid pick, and some picks were invalid."
    if cell.shapley is None and cell.problems and has_subset_routes and cell.coalitions != "none":
        yield "No Shapley values: no problem has a known outcome for every menu."
    errors, spans = cell.bohm_seed_error or {}, cell.bohm_interval or {}
    if any(errors.get(tool, 0) > max(0.001, (high - low) / 4) for tool, (low, high) in spans.items()):
        yield "The seeds leave more noise in BOHM than the problems do, and its intervals omit that. Raise --seeds."
    if cell.bohm and not cell.seeds:
        yield "BOHM is one replay in logged order, so it has no interval over problems."
    if settings.signal == "verdict" and cell.problems:
        yield f"BOHM follows the driver's verdicts, on {cell.habits.read_back:,} of {counted(cell.routes, 'route')}."
