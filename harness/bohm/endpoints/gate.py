"""How many calls an endpoint is sent at once, how fast, and in which order."""

import asyncio
import heapq
import time
from itertools import count

from bohm.endpoints.settings import EndpointSettings

# One "busy" reply takes a slot away and ten answers give it back.
RECOVERY = 0.1


class Gate:
    """Admits the waiting call with the lowest priority number, within the endpoint's limits."""

    def __init__(self, settings: EndpointSettings) -> None:
        self.limit = self._ceiling = float(settings.concurrency)
        self._request_seconds = 60 / settings.requests_per_minute if settings.requests_per_minute else 0
        self._token_seconds = 60 / settings.tokens_per_minute if settings.tokens_per_minute else 0
        self._inside = 0
        self._opens_at = 0.0
        self._waiting: list[tuple[int, int, float, asyncio.Future[None]]] = []
        self._tickets = count()
        self._timer: asyncio.TimerHandle | None = None
        self._lifted = False

    async def enter(self, priority: int, tokens: float) -> None:
        turn = asyncio.get_running_loop().create_future()
        heapq.heappush(self._waiting, (priority, next(self._tickets), tokens, turn))
        self._admit()
        await turn

    def leave(self) -> None:
        self._inside -= 1
        self._admit()

    def speed_up(self, tokens_over_estimate: float) -> None:
        self.limit = min(self._ceiling, self.limit + max(RECOVERY, 1 / self.limit))
        self._opens_at += max(tokens_over_estimate, 0) * self._token_seconds

    def slow_down(self, pause: float | None) -> None:
        self.limit = max(1.0, self.limit - 1)
        self._opens_at = max(self._opens_at, time.monotonic() + (pause or 0))

    def lift(self) -> None:
        """Let everyone through, so that they learn at once that the endpoint has stopped."""
        self._lifted = True
        self._admit()

    def _admit(self) -> None:
        while self._waiting and (self._lifted or self._inside + 1 <= self.limit):
            now = time.monotonic()
            if now < self._opens_at and not self._lifted:
                self._timer = self._timer or asyncio.get_running_loop().call_later(self._opens_at - now, self._reopen)
                return
            _, _, tokens, turn = heapq.heappop(self._waiting)
            if not turn.cancelled():
                self._inside += 1
                # Timers fire a little late. Counting from when the turn was due keeps a high rate from sagging.
                due = max(self._opens_at, now - 0.005)
                self._opens_at = due + max(self._request_seconds, tokens * self._token_seconds)
                turn.set_result(None)

    def _reopen(self) -> None:
        self._timer = None
        self._admit()
