"""Benchmarks as problems to pose and checks to grade by. Each module in `kinds` is one benchmark."""

from bohm.problems.benchmark import Problem
from bohm.problems.sampling import shuffled
from bohm.problems.settings import BenchmarkSettings

__all__ = ["BenchmarkSettings", "Problem", "shuffled"]
