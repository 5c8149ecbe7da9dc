"""The filter on system calls. It closes what Landlock leaves open: sockets, other processes and files' metadata."""

import ctypes
import errno
import os
import struct
from collections.abc import Iterable
from itertools import groupby

from . import syscalls
from .kernel import call

Instruction = tuple[int, int, int, int]  # classic BPF: the code, how many to skip if true and if false, the operand
_LOAD, _AND, _IF_EQUAL, _IF_ABOVE, _RETURN = 0x20, 0x54, 0x15, 0x25, 0x06
_KILL, _FAIL, _ASK, _ALLOW = 0x80000000, 0x50000, 0x7FC00000, 0x7FFF0000

_HARMLESS_IOCTLS = (0x541B, 0x5421, 0x5450, 0x5451)  # bytes waiting, non-blocking, close on exec
# Duplicating, flags, locks and pipe size. Setting an owner or a lease would reach other processes.
_HARMLESS_FCNTLS = (0, 1, 2, 3, 4, 5, 6, 7, 1030, 1032)


def _by_argument(
    position: int, values: Iterable[int], then: int, otherwise: int, mask: int = 0xFFFFFFFF
) -> list[Instruction]:
    tests = [(_IF_EQUAL, skip, 0, value) for skip, value in enumerate(values, 1)][::-1]
    load = [(_LOAD, 0, 0, 16 + 8 * position), (_AND, 0, 0, mask)]
    return [*load, *tests, (_RETURN, 0, 0, otherwise), (_RETURN, 0, 0, then)]


def _inspections() -> dict[str, list[Instruction]]:
    refuse = _FAIL | errno.EPERM
    # Before Linux 6.2, Landlock lets a file that is opened for reading be truncated.
    flags, sly = os.O_TRUNC | os.O_ACCMODE, (os.O_TRUNC, os.O_TRUNC | os.O_ACCMODE)
    return {
        "open": _by_argument(1, sly, refuse, _ALLOW, flags),
        "openat": _by_argument(2, sly, refuse, _ALLOW, flags),
        "ioctl": _by_argument(1, _HARMLESS_IOCTLS, _ALLOW, _FAIL | errno.ENOTTY),
        "fcntl": _by_argument(1, _HARMLESS_FCNTLS, _ALLOW, refuse),
        "socketpair": _by_argument(1, [1], _ALLOW, refuse, 0xF),  # streams only: a datagram can be sent elsewhere
        "prlimit64": _by_argument(0, [0], _ALLOW, refuse),  # its own limits only
    }


def _search(ranges: list[tuple[int, list[Instruction]]]) -> list[Instruction]:
    """A binary search among (last number, action). Installing a filter runs it on every number, so depth costs."""
    if len(ranges) == 1:
        return ranges[0][1]
    middle = len(ranges) // 2
    lower = _search(ranges[:middle])
    return [(_IF_ABOVE, len(lower), 0, ranges[middle - 1][0]), *lower, *_search(ranges[middle:])]


def _instructions() -> list[Instruction]:
    tables = (
        (syscalls.ALLOWED, _ALLOW),
        (syscalls.IGNORED, _FAIL | 0),
        (syscalls.REFUSED, _FAIL | errno.EPERM),
        (syscalls.UNSUPPORTED, _FAIL | errno.EOPNOTSUPP),
        (syscalls.CONNECTING | syscalls.STARTING | syscalls.SIGNALLING, _ASK),
    )
    actions = {number: [(_RETURN, 0, 0, action)] for table, action in tables for number in table.values()}
    actions |= {number: _inspections()[name] for name, number in syscalls.INSPECTED.items()}
    missing = [(_RETURN, 0, 0, _FAIL | errno.ENOSYS)]
    runs = groupby(range(max(actions) + 2), key=lambda number: actions.get(number, missing))
    native = [(_LOAD, 0, 0, 4), (_IF_EQUAL, 1, 0, syscalls.ARCHITECTURE), (_RETURN, 0, 0, _KILL)]
    return [*native, (_LOAD, 0, 0, 0), *_search([(max(numbers), action) for action, numbers in runs])]


_CODE = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in _instructions()))
_PROGRAM = struct.pack("HP", len(_CODE) // 8, ctypes.addressof(_CODE))


def confine() -> int:
    """Install the filter. Calls that need permission are announced on the descriptor that is returned."""
    set_filter, with_listener = 1, 8
    return call("seccomp", set_filter, with_listener, _PROGRAM)
