"""From a trace database to findings."""

from contextlib import nullcontext
from pathlib import Path
from typing import Literal

from bohm.analysis.loading import load
from bohm.analysis.measures import Names, ReplaySettings
from bohm.analysis.results import Replay
from bohm.analysis.selection import plain
from bohm.analysis.window import Moment
from bohm.attribution.settings import ETA, check_rates, first_primes
from bohm.errors import BohmError, suggest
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
    from bohm.analysis.assembling import replay_traces  # here, as nothing else in this package needs Numba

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


def _check(eta: float, seeds: int | None, in_order: bool, signal: str) -> None:
    check_rates(eta)
    if seeds is not None:
        first_primes(seeds)
        if in_order:
            raise BohmError("A replay in logged order is made once and has no seeds. Ask for one or the other.")
    if signal not in ("grader", "verdict"):
        raise BohmError(f"There is no signal {signal!r}. {suggest(signal, ('grader', 'verdict'))}")
