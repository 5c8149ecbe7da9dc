from bohm.grading.extract.reasoning import split_reasoning

__all__ = ["split_reasoning"]
