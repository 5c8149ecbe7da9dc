"""A study's spending, and the limit that it never passes."""

import asyncio
from typing import NamedTuple

from pydantic import NonNegativeFloat, NonNegativeInt

from bohm.endpoints.faults import Stopped
from bohm.endpoints.settings import Price
from bohm.settings import Settings

BYTES_PER_TOKEN = 4  # a rule of thumb, for estimates only


class BudgetSettings(Settings):
    """Limits on the whole study, earlier runs included. Raise one and run again to carry on."""

    calls: NonNegativeInt | None = None
    """The most calls, retries included."""
    tokens: NonNegativeInt | None = None
    """The most tokens, of prompts and replies together."""
    money: NonNegativeFloat | None = None
    """The most money, in the currency of the prices. Every model needs a price."""


class Spend(NamedTuple):
    calls: float = 0
    tokens: float = 0
    money: float = 0

    @classmethod
    def on_call(cls, prompt_tokens: int, completion_tokens: int, price: Price | None) -> "Spend":
        return cls(1, prompt_tokens + completion_tokens, price.of(prompt_tokens, completion_tokens) if price else 0)

    def plus(self, other: "Spend", times: float = 1) -> "Spend":
        return Spend(*(mine + times * theirs for mine, theirs in zip(self, other, strict=True)))


class Budget:
    """Each call holds the most that it could cost until its real cost is known."""

    def __init__(self, limits: BudgetSettings, spent: Spend) -> None:
        self.limits = {unit: limit for unit, limit in limits if limit is not None}
        self.spent = spent
        self.exhausted: str | None = None
        self._held = Spend()
        self._settled = asyncio.Event()

    def _passed_by(self, extra: Spend) -> str | None:
        total = self.spent.plus(extra)
        return next((unit for unit, limit in self.limits.items() if getattr(total, unit) > limit), None)

    def surely_covers(self, calls: int) -> bool:
        """Whether this many calls fit, at twice the average cost so far."""
        return self.spent.calls > 0 and not self._passed_by(Spend().plus(self.spent, 2 * calls / self.spent.calls))

    async def hold(self, most: Spend) -> None:
        while unit := self._passed_by(self._held.plus(most)):
            if not self._held.calls:
                self.exhausted = self.exhausted or (
                    f"The next call could pass budget.{unit} = {self.limits[unit]:,} "
                    f"({getattr(self.spent, unit):,.10g} spent so far). Raise it to go on."
                )
                break
            await self._settled.wait()
        if self.exhausted:
            raise Stopped(self.exhausted)
        self._held = self._held.plus(most)

    def settle(self, most: Spend, real: Spend) -> None:
        self._held, self.spent = self._held.plus(most, -1), self.spent.plus(real)
        self._settled.set()
        self._settled.clear()
