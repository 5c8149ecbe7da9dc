"""How many calls an endpoint is sent at once, how fast, and in which order."""

import asyncio
import heapq
import time
from collections.abc import Callable
from itertools import count

from bohm.endpoints.settings import EndpointSettings

# One "busy" reply takes a slot away and ten answers give it back.
RECOVERY = 0.1
# Calls that are let in together go through each step together, so that all wait for the last, and come back together.
AT_ONCE = 16


class Gate:
    """Admits the waiting call with the lowest priority number, within the endpoint's limits."""

    def __init__(self, settings: EndpointSettings) -> None:
        self.limit = self._ceiling = float(settings.concurrency)
        self._request_seconds = 60 / settings.requests_per_minute if settings.requests_per_minute else 0
        self._token_seconds = 60 / settings.tokens_per_minute if settings.tokens_per_minute else 0
        self._inside = 0
        self._opens_at = 0.0
        self._waiting: list[tuple[int, int, float, Callable[[], object], asyncio.Future[None]]] = []
        self._tickets = count()
        self._timer: asyncio.TimerHandle | None = None
        self._just_admitted = 0

    async def enter(self, priority: int, tokens: float, is_moot: Callable[[], object]) -> None:
        """Wait for a turn. A call that has become moot will not be sent, so it passes whatever the limits."""
        turn = asyncio.get_running_loop().create_future()
        heapq.heappush(self._waiting, (priority, next(self._tickets), tokens, is_moot, turn))
        self.admit()
        try:
            await turn
        except asyncio.CancelledError:
            if not turn.cancelled():  # it was let in at the same moment
                self.leave()
            raise

    def leave(self) -> None:
        self._inside -= 1
        self.admit()

    def speed_up(self, tokens_over_estimate: float) -> None:
        self.limit = min(self._ceiling, self.limit + max(RECOVERY, 1 / self.limit))
        self._opens_at += max(tokens_over_estimate, 0) * self._token_seconds

    def slow_down(self, pause: float | None) -> None:
        self.limit = max(1.0, self.limit - 1)
        self._opens_at = max(self._opens_at, time.monotonic() + (pause or 0))

    def admit(self) -> None:
        while self._waiting:
            _, _, tokens, is_moot, turn = self._waiting[0]
            if not (turn.cancelled() or is_moot() or self._take_turn(tokens)):
                return
            heapq.heappop(self._waiting)
            if not turn.cancelled():
                self._inside += 1
                turn.set_result(None)

    def _take_turn(self, tokens: float) -> bool:
        if self._inside + 1 > self.limit or self._just_admitted == AT_ONCE:
            return False
        if (now := time.monotonic()) < self._opens_at:
            self._timer = self._timer or asyncio.get_running_loop().call_later(self._opens_at - now, self._reopen)
            return False
        self._just_admitted += 1
        if self._just_admitted == AT_ONCE:
            asyncio.get_running_loop().call_soon(self._admit_more)
        # Timers fire a little late. Counting from when the turn was due keeps a high rate from sagging.
        self._opens_at = max(self._opens_at, now - 0.005) + max(self._request_seconds, tokens * self._token_seconds)
        return True

    def _admit_more(self) -> None:
        self._just_admitted = 0
        self.admit()

    def _reopen(self) -> None:
        self._timer = None
        self.admit()
