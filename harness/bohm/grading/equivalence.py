"""The helper process that runs math-verify. SymPy can hang inside C code, where only the kernel can stop it."""

import fcntl
import logging
import os
import resource
import signal
from contextlib import suppress

from bohm.grading.sandbox import wire

_MEMORY_BYTES = 4 * 2**30


def serve() -> None:
    from math_verify import LatexExtractionConfig, parse, verify

    def parsed(latex: str) -> object:
        return parse(f"\\boxed{{{latex}}}", [LatexExtractionConfig(boxed_match_priority=0)], parsing_timeout=None)

    logging.disable()
    with suppress(ValueError):  # macOS has no such limit
        resource.setrlimit(resource.RLIMIT_AS, (_MEMORY_BYTES, _MEMORY_BYTES))
    fcntl.fcntl(0, fcntl.F_SETOWN, os.getpid())
    with suppress(EOFError, ConnectionError):
        while True:
            key, given, seconds = wire.receive(0)
            # Either signal ends the process: SIGPROF when its time is up, SIGIO when the harness hangs up.
            signal.setitimer(signal.ITIMER_PROF, seconds)
            fcntl.fcntl(0, fcntl.F_SETFL, os.O_ASYNC)
            same = verify(parsed(key), parsed(given), timeout_seconds=None)
            fcntl.fcntl(0, fcntl.F_SETFL, 0)
            signal.setitimer(signal.ITIMER_PROF, 0)
            wire.send(0, bool(same))
    os._exit(0)
