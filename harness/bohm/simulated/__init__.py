"""`bohm demo`: a real run, over HTTP on loopback, against invented models."""

from bohm.simulated.study import demo, demo_models

__all__ = ["demo", "demo_models"]
