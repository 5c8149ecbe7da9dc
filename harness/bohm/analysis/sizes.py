"""What difference between two drivers a study can detect, before it is run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import sqrt
from pathlib import Path
from statistics import fmean
from typing import Literal, NamedTuple

from bohm.analysis.statistics.paired import POWER, problems_needed, rounded_up
from bohm.present import counted
from bohm.store.access import reading_or_empty
from bohm.tables.sql import literal

USUAL_SIZES = (5, 10, 20)  # points

# A benchmark's only driver is set against each of its tools.
_PAIRS = """
WITH driven AS (
    SELECT benchmark, driver AS actor, same_as, score FROM routes_by_problem
    WHERE study = {study} AND kind = 'deployed' AND score NOTNULL
), tried AS (
    SELECT benchmark, 0 AS side, actor, same_as, score FROM driven
    UNION ALL
    SELECT benchmark, 1, tool, same_as, score FROM answers JOIN distinct_problems USING (study, benchmark, problem)
    SEMI JOIN (SELECT benchmark FROM driven GROUP BY ALL HAVING count(DISTINCT actor) = 1) USING (benchmark)
    WHERE study = {study} AND score NOTNULL
), means AS (
    SELECT benchmark, side, actor, same_as, avg(score) AS mean, var_samp(score) AS within, count(*) AS tries
    FROM tried GROUP BY ALL
)
SELECT benchmark, count(*), var_samp(a.mean - b.mean), avg(a.within + b.within), avg(1 / a.tries + 1 / b.tries) / 2,
       sum(pow(a.mean - b.mean, 2)), count(*) FILTER (abs(a.mean - b.mean) > 1e-12)
FROM means a JOIN means b USING (benchmark, same_as) WHERE a.side = 0 AND (b.side = 1 OR a.actor < b.actor)
GROUP BY benchmark, a.actor, b.side, b.actor HAVING count(*) > 1
"""


@dataclass(frozen=True)
class Detectable:
    """The least true difference in pass rate that `compare` shows with `power`, or None if there is none."""

    points: float | None  # on any one of the benchmarks
    by_benchmark: Mapping[str, float | None]
    overall_points: float | None
    problems_for: Mapping[str, int]  # by a difference in points: the problems that it needs in all
    power: float
    basis: Literal["stored results", "no stored results"]
    sentence: str


class _Scatter(NamedTuple):
    """Of one problem's difference between two drivers."""

    variance: float
    grain: float
    knows_repeats: bool = True


def detectable(benchmarks: Mapping[str, int], repeats: int, db: Path | None, study: str) -> Detectable:
    """`benchmarks` gives each one's number of problems.

    Where nothing is stored, drivers are taken to pass half of the problems, and independently. Half
    of that variance is taken to be the problem's own, which repeats do not remove.
    """
    stored = _stored(db, study, repeats) if db else {}
    assumed = _Scatter(0.25 + 0.25 / repeats, 1 / sqrt(repeats))
    scatters = {name: stored.get(name, assumed) for name, problems in benchmarks.items() if problems}
    sizes = [benchmarks[name] for name in scatters] or None
    variances, grains, known = zip(*scatters.values() or [assumed], strict=True)
    overall = _Scatter(fmean(variances, sizes), fmean(grains, sizes), all(known))
    each = {name: _least(benchmarks[name], scatter) for name, scatter in scatters.items()}
    worst = None if None in each.values() else max(filter(None, each.values()), default=None)
    in_all = _least(sum(benchmarks.values()), overall)
    needs = {str(size): rounded_up(problems_needed(size / 100, *overall[:2])) for size in USUAL_SIZES}
    missing = [name for name in scatters if name not in stored]
    sentence = " ".join([_reach(worst, in_all, len(each), needs), _basis(missing, len(each), repeats, overall)])
    basis: Literal["stored results", "no stored results"]
    basis = "stored results" if len(missing) < len(each) else "no stored results"
    return Detectable(worst, each, in_all, needs, POWER, basis, sentence)


def _stored(db: Path, study: str, repeats: int) -> dict[str, _Scatter]:
    with reading_or_empty(db) as connection:
        rows = connection.execute(_PAIRS.format(study=literal(study))).fetchall()
    pairs: dict[str, list[_Scatter]] = {}
    for benchmark, count, variance, within, share, squares, unequal in rows:
        grain = sqrt((squares + 1) / (unequal + 1))
        if within is not None:
            variance = max(variance - within * share, 0) + within / repeats
            grain = min(grain / sqrt(share * repeats), 1)
        # One imagined problem of the worst case keeps a few ties from promising too much.
        variance = (count * variance + grain**2 / 2) / (count + 1)
        pairs.setdefault(benchmark, []).append(_Scatter(variance, grain, within is not None))
    return {
        benchmark: _Scatter(fmean(s.variance for s in own), fmean(s.grain for s in own), own[0].knows_repeats)
        for benchmark, own in pairs.items()
    }


def _least(problems: int, scatter: _Scatter) -> float | None:
    sizes = (tenths / 10 for tenths in range(1, 1001))
    return next((size for size in sizes if problems_needed(size / 100, *scatter[:2]) <= problems), None)


def _reach(worst: float | None, in_all: float | None, benchmarks: int, needs: Mapping[str, int]) -> str:
    if in_all is None:
        reach = "This study is too small to show any difference in pass rate."
    else:
        reach = f"This study has an {POWER:.0%} chance to show a true difference of {in_all:.3g} points in pass rate"
        reach += f", or of {worst:.3g} within one benchmark." if benchmarks > 1 and worst else "."
    (size, count), *others = needs.items()
    rest = "".join(f", {size} points {count:,}" for size, count in others)
    return f"{reach} To show {size} points takes {counted(count, 'problem')}{rest}."


def _basis(missing: Sequence[str], benchmarks: int, repeats: int, overall: _Scatter) -> str:
    if len(missing) == benchmarks:
        return "With nothing stored yet, that assumes a disagreement on half of the problems; most need fewer."
    basis = "That is from stored results" + (f", and assumed for {', '.join(missing)}." if missing else ".")
    unknown = " They have no repeats yet, so what repeats will add is not counted."
    return basis + unknown if repeats > 1 and not overall.knows_repeats else basis
