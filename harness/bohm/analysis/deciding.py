"""What to do about a study: which driver to use, and the one change that gains most."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from bohm.analysis.baselines import shares_of
from bohm.analysis.cells import Analysed
from bohm.analysis.gaps import Gap, contrast, pooled
from bohm.analysis.grouping import grouped
from bohm.analysis.measures import TRAINED, CellMeasures, Decision, DriverRecord, Remedy
from bohm.analysis.pairing import Pair, pair_outlay, pairs_of
from bohm.analysis.showing import advice


def decide(cells: Sequence[Analysed], drivers: Sequence[DriverRecord]) -> Decision:
    by_driver, records = grouped(cells, lambda part: part.cell.driver), {record.driver: record for record in drivers}
    trained = {part.cell.driver for part in cells if TRAINED in part.cell.marks}
    drivers = [record for record in drivers if record.driver not in trained]
    leader, leads = _standing(by_driver, drivers)
    findings = list(advice.doubts([part.cell for part in cells], trained=True))
    if leader is not None and leads:
        nearest = next((name for name, gap in leads.items() if not gap.is_gain), next(iter(leads)))
        pairs = list(_pairs(by_driver[leader], by_driver[nearest]).values())
        shared = sum(map(len, pairs))
        has_others = any(sum(part.cell.problems for part in by_driver[name]) > shared for name in (leader, nearest))
        findings += advice.which_driver(
            records[leader], records[nearest], leads[nearest], pair_outlay(pairs), shared if has_others else None
        )
    elif len(drivers) > 1 and leader is not None and not all(part.cell.log for part in cells):
        findings.append(advice.UNPAIRED)
    remedies = sorted(_remedies(cells), key=lambda pair: (not pair[0].gain.is_gain, -pair[0].gain.held_out))
    own = next((pair for pair in remedies if pair[0].driver == leader), None)
    if own is not None and leader is not None:
        findings.append(advice.what_to_change(*own, records[leader], [part.cell for part in by_driver[leader]]))
    if remedies and remedies[0] is not own and remedies[0][0].gain.is_gain:
        findings.append(advice.worst_cell(*remedies[0]))
    findings += advice.cautions([part.cell for part in cells])
    change, worst = (pair[0] if pair and pair[0].gain.is_gain else None for pair in (own, next(iter(remedies), None)))
    is_settled = all(gap.is_gain for gap in leads.values()) and (bool(leads) or len(drivers) == 1)
    return Decision(leader, leader if is_settled else None, leads, change, worst, tuple(findings))


def _standing(
    by_driver: Mapping[str, Sequence[Analysed]], drivers: Sequence[DriverRecord]
) -> tuple[str | None, dict[str, Gap]]:
    """To be called ahead, the leader must beat each of the others, so their number needs no further allowance."""
    rates = {record.driver: record.pass_rate for record in drivers if record.pass_rate is not None}
    if not rates:
        return None, {}

    def leads(leader: str) -> dict[str, Gap]:
        gaps = {name: gap for name in rates if name != leader and (gap := _lead(by_driver[leader], by_driver[name]))}
        return dict(sorted(gaps.items(), key=lambda item: item[1].points))

    leader = max(rates, key=lambda name: round(rates[name], 12))
    found = leads(leader)
    # One that has been given only easy problems so far can lead without being better on any.
    if found and found[nearest := next(iter(found))].points < 0:
        return nearest, leads(nearest)
    return leader, found


def _pairs(cells: Sequence[Analysed], others: Sequence[Analysed]) -> dict[str, Pair]:
    return pairs_of(
        *({part.cell.column: part.performance for part in own if part.cell.routes} for own in (cells, others))
    )


def _lead(cells: Sequence[Analysed], others: Sequence[Analysed]) -> Gap | None:
    """Each benchmark counts the same, as in a driver's pass rate."""
    if not (pairs := _pairs(cells, others)):
        return None
    benchmarks, sizes = {part.cell.column: part.cell.benchmark for part in cells}, list(map(len, pairs.values()))
    shares = shares_of([benchmarks[column] for column in pairs], sizes)
    differences = [pair.differences for pair in pairs.values()]
    if np.allclose(shares, np.array(sizes) / sum(sizes)):  # so does each problem, and the test is that of `compare`
        return contrast(np.concatenate(differences)).judged()
    return pooled([contrast(part) for part in differences], shares).judged()


def _has_choice(part: Analysed) -> bool:
    return part.baselines is not None and len(part.cell.tools) > 1


def _remedies(cells: Sequence[Analysed]) -> Iterator[tuple[Remedy, CellMeasures]]:
    among = sum(map(_has_choice, cells))
    for part in filter(_has_choice, cells):
        cell = part.cell
        if part.baselines:
            gain = part.baselines.lost.judged(among)
            yield Remedy(cell.driver, cell.benchmark, cell.context, cell.best_tools[:1], gain), cell
        if part.menus and 1 < len(menu := part.menus.judged.best) < len(cell.tools):
            yield Remedy(cell.driver, cell.benchmark, cell.context, menu, part.menus.gain.judged(among)), cell
