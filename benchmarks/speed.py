"""Time every command and its library function, on small and large inputs. All are made up, and replies are a mock's.

    python benchmarks/speed.py [--beside VENV/bin/python] [--cpu] [--sizes small large huge] [--only WORD ...]

A command is timed whole, and a function in a process that has called it before, as in a notebook. Each is the least of
up to three tries. `--beside` also runs another installation's commands, where it has them, and gives the ratio to it.
`--only` takes the rows whose names hold a word; name those that make their inputs too. `huge` takes half an hour.
"""

import json
import shlex
import shutil
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import made_up_files
from mock_models import mock
from timing import HERE, Taken, least, options, print_table, timed, timed_call


class Size(NamedTuple):
    drivers: int
    benchmarks: int
    problems: int
    agent_tools: int
    log_rows: int
    spans: int
    programs: int
    matrix_rows: int
    tree: tuple[int, ...]


SIZES = {
    "warm-up": Size(2, 1, 10, 2, 50_000, 10, 5, 10, (2, 2, 2, 2)),  # whose log is long enough to compile every kernel
    "small": Size(2, 1, 20, 3, 2000, 500, 25, 50, (2, 2, 2, 3)),
    "large": Size(5, 7, 100, 10, 1_000_000, 100_000, 500, 880, (4, 3, 5, 8)),
    "huge": Size(5, 7, 1000, 10, 10_000_000, 1_000_000, 5000, 8800, (8, 6, 10, 10)),
}


class Step(NamedTuple):
    name: str
    command: str
    call: str | None
    makes: str = "nothing"  # removed before each try
    once: bool = False  # it has only one size


SQL = repr("SELECT driver, tool, avg(passed::INT) FROM routes GROUP BY ALL")
GRADE = "grade custom --problems code.jsonl --answers answers.jsonl"
SIMULATE = "simulate leaves.csv --levels a,b,c,d --quality q"
TO_SQLITE = "import pandas, sqlite3; pandas.read_csv('log.csv').to_sql('routes', sqlite3.connect('log.sqlite'))"
STEPS = [
    Step("--help", "--help", None, once=True),
    Step("demo", "demo", None, "demo.duckdb*", once=True),
    Step("replay demo", "replay demo.duckdb", None, once=True),
    Step("init", "init new.toml", "init('new.toml')", "new.toml", once=True),
    Step("check", "check study.toml", "check('study.toml')"),
    Step("plan", "plan study.toml", "plan('study.toml')"),
    Step("run", "run study.toml", "run('study.toml')", "study.duckdb*"),
    Step("regrade", "regrade study.toml", "run('study.toml', offline=True)"),
    Step("replay", "replay study.duckdb", "replay('study.duckdb')"),
    Step("report", "report study.duckdb", "write_report('study.duckdb')", "report.html"),
    Step("compare", "compare study.duckdb driver_0 driver_1", "compare('study.duckdb', 'driver_0', 'driver_1')"),
    Step("learn", "learn study.duckdb", "learn('study.duckdb')"),
    Step("query", f"query study.duckdb {SQL}", f"query('study.duckdb', {SQL})"),
    Step("show", "show study.duckdb --benchmark set_0", "show_route('study.duckdb', benchmark='set_0')"),
    Step("run agent", "run agent.toml", "run('agent.toml')", "agent.duckdb*"),
    Step("replay agent", "replay agent.duckdb", "replay('agent.duckdb')"),
    Step("import log", "import log.csv --db log.duckdb", "import_files('log.csv', 'log.duckdb')", "log.duckdb*"),
    Step("pandas to SQLite", f"-c {shlex.quote(TO_SQLITE)}", None, "log.sqlite"),
    Step("replay log", "replay log.duckdb", "replay('log.duckdb')"),
    Step("whatif", "whatif log.duckdb --without a", "whatif('log.duckdb', without='a')"),
    Step("export", "export log.duckdb -o out.csv", "export_routes('log.duckdb', 'out.csv')", "out.csv"),
    Step("import spans", "import spans.jsonl --db s.duckdb", "import_files('spans.jsonl', 's.duckdb')", "s.duckdb*"),
    Step("grade", GRADE, "grade('custom', 'answers.jsonl', problems='code.jsonl')"),
    Step("attribute", "attribute matrix.csv", "attribute('matrix.csv')"),
    Step("simulate", SIMULATE, "simulate('leaves.csv', 'a,b,c,d', 'q')"),
]
# A step is tried again until it has taken this long.
COMMAND_SECONDS, CALL_SECONDS = 1.0, 0.3


def write_inputs(folder: Path, size: Size, url: str) -> None:
    folder.mkdir()
    made_up_files.write_study(folder, url, size.drivers, size.benchmarks, size.problems, "decisive")
    made_up_files.write_agent(folder, url, size.agent_tools, size.problems)
    made_up_files.write_log(folder, size.drivers, size.benchmarks, size.log_rows)
    made_up_files.write_spans(folder, size.spans)
    made_up_files.write_programs(folder, size.programs)
    made_up_files.write_tables(folder, size.matrix_rows, size.tree)


def clear(folder: Path, step: Step) -> None:
    for path in folder.glob(step.makes):
        shutil.rmtree(path) if path.is_dir() else path.unlink()


def time_command(folder: Path, step: Step, **how) -> Taken:
    def once():
        clear(folder, step)
        words = shlex.split(step.command)
        return timed(folder, *(words if words[0] == "-c" else ["-m", "bohm", *words]), **how)

    return least(once, seconds=COMMAND_SECONDS)


def time_other(folder: Path, step: Step, python: str) -> Taken | None:
    try:
        return time_command(folder, step, python=python)
    except ChildProcessError:
        return None


def time_functions(folders: dict[str, str], names: list[str], results: str) -> None:
    """Runs in a process of its own."""
    from contextlib import chdir

    import bohm

    def once(step):
        clear(Path(), step)
        return timed_call(lambda: eval(f"bohm.{step.call}", {"bohm": bohm}))

    found = {}
    for size, folder in folders.items():
        with chdir(folder):
            steps = [step for step in STEPS if step.name in names and step.call]
            seconds = 0 if size == "warm-up" else CALL_SECONDS
            found[size] = {step.name: least(partial(once, step), seconds=seconds) for step in steps}
    Path(results).write_text(json.dumps(found))


def rows(root: Path, steps: list[Step], sizes: list[str], beside: str | None, clock: str):
    folders = {size: str(shutil.copytree(root / size, root / f"{size}-functions")) for size in ["warm-up", *sizes]}
    arguments = folders, [step.name for step in steps], str(root / "functions.json")
    timed(HERE, "-c", f"import speed; speed.time_functions(*{arguments!r})")
    functions = json.loads((root / "functions.json").read_text())
    if beside:
        for step in steps:
            if step.name in ("import log", "replay log", "report", "attribute"):
                time_other(root / "warm-up", step, beside)
        for size in sizes:
            shutil.copytree(root / size, root / f"{size}-beside")
    for step in steps:
        cells, ratios = [""] * len(sizes), []
        for place, size in enumerate(sizes[:1] if step.once else sizes):
            taken = time_command(root / size, step)
            cells[place] = f"{getattr(taken, clock):.1f}"
            if step.call:
                cells[place] += f" ({getattr(Taken(*functions[size][step.name]), clock):.2f})"
            if beside and step.command[:2] != "-c" and (other := time_other(root / f"{size}-beside", step, beside)):
                ratios.append(f"{getattr(taken, clock) / getattr(other, clock):.2f}")
        yield step.name, *cells, taken.mb, *([", ".join(ratios)] if beside else [])


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--beside", help="the Python of another installation")
    parser.add_argument("--cpu", action="store_true", help="CPU time, for a busy machine, in place of wall time")
    parser.add_argument("--sizes", nargs="+", choices=list(SIZES)[1:], default=["small", "large"])
    parser.add_argument("--only", nargs="+", default=[""])
    given = parser.parse_args()
    steps = [step for step in STEPS if any(word in step.name for word in given.only)]
    print(f"{'CPU' if given.cpu else 'Wall'} seconds for the command (and for its function):\n")
    with mock() as url, TemporaryDirectory() as root:
        for size in "warm-up", *given.sizes:
            write_inputs(Path(root, size), SIZES[size], url)
        columns = "Work", *map(str.capitalize, given.sizes), "Peak MB", *(["Ratio"] if given.beside else [])
        print_table(columns, rows(Path(root), steps, given.sizes, given.beside, "cpu" if given.cpu else "wall"))


if __name__ == "__main__":
    main()
