"""Compare bohm's verdicts with the official ones, and grade every reference solution and some that must fail.

    python benchmarks/grading_agreement.py DATA [--python BIGCODEBENCH_PYTHON] [--only NAME ...] [--show]

DATA holds `problems/` and `outputs/`; README.md in this folder lists their sources.
"""

import gzip
import json
import re
import tempfile
from collections import Counter
from pathlib import Path
from string import ascii_uppercase

from timing import options

from bohm.problems.answers import grade

parser = options(__doc__)
parser.add_argument("data", type=Path)
parser.add_argument("--python", type=Path, help="the interpreter with BigCodeBench's libraries")
parser.add_argument("--only", nargs="+", help="the parts to run; bigcodebench_full runs only when named")
parser.add_argument("--show", action="store_true", help="print each disagreement")
given = parser.parse_args()
scratch = tempfile.TemporaryDirectory()


def read(name):
    [file] = given.data.glob(f"{name}.jsonl*")
    with (gzip.open if file.suffix == ".gz" else open)(file, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def compare(title, kind, problems, cases, **settings):
    """`cases` are (problem, reply, official verdict)."""
    file = Path(scratch.name, "problems.jsonl")
    file.write_text("".join(json.dumps(row) + "\n" for row in problems))
    rows = grade(kind, [case[:2] for case in cases], problems=file, **settings).rows
    tally = Counter((row.passed, case[2]) for row, case in zip(rows, cases, strict=True))
    agreed, only_ours, only_theirs = tally[True, True] + tally[False, False], tally[True, False], tally[False, True]
    graded = agreed + only_ours + only_theirs
    print(
        f"{title:48} {agreed:5}/{graded:<5} {agreed / graded:7.2%}   only we pass {only_ours:3}, "
        f"only we fail {only_theirs:3}, not gradable {len(rows) - graded:3}",
        flush=True,
    )
    for row, (_, reply, official) in zip(rows, cases, strict=True):
        if given.show and row.passed != official:
            answer = repr(reply[-150:]) if kind in ("math", "gsm8k", "mmlu") else ""
            print(
                f"    {row.problem} {row.status}: {row.reason[:170]!r} {repr(row.extracted) if answer else ''} {answer}"
            )


def references():
    sets = {
        "humaneval": "humaneval",
        "evalplus": "humaneval_plus_hub",
        "mbpp": "mbpp_sanitized_test",
        "mbppplus": "mbpp_plus_hub",
    }
    for kind, name in sets.items():
        problems = read(f"problems/{name}")
        solutions = [row.get("code") or row["prompt"] + row["canonical_solution"] for row in problems]
        ids = [row["task_id"] for row in problems]
        compare(f"{kind}: references pass", kind, problems, [(i, s, True) for i, s in zip(ids, solutions, strict=True)])
        idle = [
            (
                id,
                "\n".join(
                    f"{line.partition('(')[0]}(*_): {body}" for line in solution.split("\n") if line[:4] == "def "
                ),
                False,
            )
            for id, solution in zip(ids, solutions, strict=True)
            for body in ("pass", "return 0", "return True", "return []")
        ]
        compare(f"{kind}: empty and constant solutions fail", kind, problems, idle)


def evalplus():
    rows = read("outputs/humaneval_plus_chatgpt_cot") + read("outputs/humaneval_plus_gpt4-turbo_analogical")
    cases = [(row["task_id"], row["solution"], row["base"] == row["plus"] == "success") for row in rows]
    compare("HumanEval+", "evalplus", read("problems/humaneval_plus_hub"), cases)


def raw_replies():
    """Whole replies, to try the extraction. These verdicts are a third party's, by its own extraction."""
    for name in (
        "humaneval_chatgpt_cot",
        "humaneval_gpt4-turbo_analogical",
        "humaneval_gemini_direct",
        "mbpp_typed_gpt4-turbo_cot",
    ):
        rows = read(f"outputs/{name}")
        cases = [(row["task_id"], row["responses"][0], row["is_solved"]) for row in rows]
        compare(f"raw replies, {name}", "humaneval", rows, cases)


def gsm8k():
    rows = read("outputs/gsm8k_gpt3_four_models")
    answers = [(id, value) for id, row in enumerate(rows) for value in row.values() if isinstance(value, dict)]
    compare("GSM8K", "gsm8k", read("problems/gsm8k_test"), [(id, a["solution"], a["is_correct"]) for id, a in answers])


def unmarked():
    """Without the line that marks the answer, or the calculator's notes, so that every answer is a guess."""
    rows = read("outputs/gsm8k_gpt3_four_models")
    answers = [(id, value) for id, row in enumerate(rows) for value in row.values() if isinstance(value, dict)]
    cases = [(id, re.sub(r"<<.*?>>|\nA:(?s:.*)", "", a["solution"]), a["is_correct"]) for id, a in answers]
    compare("GSM8K, with no answer line", "gsm8k", read("problems/gsm8k_test"), cases)


def math():
    rows = read("outputs/math_qwen2.5-math_8_samples")
    cases = [(id, *pair) for id, row in enumerate(rows) for pair in zip(row["response"], row["score"], strict=True)]
    compare("MATH, boxed", "math", [{"problem": row["question"], "answer": row["answer"]} for row in rows], cases)
    for model in ("gpt-4o-2024-08-06", "Qwen2.5-7B-Instruct"):
        rows = read(f"outputs/math_level5_{model}")
        compare(
            f"MATH level 5, JSON, {model}", "math", rows, [(i, r["output"][0], r["passed"]) for i, r in enumerate(rows)]
        )


def choice():
    rows = [row for file in sorted(given.data.glob("outputs/mmlu_pro_*")) for row in read(f"outputs/{file.name[:-9]}")]
    problems = [
        {"question": r["question"], "choices": r["options"], "answer": ascii_uppercase.index(r["answer"])} for r in rows
    ]
    cases = [
        (i, r.get("model_outputs") or r.get("generated_text", ""), r["pred"] == r["answer"]) for i, r in enumerate(rows)
    ]
    compare("MMLU-Pro, four models", "mmlu", problems, cases)


def livecodebench():
    """Only public tests are at hand, so an answer that failed officially may pass here, and is left out."""
    rows = [row for row in read("outputs/livecodebench_o1-mini") if row["graded_list"][0]]
    cases = [(row["question_id"], row["output_list"][0], True) for row in rows]
    compare("LiveCodeBench, officially passing", "livecodebench", read("problems/livecodebench_public_tests"), cases)


def codecontests():
    rows = read("problems/codecontests_train_sample")
    cases = [(row["name"], f"```python\n{row['solutions']['solution'][0]}\n```", True) for row in rows]
    compare("CodeContests, accepted solutions", "codecontests", rows, cases)


def bigcodebench(subset="hard"):
    rows = read(f"outputs/bigcodebench_{subset}_qwen2.5-coder-7b-instruct")
    cases = [(row["task_id"], row["solution"], row["status"] == "pass") for row in rows]
    compare(f"BigCodeBench, {subset}", "bigcodebench", read("problems/bigcodebench"), cases, python=given.python)


def bigcodebench_full():
    bigcodebench("full")


usual = (references, evalplus, raw_replies, gsm8k, unmarked, math, choice, livecodebench, codecontests, bigcodebench)
parts = {part.__name__: part for part in (*usual, bigcodebench_full)}
for name in given.only or [part.__name__ for part in usual]:
    parts[name]()
