"""What a run's processes are using at this moment."""

import os
import stat
from collections.abc import Iterator
from contextlib import suppress

_TICKS = os.sysconf("SC_CLK_TCK")
_BLOCK = 4096


def _status(path: str) -> list[bytes]:
    """The fields of a `stat` file from the state on; none if the process has gone."""
    try:
        with open(f"/proc/{path}/stat", "rb") as file:
            return file.read().rpartition(b")")[2].split()
    except OSError:
        return []


def _entries(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []


def members(group: int) -> list[int]:
    return [int(pid) for pid in _entries("/proc") if pid.isdigit() and _status(pid)[2:3] == [b"%d" % group]]


def threads(pids: list[int]) -> list[str]:
    return [f"{pid}/task/{thread}" for pid in pids for thread in _entries(f"/proc/{pid}/task")]


def is_working(pids: list[int]) -> bool:
    """Whether any thread is running, or waiting for a core or the disk, as opposed to sleeping."""
    return any(_status(thread)[:1] in ([b"R"], [b"D"]) for thread in threads(pids))


def cpu_seconds(pids: list[int]) -> float:
    return sum(int(ticks) for pid in pids for ticks in _status(str(pid))[11:15]) / _TICKS


def memory_bytes(pids: list[int]) -> int:
    """Pages that they share are counted once."""
    total = 0
    for pid in pids:
        with suppress(OSError), open(f"/proc/{pid}/smaps_rollup") as file:
            total += sum(1024 * int(line.split()[1]) for line in file if line.startswith("Pss:"))
    return total


def file_sizes(pids: list[int], scratch: str) -> Iterator[float]:
    """The size of each thing in the scratch folder, and of each deleted file that is still held open."""
    folders = [scratch]
    while folders:
        folder = folders.pop()
        try:
            for entry in os.scandir(folder):
                with suppress(FileNotFoundError):
                    yield _BLOCK + entry.stat(follow_symlinks=False).st_size
                if entry.is_dir(follow_symlinks=False):
                    folders.append(entry.path)
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError:
            yield float("inf")  # a folder that cannot be measured could hold anything
    deleted = {}
    for pid in pids:
        for descriptor in _entries(f"/proc/{pid}/fd"):
            with suppress(OSError):
                file = os.stat(f"/proc/{pid}/fd/{descriptor}")
                if stat.S_ISREG(file.st_mode) and not file.st_nlink:
                    deleted[file.st_dev, file.st_ino] = file.st_size
    yield from deleted.values()
