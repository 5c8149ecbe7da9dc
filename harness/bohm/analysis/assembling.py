"""From the traces of cells to a whole replay."""

from collections.abc import Sequence

import numpy as np

from bohm.analysis.cells import Analysed, analyse
from bohm.analysis.credit import Replayer
from bohm.analysis.deciding import decide
from bohm.analysis.grouping import grouped
from bohm.analysis.measures import ReplaySettings
from bohm.analysis.results import Replay
from bohm.analysis.selection import chosen
from bohm.analysis.summary import driver_record, summarise
from bohm.analysis.traces import Trace
from bohm.errors import BohmError
from bohm.present import progress_bar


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


def _cells(traces: Sequence[Trace], wanted: set[Trace], settings: ReplaySettings, progress: bool) -> list[Analysed]:
    replayer, cells = Replayer(settings, len(wanted)), []
    with progress_bar(progress) as bar:
        task = bar.add_task("Replaying", total=len(wanted))
        for stratum in grouped(traces, lambda t: (t.study, t.benchmark, t.context)).values():
            if any(shown := [trace in wanted for trace in stratum]):
                for cell in analyse(stratum, shown, replayer):
                    cells.append(cell)
                    bar.advance(task)
    return sorted(cells, key=lambda part: (part.cell.study, part.cell.driver, part.cell.benchmark, part.cell.context))
