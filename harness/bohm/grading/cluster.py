"""Grading on a Dask cluster whose workers have this version of bohm installed."""

import time
from collections.abc import Callable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from functools import cache, partial
from typing import Any

from bohm.errors import BohmError
from bohm.grading.check import VERSION, WorkerCheck
from bohm.grading.grades import GraderError
from bohm.grading.sandbox.client import installed
from bohm.grading.workers import Workers
from bohm.identity import digest

_CONNECT_SECONDS = 10
_SECONDS_WITHOUT_WORKERS = 60


class Cluster:
    """Tests travel with each task, so workers need no copy of the benchmark. Dask reruns a lost worker's tasks."""

    def __init__(self, address: str) -> None:
        try:
            import dask
            from distributed import Client
        except ImportError:
            raise BohmError('--cluster needs Dask. Install it with: pip install "dask[distributed]"') from None
        try:
            self._client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            advice = "Start one with: dask scheduler"
            raise BohmError(f"No Dask scheduler answers at {address} ({error}). {advice}") from None
        try:
            self._client.wait_for_workers(1, timeout=_SECONDS_WITHOUT_WORKERS)
        except TimeoutError:
            self._client.close()
            raise BohmError(f"The cluster has no workers. Start one with: dask worker {address}") from None
        # Each thread holds one task's tests. Twice the cluster's slots keeps it busy, and this process small.
        self._threads = ThreadPoolExecutor(2 * sum(self._client.nthreads().values()) + 2, "bohm-cluster")
        dask.config.set({"distributed.admin.large-graph-warning-threshold": "4GB"})
        self._environments: dict[str, str] = {}
        self._staffed = time.monotonic()

    def submit(self, check: WorkerCheck, method: str, *arguments: str) -> Future[Any]:
        return self._threads.submit(self._result, check, method, *arguments)

    def installed(self, python: str) -> str:
        if python not in self._environments:
            self._environments[python] = digest(sorted(set(self._client.run(installed, python).values())))
        return self._environments[python]

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        self._client.close()

    def _result(self, check: WorkerCheck, method: str, *arguments: str) -> Any:
        # As one opaque function, so that Dask reads no reply or test as a part of its graph.
        work = partial(getattr(check.portable(), method), *arguments)
        future = self._client.submit(partial(_remotely, work, VERSION), pure=False)
        while True:
            try:
                return future.result(timeout=5)
            except CancelledError:
                raise GraderError("The connection to the cluster was lost.") from None
            except TimeoutError:
                if self._client.nthreads():
                    self._staffed = time.monotonic()
            if time.monotonic() - self._staffed > _SECONDS_WITHOUT_WORKERS:
                raise GraderError("The cluster has lost all its workers.")


def _remotely(work: Callable[[Workers], Any], version: int) -> Any:
    if version != VERSION:
        raise GraderError("A worker has another version of bohm's graders. Install the same one everywhere.")
    return work(_workers())


@cache
def _workers() -> Workers:
    """The helpers of this Dask worker, which end when it does."""
    return Workers()
