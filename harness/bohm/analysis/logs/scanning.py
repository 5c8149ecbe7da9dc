"""Searching a timeline for the run of outcomes that stands out most."""

from collections.abc import Iterator

import numpy as np

from bohm.analysis.evidence import distinct
from bohm.analysis.logs.timeline import DAY, Timeline
from bohm.attribution.arrays import Floats, Ints

LEAST_ROUTES = 10  # in a run, and outside it
_FOR_FALLS, _FOR_DAYS = 0.8, 0.4  # their shares of the risk of a false alarm
_MOST_TO_A_LOG = 1024  # a run is no shorter than this part of the log, unless it is a day
_SIMPLER = 4.0  # the log-likelihood that a round date is worth


def plainest_run(line: Timeline, risk: float) -> tuple[int, int] | None:
    """Its start and stop, if it is beyond chance."""
    run = _scan(line, risk) if len(line.time) >= 2 * LEAST_ROUTES else None
    return run and _fitted(line, *run)


def _scan(line: Timeline, risk: float) -> tuple[int, int] | None:
    """Each length of run gets a part of the risk, which its runs share."""
    families = {length: runs for length, *runs in _runs(line.time) if len(runs[0])}
    if not families:
        return None
    start, stop = np.concatenate(list(families.values()), axis=1)
    sizes, parts = [len(starts) for starts, _ in families.values()], np.full(len(families), 1 / len(families))
    if DAY in families and len(families) > 1:
        parts = np.where(np.array(list(families)) == DAY, _FOR_DAYS, (1 - _FOR_DAYS) / (len(families) - 1))
    chances, fall = line.chances(start, stop)
    beyond = chances < risk * np.repeat(parts / sizes, sizes) * np.where(fall, _FOR_FALLS, 1 - _FOR_FALLS)
    if not beyond.any():
        return None
    best = np.flatnonzero(beyond)[line.likelihood(start[beyond], stop[beyond]).argmax()]
    return int(start[best]), int(stop[best])


def _runs(time: Floats) -> Iterator[tuple[float, Ints, Ints]]:
    """Windows of a day, of its halves and of its doubles, a quarter of their length apart; and runs to the end."""
    count, span = len(time), time[-1] - time[0]
    lengths = DAY * np.exp2(np.arange(-16, 12))
    busy = 2 * (time[count * 3 // 4] - time[count // 4])  # the span, but for stray times
    shortest = max(busy, 1) / min(count / LEAST_ROUTES, _MOST_TO_A_LOG)
    for length in lengths[((lengths >= shortest) | (lengths == DAY)) & (lengths < span)].tolist():
        # No window spans a gap of four quarters, so a longer one may as well be that short.
        steps = np.minimum(np.diff(np.floor(time / (length / 4))), 4).astype(np.int64)
        quarter = np.append(4, steps).cumsum()
        until = np.bincount(quarter, minlength=quarter[-1] + 4).cumsum()  # the routes up to each quarter's end
        start, stop = until[:-4], until[4:]
        differs = np.append(True, np.diff(start + stop) > 0)
        yield length, *_testable(start[differs], stop[differs], count)
    starts = distinct(np.searchsorted(time, time[np.linspace(0, count - 1, 32).astype(np.int64)]))
    yield np.inf, *_testable(starts, np.full(len(starts), count), count)


def _testable(start: Ints, stop: Ints, count: int) -> tuple[Ints, Ints]:
    kept = (stop - start >= LEAST_ROUTES) & (stop - start <= count - LEAST_ROUTES)
    return start[kept], stop[kept]


def _fitted(line: Timeline, start: int, stop: int) -> tuple[int, int]:
    """Move each end to where it fits best. Midnight and the log's ends are simpler, so they need fit only nearly."""
    count = len(line.time)
    cuts = np.append(np.flatnonzero(np.diff(line.time, prepend=-np.inf)), count)
    simple = np.where(np.diff(line.time // DAY, prepend=-np.inf, append=np.inf) > 0, _SIMPLER, 0)
    for _ in range(2):
        starts, stops = _testable(cuts, np.full(len(cuts), stop), count)
        start = int(starts[(line.likelihood(starts, stops) + simple[starts]).argmax()])
        starts, stops = _testable(np.full(len(cuts), start), cuts, count)
        stop = int(stops[(line.likelihood(starts, stops) + simple[stops]).argmax()])
    # What came first is the usual, unless it was brief.
    if start == 0 and 4 * stop > count:
        return stop, count
    return (0, start) if stop == count and 4 * start < count else (start, stop)
