"""From a model's reply to a grade: `extract` finds the answer, `checks` judge it, and `sandbox` runs code."""

from bohm.grading.check import Check
from bohm.grading.extract.reasoning import split_reasoning
from bohm.grading.grader import Grader
from bohm.grading.grades import Grade, GraderError, NotGradable, Status

__all__ = ["Check", "Grade", "Grader", "GraderError", "NotGradable", "Status", "split_reasoning"]
