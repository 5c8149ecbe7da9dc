"""Warm helper processes. Each ends when its pipe from the harness closes, however the harness itself ends."""

import faulthandler
import marshal
import os
import pkgutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from bohm.grading.grades import GraderError

_START = "import sys; sys.path[:] = sys.argv[2:]; from bohm.grading.workers import serve; serve(sys.argv[1])"
_FORMAT = 4  # of `marshal`, which every supported Python reads
_MEMORY_BYTES = 4 * 2**30
_WALL_TIMES_CPU = 4
_OUT_OF_TIME = (-27, 1)  # how `serve` ends when a call's time is up: by SIGPROF, or by `faulthandler`


@dataclass(frozen=True)
class Recipe:
    """How to start a helper. It answers on its standard streams, and sees no variable but these."""

    command: tuple[str, ...]
    variables: tuple[tuple[str, str], ...] = ()


def environment(variables: Iterable[tuple[str, str]]) -> dict[str, str]:
    """These variables, and those without which some interpreters cannot start."""
    needed = {name: os.environ[name] for name in ("LD_LIBRARY_PATH", "SYSTEMROOT") if name in os.environ}
    return dict(variables) | needed


class WorkerDied(GraderError):
    def __init__(self, message: str, returncode: int = 0) -> None:
        super().__init__(message)
        self.returncode = returncode


class Worker:
    def __init__(self, recipe: Recipe) -> None:
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115
        # In its own session, Ctrl-C does not reach it, and so cannot look like a crashed solution.
        self._process: Any = subprocess.Popen(
            recipe.command,
            env=environment(recipe.variables),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
            start_new_session=True,
        )

    def ask(self, request: Any) -> Any:
        try:
            marshal.dump(request, self._process.stdin, _FORMAT)
            self._process.stdin.flush()
            return marshal.load(self._process.stdout)
        except (EOFError, OSError):
            code = self._process.wait()
            self._errors.seek(0)
            last = self._errors.read().decode(errors="replace").strip().rpartition("\n")[2]
            raise WorkerDied(f"A grading process ended with code {code}. {last}".strip(), code) from None

    def hang_up(self) -> None:
        self._process.terminate()

    def close(self) -> None:
        with suppress(OSError), self._errors, self._process:
            self.hang_up()
        self._process.wait()


class Workers:
    """Helpers that threads borrow one at a time, started when first needed."""

    def __init__(self) -> None:
        self._idle: dict[Recipe, list[Worker]] = defaultdict(list)
        self._busy: set[Worker] = set()
        self._lock = threading.Lock()
        self._closed = False

    def call(self, function: str, *arguments: object, seconds: float) -> Any:
        """The result of "module:name" for plain arguments. Raises TimeoutError after that much CPU time."""
        recipe = Recipe((sys.executable, "-c", _START, function, *sys.path), (("PYTHONHASHSEED", "0"),))
        start = time.monotonic()
        try:
            with self.borrow(recipe) as helper:
                return helper.ask((arguments, seconds))
        except WorkerDied as death:
            if death.returncode in _OUT_OF_TIME and time.monotonic() - start >= seconds and not self._closed:
                raise TimeoutError from None
            raise

    @contextmanager
    def borrow(self, recipe: Recipe) -> Iterator[Worker]:
        with self._lock:
            if self._closed:
                raise GraderError("Grading was stopped.")
            worker = self._idle[recipe].pop() if self._idle[recipe] else Worker(recipe)
            self._busy.add(worker)
        sound = False
        try:
            yield worker
            sound = True
        finally:
            with self._lock:
                self._busy.remove(worker)
                if kept := sound and not self._closed:
                    self._idle[recipe].append(worker)
            if not kept:
                worker.close()

    def close(self) -> None:
        """End every helper. Whoever is waiting for one gets a GraderError."""
        with self._lock:
            self._closed = True
            idle = [worker for workers in self._idle.values() for worker in workers]
            self._idle.clear()
            for worker in (*self._busy, *idle):
                worker.hang_up()
        for worker in idle:
            worker.close()


def serve(name: str) -> None:
    """The helper's side of `Workers.call`. The function can hang inside C code, where no exception reaches."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    replies, sys.stdout = sys.stdout.buffer, sys.stderr
    function = pkgutil.resolve_name(name)
    with suppress(ImportError, ValueError):  # Windows and macOS have no such limit
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (_MEMORY_BYTES, _MEMORY_BYTES))
    with suppress(EOFError, BrokenPipeError):
        while True:
            arguments, seconds = marshal.load(sys.stdin.buffer)
            _end_after(seconds)
            result = function(*arguments)
            _end_after(0)
            marshal.dump(result, replies)
            replies.flush()
    os._exit(0)


def _end_after(seconds: float) -> None:
    if hasattr(signal, "setitimer"):
        signal.setitimer(signal.ITIMER_PROF, seconds)
    elif seconds:  # Windows has no timer of CPU
        faulthandler.dump_traceback_later(_WALL_TIMES_CPU * seconds, exit=True)
    else:
        faulthandler.cancel_dump_traceback_later()
