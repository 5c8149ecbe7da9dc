"""A study's decision, in words."""

from collections.abc import Iterator, Sequence

from bohm.analysis.gaps import Gap
from bohm.analysis.grouping import grouped
from bohm.analysis.measures import CellMeasures, DriverRecord, Outlay, Remedy
from bohm.analysis.showing.sentences import MANY_INVALID, best_tools, doubt_sentence, points, to_decide
from bohm.present import Finding, Money, Rate, Subject, counted, listed

UNPAIRED = Finding("The drivers share no problem, so they cannot be ranked.", kind="unpaired")
_CHEAPER, _FAR_CHEAPER = 0.9, 0.5


def which_driver(
    leader: DriverRecord, nearest: DriverRecord, lead: Gap, outlay: Outlay, shared: int | None
) -> Iterator[Finding]:
    """`shared` is the number of problems behind the lead, if either driver has others too."""
    about = Subject(leader.study, leader.driver)
    basis = "" if shared is None else f", on the {counted(shared, 'problem')} that both have"
    if lead.real and lead.points > 0:
        sentence = f"Use {leader.driver}: it passes {points(lead, ' more')} than the next driver, {nearest.driver}"
        yield Finding(f"{sentence}{basis}.", "good", kind="use", size=lead.size, about=about)
    else:
        sentence = f"The data cannot tell {leader.driver} from {nearest.driver}, at {lead.size} points{basis}"
        yield Finding(f"{sentence}; {to_decide(lead, outlay)}.", kind="undecided", size=lead.size, about=about)
    if leader.cost is not None and nearest.cost is not None:
        (least, cheap), (most, _) = sorted([(leader.cost, leader.driver), (nearest.cost, nearest.driver)])
        if least < (_FAR_CHEAPER if lead.real else _CHEAPER) * most:
            yield Finding(f"{cheap} is the cheaper, at {Money(least)} a problem against {Money(most)}.", kind="cheaper")


def what_to_change(
    remedy: Remedy, cell: CellMeasures, driver: DriverRecord, cells: Sequence[CellMeasures], among: int
) -> Iterator[Finding]:
    """`remedy` is the driver's best, and is for `cell`."""
    gain, overall = remedy.gain, driver.routing.lost if driver.routing else None
    if gain.real and gain.points > 0:
        sentence = f"The change that gains most: on {cell.column}, {_remedy(remedy)}, for {points(gain, ' more')}"
        yield Finding(f"{sentence}{_among(among)}.", "bad", kind="change", size=gain.size, about=cell.subject)
    elif overall and overall.real and overall.points > 0:
        sentence = f"Always using {best_tools(cells)} would pass {points(overall, ' more')} than {driver.driver}."
        yield Finding(sentence, "bad", kind="change", size=overall.size, about=Subject(driver.study, driver.driver))
    elif overall and overall.real:
        sentence = f"Keep the routing: {driver.driver} passes {points(overall, ' more')} than {best_tools(cells)}."
        yield Finding(sentence, "good", kind="keep", size=overall.reversed, about=Subject(driver.study, driver.driver))
    elif not gain.real:
        sentence = (
            f"No change is shown to gain. The likeliest: on {cell.column}, {_remedy(remedy)}, at {gain.size} points"
            f"{_among(among)}; {to_decide(gain, cell.outlay)}."
        )
        yield Finding(sentence, kind="undecided", size=gain.size, about=cell.subject)


def worst_cell(remedy: Remedy, cell: CellMeasures, among: int) -> Finding:
    sentence = f"Most is lost on {cell.column}: {_remedy(remedy)}, for {points(remedy.gain, ' more')}{_among(among)}."
    return Finding(sentence, "bad", kind="worst", size=remedy.gain.size, about=cell.subject)


def _remedy(remedy: Remedy) -> str:
    if len(remedy.menu) == 1:
        return f"always use {remedy.menu[0]} in place of {remedy.driver}'s pick"
    return f"offer {remedy.driver} only {', '.join(remedy.menu[:-1])} and {remedy.menu[-1]}"


def _among(cells: int) -> str:
    return f", allowing for the choice among {cells:,} cells" if cells > 1 else ""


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
