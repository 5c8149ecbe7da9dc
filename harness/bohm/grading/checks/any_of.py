"""Problems with several accepted answers."""

from dataclasses import dataclass

from bohm.grading.check import Check, Means
from bohm.grading.grades import Grade


@dataclass(frozen=True)
class AnyOf(Check):
    checks: tuple[Check, ...]
    id = "any_of"

    def identity(self) -> object:
        return [[check.id, check.identity()] for check in self.checks]

    @property
    def instruction(self) -> str:
        return self.checks[0].instruction

    @property
    def follow_up(self) -> str | None:
        return self.checks[0].follow_up

    async def grade(self, answer: str, means: Means) -> Grade:
        grades = [await check.grade(answer, means) for check in self.checks]
        return max(grades, key=lambda grade: (grade.score, not grade.guessed))
