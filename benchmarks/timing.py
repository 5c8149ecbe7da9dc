"""The one way to time things here, and to print what was found."""

import os
import subprocess
import sys
import time
from argparse import ArgumentParser, RawDescriptionHelpFormatter
from collections.abc import Callable, Iterable
from pathlib import Path
from subprocess import DEVNULL, PIPE
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
# Bytecode is kept, as on a user's machine.
ENVIRONMENT = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}


class Taken(NamedTuple):
    wall: float
    cpu: float  # of all threads, and of the processes that it waited for
    mb: int | None = None


def timed(folder, *arguments, python=sys.executable) -> Taken:
    """Run Python with these arguments. Its peak memory is never below that of this process, so keep this one small."""
    command, began = [python, *map(str, arguments)], time.perf_counter()
    with subprocess.Popen(command, cwd=folder, env=ENVIRONMENT, stdout=DEVNULL, stderr=PIPE, text=True) as child:
        complaints = child.stderr.read()
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise ChildProcessError(f"{command} failed:\n{complaints}")
    return Taken(time.perf_counter() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss // 1024)


def timed_call(work: Callable[[], object]) -> Taken:
    def cpu():
        return time.process_time() + os.times().children_user + os.times().children_system

    began, used = time.perf_counter(), cpu()
    work()
    return Taken(time.perf_counter() - began, cpu() - used)


def least(measure: Callable[[], Taken], times=3, seconds=float("inf")) -> Taken:
    """The least of each over several tries, which end early once they have taken so many seconds."""
    tries = [measure()]
    while len(tries) < times and sum(taken.wall for taken in tries) < seconds:
        tries.append(measure())
    return Taken(*(None if None in values else min(values) for values in zip(*tries, strict=True)))


def options(docstring: str) -> ArgumentParser:
    return ArgumentParser(description=docstring, formatter_class=RawDescriptionHelpFormatter)


def print_table(columns: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    """As Markdown, a row at a time."""
    columns = list(columns)
    print("|", " | ".join(columns), "|\n" + "|---" * len(columns) + "|")
    for row in rows:
        print("|", " | ".join("–" if cell is None else str(cell) for cell in row), "|", flush=True)
