"""Grading many replies at once, on this machine's cores or on a cluster."""

import asyncio
import os
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TYPE_CHECKING, Any, Self, cast

from bohm.errors import BohmError
from bohm.grading.check import AskJudge, Check, Means, Ungradable, WorkerCheck
from bohm.grading.extract.reasoning import split_reasoning
from bohm.grading.grades import Grade, GraderError, Status
from bohm.grading.sandbox.client import installed
from bohm.grading.workers import Workers

if TYPE_CHECKING:
    from bohm.grading.cluster import Cluster


class Grader:
    """Use it as `async with Grader() as grader`. `cluster` is the address of a Dask scheduler.

    Any number of calls may wait at once: a problem's tests are loaded only when a core is free for them.
    """

    def __init__(self, cluster: str | None = None) -> None:
        self._cluster = cluster
        self._place: ThisMachine | Cluster = ThisMachine()

    async def __aenter__(self) -> Self:
        if self._cluster:
            from bohm.grading.cluster import Cluster

            self._place = await asyncio.to_thread(Cluster, self._cluster)
        return self

    async def __aexit__(self, *_: object) -> None:
        self._place.close()

    async def grade(self, check: Check, reply: str, truncated: bool = False, ask: AskJudge | None = None) -> Grade:
        """Grade one reply. A bad answer is a Grade; being unable to tell raises GraderError.

        `ask` makes a judge's calls, and what it raises is passed on.
        """
        reasoning, answer = split_reasoning(reply)
        if truncated:
            return Grade(Status.TRUNCATED, "the reply was cut off at the token limit")
        if not answer.strip() and reasoning:
            return Grade(Status.TRUNCATED, "the reply ends with its reasoning, before any answer")
        if not answer.strip():
            return Grade(Status.UNPARSED, "the reply is empty")
        return await check.grade(answer.replace("\r\n", "\n"), Means(self._run, ask))

    async def screen(self, check: Check) -> str | None:
        """Why the problem cannot be graded here, or None if it can. This runs its reference solution."""
        if isinstance(check, WorkerCheck):
            return cast(str | None, await self._run(check, method="screen"))
        return check.reason if isinstance(check, Ungradable) else None

    def environment(self, check: Check) -> str:
        """A fingerprint of the interpreter and packages that a screening holds for."""
        return "any" if check.python is None else self._place.installed(check.python)

    async def _run(self, check: WorkerCheck, *arguments: str, method: str = "judge") -> Any:
        try:
            return await asyncio.wrap_future(self._place.submit(check, method, *arguments))
        except BohmError:
            raise
        except Exception as error:
            raise GraderError(f"The grader failed: {type(error).__name__}: {error}") from error


class ThisMachine:
    """A thread for each core, which spends its time waiting for a helper process."""

    installed = staticmethod(installed)

    def __init__(self) -> None:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        self._workers, self._threads = Workers(), ThreadPoolExecutor(cores, thread_name_prefix="bohm-grader")

    def submit(self, check: WorkerCheck, method: str, *arguments: str) -> Future[Any]:
        return self._threads.submit(getattr(check, method), *arguments, self._workers)

    def close(self) -> None:
        self._workers.close()
        self._threads.shutdown(cancel_futures=True)
