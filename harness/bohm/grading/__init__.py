"""From a model's reply to a verdict: answer extraction, graders and the sandbox."""

from bohm.grading.grader import Grader
from bohm.grading.verdicts import Check, Grade, GraderError, NotGradable, Status

__all__ = ["Check", "Grade", "Grader", "GraderError", "NotGradable", "Status"]
