"""Timing one Python process."""

import os
import subprocess
import sys
import time
from typing import NamedTuple


class Taken(NamedTuple):
    wall: float
    cpu: float
    mb: int


def timed(folder, *arguments) -> Taken:
    """Seconds and peak memory. The peak is never below that of the calling process, so keep that one small."""
    start = time.perf_counter()
    child = subprocess.Popen([sys.executable, *map(str, arguments)], cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{arguments} failed")
    wall, cpu = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    return Taken(round(wall, 2), round(cpu, 2), usage.ru_maxrss // 1024)
