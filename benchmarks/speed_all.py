"""Time every command and its library function on small, paper-size and ten-times inputs, then beside the peers.

    python benchmarks/speed_all.py PEERS_FOLDER [--peer-python VENV/bin/python] [--sizes small paper]

PEERS_FOLDER holds the mock server and the peers' scripts, with the public data in ../data. VENV has bohm, inspect-ai,
lm-eval[api], human-eval, evalplus, shap and shapiq; without it the peers are left out. Inputs are made up, and replies
are a mock's. A function is timed on its second call in a process, as in a notebook. It takes about half an hour.
"""

import argparse
import json
import random
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from speed_calls import mock, write_study
from timing import timed

from bohm.present import Table

# Drivers, benchmarks and problems; then the share of the paper's size that the other inputs have.
SIZES = {"small": (1, 1, 10, 0.05), "paper": (5, 7, 100, 1), "ten-times": (5, 7, 1000, 10)}
SQL = "SELECT driver, tool, avg(passed::INT) FROM routes GROUP BY ALL"
STEPS = {
    "init": (["init", "new.toml"], "init(f'{time.time()}.toml')"),
    "check": (["check", "study.toml"], "check('study.toml')"),
    "plan": (["plan", "study.toml"], "plan('study.toml')"),
    "run": (["run", "study.toml"], None),
    "run, when finished": (["run", "study.toml"], "run('study.toml')"),
    "replay": (["replay", "study.duckdb"], "replay('study.duckdb')"),
    "query": (["query", "study.duckdb", SQL], f"query('study.duckdb', {SQL!r})"),
    "show": (["show", "study.duckdb", "--benchmark", "set_0"], "show_route('study.duckdb', benchmark='set_0')"),
    "report": (["report", "study.duckdb"], "write_report('study.duckdb')"),
    "export": (["export", "study.duckdb", "-o", "log.csv"], "export_routes('study.duckdb', f'{time.time()}.csv')"),
    "import": (["import", "log.csv", "--db", "log.duckdb"], "import_files('log.csv', f'{time.time()}.duckdb')"),
    "grade": (
        ["grade", "custom", "--problems", "code.jsonl", "--answers", "answers.jsonl"],
        "grade('custom', 'answers.jsonl', problems='code.jsonl')",
    ),
    "attribute": (["attribute", "matrix.csv"], "attribute('matrix.csv')"),
    "simulate": (
        ["simulate", "leaves.csv", "--levels", "a,b,c,d", "--quality", "q"],
        "simulate('leaves.csv', 'a,b,c,d', 'q')",
    ),
}
SECOND_CALL = "import bohm, time; bohm.{0}; began = time.perf_counter(); bohm.{0}; print(time.perf_counter() - began)"


def write_inputs(folder, scale):
    """At the paper's size: 2,500 programs to grade, an 880 × 18 matrix, and 480 leaves."""
    dice = random.Random(scale)
    programs, problems, leaves = (range(int(count * scale)) for count in (2500, 880, 480))
    tasks = [{"question": f"Add {n}.", "tests": f"assert add(1) == {n + 1}"} for n in programs[::5]]
    answers = [{"problem": n // 5, "response": f"```python\ndef add(x):\n    return x + {n}\n```"} for n in programs]
    outcomes = [f"{p},m{m},{dice.random() < (m + 2) / 22}" for p in problems for m in range(18)]
    files = {
        "code.jsonl": map(json.dumps, tasks),
        "answers.jsonl": map(json.dumps, answers),
        "matrix.csv": ["problem,model,passed", *outcomes],
        "leaves.csv": ["a,b,c,d,q", *(f"{n % 4},{n % 12},{n % 60},{n},{dice.random()}" for n in leaves)],
    }
    for name, lines in files.items():
        (folder / name).write_text("\n".join(lines))


def measure(url, drivers, benchmarks, problems, scale):
    with TemporaryDirectory() as name:
        write_study(folder := Path(name), url, drivers=drivers, benchmarks=benchmarks, problems=problems)
        write_inputs(folder, scale)
        for step, (arguments, call) in STEPS.items():
            taken = timed(folder, "-m", "bohm", *arguments)
            warm = call and subprocess.check_output([sys.executable, "-c", SECOND_CALL.format(call)], cwd=folder)
            yield step, *taken, warm and round(float(warm), 2)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("peers", type=lambda text: Path(text).resolve())
    parser.add_argument("--peer-python")
    parser.add_argument("--sizes", nargs="*", choices=SIZES, default=list(SIZES))
    options = parser.parse_args()
    print(f"bohm --help: {min(timed('.', '-m', 'bohm', '--help').wall for _ in range(5))} s")
    with mock(options.peers) as url:
        list(measure(url, *SIZES["small"]))  # fills the caches of compiled code and fonts
        for size in options.sizes:
            columns = ("command", "wall s", "CPU s", "peak MB", "function, wall s")
            Table(f"Size: {size} (simulated)", columns, list(measure(url, *SIZES[size]))).print(sys.stdout)
    if peer := options.peer_python:
        for python, script, *arguments in (
            (sys.executable, "speed_calls.py", options.peers, "--peer-python", peer),
            (sys.executable, "grading_speed.py", options.peers.parent / "data", peer),
            (peer, "speed_attribution.py", "--baseline", options.peers / "substrate_baseline.py"),
        ):
            subprocess.run([python, Path(__file__).with_name(script), *arguments], check=True)


if __name__ == "__main__":
    main()
