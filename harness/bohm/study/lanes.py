"""A queue of jobs for one driver or tool, so that a slow one holds up no other."""

import asyncio
import heapq
from collections.abc import Awaitable, Callable, Iterator
from itertools import count

Job = Callable[[], Awaitable[None]]


class Lane:
    """Runs up to `width` jobs at once, lowest priority number first. Jobs are drawn only as they can start."""

    def __init__(self, group: asyncio.TaskGroup, width: int) -> None:
        self._group, self._free = group, width
        self._queue: list[tuple[int, int, Iterator[Job]]] = []
        self._tickets = count()
        self._closed = False

    def put(self, priority: int, jobs: Iterator[Job]) -> None:
        heapq.heappush(self._queue, (priority, next(self._tickets), jobs))
        self._fill()

    def close(self) -> None:
        self._closed = True

    def _fill(self) -> None:
        while self._free and self._queue and not self._closed:
            if job := next(self._queue[0][2], None):
                self._free -= 1
                self._group.create_task(self._run(job))
            else:
                heapq.heappop(self._queue)

    async def _run(self, job: Job) -> None:
        await job()
        self._free += 1
        self._fill()
