"""The loop of a helper process that calls one function. It can hang inside C code, where no exception reaches."""

import faulthandler
import marshal
import os
import pkgutil
import signal
import sys
from contextlib import suppress

_MEMORY_BYTES = 4 * 2**30
_WALL_TIMES_CPU = 4
OUT_OF_TIME = (-27, 1)
"""How it ends when a call's time is up: by SIGPROF, or by `faulthandler`."""


def serve(name: str) -> None:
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
