"""A study's decision, in words."""

from collections.abc import Iterator, Mapping, Sequence

from bohm.analysis.grouping import grouped
from bohm.analysis.measures import SMALL_LOSS, CellMeasures, DriverRecord, Outlay, Remedy
from bohm.analysis.showing.sentences import MANY_INVALID, best_tools, doubt_sentence, points, to_decide
from bohm.analysis.statistics.gaps import Gap
from bohm.present import Finding, Money, Rate, Subject, counted, listed

UNPAIRED = Finding("The drivers share no problem, so they cannot be ranked.", kind="unpaired")
_CHEAPER, _FAR_CHEAPER = 0.9, 0.5


def which_driver(
    leader: DriverRecord, nearest: DriverRecord, lead: Gap, outlay: Outlay, shared: tuple[int, float] | None
) -> Iterator[Finding]:
    """If either has other problems too, `shared` has the number behind the lead, and the leader's rate on them."""
    about, basis = Subject(leader.study, leader.driver), ""
    if shared:
        rates = f"{Rate(shared[1])} against {Rate(shared[1] - lead.points / 100)}"
        basis = f", on the {counted(shared[0], 'problem')} that both have ({rates})"
    if lead.is_gain:
        sentence = f"Use {leader.driver}: it passes {points(lead, ' more')} than the next driver, {nearest.driver}"
        yield Finding(f"{sentence}{basis}.", "good", kind="use", size=lead.size, about=about)
    else:
        sentence = f"The data cannot tell {leader.driver} from {nearest.driver}, at {lead.size.in_words}{basis}"
        yield Finding(f"{sentence}; {to_decide(lead, outlay)}.", kind="undecided", size=lead.size, about=about)
    if leader.cost is not None and nearest.cost is not None:
        (least, cheap), (most, _) = sorted([(leader.cost, leader.driver), (nearest.cost, nearest.driver)])
        if least < (_FAR_CHEAPER if lead.real else _CHEAPER) * most:
            yield Finding(f"{cheap} is the cheaper, at {Money(least)} a problem against {Money(most)}.", kind="cheaper")


def what_to_change(remedy: Remedy, cell: CellMeasures, driver: DriverRecord, cells: Sequence[CellMeasures]) -> Finding:
    """`remedy` is the driver's best, and is for `cell`."""
    gain, overall = remedy.gain, driver.routing.lost if driver.routing else None
    name, about = driver.driver, Subject(driver.study, driver.driver)
    if gain.is_gain:
        sentence = f"The change that gains most: on {cell.column}, {_remedy(remedy)}, for {points(gain, ' more')}."
        return Finding(sentence + _cost(remedy, cell), "bad", kind="change", size=gain.size, about=cell.subject)
    if overall and overall.is_gain:
        sentence = f"Always using {best_tools(cells)} would pass {points(overall, ' more')} than {name}."
        return Finding(sentence, "bad", kind="change", size=overall.size, about=about)
    if overall and overall.real:
        sentence = f"Keep the routing: {name} passes {points(overall, ' more')} than {best_tools(cells)}."
        return Finding(sentence, "good", kind="keep", size=overall.reversed, about=about)
    if gain.real:
        sentence = f"Keep the routing: on {cell.column}, {name} passes {points(gain, ' more')} than {remedy.menu[0]}."
        return Finding(sentence, "good", kind="keep", size=gain.reversed, about=cell.subject)
    if gain.points <= 0:
        lead = f"Keep the routing of {name}" if gain.points < 0 else f"The routing of {name} shows no gain"
        sentence = f"{lead}: no tool alone passed more. The nearest is {remedy.menu[0]} on {cell.column}"
        sentence += f", at {gain.size.in_words}"
        sentence += "." if gain.interval[1] < SMALL_LOSS else f"; {to_decide(gain, cell.outlay)}."
        return Finding(sentence + _cost(remedy, cell), kind="unbeaten", size=gain.size, about=cell.subject)
    sentence = (
        f"No change to {name} is shown to gain. The likeliest is to {_remedy(remedy)} on {cell.column}, at "
        f"{gain.size.in_words}; {to_decide(gain, cell.outlay)}."
    )
    return Finding(sentence, kind="undecided", size=gain.size, about=cell.subject)


def worst_cell(remedy: Remedy, cell: CellMeasures) -> Finding:
    gain = points(remedy.gain, " more")
    sentence = f"If you keep {remedy.driver}, mend it first on {cell.column}: {_remedy(remedy)}, for {gain}."
    return Finding(sentence, "bad", kind="worst", size=remedy.gain.size, about=cell.subject)


def _cost(remedy: Remedy, cell: CellMeasures) -> str:
    alone, now = cell.tools[remedy.menu[0]].spending.cost, cell.spending.cost
    if len(remedy.menu) > 1 or alone is None or now is None:
        return ""
    return f" {remedy.menu[0]} alone costs {Money(alone)} a problem, against {Money(now)} now."


def _remedy(remedy: Remedy) -> str:
    if len(remedy.menu) == 1:
        return f"always use {remedy.menu[0]} in place of {remedy.driver}'s pick"
    return f"offer {remedy.driver} only {', '.join(remedy.menu[:-1])} and {remedy.menu[-1]}"


def unfinished(unanswered: Mapping[str, int]) -> Finding:
    """Given the number of deployed routes to each tool that have no outcome."""
    tools = sorted(unanswered, key=lambda tool: -unanswered[tool])
    sentence = (
        f"Finish the run before you choose: {counted(sum(unanswered.values()), 'route')} to {listed(tools)} have no "
        "outcome yet, so the other problems are no fair sample. The view `failures` has any errors."
    )
    return Finding(sentence, "caution", kind="unfinished")


def doubts(cells: Sequence[CellMeasures], *, trained: bool) -> Iterator[Finding]:
    for doubt in dict.fromkeys(doubt for cell in cells for doubt in cell.model_doubts):
        if (doubt.doubt == "trained") == trained:
            yield Finding(doubt_sentence(doubt), "caution", kind=doubt.doubt)


def cautions(cells: Sequence[CellMeasures]) -> Iterator[Finding]:
    """What could overturn the decision."""
    invalid = {
        driver: sum(cell.habits.invalid for cell in own) / max(sum(cell.habits.asked for cell in own), 1)
        for driver, own in grouped(cells, lambda cell: cell.driver).items()
    }
    if often := [f"{driver} ({Rate(share)})" for driver, share in invalid.items() if share >= MANY_INVALID]:
        sentence = (
            f"Picks often name no tool on the menu, and count as fails: {listed(often)}. See the view `failures`."
        )
        yield Finding(sentence, "caution", kind="invalid picks")
    yield from doubts(cells, trained=False)
    if short := [cell for cell in cells if cell.problems < cell.planned and not cell.log]:
        done, planned = sum(cell.problems for cell in short), sum(cell.planned for cell in short)
        sentence = f"Incomplete: {counted(len(short), 'cell')}, computed on {done:,} of {planned:,} problems."
        yield Finding(sentence, "caution", kind="incomplete")
    if empty := [f"{cell.driver} on {cell.column}" for cell in cells if not cell.problems and not cell.log]:
        yield Finding(f"There is no complete problem yet for {listed(empty)}.", "caution", kind="incomplete")
