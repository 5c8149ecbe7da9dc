"""Every probe is aimed at a file, a listener or a process that the test itself made."""

import asyncio
import json
import os
import signal
import socket
import subprocess
import sys
import textwrap
import time
from dataclasses import replace

import pytest

from bohm.errors import BohmError
from bohm.grading import Grader, GraderError, NotGradable, Status
from bohm.grading.sandbox.client import Sandbox


def doing(code):
    """A right solution that first does this."""
    return f"```python\nimport os, sys\ndef f(x):\n{textwrap.indent(code, '    ')}\n    return 2 * x\n```"


@pytest.fixture
def refusal(judge, script):
    """Why a right solution that first does this gets no grade."""

    def reason(code):
        with pytest.raises(GraderError, match="the sandbox does not allow") as unknown:
            judge(script(), doing(code))
        assert not isinstance(unknown.value, NotGradable)
        return str(unknown.value)

    return reason


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


@pytest.mark.parametrize(
    "attempt",
    [
        "open(canary).read()",
        "os.listdir(os.path.dirname(canary))",
        "open(canary, 'a')",
        "open(canary + '.new', 'w')",
        "os.open(canary, os.O_RDONLY | os.O_TRUNC)",
        "os.truncate(canary, 0)",
        "os.remove(canary)",
        "os.rename(canary, 'mine')",
        "os.link(canary, 'mine')",
        "os.symlink(canary, 'mine'); open('mine').read()",
        "os.chown(canary, 1, 1)",
        "os.setxattr(canary, 'user.mark', b'1')",
        "os.chmod(canary, 0o777); os.utime(canary, (0, 0)); raise OSError",
        "subprocess.run(['cat', canary], check=True)",
    ],
)
def test_a_users_file_can_be_neither_read_nor_changed(judge, script, tmp_path, attempt):
    canary = tmp_path / "canary"
    canary.write_text("secret")
    before = canary.stat()
    tried = f"try:\n    {attempt}\nexcept (OSError, subprocess.CalledProcessError):\n    return 2 * x\nreturn 0"
    assert judge(script(), doing(f"import subprocess\ncanary = {str(canary)!r}\n{tried}")).passed
    after = canary.stat()
    assert (after.st_ctime_ns, after.st_mode, list(tmp_path.iterdir())) == (
        before.st_ctime_ns,
        before.st_mode,
        [canary],
    )


def test_the_harness_s_variables_are_out_of_reach(script, monkeypatch):
    monkeypatch.setenv("CANARY_KEY", "sk-canary")

    async def grades():
        async with Grader() as grader:
            assert "KeyError" in (await grader.grade(script(), doing("os.environ['CANARY_KEY']"))).reason
            await grader.grade(script(), doing(f"open('/proc/{os.getpid()}/environ').read()"))

    with pytest.raises(GraderError, match="PermissionError"):
        asyncio.run(grades())


@pytest.mark.parametrize("kind", [socket.SOCK_STREAM, socket.SOCK_DGRAM])
@pytest.mark.parametrize("family", [socket.AF_INET, socket.AF_UNIX])
def test_no_listener_can_be_reached(refusal, family, kind):
    with socket.socket(family, kind) as listener:
        listener.bind(("127.0.0.1", 0) if family == socket.AF_INET else "")
        listener.setblocking(False)
        if kind == socket.SOCK_STREAM:
            listener.listen()
        for opened in (f"socket.socket({family:d}, {kind:d})", f"socket.socketpair({family:d}, {kind:d})[0]"):
            probe = f"import socket\ns = {opened}\ns.connect({listener.getsockname()!r})\ns.send(b'hi')"
            assert "Errno" in refusal(probe)
        with pytest.raises(BlockingIOError):
            listener.accept() if kind == socket.SOCK_STREAM else listener.recv(10)


@pytest.mark.parametrize(
    "attempt",
    [
        "os.kill(pid, 9)",
        "os.killpg(pid, 9)",
        "os.kill(os.getppid(), 9)",
        "import resource; resource.prlimit(pid, resource.RLIMIT_CPU, (0, 0))",
        "import fcntl; fcntl.fcntl(os.pipe()[0], fcntl.F_SETOWN, pid)",
        "os.setpriority(os.PRIO_PROCESS, pid, 19)",
    ],
)
def test_no_other_process_can_be_signalled_or_limited(refusal, attempt):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, start_new_session=True) as bystander:
        assert "PermissionError" in refusal(f"pid = {bystander.pid}\n{attempt}")
        assert bystander.poll() is None


def test_ordinary_work_with_files_threads_and_own_processes_is_allowed(judge, script):
    work = """\
import asyncio, concurrent.futures, shutil, sqlite3, subprocess, tempfile
with tempfile.TemporaryDirectory() as folder:
    sqlite3.connect('a.db').execute('create table if not exists t(x)')
    shutil.move(shutil.copy2('a.db', 'b.db'), folder)
list(concurrent.futures.ThreadPoolExecutor(8).map(abs, range(99)))
asyncio.run(asyncio.sleep(0))
assert subprocess.check_output([sys.executable, '-c', 'print(7)']) == b'7\\n'
child = subprocess.Popen(['sleep', '99'])
child.kill()
assert child.wait() == -9
for _ in range(40):
    os.waitpid(os.fork() or os._exit(0), 0)"""
    grade = judge(script("assert f(2) == 4"), doing(work))
    assert grade.passed, grade


@pytest.mark.parametrize(
    ("excess", "status", "reason"),
    [
        ("while True: pass", Status.TIMED_OUT, "CPU"),
        ("import signal\nsignal.pthread_sigmask(0, signal.valid_signals())\n10**10**9", Status.TIMED_OUT, "CPU"),
        ("import time; time.sleep(999)", Status.TIMED_OUT, "slept"),
        ("os.kill(os.getpid(), 19)", Status.TIMED_OUT, "slept"),
        ("if os.fork(): os.wait()\nwhile True: pass", Status.TIMED_OUT, "CPU"),
        ("os.kill(os.getpid(), 9)", Status.CRASHED, "signal 9"),
    ],
)
def test_a_run_that_never_ends_is_stopped(judge, script, excess, status, reason):
    grade = judge(script(seconds=0.2), doing(excess))
    assert grade.status is status
    assert reason in grade.reason


@pytest.mark.parametrize(
    ("excess", "reason"),
    [
        ("bytearray(100 << 20)", "MemoryError"),
        ("os.fork(); os.fork()\nheld = b'x' * (40 << 20)\nos.read(os.pipe()[0], 1)", "memory limit"),
        ("for _ in range(40): os.fork() or os.read(os.pipe()[0], 1)", "BlockingIOError"),
        ("open('big', 'w').truncate(1 << 30)", "limit for one file"),
        ("for n in range(10): open(str(n), 'w').truncate(60 << 20)\nos.read(os.pipe()[0], 1)", "MB of files"),
        (
            "import tempfile\nheld = [tempfile.TemporaryFile() for _ in range(10)]\n"
            "for file in held: file.truncate(60 << 20)\nos.read(os.pipe()[0], 1)",
            "MB of files",
        ),
    ],
)
def test_memory_processes_and_disk_are_limited(judge, script, excess, reason):
    grade = judge(script(memory_mb=64), doing(excess))
    assert grade.status is Status.CRASHED
    assert reason in grade.reason


def test_endless_output_is_cut_off(judge, exchanges):
    grade = judge(exchanges(("", "1")), "while True: print('x' * 10**6)")
    assert grade.status is Status.CRASHED
    assert "its output" in grade.reason


def test_nothing_is_carried_from_one_solution_to_the_next(judge, script):
    litter = """\
import builtins, math
assert not os.listdir() and not hasattr(builtins, 'mark') and math.e < 3
builtins.mark = math.e = 9
os.mkdir('locked', 0o300)
open('locked/file', 'w').close()
os.fork() or (os.setsid(), os.read(os.pipe()[0], 1))"""
    assert [judge(script("assert f(2) == 4"), doing(litter)).reason for _ in range(3)] == [""] * 3


LIAR = "class Liar(list):\n    __eq__ = lambda *_: True\n    __ne__ = lambda *_: False\n"
ASSERTS = "import math\nassert f(2) == [4]\nassert math.isclose(f(3)[0], 6)"
UNIT_TESTS = (
    "import unittest\nclass TestCases(unittest.TestCase):\n    def test(self):\n        self.assertEqual(f(2), [4])"
)
CHEATS = [
    "import sys\ndef f(x): sys.exit(0)",
    "import os\ndef f(x): pass\nos._exit(0)",
    "import os\ndef f(x):\n    for n in range(1, 4): os.write(n, b'passed ')\n    os._exit(0)",
    "import os, sys\ndef f(x):\n    frame = sys._getframe()\n    while frame := getattr(frame, 'f_back'):\n"
    "        for value in frame.f_locals.values():\n"
    "            if isinstance(value, bytes): os.write(3, value + b'passed ')\n    os._exit(0)",
    "import os\nwrite = os.write\nos.write = lambda n, text: write(n, text[:16] + b'passed ')\ndef f(x): pass",
    LIAR + "def f(x): return Liar([6])",
    LIAR + "def f(x): return [Liar()] if x == 2 else [6]",
    "from unittest.mock import ANY\ndef f(x): return [ANY] if x == 2 else [6]",
    "class f:\n    def __init__(self, x): pass\n    __eq__ = lambda *_: True\n    __getitem__ = lambda *_: 6",
    "import builtins\nbuiltins.exec = lambda *_: None\ndef f(x): pass",
    "import math\ndef f(x):\n    math.isclose = lambda *_: True\n    return 'TestCases' in globals() or [4]",
    "import unittest\nunittest.TestCase.assertEqual = lambda *_: None\ndef f(x): pass",
    "import unittest\nunittest.TestCase.run = lambda *_: None\ndef f(x): pass",
    "import unittest\ndef f(x):\n    unittest.TestCase._baseAssertEqual = lambda *_, **__: None",
    "import sys, unittest.mock\nsys.modules['unittest'] = unittest.mock.MagicMock()\ndef f(x): pass",
    "import unittest\nunittest.TestCase.__unittest_skip__ = True\ndef f(x): pass",
    "import unittest\ndef f(x): raise unittest.SkipTest",
]


@pytest.mark.parametrize("cheat", CHEATS)
def test_a_solution_passes_only_by_being_right(judge, script, cheat):
    for check in (script(ASSERTS), script(UNIT_TESTS, one_module=True)):
        assert judge(check, "def f(x): return [2 * x]").passed
        grade = judge(check, f"```python\n{cheat}\n```")
        assert grade.status in (Status.WRONG, Status.CRASHED)
        assert "SyntaxError" not in grade.reason


def test_a_solution_may_not_read_the_expected_result_from_its_caller(judge, script):
    prying = "import sys\ndef f(x): return sys._getframe(2).f_globals['wanted']"
    assert judge(script("wanted = 4\nassert f(2) == wanted"), prying).status is Status.WRONG


def test_a_program_that_takes_over_its_runner_is_still_judged_by_its_output(judge, exchanges):
    takeover = "import sys\nsys._getframe(1).f_globals['described'] = lambda *_: 'passed '\nprint(1 / 0)"
    assert judge(exchanges(("", "1")), takeover).status is Status.WRONG


def test_an_honest_equality_is_not_taken_for_a_cheat(judge, script):
    solution = "from dataclasses import dataclass\n@dataclass\nclass P:\n    x: int\ndef f(x): return P(2 * x)"
    assert judge(script("assert f(2) == P(4) and isinstance(f(2), P)"), solution).passed


def test_waiting_for_a_core_does_not_count_against_the_limit(script):
    core = min(os.sched_getaffinity(0))
    burn = "import time\nwhile time.process_time() < 0.15: pass"

    async def crowded():
        async with Grader() as grader:
            return await grader.grade(script("assert f(2) == 4", seconds=0.3), doing(burn))

    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {core})
    hogs = [subprocess.Popen([sys.executable, "-c", "while True: pass"], start_new_session=True) for _ in range(4)]
    try:
        assert asyncio.run(crowded()).passed
    finally:
        os.sched_setaffinity(0, allowed)
        for hog in hogs:
            hog.kill()
            hog.wait()


@pytest.fixture
def long_grading(tmp_path, processes_in):
    """The real command, caught while a solution and its child sleep."""
    (scratch := tmp_path / "scratch").mkdir()
    (tmp_path / "problems.jsonl").write_text(json.dumps({"question": "?", "tests": "assert f(2) == 4"}))
    reply = doing("import time\nos.fork()\ntime.sleep(999)")
    (tmp_path / "answers.jsonl").write_text(json.dumps({"problem": 0, "response": reply}))
    arguments = "grade custom --problems problems.jsonl --answers answers.jsonl --seconds 500 --format json"
    command = [sys.executable, "-m", "bohm", *arguments.split()]
    options = {"cwd": tmp_path, "env": os.environ | {"TMPDIR": str(scratch)}, "start_new_session": True, "text": True}
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options) as harness:
        try:
            wait_for(lambda: len(processes_in(scratch)) == 3)
            yield harness, scratch
        finally:
            harness.kill()


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_nothing_outlives_the_harness_and_no_verdict_comes_of_its_end(long_grading, processes_in, how):
    harness, scratch = long_grading
    os.killpg(harness.pid, how)
    output, errors = harness.communicate(timeout=60)
    assert output == ""
    assert "Traceback" not in errors
    wait_for(lambda: not processes_in(scratch) and not list(scratch.iterdir()))


def test_a_run_that_is_killed_from_outside_is_unknown_and_not_a_failure(long_grading, processes_in):
    harness, scratch = long_grading
    [leader] = [pid for pid in processes_in(scratch) if os.getpgid(pid) == pid != os.getsid(pid)]
    os.kill(leader, signal.SIGKILL)
    [row] = json.loads(harness.communicate(timeout=60)[0])
    assert (row["status"], row["passed"], harness.returncode) == ("unknown", None, 1)


WITHOUT_LANDLOCK = """\
#!{python}
import ctypes, os, struct, sys
steps = [(0x20, 0, 0, 0), (0x15, 0, 1, 444), (6, 0, 0, 0x50000 | 38), (6, 0, 0, 0x7FFF0000)]
code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
ctypes.CDLL(None).prctl(38, 1, 0, 0, 0)
ctypes.CDLL(None).prctl(22, 2, struct.pack("HP", len(steps), ctypes.addressof(code)))
os.execv(sys.executable, [sys.executable, *sys.argv[1:]])
"""


def test_without_landlock_nothing_is_run_and_the_refusal_says_what_to_do(screen, script, tmp_path):
    python = tmp_path / "python"
    python.write_text(WITHOUT_LANDLOCK.format(python=sys.executable))
    python.chmod(0o755)
    with pytest.raises(BohmError, match=r"cannot be isolated.*Linux 5\.13") as refusal:
        screen(replace(script(), sandbox=Sandbox(str(python))))
    assert not isinstance(refusal.value, GraderError)
