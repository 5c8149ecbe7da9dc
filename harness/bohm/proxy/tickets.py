"""A route's id carries all that its feedback needs, so no route has to be remembered or looked up."""

import os
from hashlib import blake2b
from struct import Struct
from typing import NamedTuple, Self

_FIELDS = Struct(">8s4s4sH")
_CHECK_BYTES = 4
_STEPS = 65534  # even, so that a half is exact
UNANSWERED = "0" * 8


class Ticket(NamedTuple):
    """
    >>> ticket = Ticket("0123abcd", "89abcdef", 0.5)
    >>> Ticket.read(ticket.issue()) == ticket, Ticket.read("0" * 44), Ticket.read("mine")
    (True, None, None)
    """

    cell: str  # the first eight digits of its config_id
    arm: str  # eight digits that stand for the model and the policy that picked it, or UNANSWERED
    expected: float  # what that policy expected of it

    def issue(self) -> str:
        """A new route's id."""
        fields = bytes.fromhex(self.cell), bytes.fromhex(self.arm), round(self.expected * _STEPS)
        return _sealed(_FIELDS.pack(os.urandom(8), *fields))

    @classmethod
    def read(cls, route_id: str) -> Self | None:
        """None for anything that no proxy has issued, such as an id with a typo."""
        try:
            packed = bytes.fromhex(route_id)[: _FIELDS.size]
        except ValueError:
            return None
        if len(packed) < _FIELDS.size or _sealed(packed) != route_id:
            return None
        _, cell, arm, expected = _FIELDS.unpack(packed)
        return cls(cell.hex(), arm.hex(), min(expected / _STEPS, 1))


def _sealed(packed: bytes) -> str:
    return packed.hex() + blake2b(packed, digest_size=_CHECK_BYTES).hexdigest()
