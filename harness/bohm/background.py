"""Work on threads of its own, which cannot keep the process alive or clash with a notebook's event loop."""

import asyncio
import logging
import sys
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, wait
from contextlib import suppress
from contextvars import copy_context
from threading import Thread
from typing import Any, TypeVar

# A person can cut the wait short; a job scheduler is about to kill the process.
GRACE_SECONDS = 120 if sys.stderr and sys.stderr.isatty() else 5
CLEAN_UP_SECONDS = 20

_Result = TypeVar("_Result")
log = logging.getLogger(__name__)


def in_background(work: Callable[[], _Result]) -> Future[_Result]:
    outcome: Future[_Result] = Future()
    outcome.set_running_or_notify_cancel()

    def carry_out() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    Thread(target=copy_context().run, args=[carry_out], daemon=True).start()
    return outcome


class Interrupts:
    """Runs a coroutine from any caller, so that Ctrl-C loses nothing.

    The work sets `halt` once there are calls worth waiting for. Until then an interrupt cancels at once.
    """

    halt: Callable[[str], None] | None = None

    def run(self, work: Coroutine[Any, Any, _Result]) -> _Result:
        started: Future[asyncio.Task[Any]] = Future()

        async def announced() -> _Result:
            started.set_result(asyncio.current_task())  # type: ignore[arg-type]
            return await work

        # A thread of its own has no running event loop to clash with, and is never hit by KeyboardInterrupt.
        outcome = in_background(lambda: asyncio.run(announced()))
        try:
            while not wait([outcome], timeout=0.2).done:
                pass
        except KeyboardInterrupt:
            self._wind_down(started.result(), outcome)
            raise
        return outcome.result()

    def _wind_down(self, task: "asyncio.Task[Any]", outcome: Future[Any]) -> None:
        soon = task.get_loop().call_soon_threadsafe
        # The loop may have closed meanwhile, which raises RuntimeError.
        if self.halt:
            with suppress(KeyboardInterrupt, RuntimeError):
                soon(self.halt, "Interrupted.")
                if not wait([outcome], timeout=1).done:
                    log.warning("Waiting for the replies that are on their way. Press Ctrl-C again to drop them.")
                    wait([outcome], timeout=GRACE_SECONDS)
        with suppress(RuntimeError):
            soon(task.cancel)
        wait([outcome], timeout=CLEAN_UP_SECONDS if self.halt else 6)
