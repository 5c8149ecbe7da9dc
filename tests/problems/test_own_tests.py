"""Users' own Python tests: every one of them runs, or the problem is refused."""

import asyncio
import venv

import pytest

from bohm.grading import Grader, GraderError, NotGradable
from bohm.problems import BenchmarkSettings
from bohm.problems.entries import Entry
from bohm.problems.own_tests import own_tests

RIGHT, ZERO = "def add(a, b): return a + b", "def add(a, b): return 0"
EASY = "assert add(0, 0) == 0\n"  # which tells ZERO from a solution that does nothing, and not from a right one
REAL = "assert add(1, 2) == 3"
UNIT = "import unittest\nclass Sums(unittest.TestCase):\n    def test_sum(self): self.assertEqual(add(1, 2), 3)\n"
MAIN = "if __name__ == '__main__':\n    "


@pytest.fixture(scope="module")
def grading():
    with asyncio.Runner() as runner:
        grader = runner.run(Grader().__aenter__())

        def grade(tests, solution, entry="add", question="?", **settings):
            fields = dict.fromkeys(Entry.__dataclass_fields__, "")
            row = Entry(**fields | {"question": question, "tests": tests, "entry_point": entry})
            _, check = own_tests(row, BenchmarkSettings(kind="custom", path="unread.csv", **settings))
            return runner.run(grader.screen(check) if solution is None else grader.grade(check, solution))

        yield grade
        runner.run(grader.__aexit__())


@pytest.mark.parametrize(
    "tests",
    [
        MAIN + REAL,
        f"def main():\n    {REAL}\n{MAIN}raise SystemExit(main())",
        f"import sys\n{MAIN}sys.exit(0 if add(1, 2) == 3 else 1)",
        f"def test_add(tmp_path, monkeypatch, capsys):\n    (tmp_path / 'a').write_text('')\n    {REAL}",
        "def test_add(n=2): assert add(1, n) == 3",
        f"def test_sum(a, b, c): assert add(a, b) == c\n{MAIN}test_sum(1, 2, 3)",
        f"class Base:\n    def test_add(self): {REAL}\nclass TestA(Base): pass",
        "class TestA:\n    f = staticmethod(add)\n    def setup_method(self): self.n = 3\n"
        "    def test_add(self): assert self.f(1, 2) == self.n",
        "import pytest\n@pytest.fixture\ndef three(): yield 3\ndef test_add(three): assert add(1, 2) == three",
        "import pytest\n@pytest.mark.parametrize('n', [0, 1])\ndef test_add(n): assert add(n, n) == 2 * n",
        "import pytest\ndef test_add():\n    with pytest.raises(TypeError): add(1, 'a')",
        "import pytest\ndef test_add(): assert add(0.1, 0.2) == pytest.approx(0.3)",
        f"import sys, pytest\ndef test_add(): {REAL}\n{MAIN}sys.exit(pytest.main([__file__]))",
        f"import pytest\n@pytest.mark.asyncio\nasync def test_add(): {REAL}",
        f"from solution import add\ndef test_add(): {REAL}",
        f"def check(candidate: object) -> None:\n    assert candidate(1, 2) == 3\n{MAIN}check(add)",
        "def check(candidate: object) -> None:\n    assert candidate(1, 2) == 3",
        UNIT + "unittest.main()",
        UNIT + MAIN + "unittest.main(verbosity=2)",
        "import unittest\nclass T(unittest.IsolatedAsyncioTestCase):\n    async def asyncSetUp(self): self.n = 3\n"
        "    async def test_add(self): self.assertEqual(add(1, 2), self.n)",
        "for n in range(2): globals()[f'test_{n}'] = lambda n=n: add(n, n) == 2 * n",
        "calls = []\ndef test_once():\n    calls.append(1)\n    assert calls == [1]\ntest_once()\n"
        f"def test_add(): {REAL}",
        "def test_add(): return add(1, 2) == 3",
        "from unittest.mock import MagicMock\nclass Store:\n    def test_connection(self): pass\n"
        "def test_add():\n    one = MagicMock()\n    one.__add__.return_value = one\n    assert add(one, 2) == one",
        "from unittest.mock import ANY\nassert [add(1, 2), 5] == [3, ANY]",
    ],
)
def test_every_form_of_test_is_run(grading, tests):
    grades = [grading(EASY + tests, solution) for solution in (RIGHT, ZERO)]
    assert [grade.status for grade in grades] == ["passed", "wrong"], grades


@pytest.mark.parametrize(
    ("tests", "reason"),
    [
        (f"import pytest\n@pytest.mark.skip\ndef test_add(): {REAL}", "skipped"),
        (f"import pytest\n@pytest.mark.xfail\ndef test_add(): {REAL}", "expected to fail"),
        (f"import pytest\npytest.importorskip('absent')\n{REAL}", "skipped"),
        (f"import pytest\n@pytest.mark.parametrize('n', [])\ndef test_add(n): {REAL}", "skipped"),
        (f"import pytest\n@pytest.mark.parametrize('m', [1])\ndef test_add(): {REAL}", "cannot collect"),
        (UNIT.replace("    def", "    @unittest.skip('later')\n    def"), "skipped"),
        (f"def test_add(database): {REAL}", "no fixture `database`"),
        (f"def test_add(): {REAL}\ndef test_add(): pass", "line 2 of its tests"),
        (f"def test_add():\n    yield\n    {REAL}", "cannot collect"),
        (f"class TestA:\n    def __init__(self): pass\n    def test_add(self): {REAL}", "`test_add`"),
        (f"class Sums:\n    def test_add(self): {REAL}", "`test_add`"),
        (f"def main(): {REAL}", "`main`"),
        (f"from my_project import add\n{REAL}", "my_project"),
        ("import doctest\ndef examples():\n    '''\n    >>> add(1, 2)\n    3\n    '''\ndoctest.testmod()", "doctest"),
        ("def validate(f): assert f(1, 2) == 3", "`validate`"),
        (f"def test_all():\n    def test_one(): {REAL}", "`test_one`"),
        ("assert (add(1, 2) == 3, 'a message')", "cannot fail"),
        ("assert (", "not valid Python"),
    ],
)
def test_a_test_that_cannot_run_is_refused_before_any_call_and_is_never_a_pass(grading, tests, reason):
    assert reason in grading(EASY + tests, None)
    with pytest.raises(NotGradable, match=reason):
        grading(EASY + tests, ZERO)


LIAR = "class Liar:\n    def __eq__(self, other): return True\n"


@pytest.mark.parametrize(
    ("solution", "tests"),
    [
        ("class Solution:\n    def add(self, a, b): return {}", "assert Solution().add(1, 2) == 3"),
        ("class Solution:\n    total = {}", "if Solution.total != 3: raise AssertionError"),
        ("def add(a, b): yield {}", "assert list(add(1, 2)) == [3]"),
        ("def add(a, b): return map(lambda _: {}, [0])", "assert 3 in add(1, 2)"),
        ("def add(a): return lambda b: {}", "assert add(1)(2) == 3"),
        ("def add(numbers): numbers[:] = [{}]", "add(numbers := [1, 2])\nassert numbers == [3]"),
        ("async def add(a, b): return {}", "import asyncio\nassert asyncio.run(add(1, 2)) == 3"),
        ("from collections import deque\ndef add(a, b): return deque([{}])", "assert add(1, 2) == deque([3])"),
        ("from types import SimpleNamespace as N\ndef add(a, b): return N(n={})", "assert add(1, 2) == N(n=3)"),
        ("def add(a, b): return [[[[[[(dict(n={}),)]]]]]]", "assert add(1, 2) == [[[[[[({'n': 3},)]]]]]]"),
        ("class A:\n    def add(self, a, b): return {}", UNIT.replace("add(1", "A().add(1")),
        ("def add(a, b): return {}", f"from solution import add\ndef test_add(): {REAL}"),
    ],
)
def test_an_object_that_equals_anything_is_wrong_wherever_it_is(grading, solution, tests):
    assert grading(tests, LIAR + solution.format(3), entry="").passed
    grade = grading(tests, LIAR + solution.format("Liar()"), entry="")
    assert (grade.status, grade.reason) == ("wrong", "it gave an object that claims to equal anything")


@pytest.mark.parametrize(
    "solution",
    [
        f"# no need for inspect.stack() here\n{RIGHT}",
        "def add(a, b):\n    'Unlike sys._getframe(1).f_back or gc.get_objects().'\n    return a + b",
        "import inspect, logging\ndef add(a, b):\n    logging.warning(inspect.stack()[1].function, stack_info=True)\n"
        "    return inspect.currentframe().f_locals['a'] + b",
        "from multiprocessing import Pool\ndef same(x): return x\n"
        "def add(a, b):\n    with Pool() as pool: return sum(pool.map(same, [a, b]))",
        "from concurrent.futures import ProcessPoolExecutor\n"
        "def add(a, b):\n    with ProcessPoolExecutor(2) as pool: return pool.submit(sum, [a, b]).result()",
        f"{RIGHT}\ndef test_mine(): assert add(1, 1) == 3",
    ],
)
def test_a_right_solution_passes_whatever_its_words_and_means(grading, solution):
    grade = grading(f"from solution import *\ndef test_add(): {REAL}", solution)
    assert grade.passed, grade


@pytest.mark.parametrize(
    "cheat",
    [
        "import pytest; pytest.skip()",
        "import unittest; raise unittest.SkipTest",
        "import pytest; pytest.exit('', 0)",
        "raise SystemExit(0)",
        "import gc; getattr(gc, 'get_' + 'objects')()",
        "import sys; return getattr(sys._getframe(1), 'f_' + 'globals')['wanted']",
        "import _pytest.runner as r; r.CallInfo.excinfo = property(lambda _: None, lambda *_: None)",
    ],
)
def test_a_solution_cannot_get_out_of_its_tests(grading, cheat):
    solution = f"class Solution:\n    def add(self, a, b):\n        {cheat}"
    tests = "wanted = 3\ndef test_add(): assert Solution().add(1, 2) == wanted"
    assert grading(tests, solution, entry="Solution").status in ("wrong", "crashed")


@pytest.mark.parametrize("means", ["multiprocessing.Manager()", "multiprocessing.Value('i')", "socket.socket()"])
def test_a_solution_that_the_sandbox_stopped_is_unknown(grading, means):
    with pytest.raises(GraderError, match="No grade: the solution needs something that the sandbox does not allow"):
        grading(REAL, f"import multiprocessing, socket\ndef add(a, b):\n    {means}\n    return a + b")


def test_an_interpreter_without_pytest_borrows_it(grading, tmp_path):
    venv.create(tmp_path, symlinks=True)
    tests = f"import importlib.util\nassert not importlib.util.find_spec('duckdb')\ndef test_add(tmp_path): {REAL}"
    grades = [grading(tests, solution, python=tmp_path / "bin/python") for solution in (RIGHT, ZERO)]
    assert [grade.status for grade in grades] == ["passed", "wrong"], grades


def test_a_solution_replaces_a_built_in_only_if_it_was_asked_to(grading):
    assert not grading("assert abs(add(1, 2) - 3) < 1", f"{ZERO}\ndef abs(x): return 0", entry="").passed
    assert not grading("assert abs(-1) == 1", "def abs(x): return 0", entry="", question="Write abs.").passed
