"""A problem of each kind, written for these tests in the hub's layout."""

import base64
import json
import pickle
import zlib

import pytest

from bohm.errors import BohmError
from bohm.problems import BenchmarkSettings, shuffled
from bohm.problems.answers import grade
from bohm.problems.settings import KINDS

PROMPT = 'import math\n\n\ndef twice(x):\n    """Double x."""\n'
RIGHT, SHOWN_ONLY = "def twice(x):\n    return 2 * x", "def twice(x):\n    return 8"
FUNCTION = {"task_id": 0, "prompt": PROMPT, "entry_point": "twice", "canonical_solution": "    return 2 * x\n"}
MBPP = {"task_id": 0, "prompt": "Double a number.", "code": RIGHT, "test_imports": []}
PLUS_TAIL = "inputs = [[4], [77], [0.1]]\n{0}results = [8, 154, 0.2000000001]\n{0}assertion(out, exp, 0)\n"


def packed(value):
    return base64.b64encode(zlib.compress(pickle.dumps(value))).decode()


def lcb(**columns):
    return {
        "question_id": "0",
        "question_content": "Double it.",
        "starter_code": "",
        "public_test_cases": json.dumps([{"input": "4", "output": "8"}]),
        "private_test_cases": packed(json.dumps([{"input": "77", "output": "154"}])),
    } | columns


EXAMPLES = {
    "mmlu": ({"question": "Double 4.", "choices": ["None", "8"], "answer": 1}, "B", "A"),
    "gsm8k": ({"question": "Double 770.", "answer": "770*2=<<770*2=1540>>1540\n#### 1,540"}, "1540", "770"),
    "math": ({"problem": "Halve 77.", "solution": r"\boxed{\frac{154}{4}}"}, r"\boxed{38.5}", r"\boxed{38}"),
    "humaneval": (
        FUNCTION | {"test": "def check(f):\n    assert f(77) == 154"},
        "    return math.floor(2 * x)",
        SHOWN_ONLY,
    ),
    "evalplus": (FUNCTION | {"test": "def check(candidate):\n    " + PLUS_TAIL.format("    ")}, RIGHT, SHOWN_ONLY),
    "mbpp": (MBPP | {"test_list": ["assert abs(twice(4)) == 8", "assert twice(77) == 154"]}, RIGHT, SHOWN_ONLY),
    "mbppplus": (
        MBPP | {"test_list": ["assert twice(4) == 8"], "test": "\n" + PLUS_TAIL.format("")},
        RIGHT,
        SHOWN_ONLY,
    ),
    "livecodebench": (lcb(), "print(reduce(mul, [2, int(input())]), '')", "print(8)"),
    "codecontests": (
        {
            "name": "0",
            "description": "Double it.",
            "public_tests": {"input": ["4"], "output": ["8 YES"]},
            "private_tests": {"input": [], "output": []},
            "generated_tests": {"input": ["77"], "output": ["154 YES"]},
            "solutions": {"language": [1, 3], "solution": ["print 1", "print(2 * int(input()), 'YES')"]},
            "time_limit": None,
        },
        "print(2.0000000001 * int(input()))\nprint('yes')",
        "print(8, 'YES')",
    ),
    "bigcodebench": (
        FUNCTION
        | {
            "instruct_prompt": "Double it, in twice(x).",
            "complete_prompt": PROMPT,
            "code_prompt": "import math\ndef twice(x):\n",
            "test": "import unittest\nclass TestCases(unittest.TestCase):\n"
            "    def test(self):\n        self.assertEqual(twice(77), math.floor(154))",
        },
        RIGHT,
        SHOWN_ONLY,
    ),
    "custom": ({"question": "Write twice(x).", "tests": ["assert twice(77) == 154"]}, RIGHT, SHOWN_ONLY),
}


@pytest.fixture(autouse=True)
def without_preloading(monkeypatch):
    monkeypatch.setattr("bohm.problems.kinds.bigcodebench._SLOW_IMPORTS", ())


def statuses(kind, file, *replies, id=0, **settings):
    return [row.status for row in grade(kind, [(id, reply) for reply in replies], problems=file, **settings).rows]


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_passes_a_right_answer_fails_a_wrong_one_and_hides_its_tests(kind, jsonl):
    row, right, wrong = EXAMPLES[kind]
    file = jsonl([row])
    assert statuses(kind, file, right, wrong) == ["passed", "wrong"]
    [problem] = shuffled(BenchmarkSettings(kind=kind, path=file), 0)
    assert "154" not in problem.statement + problem.instruction
    assert "twice" in problem.statement or "twice" not in right


def test_a_livecodebench_method_gets_json_arguments_and_leetcodes_imports(jsonl):
    row = lcb(
        starter_code="class Solution:\n    def twice(self, x: int) -> int:\n        ", metadata='{"func_name": "twice"}'
    )
    method = "class Solution:\n    def twice(self, x: Optional[int]):\n        return {}"
    replies = method.format("pow(2, 1, 5) * x"), method.format(8), "return 2 * x"
    assert statuses("livecodebench", jsonl([row]), *replies) == ["passed", "wrong", "passed"]


def test_a_pickle_that_names_a_function_is_never_run(jsonl, tmp_path):
    class Hostile:
        def __reduce__(self):
            return open, (str(tmp_path / "canary"), "w")

    assert statuses("livecodebench", jsonl([lcb(private_test_cases=packed(Hostile()))]), "print(8)") == ["not_gradable"]
    assert not (tmp_path / "canary").exists()


def test_a_miss_on_a_problem_with_several_answers_is_no_failure(jsonl):
    row = lcb(question_content="If there are several answers, print any.")
    [graded] = grade("livecodebench", [(0, "print(9)")], problems=jsonl([row])).rows
    assert (graded.status, graded.passed) == ("not_gradable", None)


def test_plus_results_that_are_left_to_a_reference_function_are_compared_by_value(jsonl):
    script = "def assertion():\n    assert exact_match\ndef ref_func(x): return [2.0 * x]\ndef check(candidate):\n"
    script += "    inputs = [[4], [77]]\n    assertion(candidate(*inp), ref_func(*inp), 0)\n"
    file = jsonl([FUNCTION | {"test": script, "canonical_solution": "    return [2.0 * x]"}])
    replies = "return [2.0 * x]", "return [2 * x]", "return [8]", "return 2.0 * x"
    assert statuses("evalplus", file, *replies) == ["passed", "passed", "wrong", "wrong"]


def test_plain_humaneval_is_not_taken_for_humaneval_plus(jsonl):
    assert statuses("evalplus", jsonl([EXAMPLES["humaneval"][0]]), RIGHT) == ["not_gradable"]


def test_the_layout_of_evalplus_releases_is_refused(jsonl):
    file = jsonl([FUNCTION | {"base_input": [[4]], "plus_input": [[77]], "test": "def check(f): pass"}])
    assert "must have the hub's layout" in grade("evalplus", [(0, RIGHT)], problems=file).rows[0].reason
    with pytest.raises(BohmError, match="must have the hub's layout"):
        statuses("mbppplus", file, RIGHT)


def test_a_scale_is_dropped_only_where_the_question_counts_in_it(jsonl):
    for question, status in (("How many million?", "passed"), ("How many?", "wrong")):
        row = {"question": question, "answer": "#### 18"}
        assert statuses("gsm8k", jsonl([row]), "Answer: 18 million") == [status]
        assert statuses("math", jsonl([{"problem": question, "answer": "18"}]), r"\boxed{18 \text{ million}}") == [
            status
        ]


def test_a_file_of_another_benchmark_is_refused_by_its_columns(jsonl):
    with pytest.raises(BohmError, match="row 1 has no 'choices', only question, answer"):
        statuses("mmlu", jsonl([EXAMPLES["gsm8k"][0]]), "A")


@pytest.mark.parametrize(
    ("kind", "name", "id", "wrong"),
    [
        ("evalplus", "humaneval_plus_hub", "HumanEval/32", "def find_zero(xs): return 0.0"),
        ("mbppplus", "mbpp_plus_hub", 737, "def check_str(text): return 0"),
    ],
)
def test_the_hubs_broken_plus_scripts_are_graded_by_the_official_rule(shared_data, kind, name, id, wrong):
    file = shared_data / "problems" / f"{name}.jsonl.gz"
    # "wrong", and not "not_gradable", shows that the reference passed.
    assert statuses(kind, file, wrong, id=id) == ["wrong"]
