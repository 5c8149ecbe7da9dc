"""`bohm demo`: a real run, over HTTP on loopback, against invented models."""

from bohm.simulated.study import demo

__all__ = ["demo"]
