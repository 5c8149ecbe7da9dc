"""Plain values over a socket, between the harness and its own helper processes. Solutions never hold either end."""

import marshal
import os
from typing import Any

_FORMAT = 4  # which every supported Python reads


def send(descriptor: int, value: Any) -> None:
    body = marshal.dumps(value, _FORMAT)
    left = memoryview(len(body).to_bytes(8, "little") + body)
    while left:
        left = left[os.write(descriptor, left) :]


def receive(descriptor: int) -> Any:
    return marshal.loads(_read(descriptor, int.from_bytes(_read(descriptor, 8), "little")))


def _read(descriptor: int, size: int) -> bytearray:
    data = bytearray(size)
    left = memoryview(data)
    while left:
        count = os.readv(descriptor, [left])
        if not count:
            raise EOFError
        left = left[count:]
    return data
