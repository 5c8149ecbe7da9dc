"""The harness's side of the sandbox."""

import os
import site
import subprocess
import sys
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from bohm.errors import BohmError
from bohm.grading.extract.syntax import PARSING
from bohm.grading.grades import GraderError
from bohm.grading.sandbox.rewriting import rewritten
from bohm.grading.workers import Recipe, Workers, environment
from bohm.identity import digest

_START = """
import sys
sys.path[0] = sys.argv.pop(1)
from sandbox.server import main
del sys.path[0]
main(*sys.argv[1:])
"""
_DESCRIBE = """
import os, sys
if sys.version_info < (3, 10):
    sys.exit("it is older than Python 3.10")
folders = [path for path in sys.path if path.endswith("-packages") and os.path.isdir(path)]
print(sys.version, [sorted(set(os.listdir(path)) - {"__pycache__"}) for path in folders])
"""
_USUAL_IMPORTS = ("bisect", "collections", "copy", "functools", "heapq", "itertools", "math", "re", "string", "typing")
VARIABLES = {
    "PATH": "/usr/local/bin:/usr/bin:/bin",
    "LC_ALL": "C.UTF-8",
    "TZ": "UTC",
    "USER": "sandbox",
    "PYTHONHASHSEED": "0",  # the order of a set must not decide a grade by chance
    "PYTHONINTMAXSTRDIGITS": "0",
    "MPLBACKEND": "agg",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MALLOC_ARENA_MAX": "1",  # each further arena would take 64 MB of the memory limit
    "PYTHONUSERBASE": site.getuserbase(),
}


def _no_isolation(cause: str) -> BohmError:
    return BohmError(
        f"Model-written code cannot be isolated on this machine ({cause}), so it is not run. The sandbox needs "
        "Linux 5.13 or later on x86-64 or arm64, with Landlock on (see /sys/kernel/security/lsm). Run bohm in a "
        "Linux container or virtual machine, or grade on one with --cluster ADDRESS."
    )


@dataclass(frozen=True)
class Sandbox:
    python: str = ""
    """The interpreter; bohm's own by default."""
    memory_mb: int = 4096
    preload: tuple[str, ...] = ()
    """Libraries to import once, instead of in every run."""

    def run(self, job: dict[str, Any], workers: Workers) -> tuple[str, str, bytes]:
        """Do a job of `sandbox.jobs`. Gives its status, the reason and its output."""
        if "tests" in job and not self.python:
            # A fork would take longer, and do it again for each answer. Faulty code is for the run to report.
            with suppress(SyntaxError, ValueError, RecursionError), PARSING:
                job = {**job, "rewritten": rewritten(job["tests"])}
        with workers.borrow(self._recipe()) as server:
            status, reason, output = server.ask({**job, "memory": self.memory_mb << 20})
        if status == "unconfined":
            raise _no_isolation(reason)
        if status == "fault":
            raise GraderError(f"No grade: {reason}.")
        return status, reason, output

    def _recipe(self) -> Recipe:
        if sys.platform != "linux":
            raise _no_isolation(f"it runs {sys.platform}")
        if self.python:
            installed(self.python)
        folders = Path(__file__).parents[1], tempfile.gettempdir(), _folder_of_pytest()
        start = (self.python or sys.executable, "-c", _START, *map(str, folders))
        return Recipe((*start, *_USUAL_IMPORTS, *self.preload), tuple(VARIABLES.items()))


@cache
def _folder_of_pytest() -> Path:
    found = find_spec("pytest")
    return Path(found.origin).parents[1] if found and found.origin else Path(os.devnull)


@cache
def installed(python: str) -> str:
    """A fingerprint of an interpreter's version and packages."""
    python = python or sys.executable
    try:
        done = subprocess.run(
            [python, "-c", _DESCRIBE],
            env=environment(VARIABLES.items()),
            capture_output=True,
            text=True,
            timeout=60,
            stdin=subprocess.DEVNULL,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise BohmError(
            f"python = {python!r} cannot be run: {error}. Name the interpreter, such as env/bin/python."
        ) from None
    if done.returncode or not done.stdout:
        raise BohmError(f"python = {python!r} cannot run solutions: {done.stderr.strip()[-200:] or 'it is not Python'}")
    return digest(done.stdout)
