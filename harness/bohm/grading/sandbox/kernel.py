"""Linux calls that `os` lacks."""

import ctypes
import os
import struct

from .syscalls import SETUP

_libc = ctypes.CDLL(None, use_errno=True)
_syscall = _libc.syscall
_PARENT_DEATH_SIGNAL, _CHILD_SUBREAPER, _NO_NEW_PRIVILEGES = 1, 36, 38
_BYPASS_FILE_MODES = 0b110  # CAP_DAC_OVERRIDE and CAP_DAC_READ_SEARCH


def call(name: str, *arguments: object) -> int:
    words = [ctypes.c_long(value) if isinstance(value, int) else value for value in (SETUP[name], *arguments)]
    result: int = _syscall(*words)
    if result < 0:
        raise OSError(ctypes.get_errno(), f"{name}: {os.strerror(ctypes.get_errno())}")
    return result


def drop_privileges() -> None:
    """Give up root's powers for good, but for reaching an interpreter in someone's home. Landlock still bounds that."""
    header, held = struct.pack("Ii", 0x20080522, 0), ctypes.create_string_buffer(24)
    call("capget", header, held)
    kept = struct.unpack_from("I", held)[0] & _BYPASS_FILE_MODES
    call("capset", header, struct.pack("6I", kept, kept, 0, 0, 0, 0))
    call("prctl", _NO_NEW_PRIVILEGES, 1, 0, 0, 0)


def adopt_orphans() -> None:
    call("prctl", _CHILD_SUBREAPER, 1, 0, 0, 0)


def die_with_parent() -> None:
    call("prctl", _PARENT_DEATH_SIGNAL, 9, 0, 0, 0)


def memory_file(content: bytes = b"") -> int:
    descriptor = call("memfd_create", b"bohm", 0)
    if content:
        os.pwrite(descriptor, content, 0)
    return descriptor
