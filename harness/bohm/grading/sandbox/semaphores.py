"""Locks for `multiprocessing` that need no file in /dev/shm, which other programs share."""

import _multiprocessing  # type: ignore[import-not-found]
import ctypes
import mmap
import os
from typing import Any

_initialise = ctypes.CDLL(None).sem_init
_SemLock: Any = _multiprocessing.SemLock
_kept: list[object] = []  # closing a semaphore that has no name is undefined


class _Unnamed(_SemLock):  # type: ignore[misc]
    def __new__(cls, kind: int, value: int, most: int, name: str, unlink: bool) -> Any:
        if not unlink:
            raise PermissionError(13, "processes can share locks here only if they are forked")
        memory = ctypes.c_char.from_buffer(mmap.mmap(-1, mmap.PAGESIZE))
        _initialise(ctypes.byref(memory), 1, value)
        lock = _SemLock._rebuild(ctypes.addressof(memory), kind, most, None)
        _kept.append((memory, lock))
        return lock


def install() -> None:
    vars(_multiprocessing)["SemLock"] = _Unnamed
    os.cpu_count = lambda: 2  # so that a pool of the default size fits the limit on processes on every machine
