"""What Windows lacks is taken away in a child interpreter, and in the helpers that it starts."""

import subprocess
import sys

AS_ON_WINDOWS = """\
import os, signal, sys
sys.modules.update(dict.fromkeys(["fcntl", "resource", "termios"]))
del os.fork, os.readv, os.killpg, os.sched_getaffinity, os.uname, signal.setitimer, signal.SIGPROF, signal.SIGKILL
"""
PROGRAM = r"""
import bohm
from bohm.grading import workers
from bohm.grading.checks import math

workers._START = sys.argv[1] + workers._START
math._SECONDS = 0.5
rows = bohm.grade("custom", [(0, r"\boxed{\sqrt{8}}"), (0, r"\boxed{9^{9^{9^{9}}}}")], problems="maths.csv").rows
print(*(row.status for row in rows))
sys.platform = "win32"
try:
    bohm.grade("custom", [(0, "def f(): return 1")], problems="code.csv")
except bohm.BohmError as refusal:
    print(refusal)
"""


def test_maths_is_graded_and_code_is_refused(tmp_path):
    (tmp_path / "maths.csv").write_text("question,answer\n?,2\\sqrt{2}\n")
    (tmp_path / "code.csv").write_text("question,tests\n?,assert f() == 1\n")
    command = [sys.executable, "-c", AS_ON_WINDOWS + PROGRAM, AS_ON_WINDOWS]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.startswith("passed timed_out\nModel-written code cannot be isolated"), done.stdout + done.stderr
