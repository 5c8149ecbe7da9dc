"""Keeping a run within its limits. Time spent waiting for a core counts for nothing, so load changes no grade."""

import errno
import fcntl
import os
import select
import signal
import struct
import time
from contextlib import suppress
from itertools import accumulate
from socket import AF_INET6

from . import syscalls, usage
from .kernel import call

MOST_PROCESSES = 32
MOST_THREADS = 256
DISK_BYTES = 512 * 2**20
_TICK = 0.05
_PATIENCE = 200  # times the limit, in wall time, after which the machine is at fault
_RECEIVE, _SEND, _CONTINUE = 0xC0502100, 0xC0182101, 1
_CLONE_THREAD = 0x10000
_CLONE_FORBIDDEN = 0x7E028000  # new namespaces, and a parent other than the caller
_FROM_OUTSIDE = (signal.SIGKILL, signal.SIGTERM, signal.SIGINT, signal.SIGHUP)

Outcome = tuple[str, str]
"""A status and its reason. Besides a suite's, there are "ran", for output yet to be compared, and "fault"."""


class Watch:
    """One run: a process group, whose seccomp filter asks on `listener` before it forks, signals or connects."""

    def __init__(self, leader: int, listener: int, seconds: float, memory: int, scratch: str) -> None:
        self.leader, self.listener = leader, listener
        self.seconds, self.memory, self.scratch = seconds, memory, scratch
        self.processes = self.threads = 1
        self.forked = self.signalled = self.wanted_socket = False
        self.asleep = self.elapsed = 0.0

    def until_done(self, harness: int) -> Outcome | None:
        """What went wrong, if the run did not simply end. Nothing that it started is left."""
        ended = call("pidfd_open", self.leader, 0)
        try:
            breach = self._wait(ended, harness)
        finally:
            os.killpg(self.leader, signal.SIGKILL)
            _, status, used = os.wait4(self.leader, 0)
            with suppress(ChildProcessError):
                while True:
                    os.wait()
            os.close(ended)
            os.close(self.listener)
        return breach or self._over_time(used.ru_utime + used.ru_stime) or self._death(status)

    def _wait(self, ended: int, harness: int) -> Outcome | None:
        events = select.poll()
        for descriptor in (ended, harness, self.listener):
            events.register(descriptor, select.POLLIN)
        due = time.monotonic() + _TICK
        while True:
            ready = dict(events.poll(1000 * max(0, due - time.monotonic())))
            if harness in ready:
                raise EOFError
            if ended in ready:
                return None
            if ready.get(self.listener, 0) & select.POLLIN:
                self._answer()
            elif self.listener in ready:
                events.unregister(self.listener)  # it hangs up a moment before the run has ended
            if time.monotonic() >= due:
                if breach := self._inspect():
                    return breach
                due = time.monotonic() + _TICK

    def _inspect(self) -> Outcome | None:
        pids = usage.members(self.leader) if self.forked else [self.leader]
        self.elapsed += _TICK
        self.asleep += 0 if usage.is_working(pids) else _TICK
        if self.asleep > self.seconds:
            return "timed_out", f"it slept or waited for over {self.seconds:g} s"
        if self.forked and usage.memory_bytes(pids) > self.memory:
            return "crashed", "its processes together went over the memory limit"
        if any(total > DISK_BYTES for total in accumulate(usage.file_sizes(pids, self.scratch))):
            return "crashed", f"it wrote over {DISK_BYTES >> 20} MB of files"
        if self.elapsed > _PATIENCE * max(1, self.seconds):
            return "fault", "the machine was too busy to finish the run"
        return self._over_time(usage.cpu_seconds(pids))

    def _over_time(self, cpu: float) -> Outcome | None:
        return ("timed_out", f"it used over {self.seconds:g} s of CPU") if cpu > self.seconds else None

    def _death(self, status: int) -> Outcome | None:
        number = -os.waitstatus_to_exitcode(status)
        if number <= 0:
            return None
        if number in (signal.SIGPROF, signal.SIGXCPU):
            return "timed_out", "a test ran out of CPU time"
        if number in _FROM_OUTSIDE and not self.signalled:
            return "fault", f"the run was ended from outside by signal {number}, perhaps for want of memory"
        return "crashed", f"it died of signal {number} ({signal.strsignal(number)})"

    def _answer(self) -> None:
        request = bytearray(80)
        with suppress(FileNotFoundError):  # the caller has gone
            fcntl.ioctl(self.listener, _RECEIVE, request)
            ticket, number, argument = struct.unpack_from("Q8xi12xi", request)
            if number in syscalls.CONNECTING.values():
                error = errno.EPERM
                self.wanted_socket |= argument != AF_INET6  # which libraries try as they are imported
            elif number in syscalls.SIGNALLING.values():
                error = self._refuse_signal(argument)
            else:
                error = self._refuse_start(argument if number == syscalls.STARTING["clone"] else 0)
            fcntl.ioctl(self.listener, _SEND, struct.pack("QqiI", ticket, 0, -error, 0 if error else _CONTINUE))

    def _refuse_signal(self, target: int) -> int:
        try:
            own = target in (0, -self.leader) or (target > 0 and os.getpgid(target) == self.leader)
        except ProcessLookupError:
            return errno.ESRCH
        self.signalled |= own
        return 0 if own else errno.EPERM

    def _refuse_start(self, flags: int) -> int:
        """The kernel's own cap does not hold for root, and counts all of any other user's processes."""
        if flags & _CLONE_FORBIDDEN:
            return errno.EPERM
        is_process = not flags & _CLONE_THREAD
        if self._is_full(is_process):
            alive = usage.members(self.leader)
            self.processes, self.threads = len(alive), len(usage.threads(alive))
            if self._is_full(is_process):
                return errno.EAGAIN
        self.threads += 1
        self.processes += is_process
        self.forked |= is_process
        return 0

    def _is_full(self, is_process: bool) -> bool:
        return self.threads >= MOST_THREADS or (is_process and self.processes >= MOST_PROCESSES)
