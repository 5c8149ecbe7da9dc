"""Numbers and findings in plain words. A gap is stated only if it is real."""

from collections.abc import Iterator, Sequence

from bohm.analysis.results import Cell, Gap, Interval, Routing, Settings, Summary


def percent(share: float | None) -> str | None:
    """Rounding never turns some into none, or most into all."""
    if share is None:
        return None
    return "<1%" if 0 < share < 0.005 else ">99%" if 0.995 <= share < 1 else f"{share:.0%}"


def signed(value: float | None) -> str | None:
    return None if value is None else f"{value:+z.2f}"


def span(interval: Interval | None, style: str = "+z.2f") -> str | None:
    return interval and f"{interval[0]:{style}} to {interval[1]:{style}}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Sequence[str]) -> str:
    """Such as "a, b and c", or "a, b, c and 4 more"."""
    *first, last = names if len(names) <= 4 else [*names[:3], f"{len(names) - 3:,} more"]
    return f"{', '.join(first)} and {last}" if first else last


def money(amount: float | None) -> str | None:
    """In the currency of the study's prices, which is not stored."""
    return None if amount is None else f"{amount:,.2f}" if amount >= 1 or not amount else f"{amount:.6f}"


def seconds(time: float | None) -> str | None:
    return None if time is None else f"{time:,.2f} s"


def points(gap: Gap, between: str = "") -> str:
    """The size of a gap, such as "30 points more (19 to 41)"."""
    style = "z.0f" if abs(gap.points) >= 3 else "z.1f"
    interval = gap.interval and (gap.interval if gap.points > 0 else (-gap.interval[1], -gap.interval[0]))
    return f"{abs(gap.points):{style}} points{between}" + (f" ({span(interval, style)})" if interval else "")


def cell_sentence(cell: Cell) -> str:
    """Goes after the driver's name."""
    if not cell.logged_routes:
        return "has no deployed routes" if cell.problems else "has no complete problem yet"
    if not cell.routes:
        return f"{_habit(cell)}, and has no complete problem yet"
    clauses = [_habit(cell)]
    if cell.routing and cell.top_picks and len(cell.tools) > 1:
        clauses += _claims(cell.routing, f"always using {min(cell.best_tools)}")
    elif cell.top_picks:
        basis = f" of the {cell.routes:,} counted" * (cell.routes < cell.logged_routes)
        clauses[0] += f" and passes {percent(cell.pass_rate)}{basis}"
        clauses += ["the tools were not all graded on the same problems"] * (len(cell.tools) > 1)
    if cell.problems < cell.planned:
        clauses.append(f"this result and its BOHM rest on {cell.problems:,} of {counted(cell.planned, 'problem')}")
    return "; ".join(clauses)


def _habit(cell: Cell) -> str:
    if not cell.top_picks:
        return "made no valid pick"
    is_one_each = cell.logged_routes == cell.problems == cell.planned == cell.routes
    whole = "problems" if is_one_each else f"its {counted(cell.logged_routes, 'deployed route')}"
    each = "each of " * (len(cell.top_picks) > 1)
    return f"sends {percent(cell.top_share)} of {whole} to {each}{listed(cell.top_picks)}"


def unearned_weight(cell: Cell) -> str | None:
    """The caution for tools that were picked, and whose weight is no sign of trust all the same."""
    if not (cell.unearned and cell.learnt_from):
        return None
    records = cell.learnt_from
    facts = []
    if unheard := [tool for tool in cell.unearned if not records[tool][1]]:
        facts.append(f"BOHM could count no pick of {listed(unheard)}")
    if leaders := [f"{t} ({records[t][0]:,} of {records[t][1]:,} passed)" for t in cell.unearned if records[t][1]]:
        facts.append(f"BOHM favours {listed(leaders)} on few picks or a worse record than another tool's")
    return f"{'; '.join(facts)}. Such weight can be left over from others' failures, and is no sign of trust."


def driver_sentence(routing: Routing | None, by_context: bool) -> str:
    if routing is None:
        return "cannot be judged until all its tools are graded on the same problems"
    best_tool = f"each {'context' if by_context else 'benchmark'}'s best tool"
    return "; ".join([f"passes {percent(routing.driver)}", *_claims(routing, best_tool)])


def _claims(routing: Routing, best_tool: str) -> Iterator[str]:
    lost, over_uniform = routing.lost, routing.over_uniform
    if lost.real and lost.points < 0:
        yield f"beats {best_tool} by {points(lost)}"
    elif lost.real:
        yield f"{best_tool} would pass {points(lost, ' more')}"
        if over_uniform.real and over_uniform.points < 0:
            yield f"even a uniform pick {points(over_uniform, ' more')}"
    elif not over_uniform.real:
        yield "the data cannot tell it from the best tool or a uniform pick"
    elif over_uniform.points < 0:
        yield f"a uniform pick would pass {points(over_uniform, ' more')}"
    else:
        yield f"beats a uniform pick by {points(over_uniform)}, and no tool is shown to do better"


def menu_finding(cell: Cell) -> str | None:
    """A shorter menu that would do better, unless that is just the best tool again."""
    if cell.menus is None:
        return None
    if cell.menus.gain.real and cell.menus.best not in [(tool,) for tool in cell.best_tools]:
        return f"would pass {points(cell.menus.gain, ' more')} with a menu of only {', '.join(cell.menus.best)}"
    tool, gap = max(cell.menus.without.items(), key=lambda item: item[1].points)
    return f"would pass {points(gap, ' more')} without {tool} on the menu" if gap.real and gap.points > 0 else None


def position_finding(cell: Cell) -> str | None:
    if not ((first := cell.habits.first_place) and first.real):
        return None
    return f"{'favours' if first.points > 0 else 'shuns'} the menu's first entry, by {points(first, ' from chance')}"


def other_findings(cell: Cell) -> list[str]:
    """What else the data supports, each to go after the driver's name."""
    return list(filter(None, (menu_finding(cell), position_finding(cell))))


def delta_sentence(summary: Summary) -> str:
    if summary.delta is None:
        if not summary.cells_top_is_best + summary.cells_top_is_not_best:
            return "Δ is undefined: no cell has both a τ and a known best tool."
        which = "every" if summary.cells_top_is_best else "no"
        return f"Δ is undefined: the top pick is the best tool in {which} cell that counts."
    interval = f"{span(summary.delta_interval)}; " if summary.delta_interval else ""
    finding = "τ is higher" if summary.real else "the data does not show that τ is higher"
    return (
        f"Δ = {signed(summary.delta)} ({interval}p = {summary.p:.2g}): {finding} where the top pick is the best tool."
    )


def notes(cell: Cell, settings: Settings, has_subset_routes: bool) -> Iterator[str]:
    """What limits the cell's numbers."""
    if cell.problems < cell.planned:
        yield f"Incomplete: computed on {cell.problems:,} of {counted(cell.planned, 'problem')}."
    if cell.routes and cell.routes < cell.logged_routes:
        yield f"Picks are counted over all {cell.logged_routes:,} deployed routes, and outcomes over {cell.routes:,}."
    if cell.shapley and cell.coalitions is None and cell.logged_routes - cell.unknown_routes > 2 * cell.routes:
        yield "Most problems lack subset routes. For BOHM over all, import only deployed routes as another --study."
    if 0 < cell.compared < cell.problems:
        yield f"The tools are compared on the {counted(cell.compared, 'problem')} where all of them were graded."
    if cell.unknown_routes:
        yield f"{counted(cell.unknown_routes, 'route')} of unknown outcome: left out, not counted as failed."
    if cell.left_out:
        yield f"{counted(len(cell.left_out), 'problem')} could not be graded, and never entered the sample."
    if cell.habits.invalid:
        yield f"{cell.habits.invalid:,} of {counted(cell.habits.asked, 'pick')} invalid: a fail, with no BOHM update."
    if cell.shapley_kind == "estimate":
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
