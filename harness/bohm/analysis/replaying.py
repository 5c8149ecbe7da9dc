"""From a trace database to findings."""

from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Literal

import numpy as np

from bohm.analysis.cells import Analysed, analyse
from bohm.analysis.credit import Replayer
from bohm.analysis.deciding import decide
from bohm.analysis.grouping import grouped
from bohm.analysis.loading import load
from bohm.analysis.measures import Names, ReplaySettings
from bohm.analysis.results import Replay
from bohm.analysis.selection import chosen, plain
from bohm.analysis.summary import driver_record, summarise
from bohm.analysis.traces import Trace
from bohm.analysis.window import Moment
from bohm.attribution.settings import ETA, check_rates, first_primes
from bohm.errors import BohmError, suggest
from bohm.present import progress_bar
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
    progress: bool = True,
    connection: Connection | None = None,
) -> Replay:
    """BOHM, Shapley values and what to change, for every cell of a study, or of all studies. Offline and repeatable.

    `hierarchy` (a file, nested data or a `Hierarchy`) replaces the stored one. Deployed routes are replayed in an
    order shuffled by each of the first `seeds` primes (about 2,000 by default), or once as logged if `in_order`.
    With `signal="verdict"` BOHM learns from the driver's read-back in place of the grader. `by_context` makes a cell
    of each context. `driver`, `benchmark` and `context`, each a name or a list, choose which cells to show, and change
    none of their numbers. `since` and `until` keep only the routes of those dates or times, in UTC.
    `connection` is `db` already open, for a caller that goes on to query the same moment of a running study.
    """
    _check(eta, seeds, in_order, signal)
    tree = None if hierarchy is None else read_hierarchy(hierarchy)
    driver, benchmark, context = map(plain, (driver, benchmark, context))
    by_context = by_context or context is not None
    nested = tree and tree.to_nested()
    window = (None if moment is None else str(moment) for moment in (since, until))
    settings = ReplaySettings(
        study, driver, benchmark, context, by_context, nested, eta, seeds, in_order, signal, *window
    )
    with nullcontext(connection) if connection else reading(db) as opened:
        traces = load(opened, db, study, tree, since=since, until=until, by_context=by_context)
    return replay_traces(traces, settings, progress)


def replay_traces(traces: Sequence[Trace], settings: ReplaySettings, progress: bool = False) -> Replay:
    wanted = chosen(traces, driver=settings.driver, benchmark=settings.benchmark, context=settings.context)
    if settings.signal == "verdict" and all(np.isnan(trace.routes.verdict).all() for trace in wanted):
        raise BohmError("No route has the driver's verdict. Set `read_back = true` in the study, and run it again.")
    cells = _cells(traces, set(wanted), settings, progress)
    drivers = grouped(cells, lambda part: (part.cell.study, part.cell.driver))
    studies, contexts = grouped(cells, lambda part: part.cell.study), grouped(cells, lambda part: part.cell.context)
    summary = summarise(cells)
    records = tuple(driver_record(parts) for parts in drivers.values())
    return Replay(
        decisions={name: decide(parts, [r for r in records if r.study == name]) for name, parts in studies.items()},
        cells=tuple(part.cell for part in cells),
        drivers=records,
        summary=summary,
        studies={name: summarise(parts) if len(studies) > 1 else summary for name, parts in studies.items()},
        contexts={name: summarise(parts) for name, parts in contexts.items() if name is not None},
        settings=settings,
        _performances=tuple(part.performance for part in cells),
    )


def _check(eta: float, seeds: int | None, in_order: bool, signal: str) -> None:
    check_rates(eta)
    if seeds is not None:
        first_primes(seeds)
        if in_order:
            raise BohmError("A replay in logged order is made once and has no seeds. Ask for one or the other.")
    if signal not in ("grader", "verdict"):
        raise BohmError(f"There is no signal {signal!r}. {suggest(signal, ('grader', 'verdict'))}")


def _cells(traces: Sequence[Trace], wanted: set[Trace], settings: ReplaySettings, progress: bool) -> list[Analysed]:
    replayer, cells = Replayer(settings), []
    with progress_bar(progress) as bar:
        task = bar.add_task("Replaying", total=len(wanted))
        for stratum in grouped(traces, lambda t: (t.study, t.benchmark, t.context)).values():
            if any(shown := [trace in wanted for trace in stratum]):
                for cell in analyse(stratum, shown, replayer):
                    cells.append(cell)
                    bar.advance(task)
    return sorted(cells, key=lambda part: (part.cell.study, part.cell.driver, part.cell.benchmark, part.cell.context))
