"""From a trace database to findings."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Literal

from bohm.analysis.cells import Analysed, analyse
from bohm.analysis.deciding import decide
from bohm.analysis.grouping import grouped
from bohm.analysis.measures import ReplaySettings
from bohm.analysis.measuring.credit import Replayer
from bohm.analysis.results import Replay
from bohm.analysis.stored.loading import in_batches
from bohm.analysis.stored.selection import Moment, Names, plain
from bohm.analysis.stored.traces import Trace
from bohm.analysis.summary import driver_record, summarise
from bohm.attribution.settings import ETA, check_rates, first_primes
from bohm.errors import BohmError, suggest
from bohm.present import tracked
from bohm.store.access import reading
from bohm.tables import read_hierarchy
from bohm.tables.sql import Connection


def replay(
    db: str | Path,
    study: str | None = None,
    *,
    hierarchy: object = None,
    eta: float = ETA,
    seeds: int | None = None,
    in_order: bool = False,
    signal: Literal["grader", "verdict"] = "grader",
    driver: Names = None,
    benchmark: Names = None,
    context: Names = None,
    since: Moment = None,
    until: Moment = None,
    by_context: bool = False,
    checks: bool = True,
    progress: bool = True,
    connection: Connection | None = None,
) -> Replay:
    """BOHM, Shapley values and what to change, for every cell of a study, or of all studies. Offline and repeatable.

    `hierarchy` (a file, nested data or a `Hierarchy`) replaces the stored one. Deployed routes are replayed in an
    order shuffled by each of the first `seeds` primes (about 2,000 by default), or once as logged if `in_order`.
    With `signal="verdict"` BOHM learns from the driver's read-back in place of the grader. `by_context` makes a cell
    of each context. `driver`, `benchmark` and `context`, each a name or a list, choose which cells to show, and change
    none of their numbers. `since` and `until` keep only the routes of those dates or times, in UTC.
    Without `checks`, several cells are not also replayed with no groups and by their verdicts, which is quicker.
    `connection` is `db` already open, for a caller that goes on to query the same moment of a running study.
    """
    _check(eta, seeds, in_order, signal)
    tree = None if hierarchy is None else read_hierarchy(hierarchy)
    driver, benchmark, context = map(plain, (driver, benchmark, context))
    since, until = (None if moment is None else str(moment) for moment in (since, until))
    selected = study, driver, benchmark, context, by_context or context is not None, since, until
    settings = ReplaySettings(*selected, tree and tree.to_nested(), eta, seeds, in_order, signal)
    with ExitStack() as stack:
        connection = connection or stack.enter_context(reading(db))
        cells = len(settings.cells(connection, db))
        # The drivers of a benchmark share its resamples, so all are read, whichever are shown.
        batches = in_batches(connection, replace(settings, driver=None), tree, when_read=stack.close)
        return replay_traces(batches, settings, cells, checks or cells == 1, progress)


def replay_traces(
    batches: Iterable[Sequence[Trace]],
    settings: ReplaySettings,
    cells: int = 1,
    checks: bool = True,
    progress: bool = False,
) -> Replay:
    """A batch holds whole benchmarks. About so many `cells` are wanted of them."""
    each = _analysed(batches, Replayer(settings, cells, checks))
    parts = sorted(
        tracked(each, "Replaying", None if settings.by_context else cells, show=progress),
        key=lambda part: (part.cell.study, part.cell.driver, part.cell.benchmark, part.cell.context),
    )
    if not parts:
        raise BohmError("That driver has no route in that context or time. Ask for less at once.")
    if settings.signal == "verdict" and not any(part.cell.habits.read_back for part in parts):
        raise BohmError("No route has the driver's verdict. Set `read_back = true` in the study, and run it again.")
    drivers = grouped(parts, lambda part: (part.cell.study, part.cell.driver))
    studies, contexts = grouped(parts, lambda part: part.cell.study), grouped(parts, lambda part: part.cell.context)
    summary, records = summarise(parts), tuple(map(driver_record, drivers.values()))
    return Replay(
        decisions={name: decide(own, [r for r in records if r.study == name]) for name, own in studies.items()},
        cells=tuple(part.cell for part in parts),
        drivers=records,
        summary=summary,
        studies={name: summarise(own) if len(studies) > 1 else summary for name, own in studies.items()},
        contexts={name: summarise(own) for name, own in contexts.items() if name is not None},
        settings=settings,
        _performances=tuple(part.performance for part in parts),
    )


def _analysed(batches: Iterable[Sequence[Trace]], replayer: Replayer) -> Iterator[Analysed]:
    def of_batch(batch: Sequence[Trace]) -> Iterator[Analysed]:
        for stratum in grouped(batch, lambda trace: (trace.study, trace.benchmark, trace.context)).values():
            yield from analyse(stratum, replayer)

    return chain.from_iterable(map(of_batch, batches))  # which keeps no batch while the next is read


def _check(eta: float, seeds: int | None, in_order: bool, signal: str) -> None:
    check_rates(eta)
    if seeds is not None:
        first_primes(seeds)
        if in_order:
            raise BohmError("A replay in logged order is made once and has no seeds. Ask for one or the other.")
    if signal not in ("grader", "verdict"):
        raise BohmError(f"There is no signal {signal!r}. {suggest(signal, ('grader', 'verdict'))}")
