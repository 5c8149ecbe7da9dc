from bohm.grading.check import VERSION
from bohm.grading.check import WorkerCheck as Check
from bohm.grading.grades import Grade, GraderError, NotGradable, Status, shortened

Check.id = "code"
__all__ = ["VERSION", "Check", "Grade", "GraderError", "NotGradable", "Status", "shortened"]
