"""From a trace database to findings."""

from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Literal

import numpy as np

from bohm.analysis.cells import Analysed, analyse
from bohm.analysis.credit import Replayer
from bohm.analysis.grouping import grouped
from bohm.analysis.loading import load
from bohm.analysis.replay_result import Replay
from bohm.analysis.results import Names, Settings
from bohm.analysis.summary import driver as driver_record
from bohm.analysis.summary import summarise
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
    """BOHM, Shapley values and a verdict for every cell of a study, or of all studies. Offline and repeatable.

    `hierarchy` (a file, nested data or a `Hierarchy`) replaces the stored one. Deployed routes are replayed in an
    order shuffled by each of the first `seeds` primes (about 2,000 by default), or once as logged if `in_order`.
    With `signal="verdict"` BOHM learns from the driver's read-back in place of the grader. `by_context` makes a cell
    of each context. `driver`, `benchmark` and `context`, each a name or a list, choose which cells to show, and change
    none of their numbers. `since` and `until` keep only the routes of those dates or times, in UTC.
    `connection` is `db` already open, for a caller that goes on to query the same moment of a running study.
    """
    _check(eta, seeds, in_order, signal)
    tree = None if hierarchy is None else read_hierarchy(hierarchy)
    driver, benchmark, context = map(_plain, (driver, benchmark, context))
    by_context = by_context or context is not None
    nested = tree and tree.to_nested()
    window = (None if moment is None else str(moment) for moment in (since, until))
    settings = Settings(study, driver, benchmark, context, by_context, nested, eta, seeds, in_order, signal, *window)
    with nullcontext(connection) if connection else reading(db) as opened:
        traces = load(opened, db, study, tree, since=since, until=until, by_context=by_context)
    return replay_traces(traces, settings, progress)


def replay_traces(traces: Sequence[Trace], settings: Settings, progress: bool = False) -> Replay:
    _check_choice(traces, settings)
    cells = _cells(traces, settings, progress)
    drivers = grouped(cells, lambda part: (part.cell.study, part.cell.driver))
    studies, contexts = grouped(cells, lambda part: part.cell.study), grouped(cells, lambda part: part.cell.context)
    summary = summarise(cells)
    return Replay(
        cells=tuple(part.cell for part in cells),
        drivers=tuple(driver_record(parts) for parts in drivers.values()),
        summary=summary,
        studies={name: summarise(parts) if len(studies) > 1 else summary for name, parts in studies.items()},
        contexts={name: summarise(parts) for name, parts in contexts.items() if name is not None},
        settings=settings,
    )


def _check(eta: float, seeds: int | None, in_order: bool, signal: str) -> None:
    check_rates(eta)
    if seeds is not None:
        first_primes(seeds)
        if in_order:
            raise BohmError("A replay in logged order is made once and has no seeds. Ask for one or the other.")
    if signal not in ("grader", "verdict"):
        raise BohmError(f"There is no signal {signal!r}. {suggest(signal, ('grader', 'verdict'))}")


_FILTERS = ("driver", "benchmark", "context")


def _plain(names: Names) -> Names:
    """One name by itself, and None for none."""
    listed = _listed(names)
    return listed if len(listed) > 1 else next(iter(listed), None)


def _listed(names: Names) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(dict.fromkeys(names or ()))


def _wanted(trace: Trace, settings: Settings) -> bool:
    chosen = {name: _listed(getattr(settings, name)) for name in _FILTERS}
    return all(getattr(trace, name) in given for name, given in chosen.items() if given)


def _check_choice(traces: Sequence[Trace], settings: Settings) -> None:
    for name in _FILTERS:
        known, chosen = sorted({getattr(trace, name) for trace in traces}), _listed(getattr(settings, name))
        for given in chosen:
            if given not in known:
                raise BohmError(f"No cell has the {name} {given!r}. {suggest(str(given), known)}")
        traces = [trace for trace in traces if not chosen or getattr(trace, name) in chosen]
    if settings.signal == "verdict" and all(np.isnan(trace.routes.verdict).all() for trace in traces):
        raise BohmError("No route has the driver's verdict. Set `read_back = true` in the study, and run it again.")


def _cells(traces: Sequence[Trace], settings: Settings, progress: bool) -> list[Analysed]:
    replayer, cells = Replayer(settings), []
    with progress_bar(progress) as bar:
        task = bar.add_task("Replaying", total=sum(_wanted(trace, settings) for trace in traces))
        for stratum in grouped(traces, lambda t: (t.study, t.benchmark, t.context)).values():
            if any(wanted := [_wanted(trace, settings) for trace in stratum]):
                for cell in analyse(stratum, wanted, replayer):
                    cells.append(cell)
                    bar.advance(task)
    return sorted(cells, key=lambda part: (part.cell.study, part.cell.driver, part.cell.benchmark, part.cell.context))
