"""Time `bohm replay`, intervals included, as a whole command on simulated traces.

    python benchmarks/speed_replay.py [--db TRACE] [--only TEXT]

`--db` adds a trace of your own, such as that of `bohm demo --full`. The baseline is the script that a user would
otherwise write for the paper's 35 cells: Algorithm 1 in plain Python with the same 2,000 seeds, and nothing else. It is
timed on one cell.
"""

import argparse
import random
import shutil
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas
from made_up_cells import GROUPS, Driver, route_log
from timing import timed

from bohm.ingest.importing import import_files
from bohm.present import Table

RANDOM = np.random.default_rng(0)


def study(problems: int) -> pandas.DataFrame:
    drivers, logs = [Driver(RANDOM.normal(0, 1.5, 5), 1) for _ in range(5)], []
    for benchmark in range(7):
        outcomes = RANDOM.random((problems, 5)) < RANDOM.uniform(0.1, 0.9, 5)
        logs += [
            route_log(f"d{n}", f"b{benchmark}", outcomes, d.picks(outcomes, RANDOM)) for n, d in enumerate(drivers)
        ]
    log = pandas.concat(logs, ignore_index=True)
    return log.assign(
        verdict=pandas.Series(RANDOM.random(len(log)) < 0.6, dtype="boolean").where(log.kind == "deployed")
    )


def production(shares: np.ndarray, rows: int = 1_000_000) -> pandas.DataFrame:
    tools = RANDOM.choice(len(shares), rows, p=shares / shares.sum())
    passed = RANDOM.random(rows) < RANDOM.uniform(0.3, 0.9, len(shares))[tools]
    return pandas.DataFrame({"tool": np.char.add("tool ", tools.astype(str)), "passed": passed})


def store(make: Callable[[], pandas.DataFrame], db: Path, hierarchy: object) -> None:
    import_files(make(), db, hierarchy=hierarchy)


def plain_python_seconds() -> float:
    routes = [(random.randrange(2), random.randrange(2), random.random() < 0.6) for _ in range(100)]
    start = time.process_time()
    for seed in range(2000):
        root, groups = [1 / 2] * 2, [[1 / 3] * 3, [1 / 2] * 2]
        for group, tool, passed in random.Random(seed).sample(routes, len(routes)):
            for weights, chosen in (root, group), (groups[group], tool):
                own = weights[chosen]
                factor = 0.95 if passed else 1 + 0.05 * own / (1 - own)
                weights[:] = [weight * factor for weight in weights]
                weights[chosen] = 0.95 * own + 0.05 * passed
    return 35 * (time.process_time() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--db", type=Path)
    parser.add_argument("--only", default="", help="time the traces whose name holds this")
    options = parser.parse_args()
    traces = {
        "the paper's size: 35 cells, 112,000 routes": (partial(study, 100), GROUPS),
        "ten times the paper's size": (partial(study, 1000), GROUPS),
        "a million rows, 5 tools": (partial(production, np.arange(1.0, 6)), None),
        "a million rows, 99.9% on one of 5 tools": (partial(production, np.array([4000.0, 1, 1, 1, 1])), None),
        "a million rows, 5,000 tools": (partial(production, 1 / np.arange(1, 5001)), None),
    }
    rows = []
    with TemporaryDirectory() as folder:
        command = partial(timed, folder, "-m", "bohm", "replay")
        files = {options.db.name: shutil.copy(options.db, Path(folder, "own.duckdb"))} if options.db else {}
        for name, (make, hierarchy) in traces.items():
            if options.only in name:
                files[name] = Path(folder, f"{len(files)}.duckdb")
                with ProcessPoolExecutor(1) as elsewhere:  # a command's peak memory starts from this process's
                    elsewhere.submit(store, make, files[name], hierarchy).result()
        for name, file in files.items():
            # The quickest of three, since the first may wait for the compiler.
            rows.append((name, *min(command(str(file)) for _ in range(3))))
    rows.append(("baseline: BOHM alone in plain Python, the paper's size", None, f"{plain_python_seconds():.2f}", None))
    Table("bohm replay, on simulated data", ("trace", "seconds", "CPU seconds", "peak MB"), rows).print(sys.stdout)


if __name__ == "__main__":
    main()
