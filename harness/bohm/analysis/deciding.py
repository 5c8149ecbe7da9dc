"""What to do about a study: which driver to use, and the one change that gains most."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from bohm.analysis.cells import Analysed
from bohm.analysis.grouping import grouped
from bohm.analysis.measures import TRAINED, CellMeasures, Decision, DriverRecord, Remedy
from bohm.analysis.measuring.baselines import shares_of
from bohm.analysis.pairing import Pair, pair_outlay, pairs_of
from bohm.analysis.showing import advice
from bohm.analysis.statistics.gaps import Gap, contrast, pooled


def decide(cells: Sequence[Analysed], drivers: Sequence[DriverRecord]) -> Decision:
    if unanswered := sum((Counter(part.unanswered) for part in cells), Counter[str]()):
        warnings = advice.unfinished(unanswered), *advice.cautions([part.cell for part in cells])
        return Decision(None, None, {}, None, None, warnings)
    by_driver, records = grouped(cells, lambda part: part.cell.driver), {record.driver: record for record in drivers}
    trained = {part.cell.driver for part in cells if TRAINED in part.cell.marks}
    drivers = [record for record in drivers if record.driver not in trained]
    rated = [record for record in drivers if record.pass_rate is not None]
    sharing = _sharing_problems([part for record in rated for part in by_driver[record.driver] if part.cell.routes])
    leader, leads = _standing(by_driver, [record for record in rated if record.driver in sharing or len(rated) == 1])
    findings = list(advice.doubts([part.cell for part in cells], trained=True))
    if leader is not None and leads:
        nearest = next((name for name, gap in leads.items() if not gap.is_gain), next(iter(leads)))
        pairs, shares = _pairs(by_driver[leader], by_driver[nearest])
        shared = sum(map(len, pairs)), float(np.dot(shares, [pair.both("score")[0].mean() for pair in pairs]))
        has_others = any(sum(part.cell.problems for part in by_driver[name]) > shared[0] for name in (leader, nearest))
        findings += advice.which_driver(
            records[leader], records[nearest], leads[nearest], pair_outlay(pairs), shared if has_others else None
        )
    elif len(rated) > 1 and not all(part.cell.log for part in cells):
        findings.append(advice.UNPAIRED)
    remedies = sorted(_remedies(cells), key=lambda pair: _promise(pair[0].gain), reverse=True)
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
    if not (rates := {record.driver: record.pass_rate or 0 for record in drivers}):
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


def _sharing_problems(cells: Sequence[Analysed]) -> set[str]:
    """The drivers that have a problem in common with another."""
    sharing = set()
    for stratum in grouped(cells, lambda part: part.cell.column).values():
        drivers = np.bincount(np.concatenate([part.performance.keys for part in stratum]))
        sharing |= {part.cell.driver for part in stratum if (drivers[part.performance.keys] > 1).any()}
    return sharing


def _pairs(cells: Sequence[Analysed], others: Sequence[Analysed]) -> tuple[list[Pair], list[float]]:
    """With each one's share: every benchmark counts the same, as in a driver's pass rate."""
    pairs = pairs_of(*({p.cell.column: p.performance for p in own if p.cell.routes} for own in (cells, others)))
    benchmarks = {part.cell.column: part.cell.benchmark for part in cells}
    return list(pairs.values()), shares_of([benchmarks[name] for name in pairs], list(map(len, pairs.values())))


def _lead(cells: Sequence[Analysed], others: Sequence[Analysed]) -> Gap | None:
    pairs, shares = _pairs(cells, others)
    if not (sizes := list(map(len, pairs))):
        return None
    differences = [pair.differences for pair in pairs]
    if np.allclose(shares, np.array(sizes) / sum(sizes)):  # so does each problem, and the test is that of `compare`
        return contrast(np.concatenate(differences)).judged()
    return pooled([contrast(part) for part in differences], shares).judged()


def _promise(gain: Gap) -> tuple[bool, bool, float]:
    return gain.is_gain, gain.points > 0, gain.held_out


def _has_choice(part: Analysed) -> bool:
    return part.baselines is not None and len(part.cell.tools) > 1


def _remedies(cells: Sequence[Analysed]) -> Iterator[tuple[Remedy, CellMeasures]]:
    among = sum(map(_has_choice, cells))
    for part in filter(_has_choice, cells):
        cell = part.cell
        if part.baselines:
            gain = part.baselines.lost.judged(among)
            yield Remedy(cell.driver, cell.benchmark, cell.context, cell.best_tools[:1], gain), cell
        if (
            part.menus
            and part.menus.judged.gain.points > 0
            and 1 < len(menu := part.menus.judged.best) < len(cell.tools)
        ):
            yield Remedy(cell.driver, cell.benchmark, cell.context, menu, part.menus.gain.judged(among)), cell
