"""The warm process that forks for each run. It never runs a solution or a test itself, so every fork starts clean."""

import gc
import marshal
import os
import resource
import signal
import socket
import sys
from contextlib import suppress
from importlib import import_module
from typing import Any, NoReturn

from . import files, jobs, kernel, seccomp, semaphores, syscalls
from .watch import Outcome, Watch

FILE_BYTES = 64 * 2**20
_STACK_BYTES = 120 * 2**20  # Linux leaves 128 MB free for the main stack
_OPEN_FILES = 1024
_OWN_ENTRY = ("/proc/self/maps", "/proc/self/stat", "/proc/self/statm")
_PYTEST = ("pytest", "_pytest", "pluggy", "iniconfig", "packaging", "pygments")
_REPORT = 3
_SECRET_BYTES = 16


class Server:
    def __init__(self, scratch: str, lender: str, preload: list[str]) -> None:
        self.requests, self.replies = open(os.dup(0), "rb"), open(os.dup(1), "wb")  # noqa: SIM115
        self.null = os.open(os.devnull, os.O_RDWR)
        os.dup2(self.null, 0)
        os.dup2(self.null, 1)
        self.scratch = scratch
        os.chdir(scratch)
        os.environ.update(HOME=scratch, TMPDIR=scratch)
        self.obstacle = ""
        try:
            if not syscalls.ARCHITECTURE:
                raise OSError(f"there is no system call filter for {os.uname().machine}")
            kernel.drop_privileges()
            kernel.adopt_orphans()
            self.borrowed = _borrow_pytest(lender) if "pytest" in preload else []
            self.rules = files.ruleset(scratch, *self.borrowed)
        except OSError as error:
            self.obstacle = str(error)
        _warm_up(preload)
        with open("/proc/self/statm") as sizes:
            self.own_memory = int(sizes.read().split()[0]) * resource.getpagesize()

    def serve(self) -> None:
        files.empty(self.scratch)
        while True:
            job = marshal.load(self.requests)
            marshal.dump(("unconfined", self.obstacle, b"") if self.obstacle else self._run(job), self.replies, 4)
            self.replies.flush()
            files.empty(self.scratch)

    def _run(self, job: dict[str, Any]) -> tuple[str, str, bytes]:
        # Files, not pipes: the run needs no one to feed or drain it, and the size limit covers its output.
        report = kernel.memory_file()
        streams = [kernel.memory_file(job.pop("stdin")), kernel.memory_file()] if "stdin" in job else []
        ours, theirs = socket.socketpair()
        leader = os.fork()
        if not leader:
            self._be_the_run(job, [*(streams or [self.null] * 2), self.null, report], theirs)
        try:
            theirs.close()
            secret, listeners, _, _ = socket.recv_fds(ours, 1000, 1)
            if not listeners:
                os.waitpid(leader, 0)
                return "unconfined" if secret else "fault", secret.decode() or "the run died as it started", b""
            watch = Watch(leader, listeners[0], job["seconds"], job["memory"], self.scratch)
            breach = watch.until_done(self.requests.fileno())
            status, reason = breach or _reported(_content(report), secret, job["kind"])
            if watch.wanted_socket and status in ("crashed", "timed_out"):
                status, reason = "denied", f"a socket, and then {reason}"
            if "No space left" in reason and os.statvfs(self.scratch).f_bavail < 100:
                status, reason = "fault", "the disk that holds temporary files is full"
            return status, reason, _content(streams[1]) if streams and status == "ran" else b""
        finally:
            ours.close()
            for descriptor in (report, *streams):
                os.close(descriptor)

    def _be_the_run(self, job: dict[str, Any], descriptors: list[int], server: socket.socket) -> NoReturn:
        leave = os._exit
        try:
            # The secret that vouches for the report stays on the evaluation stack, where no variable leads to it.
            os.write(_REPORT, self._confine(job, descriptors, server) + jobs.do(job))
        finally:
            leave(0)

    def _confine(self, job: dict[str, Any], descriptors: list[int], server: socket.socket) -> bytes:
        try:
            os.setpgid(0, 0)
            kernel.die_with_parent()
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            _limit(resource.RLIMIT_AS, self.own_memory + job["memory"])
            _limit(resource.RLIMIT_CPU, int(job["seconds"]) + 2)  # in case the watch itself is killed
            _limit(resource.RLIMIT_FSIZE, FILE_BYTES)
            # scikit-learn reads the process's own entry in /proc, which rules made beforehand cannot name.
            introspects = job.get("one_module") or "sklearn" in job["code"]
            files.confine(files.ruleset(self.scratch, *self.borrowed, *_OWN_ENTRY) if introspects else self.rules)
            listener = seccomp.confine()
        except OSError as error:
            server.send(str(error).encode())
            raise
        secret = os.urandom(_SECRET_BYTES)
        socket.send_fds(server, [secret], [listener])
        for number, descriptor in enumerate(descriptors):
            os.dup2(descriptor, number)
        os.closerange(len(descriptors), _OPEN_FILES)
        return secret


def _borrow_pytest(lender: str) -> list[str]:
    """Import pytest, from bohm's own packages if this interpreter has none. Gives the folders that it is in."""
    sys.path.append(lender)
    try:
        return [folder for name in _PYTEST for folder in import_module(name).__path__]
    except ImportError:  # a run that needs it will say so
        return []
    finally:
        sys.path.pop()


def _warm_up(preload: list[str]) -> None:
    semaphores.install()
    for name in preload:
        with suppress(Exception):  # whoever needs a missing or broken library will say so
            import_module(name)
    if "numpy.random" in sys.modules:
        sys.modules["numpy.random"].seed(0)
    for name in [name for name in sys.modules if name.partition(".")[0] == __package__]:
        del sys.modules[name]
    _limit(resource.RLIMIT_CORE, 0)
    _limit(resource.RLIMIT_NOFILE, _OPEN_FILES)
    _limit(resource.RLIMIT_STACK, _STACK_BYTES)
    compile("def warm(x): assert [x] == [1.5]", "", "exec")  # the compiler sets itself up on first use
    gc.freeze()


def _limit(kind: int, most: int) -> None:
    ceiling = resource.getrlimit(kind)[1]
    most = most if ceiling == resource.RLIM_INFINITY else min(most, ceiling)
    resource.setrlimit(kind, (most, most))


def _content(descriptor: int) -> bytes:
    return os.pread(descriptor, os.fstat(descriptor).st_size, 0)


def _reported(report: bytes, secret: bytes, kind: str) -> Outcome:
    _, *vouched = report.split(secret)
    if len(vouched) == 1:
        status, _, reason = vouched[0][:1000].decode(errors="replace").partition(" ")
        # Whatever it claims, a run that is judged by its output cannot pass itself.
        if status in ("wrong", "crashed", "denied", "unfit", "passed" if kind in ("script", "cases") else "ran"):
            return status, reason
    # A program is judged by its output, however it leaves.
    return ("ran", "") if kind == "program" else ("crashed", "it exited before the tests had finished")


def _stop(*_: object) -> NoReturn:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # a second one would interrupt the clearing up
    sys.exit(1)


def main(temporary: str, lender: str, *preload: str) -> None:
    signal.signal(signal.SIGTERM, _stop)
    scratch = os.path.join(temporary, f"bohm-sandbox-{os.urandom(8).hex()}")
    os.mkdir(scratch, 0o700)
    try:
        with suppress(EOFError, ConnectionError, SystemExit):
            Server(scratch, lender, list(preload)).serve()
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        files.empty(scratch)
        os.rmdir(scratch)
    os._exit(0)
