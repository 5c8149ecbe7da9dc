"""Time `bohm replay` and `bohm whatif` on simulated logs with times, contexts and propensities.

python benchmarks/speed_logs.py [ROUTES]
"""

import sys
import tempfile
from pathlib import Path

from timing import timed

SHAPES = (5, 10), (300, 10), (5, 5000)  # tools, contexts


def write(routes: int, tools: int, contexts: int) -> None:
    import numpy as np
    import pandas
    from made_up_logs import World, names

    import bohm

    random = np.random.default_rng(0)
    log = World.random(random, tools, contexts).routes(random, routes, propensities=True)
    columns = {"tool": np.array(names(tools))[log.tool], "context": log.context, "passed": log.score == 1}
    frame = pandas.DataFrame(columns | {"propensity": log.propensity, "time": log.time, "simulated": True})
    bohm.import_files(frame, "log.duckdb")


if __name__ == "__main__" and len(sys.argv) > 2:
    write(*map(int, sys.argv[1:]))
elif __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 1_000_000
    for shape in SHAPES:
        with tempfile.TemporaryDirectory() as folder:
            timed(folder, Path(__file__).resolve(), count, *shape)
            print(f"{count:,} simulated routes, {shape[0]} tools, {shape[1]:,} contexts")
            print("  replay", timed(folder, "-m", "bohm", "replay", "log.duckdb"))
            print("  whatif", timed(folder, "-m", "bohm", "whatif", "log.duckdb", "--uniform"), flush=True)
