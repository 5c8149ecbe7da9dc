"""Race two or three commands on one database, new or existing, and count the rows that are lost.

python benchmarks/races.py [--trials 200]

Each command is a process of its own, forked from one that has done the imports, so that they collide closely.
"""

import multiprocessing
import os
import random
import shutil
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from timing import options

import bohm

ROUTES = 4 * 4  # of the study: four problems, each with a deployed route and three menus
PRELOADED = [
    "bohm.cli",
    "bohm.study.running",
    "bohm.ingest.importing",
    "bohm.analysis",
    "pandas",
]
STUDY = """
drivers.first.function = "tools.py:first"
tools = { a.function = "tools.py:answer", b.function = "tools.py:answer" }
benchmarks.sums = { kind = "custom", path = "sums.csv" }
"""


def command(arguments, delay, errors):
    from bohm.cli import main

    time.sleep(delay)
    with open(os.devnull, "w") as sys.stdout, errors.open("w") as sys.stderr:  # noqa: PTH123
        sys.argv = ["bohm", *map(str, arguments)]
        try:
            main()
        except SystemExit as end:
            print(end.code or "", file=sys.stderr, flush=True)
            os._exit(int(bool(end.code)))


def prepare(folder):
    (folder / "tools.py").write_text("def first(problem, menu): return menu[0]\ndef answer(problem): return '2'\n")
    (folder / "sums.csv").write_text("question,answer\n" + "".join(f"Sum {n}?,{n}\n" for n in range(4)))
    for name in "0123":
        (folder / f"{name}.toml").write_text(STUDY)
        (folder / f"{name}.csv").write_text("study,tool,passed\n" + f"{name},a,1\n{name},b,0\n" * (ROUTES // 2))
    bohm.import_files(folder / "3.csv", folder / "existing.duckdb")


def trial(folder, db, dice, processes):
    """What each command came to: stored, refused or LOST."""
    if existing := dice.random() < 0.5:
        shutil.copy(folder / "existing.duckdb", db)
    kinds = dice.choices(["import", "run", "replay"] if existing else ["import", "run"], k=dice.choice([2, 3]))
    racers = []
    for name, kind in enumerate(kinds):
        arguments = {
            "import": ["import", folder / f"{name}.csv", "--db", db],
            "run": ["run", folder / f"{name}.toml", "--db", db],
            "replay": ["replay", db, "--seeds", 2, "--save", name],
        }[kind]
        delay, errors = dice.choice([0, dice.random()]), folder / f"{name}.txt"
        racers.append(processes.Process(target=command, args=(arguments, delay, errors)))
        racers[-1].start()
    for racer in racers:
        racer.join()
    found = "SELECT study, count(*) FROM routes GROUP BY 1 UNION ALL SELECT name, ? FROM replay_log"
    stored = dict(bohm.query(db, found.replace("?", str(ROUTES))).rows)
    yield from ["LOST the rows that were there"] if existing and stored.get("3") != ROUTES else []
    for name, (kind, racer) in enumerate(zip(kinds, racers, strict=True)):
        if racer.exitcode:
            said = (folder / f"{name}.txt").read_text()
            yield f"{kind} refused" if "error: " in said and "Traceback" not in said else f"{kind} CRASHED: {said}"
        else:
            yield f"{kind} stored" if stored.get(str(name)) == ROUTES else f"{kind} LOST rows"


def main(trials):
    processes, dice, outcomes = multiprocessing.get_context("forkserver"), random.Random(1), Counter()
    processes.set_forkserver_preload(PRELOADED)
    with tempfile.TemporaryDirectory() as name:
        prepare(folder := Path(name))
        for number in range(trials):
            outcomes.update(trial(folder, db := folder / f"{number}.duckdb", dice, processes))
            db.unlink()
    print(f"{trials} trials:", *(f"{count} × {outcome}" for outcome, count in sorted(outcomes.items())), sep="\n  ")


if __name__ == "__main__":
    parser = options(__doc__)
    parser.add_argument("--trials", type=int, default=200)
    main(parser.parse_args().trials)
