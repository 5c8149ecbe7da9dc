"""From a trace database to findings."""

from collections import Counter
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Literal

import numpy as np

from bohm.analysis.cells import Analysed, analyse
from bohm.analysis.credit import Replayer
from bohm.analysis.grouping import grouped
from bohm.analysis.loading import load
from bohm.analysis.outcome import Replay
from bohm.analysis.results import Settings
from bohm.analysis.summary import driver as driver_record
from bohm.analysis.summary import summarise
from bohm.analysis.traces import Trace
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
    driver: str | None = None,
    benchmark: str | None = None,
    context: str | None = None,
    by_context: bool = False,
    progress: bool = True,
    connection: Connection | None = None,
) -> Replay:
    """BOHM, Shapley values and a verdict for every cell of a study, or of all studies. Offline and repeatable.

    `hierarchy` (a file, nested data or a `Hierarchy`) replaces the stored one. Deployed routes are replayed in an
    order shuffled by each of the first `seeds` primes (about 2,000 by default), or once as logged if `in_order`.
    With `signal="verdict"` BOHM learns from the driver's read-back in place of the grader. `by_context` makes a cell
    of each context. `driver`, `benchmark` and `context` choose which cells to show, and change none of their numbers.
    `connection` is `db` already open, for a caller that goes on to query the same moment of a running study.
    """
    _check(eta, seeds, in_order, signal)
    tree = None if hierarchy is None else read_hierarchy(hierarchy)
    by_context = by_context or context is not None
    nested = tree and tree.to_nested()
    settings = Settings(study, driver, benchmark, context, by_context, nested, eta, seeds, in_order, signal)
    with nullcontext(connection) if connection else reading(db) as opened:
        traces = load(opened, db, study, tree)
    return replay_traces(traces, settings, progress)


def replay_traces(traces: Sequence[Trace], settings: Settings, progress: bool = False) -> Replay:
    if settings.by_context:
        traces = [part for trace in traces for part in trace.by_context()]
    _check_choice(traces, settings)
    comparisons = _comparisons(traces)
    cells = _cells(traces, settings, comparisons, progress)
    drivers = grouped(cells, lambda part: (part.cell.study, part.cell.driver))
    studies, contexts = grouped(cells, lambda part: part.cell.study), grouped(cells, lambda part: part.cell.context)
    summary = summarise(cells)
    return Replay(
        cells=tuple(part.cell for part in cells),
        drivers=tuple(driver_record(parts, comparisons[name]) for (name, _), parts in drivers.items()),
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


def _wanted(trace: Trace, settings: Settings) -> bool:
    return all(getattr(settings, name) in (None, getattr(trace, name)) for name in _FILTERS)


def _check_choice(traces: Sequence[Trace], settings: Settings) -> None:
    for name in _FILTERS:
        if (given := getattr(settings, name)) is not None:
            known = sorted({getattr(trace, name) for trace in traces})
            if not (traces := [trace for trace in traces if getattr(trace, name) == given]):
                raise BohmError(f"No cell has the {name} {given!r}. {suggest(given, known)}")
    if settings.signal == "verdict" and all(np.isnan(trace.routes.verdict).all() for trace in traces):
        raise BohmError("No route has the driver's verdict. Set `read_back = true` in the study, and run it again.")


def _comparisons(traces: Sequence[Trace]) -> Counter[str]:
    """How many cells, and drivers over several cells, each study judges. Showing fewer does not lower the bar."""
    drivers = Counter((trace.study, trace.driver) for trace in traces)
    return Counter([trace.study for trace in traces] + [study for (study, _), cells in drivers.items() if cells > 1])


def _cells(traces: Sequence[Trace], settings: Settings, comparisons: Counter[str], progress: bool) -> list[Analysed]:
    replayer, cells = Replayer(settings), []
    with progress_bar(progress) as bar:
        task = bar.add_task("Replaying", total=sum(_wanted(trace, settings) for trace in traces))
        for (study, *_), stratum in grouped(traces, lambda t: (t.study, t.benchmark, t.context)).items():
            if any(wanted := [_wanted(trace, settings) for trace in stratum]):
                for cell in analyse(stratum, wanted, replayer, comparisons[study]):
                    cells.append(cell)
                    bar.advance(task)
    return sorted(cells, key=lambda part: (part.cell.study, part.cell.driver, part.cell.benchmark, part.cell.context))
