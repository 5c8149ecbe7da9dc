"""`bohm compare`: two drivers, or one driver in two studies, paired by problem."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bohm.analysis.measures import Disagreement, marks_for
from bohm.analysis.pairing import Pair, ProblemResults, pairs_of
from bohm.analysis.results import Comparison
from bohm.analysis.showing.sentences import doubt_sentence
from bohm.analysis.stored.evidence import Evidence, distinct
from bohm.analysis.stored.loading import load
from bohm.analysis.stored.selection import Moment, Names, Selection, StoredCell
from bohm.analysis.stored.traces import Trace
from bohm.errors import BohmError, suggest
from bohm.present import counted, listed
from bohm.store.access import reading
from bohm.tables.sql import Connection, literal

# In the order of a trace's problem numbers.
_PROBLEMS = """
SELECT same_as, md5(concat_ws(chr(0), p.context, nullif(p.statement, ''), CASE WHEN p.statement = '' THEN same_as END))
FROM (SELECT same_as, min(problem_key) AS problem_key FROM routes_by_problem WHERE config_id = {} AND {} GROUP BY ALL)
LEFT JOIN problem_log p USING (problem_key) GROUP BY ALL ORDER BY same_as
"""


class _Side(NamedTuple):
    study: str
    driver: str

    def __str__(self) -> str:
        return f"{self.study}/{self.driver}"


def compare(
    db: str | Path,
    a: str,
    b: str,
    study: str | None = None,
    *,
    benchmark: Names = None,
    since: Moment = None,
    until: Moment = None,
) -> Comparison:
    """A less B in points, cost and latency, on the problems where both have a deployed route with a known outcome.

    Each of `a` and `b` is a driver, `STUDY/DRIVER`, or a study. Two studies' problems are matched by their text, and
    a log's by their ids. A problem's repeats are averaged first. On plain passes, `p` is McNemar's exact test.
    """
    selection = Selection(study, benchmark=benchmark, since=since, until=until)
    with reading(db) as connection:
        sides = _sides(selection.cells(connection, db), a, b, db)
        traces = [load(connection, replace(selection, study=s.study, driver=s.driver)) for s in sides]
        by_text = sides[0].study != sides[1].study and all(t.origin == "study" for own in traces for t in own)
        shown = [{t.benchmark: _shown(connection, t, by_text, selection.window) for t in own} for own in traces]
    names = [side.driver if sides[0].study == sides[1].study else str(side) for side in sides]
    first, second = ({name: found for name, (found, _) in own.items()} for own in shown)
    if not (pairs := pairs_of(first, second)):
        raise BohmError(_unpaired(names, first, second))
    differing = [row for name, pair in pairs.items() for row in _disagreements(name, pair, shown[0][name][1])]
    doubts = dict.fromkeys(doubt for own in traces for trace in own for doubt in trace.model_doubts)
    notes = [*map(doubt_sentence, doubts), *_left_out(names, (first, second), pairs)]
    differing.sort(key=lambda row: -abs(row.a - row.b))
    return Comparison.of(names[0], names[1], pairs, differing, notes)


def _sides(cells: Sequence[StoredCell], a: str, b: str, db: str | Path) -> tuple[_Side, _Side]:
    """Where a name fits several cells, the two sides share their study or, for two studies, their driver."""
    known = sorted({_Side(cell.study, cell.driver) for cell in cells})
    found = [(x, y) for x in _named(known, a, db) for y in _named(known, b, db) if x != y]
    alike = [(x, y) for x, y in found if x.study == y.study or x.driver == y.driver]
    if not found:
        raise BohmError(f"{a!r} and {b!r} are the same driver of the same study. Name two that differ.")
    if len(found := alike or found) > 1:
        raise BohmError(
            f"{a!r} and {b!r} fit several drivers. Name each as STUDY/DRIVER: {' '.join(map(str, found[0]))}."
        )
    return found[0]


def _named(known: Sequence[_Side], name: str, db: str | Path) -> list[_Side]:
    for spell in (lambda side: side.driver), str, (lambda side: side.study):
        if found := [side for side in known if spell(side) == name]:
            return found
    names = dict.fromkeys([*(side.driver for side in known), *(side.study for side in known)])
    raise BohmError(f"{db} has no driver or study {name!r}. {suggest(name, map(str, known) if '/' in name else names)}")


def _shown(connection: Connection, trace: Trace, by_text: bool, window: str) -> tuple[ProblemResults, Sequence[str]]:
    """With the name of each problem."""
    routes = trace.routes
    evidence = Evidence(trace, distinct(routes.problem[routes.deployed & ~np.isnan(routes.score)]))
    columns = connection.execute(_PROBLEMS.format(literal(trace.config_id), window)).fetchnumpy().values()
    names, texts = (column[np.searchsorted(distinct(routes.problem), evidence.problems)] for column in columns)
    planned = len(distinct(routes.problem)) if trace.sample is None else sum(trace.sample.values())
    is_short = len(evidence.problems) < planned or evidence.lacks_repeats
    marks = marks_for(trace.simulated, is_short, bool(evidence.deployed.invalid.any()), trace.model_doubts)
    return ProblemResults.of(evidence, np.asarray(texts if by_text else names), marks), names.tolist()


def _disagreements(benchmark: str, pair: Pair, names: Sequence[str]) -> Iterator[Disagreement]:
    scores = pair.both("score")
    for place in sorted(np.flatnonzero(np.round(pair.differences, 12)), key=pair.in_a.__getitem__):
        yield Disagreement(benchmark, names[pair.in_a[place]], *scores[:, place].tolist())


def _left_out(
    names: Sequence[str], sides: Sequence[Mapping[str, ProblemResults]], pairs: Mapping[str, Pair]
) -> Iterator[str]:
    for name, side in zip(names, sides, strict=True):
        if alone := sum(len(own.keys) for own in side.values()) - sum(map(len, pairs.values())):
            yield f"Left out: {counted(alone, 'problem')} with an outcome for {name} only."


def _unpaired(names: Sequence[str], first: Mapping[str, ProblemResults], second: Mapping[str, ProblemResults]) -> str:
    for name, side in zip(names, (first, second), strict=True):
        if not any(len(own.keys) for own in side.values()):
            return f"{name} has no route with a known outcome here. Finish its run, or use `bohm import --outcomes`."
    if not first.keys() & second.keys():
        return (
            f"{names[0]} has {listed(list(first))}, and {names[1]} has {listed(list(second))}: no benchmark in common. "
            "Run both on one, or import both logs under the same --benchmark."
        )
    return (
        f"{names[0]} and {names[1]} share no problem, so they cannot be paired. Studies need the same sample, and logs "
        "a `problem` column with the same ids."
    )
