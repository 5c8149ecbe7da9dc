"""Whether replay's verdicts tell a good, a random and a stuck driver apart, on real recorded outcomes.

    python benchmarks/verdicts.py livecodebench_v5.csv.gz [--studies 40] [--problems 100]

The matrix has the columns problem, model, passed and context. Each study draws five models, one from each fifth of the
ranking, and its own problems. The drivers are simulated. The good one takes the model that is best on the problems that
were not drawn nine times in ten, and the stuck one the worst. Each study goes through `bohm import` and `bohm replay`.
"""

import argparse
import sys
from collections import Counter, defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas
from made_up_cells import GROUPS, Driver, route_log

from bohm.analysis import Rating, Replay, replay
from bohm.ingest.importing import import_files
from bohm.ingest.outcomes import read_matrix
from bohm.present import Table, progress_bar


def study(pools: dict[str, np.ndarray], problems: int, random: np.random.Generator) -> Replay:
    logs = []
    for benchmark, passed in pools.items():
        models = random.permutation([random.choice(fifth) for fifth in np.array_split(passed.mean(0).argsort(), 5)])
        drawn, others = np.split(random.permutation(passed[:, models]), [problems])
        rank = others.mean(0).argsort().argsort()
        drivers = {"good": Driver(2.3 * rank), "random": Driver(np.zeros(5)), "stuck": Driver(-2.3 * rank)}
        logs += [route_log(name, benchmark, drawn, driver.picks(drawn, random)) for name, driver in drivers.items()]
    with TemporaryDirectory() as folder:
        import_files(pandas.concat(logs, ignore_index=True), db := Path(folder, "trace.duckdb"), hierarchy=GROUPS)
        return replay(db, progress=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("matrix", type=Path)
    parser.add_argument("--studies", type=int, default=40)
    parser.add_argument("--problems", type=int, default=100)
    options = parser.parse_args()
    matrix, random = read_matrix(options.matrix), np.random.default_rng(0)
    hard = matrix.passed[np.array(matrix.context) == "hard"]
    pools = {"all problems": matrix.passed, "hard, models under 50%": hard[:, hard.mean(0) < 0.5]}
    cells = defaultdict(list)
    with progress_bar() as bar:
        for _ in bar.track(range(options.studies), description="Studies"):
            for cell in study(pools, options.problems, random).cells:
                cells[cell.benchmark, cell.driver].append(cell)
    rows = [
        (
            *names,
            f"{np.mean([cell.pass_rate for cell in found]):.0%}",
            f"{np.mean([cell.routing.lost.points for cell in found]):.0f}",
            f"{np.mean([cell.tau for cell in found if cell.tau is not None]):+.2f}",
            *map(Counter(cell.routing.verdict for cell in found).__getitem__, Rating),
        )
        for names, found in sorted(cells.items())
    ]
    title = f"Verdicts in {options.studies} studies of {options.problems} problems: real outcomes, simulated drivers"
    Table(title, ("problems", "driver", "passes", "points lost", "mean τ", *Rating), rows).print(sys.stdout)


if __name__ == "__main__":
    main()
