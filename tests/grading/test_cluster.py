import asyncio
import json
import os
import signal
import socket

import pytest

from bohm.errors import BohmError
from bohm.grading import Grader, cluster
from bohm.problems import BenchmarkSettings, shuffled

distributed = pytest.importorskip("distributed")


def test_a_cluster_gives_every_verdict_though_a_worker_is_killed_midway(tmp_path):
    row = {"task_id": "t", "prompt": "def f(x):\n", "entry_point": "f", "test": "def check(f): assert f(2) == 4"}
    (file := tmp_path / "problems.jsonl").write_text(json.dumps(row))
    [problem] = shuffled(BenchmarkSettings(kind="humaneval", path=file), 0)
    replies = [f"import time\ndef f(x):\n    time.sleep(0.1)\n    return {n % 3 + 2}" for n in range(18)]

    async def verdicts(address, victim):
        async with Grader(address) as grader:
            assert await grader.screen(problem.check) is None
            assert grader.environment(problem.check) != "any"
            grades = [asyncio.ensure_future(grader.grade(problem.check, reply)) for reply in replies]
            await grades[3]
            os.kill(victim, signal.SIGKILL)
            assert not all(grade.done() for grade in grades)
            return [grade.passed for grade in await asyncio.gather(*grades)]

    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as machines:
        assert asyncio.run(verdicts(machines.scheduler_address, machines.workers[0].pid)) == [False, False, True] * 6


def test_a_missing_scheduler_is_named(monkeypatch):
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(BohmError, match="No Dask scheduler answers"):
            asyncio.run(Grader(f"tcp://127.0.0.1:{unused.getsockname()[1]}").__aenter__())
