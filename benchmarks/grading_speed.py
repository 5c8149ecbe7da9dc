"""Grade the same solutions with bohm, sandboxed, and with human-eval and evalplus, which have no sandbox.

    python benchmarks/grading_speed.py DATA PEER_PYTHON

PEER_PYTHON has `human-eval` and `evalplus` installed. The solutions are the benchmarks' own, so the peers run no
model-written code. The rate is per second of CPU, summed over all processes, once the data are loaded. bohm's includes
starting its sandbox, fetching the tests and extracting the code from a reply; both have their expected outputs cached.
"""

import gzip
import json
import subprocess
import sys
from pathlib import Path

from timing import options, timed_call

PARTS = {
    "HumanEval": ("human_eval", "humaneval", 5),
    "HumanEval+": ("evalplus", "humaneval_plus_hub", 1),
    "HumanEval+ light": ("evalplus", "humaneval_plus_hub", 2),
}
# These seven solutions compute for 0.5 to 3 s each under any grader. "Light" is the other 157.
HEAVY = {f"HumanEval/{number}" for number in (15, 36, 59, 83, 94, 130, 139)}


def read(file, part):
    with gzip.open(file, "rt", encoding="utf-8") as lines:
        return [row for row in map(json.loads, lines) if not ("light" in part and row["task_id"] in HEAVY)]


def bohm(data, part, rounds):
    from bohm.problems.answers import grade

    file = data / f"{PARTS[part][1]}.jsonl.gz"
    kind = "humaneval" if part == "HumanEval" else "evalplus"
    answers = [
        (row["task_id"], f"```python\n{row['prompt']}{row['canonical_solution']}\n```") for row in read(file, part)
    ]
    grade(kind, answers, problems=file)
    return lambda: [row.passed for row in grade(kind, answers * rounds, problems=file).rows]


def human_eval(data, part, rounds):
    from human_eval.execution import check_correctness

    rows = read(data / "humaneval.jsonl.gz", part)
    return lambda: [check_correctness(row, row["canonical_solution"], 10)["passed"] for row in rows * rounds]


def evalplus(data, part, rounds):
    """Its own checker, stopping at the first failure, on the base and the added inputs of its release file."""
    import pickle

    from evalplus.eval import PASS, untrusted_check
    from evalplus.gen.util import trusted_exec

    sys.set_int_max_str_digits(0)
    tasks = []
    for row in read(data / "humaneval_plus_release.jsonl.gz", part):
        code, inputs = row["prompt"] + row["canonical_solution"], row["base_input"] + row["plus_input"]
        expected, times = trusted_exec(code, inputs, row["entry_point"], record_time=True)
        # Pickled, as it hands them to its own workers. Held as objects they would slow each of its forks.
        tasks.append(pickle.dumps((code, inputs, row["entry_point"], expected, row["atol"], times)))

    def check(task):
        return untrusted_check("humaneval", *pickle.loads(task), fast_check=True, min_time_limit=20)[0] == PASS

    return lambda: list(map(check, tasks * rounds))


def no_grader(data, part, rounds):
    """The solutions alone, called on their inputs in this process: the least that any grader could take."""
    rows = read(data / "humaneval_plus_release.jsonl.gz", part)

    def call(row):
        exec(row["prompt"] + row["canonical_solution"], names := {})
        for arguments in row["base_input"] + row["plus_input"]:
            names[row["entry_point"]](*arguments)
        return True

    return lambda: list(map(call, rows * rounds))


def measure(grader, data, part, rounds):
    work = globals()[grader](Path(data), part, int(rounds))
    passed = []
    taken = timed_call(lambda: passed.extend(work()))
    print(json.dumps([len(passed), sum(passed), taken.cpu, taken.wall]))


def main():
    parser = options(__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("peer_python")
    parser.add_argument("--only", choices=PARTS)
    given = parser.parse_args()
    for part in [given.only] if given.only else PARTS:
        costs = []
        for grader in (PARTS[part][0], "bohm", *["no_grader"] * (part == "HumanEval+")):
            python = sys.executable if grader == "bohm" else given.peer_python
            command = [python, __file__, "--measure", grader, given.data / "problems", part, str(PARTS[part][2])]
            count, passed, used, wall = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
            costs.append(used / count)
            print(f"{part:18}{grader:11}{passed}/{count} pass {1000 * costs[-1]:7.2f} ms CPU each {wall:6.1f} s wall")
        print(f"{part:18}bohm is {costs[0] / costs[1]:.2f}× as fast per core", flush=True)


if __name__ == "__main__":
    measure(*sys.argv[2:]) if sys.argv[1:2] == ["--measure"] else main()
