"""A study's spending, and the limit that it never passes."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass

from pydantic import NonNegativeFloat, NonNegativeInt

from bohm.endpoints.faults import Stopped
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


@dataclass(frozen=True, slots=True)
class Spend:
    calls: float = 0
    tokens: float = 0
    money: float = 0

    def __add__(self, other: "Spend") -> "Spend":
        return Spend(self.calls + other.calls, self.tokens + other.tokens, self.money + other.money)

    def __sub__(self, other: "Spend") -> "Spend":
        return Spend(self.calls - other.calls, self.tokens - other.tokens, self.money - other.money)

    def __mul__(self, times: float) -> "Spend":
        return Spend(self.calls * times, self.tokens * times, self.money * times)


NOTHING = Spend()


class Budget:
    """Each call holds the most that it could cost until its real cost is known.

    `spent` is what stored calls show, and `in_doubt` what calls that were never answered may have cost. `note` stores
    all that this process may have spent beyond its stored calls, which is in doubt for the next if this one is killed.
    """

    def __init__(
        self, limits: BudgetSettings, spent: Spend, in_doubt: Spend, in_batches: Spend, note: Callable[[Spend], None]
    ) -> None:
        self.limits = {unit: limit for unit, limit in limits if limit is not None}
        self.spent, self.in_doubt, self.in_batches = spent, in_doubt, in_batches
        self.exhausted: str | None = None
        self._note, self._earlier_doubt = note, in_doubt
        self._holds, self._held = 0, NOTHING
        self._settled = asyncio.Event()

    def status(self, unit: str) -> str:
        parts = {"spent": self.spent, "set aside for calls that a kill or an outage cut off": self.in_doubt}
        parts["set aside for batches that are out"] = self.in_batches
        amounts = {what: round(getattr(part, unit), 10) for what, part in parts.items()}
        return ", ".join(f"{amount:,.10g} {what}" for what, amount in amounts.items() if amount or what == "spent")

    def surely_covers(self, calls: int) -> bool:
        """Whether this many calls fit, at twice the average cost so far."""
        return self.spent.calls > 0 and not self._passed_by(self.spent * (2 * calls / self.spent.calls))

    async def hold(self, most: Spend, model: str) -> None:
        await self._make_room(most, model)
        self._holds, self._held = self._holds + 1, self._held + most
        self._store()

    def settle(self, most: Spend, real: Spend, in_doubt: Spend = NOTHING) -> None:
        """The call must be stored before the next `await`, since its hold stands in for it only until then."""
        self._holds -= 1
        self._held = self._held - most if self._holds else NOTHING  # which ends any drift from rounding
        self.spent, self.in_doubt = self.spent + real, self.in_doubt + in_doubt
        asyncio.get_running_loop().call_soon(self._store)
        self._settled.set()
        self._settled.clear()

    def confirm(self, real: Spend) -> None:
        """What was settled as in doubt has been stored."""
        self.spent, self.in_doubt = self.spent + real, self.in_doubt - real
        self._store()

    async def hold_for_batch(self, most: Spend, model: str) -> None:
        """Nothing is noted, as a batch's lines are stored with their holds."""
        await self._make_room(most, model)
        self.in_batches += most

    def settle_for_batch(self, most: Spend, real: Spend = NOTHING, in_doubt: Spend = NOTHING) -> None:
        self.in_batches = self.in_batches - most if self.in_batches.calls > most.calls else NOTHING
        self.spent, self.in_doubt = self.spent + real, self.in_doubt + in_doubt
        if in_doubt != NOTHING:
            self._store()

    def _passed_by(self, extra: Spend) -> str | None:
        total = self.spent + self.in_doubt + self.in_batches + extra
        return next((unit for unit, limit in self.limits.items() if getattr(total, unit) > limit), None)

    async def _make_room(self, most: Spend, model: str) -> None:
        while not self.exhausted and (unit := self._passed_by(self._held + most)):
            if self._holds:
                await self._settled.wait()
                continue
            reason = f"The next call could pass budget.{unit} = {self.limits[unit]:,} ({self.status(unit)})"
            if unit != "calls":
                reason += f", as {model} could take {getattr(most, unit):,.6g}"
                reason += " with a reply as long as max_tokens allows" if most.tokens else ""
            if self.in_batches.calls:  # they may yet leave room
                raise Stopped(f"{reason}.")
            advice = "Raise the budget to go on"
            if unit != "calls" and most.tokens:
                advice = "Lower max_tokens, or raise the budget to that much over what the study takes: see `bohm plan`"
            self.exhausted = f"{reason}. {advice}."
        if self.exhausted:
            raise Stopped(self.exhausted)

    def _store(self) -> None:
        self._note(self._held + (self.in_doubt - self._earlier_doubt))
