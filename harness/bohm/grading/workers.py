"""Warm helper processes. Each ends when its socket to the harness closes, however the harness itself ends."""

import os
import socket
import subprocess
import tempfile
import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from bohm.grading.sandbox import wire
from bohm.grading.verdicts import GraderError


@dataclass(frozen=True)
class Recipe:
    """How to start a helper. Its standard input is the socket, and it sees no variable but these."""

    command: tuple[str, ...]
    variables: tuple[tuple[str, str], ...] = ()


def environment(variables: Iterable[tuple[str, str]]) -> dict[str, str]:
    """These variables, and the one without which some interpreters cannot start."""
    return dict(variables) | {name: os.environ[name] for name in ["LD_LIBRARY_PATH"] if name in os.environ}


class WorkerDied(GraderError):
    def __init__(self, message: str, returncode: int = 0) -> None:
        super().__init__(message)
        self.returncode = returncode


class Worker:
    def __init__(self, recipe: Recipe) -> None:
        self._socket, theirs = socket.socketpair()
        self._socket.setblocking(True)  # whatever default timeout the user's program has set
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115
        with theirs:
            # In its own session, Ctrl-C does not reach it, and so cannot look like a crashed solution.
            self._process = subprocess.Popen(
                recipe.command,
                env=environment(recipe.variables),
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=self._errors,
                start_new_session=True,
            )

    def ask(self, request: object) -> Any:
        try:
            wire.send(self._socket.fileno(), request)
            return wire.receive(self._socket.fileno())
        except (EOFError, OSError):
            code = self._process.wait()
            self._errors.seek(0)
            last = self._errors.read().decode(errors="replace").strip().rpartition("\n")[2]
            raise WorkerDied(f"A grading process ended with code {code}. {last}".strip(), code) from None

    def hang_up(self) -> None:
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self.hang_up()
        self._process.wait()
        self._socket.close()
        self._errors.close()


class Workers:
    """Helpers that threads borrow one at a time, started when first needed."""

    def __init__(self) -> None:
        self._idle: dict[Recipe, list[Worker]] = defaultdict(list)
        self._busy: set[Worker] = set()
        self._lock = threading.Lock()
        self._closed = False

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
