from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bohm.grading import Status
from bohm.grading.checks.outputs import OutputRule, unfair
from bohm.grading.extract.programs import extract_program
from bohm.grading.sandbox.cases import literal

DOUBLE = "def f(x):\n    return 2 * x"
OPENING = 'import math\n\n\ndef f(x):\n    """Double it."""\n'


@pytest.mark.parametrize(
    "reply",
    [
        DOUBLE,
        f"Here it is:\n\n{DOUBLE}\n\nIt doubles x, as asked.",
        f"```python\n{DOUBLE}",
        f"```python\n{DOUBLE}\n\nThat should do it!",
        f"{DOUBLE}\n```\nDone.",
        f"Sure: ```Python3\r\n{DOUBLE}```",
        f"~~~py\n{DOUBLE}\n~~~",
        f"````python\n{DOUBLE}\n````",
        f"[PYTHON]\n{DOUBLE}\n[/PYTHON]",
        "```def f(x): return 2 * x```",
        "1. Write:\n   ```python\n   def f(x):\n       return 2 * x\n   ```",
        f"```python\ndef f(x):\n    return x\n```\nNo, rather:\n```python\n{DOUBLE}\n```",
        f"```python\ndef f(x):\n    return x\n```python\n{DOUBLE}\n```",
        f"```python\n{DOUBLE}\n```\nUse:\n```python\nprint(f(1))\n```\n```\n2\n```\n```bash\npython f.py\n```",
        f"```python\n{DOUBLE}\n```\nIts signature is\n```python\ndef f(x):\n    ...\n```",
        "```py\nimport math\n```\n```py\ndef g(x): return math.prod([2, x])\n```\n```\ndef f(x): return g(x)\n```",
        f"```python\n{DOUBLE}\n\nassert f(1) == 3\nn = int(input())\nprint(f(n))\n```",
        f"```python\n{DOUBLE}\n\nif __name__ == '__main__':\n    import sys\n    sys.exit(1)\n```",
        "```python\nT = {}\nfor i in range(9):\n    T[i] = 2 * i\ndef f(x):\n    return T[x]\n```",
        "```python\ndef fill():\n    T.update({2: 4, 3: 6})\nT = {}\nfill()\ndef f(x):\n    return T[x]\n```",
        "```python\ndef f(x):\n    '''\n    ```\n    f(1)\n    ```\n    '''\n    return 2 * x\n```",
        "```python\nf = lambda x: 2 * x\n```",
        "    y = math.floor(x)\n    return 2 * y",
        "y = x\n    return 2 * y",
        "```python\nif x:\n    x *= 2\nreturn x\n```",
        "    return 2 * x\n\nThis doubles it.",
        "    return g(x)\n\n\ndef g(x):\n    return 2 * x",
        f"<think>```python\ndef f(x): return 0\n```</think>{DOUBLE}",
    ],
)
def test_a_function_is_found_however_the_reply_is_laid_out(judge, script, reply):
    grade = judge(script(opening=OPENING), reply)
    assert grade.passed, grade


@pytest.mark.parametrize(
    ("reply", "status", "reason"),
    [
        ("I am sorry, I cannot help with that.", Status.UNPARSED, "no code"),
        ("def f(x):\n    return x + 2", Status.WRONG, "assert f(3) == 6"),
        ("def f(x):\n    return x / 0", Status.CRASHED, "ZeroDivisionError: division by zero (line 2)"),
        ("def f(x):\n    assert x < 0", Status.CRASHED, "AssertionError"),
        ("def f(x):\n    return (2 * x", Status.CRASHED, "SyntaxError"),
        ("def g(x):\n    return 2 * x", Status.CRASHED, "does not define f"),
        ("import ctypes\ndef f(x):\n    ctypes.string_at(0)", Status.CRASHED, "signal 11"),
    ],
)
def test_each_kind_of_failure_has_its_status_and_reason(judge, script, reply, status, reason):
    grade = judge(script(opening=OPENING), reply)
    assert grade.status is status
    assert reason in grade.reason


@pytest.mark.parametrize(
    "program",
    [
        "import sys\nread = sys.stdin.buffer.readline\nprint(int(read()) + int(read()))",
        "print(sum(map(int, open(0))))",
        "print(sum(map(int, open('/dev/stdin'))))",
        "import os\nos.write(1, b'%d' % sum(map(int, os.read(0, os.fstat(0).st_size).split())))\nos._exit(0)",
        "def main():\n    print(int(input()) + int(input()))\n    exit()\nif __name__ == '__main__':\n    main()",
        "import threading\nthreading.stack_size(1 << 27)\n"
        "threading.Thread(target=lambda: print(int(input()) + 9)).start()",
        "import atexit\natexit.register(print, 13)",
        "write = open(1, 'w').write\ndef main(): write('13')\nmain()",
        "import sys\nsys.setrecursionlimit(10**6)\ndef f(n): return n and f(n - 1)\nprint(f(10**5) + 13)",
        "import sys\nprint('debug', file=sys.stderr)\nprint(len(str(10**9999)) * 0 + 13)",
    ],
)
def test_a_program_has_real_streams_and_ends_as_a_real_process_does(judge, exchanges, program):
    reply = f"```python\n{program}\n```\nOutput:\n```\n13\n```"
    grade = judge(exchanges(("4\n9\n", "13\n")), reply)
    assert grade.passed, grade


def test_every_test_must_pass_and_the_first_failure_is_named(judge, exchanges):
    grade = judge(exchanges(("1", "2"), ("5", "10"), ("7", "14")), "print(int(input()) + 1)")
    assert (grade.status, grade.reason) == (Status.WRONG, "test 2: expected '10', got '6'")


def test_a_method_is_judged_by_what_it_returns_and_not_by_what_it_prints(judge, exchanges):
    check = exchanges(("[1, 2]\n3", "[1, 2, 3]"), entry="add")
    assert judge(check, "class Solution:\n    def add(self, a, b):\n        print('hi')\n        return (*a, b)").passed
    assert not judge(
        check, "class Solution:\n    def add(self, a, b):\n        print([*a, b], flush=True)\n        exit()"
    ).passed


def test_the_tests_helpers_and_the_solutions_do_not_overwrite_each_other(judge, script):
    check = script("def check(g):\n    assert g(2) == twice(2)\ncheck(f)", preamble="def twice(x): return 2 * x")
    assert judge(check, "def check(x): return 2 * x\ndef f(x): return check(x)").passed
    assert not judge(check, "def twice(x): return 0\ndef f(x): return 0").passed


@pytest.mark.parametrize(
    "tests",
    [
        "def test_it():\n    assert f(2) == 4",
        "class TestIt:\n    def test_it(self):\n        assert f(2) == 4",
        "import unittest\nclass T(unittest.TestCase):\n    def test_it(self):\n        with self.subTest():\n"
        "            self.assertEqual(f(2), 4)",
    ],
)
def test_tests_that_are_only_defined_are_still_run(judge, script, tests):
    assert judge(script(tests), DOUBLE).passed
    assert judge(script(tests), "def f(x): return 5").status is Status.WRONG


def test_screening_leaves_out_what_cannot_be_graded_fairly(screen, script, exchanges):
    assert screen(script(references=[DOUBLE])) is None
    assert "No module named 'absent'" in screen(script(references=["import absent"]))
    assert screen(script("f(1) == 2")) == "its tests pass a solution that does nothing"
    assert "raise `seconds`" in screen(script("while True: pass", seconds=0.1))
    assert screen(exchanges()) == "it has no tests"
    assert screen(exchanges(("", "1"), references=["print 1", "print(1)"])) is None
    assert "expected '1', got '2'" in screen(exchanges(("", "1"), references=["print(1)", "print(2)"]))


@pytest.mark.parametrize(
    ("statement", "output", "expected", "same"),
    [
        ("", " 1.0  2 \n3\n\n", "1 2\n3", True),
        ("", "1\n2", "1 2", False),
        ("", "yes", "Yes", False),
        ("You can output the answer in any case (upper or lower).", "yes", "Yes", True),
        ("", "0.3333333", "0.33333333", False),
        ("The absolute or relative error must be at most 10^{-6}.", "0.3333333", "0.33333333", True),
        ("The absolute or relative error must be at most 10^{-6}.", "0.3333", "0.33333333", False),
        ("", "50000000000000000001", "50000000000000000000", False),
        ("", "nan", "1", False),
    ],
)
def test_outputs_match_exactly_unless_the_problem_promises_more(statement, output, expected, same):
    assert OutputRule(keep_lines=True, keep_case=True).allowing(statement).texts(output, expected) is same


def test_a_problem_with_several_answers_is_known_by_its_words():
    assert "several valid answers" in unfair("If there are multiple solutions, you may print any of them.")
    assert unfair("Apply the operations in any order. If there are several answers, print the smallest.") is None


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text("a'\"\\\n\0é😀/True None("),
    lambda inner: st.lists(inner) | st.tuples(inner) | st.dictionaries(st.text("ab") | st.integers(), inner),
    max_leaves=6,
)


@given(st.lists(VALUES, min_size=10, max_size=10))
def test_the_quick_reading_of_a_literal_gives_what_python_would(values):
    assert [repr(literal(repr(value))) for value in values] == list(map(repr, values))


PIECES = [
    "```",
    "```python",
    "~~~",
    "\n",
    "    ",
    "def f(x):",
    "return x",
    "> ",
    '{"a": "',
    '"}',
    "<code>",
    "\0",
    "(",
    "é",
]


@given(st.lists(st.sampled_from(PIECES), max_size=30), st.sampled_from(["", "f"]), st.booleans())
def test_no_reply_breaks_the_search_for_its_code(pieces, entry, reads_input):
    assert isinstance(extract_program("".join(pieces), entry, OPENING, reads_input), str | None)


def test_a_fingerprint_follows_the_tests_and_the_kind_and_not_where_the_code_lives(script):
    check = replace(script(), kind="custom")
    assert check.identity() == replace(check, build=lambda fields: None).identity()
    assert check.identity() != replace(check, kind="mbpp").identity()
    assert check.identity() != replace(script("assert f(1)"), kind="custom").identity()
